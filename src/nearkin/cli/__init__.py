"""The `nearkin` command. Each subcommand parses, calls the library and prints."""

import gc
import os
import sys
from itertools import takewhile
from typing import Any

import click

import nearkin
from nearkin.cli.notes import holding_notes, release_notes
from nearkin.errors import NearkinError
from nearkin.lazy import resolve

# Name: where it lives, and its line in `nearkin --help`, which therefore imports none of them.
COMMANDS = {
    "demo": ("demo:demo", "Try nearkin on real data and on the textbook's examples."),
    "fit": ("fit:fit", "Learn from labelled examples and save a model."),
    "predict": ("predict:predict", "Add a model's prediction to each row."),
    "explain": ("explain:explain", "Show the examples behind each prediction."),
    "evaluate": ("evaluate:evaluate", "Measure a model's error on labelled data."),
    "recommend": ("recommend:recommend", "Predict ratings and list what each user would like."),
    "index": ("index:index", "Index points once, for many searches."),
    "search": ("search:search", "Find each query's nearest points."),
    "faces": ("faces:faces", "Name the people in a photo."),
    "fetch": ("fetch:fetch", "Download MNIST."),
    "ocr": ("ocr:ocr", "Read the text in a picture or a PDF."),
    "spam": ("spam:spam", "Filter mail and text messages."),
    "forecast": ("forecast:forecast", "Forecast a series from similar past days."),
    "backtest": ("forecast:backtest", "Test whether a forecast beats the naive rules."),
    "serve": ("serve:serve", "Serve a model as a JSON API and a page."),
}
_ENDLESS = ("demo", "serve")  # a server has no result for its notes to wait for


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve(f"nearkin.cli.{COMMANDS[cmd_name][0]}") if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Move --threads to the front, so that it is set before the subcommand imports anything."""
        for at, word in enumerate(takewhile("--".__ne__, args)):
            if word.partition("=")[0] == "--threads":
                end = at + (1 if "=" in word else 2)
                args = args[at:end] + args[:at] + args[end:] if end <= len(args) else [word]
                break
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"there is no command {args[0]!r}; choose from {', '.join(COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


def _cap_threads(_: click.Context, __: click.Parameter, count: int | None) -> None:
    if count:
        nearkin.set_threads(count)
        if "numpy" not in sys.modules:  # these are read on import
            os.environ |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), str(count))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(nearkin.__version__, prog_name="nearkin")
@click.option(
    "--threads",
    type=click.IntRange(1),
    callback=_cap_threads,
    expose_value=False,
    metavar="N",
    help="Use at most N threads. It may also follow the command.",
)
def command() -> None:
    """Predict from the most similar examples, and show them."""
    if click.get_current_context().invoked_subcommand in _ENDLESS:
        release_notes()


def main() -> None:
    """The entry point: `run`, with the settings that suit a process of its own."""
    # Idle BLAS threads would spin for a tenth of a second, on the cores that ours need. This is 2^20 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Imports make many objects and no garbage. Collecting during them and at exit takes a fifth of a short run.
    gc.set_threshold(100_000)
    status = run()
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str] | None = None) -> int:
    """Run the command and return its exit status. A user's mistake is one line on standard error."""
    words = sys.argv[1:] if arguments is None else arguments
    if next((word for word in words if word in COMMANDS), None) == "spam":  # there, 1 and 2 are verdicts
        from nearkin.cli.delivery import run_as_mail_filter

        return run_as_mail_filter(lambda failure: _run(arguments, failure), words)
    return _run(arguments)


def _run(arguments: list[str] | None, failure: int | None = None) -> int:
    """`failure` is the status for every error, in place of each one's own."""
    try:
        with holding_notes():
            return command.main(arguments, "nearkin", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return failure or error.exit_code
    except click.ClickException as error:
        return _fail(failure, error.format_message(), error.exit_code)
    except click.Abort:
        return _fail(failure, "stopped", 130)
    except (NearkinError, ModuleNotFoundError) as error:
        return _fail(failure, error)
    except MemoryError as error:
        return _fail(failure, f"there is not enough memory. {error}")
    except OSError as error:
        return _fail(failure, f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error)


def _fail(failure: int | None, message: Any, status: int = 1) -> int:
    click.echo("nearkin: " + " ".join(str(message).splitlines()), err=True)
    return failure or status
