"""`nearkin spam`. A delivery waits for `check`, so this imports nothing heavy until it is needed."""

import csv
import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nearkin.cli import options
from nearkin.cli.delivery import pass_through, standard_input
from nearkin.cli.notes import note
from nearkin.cli.printing import emit, print_json, print_table
from nearkin.cli.progress import working
from nearkin.errors import NearkinError
from nearkin.spam.filter import HAM_CUTOFF, SPAM_CUTOFF, SpamFilter
from nearkin.spam.store import default_path
from nearkin.spam.tokens import Message

if TYPE_CHECKING:
    from nearkin.spam.sources import Source

STATUS = {"spam": 0, "ham": 1, "unsure": 2}
_CLUES_SHOWN = 15
_LABEL_SWITCHES = {"--spam": True, "--ham": False}

_store = click.option(
    "--store", type=options.PATH, envvar="NEARKIN_SPAM_STORE", show_envvar=True, metavar="FILE",
    help="The filter's store; by default, spam.db in your data folder.",
)  # fmt: skip
_text_column = click.option("--text-column", metavar="NAME", help="A table's column of messages.")
_label_column = click.option("--label-column", metavar="NAME", help="A table's column of labels.")
# click does not keep the order of options among arguments, so the two switches come through as arguments.
_SWITCHED = {"ignore_unknown_options": True}
_labelled_sources = click.argument("arguments", nargs=-1, metavar="[LABELLED]... [--spam PATH...] [--ham PATH...]")


def _cutoffs(command: Callable[..., Any]) -> Any:
    for label, default, side in (("spam", SPAM_CUTOFF, "more"), ("ham", HAM_CUTOFF, "less")):
        meaning = f"A probability of P or {side} is {label}."
        option = click.option(f"--{label}-cutoff", default=default, show_default=True, metavar="P", help=meaning)
        command = option(command)
    return command


@click.group()
def spam() -> None:
    """Filter mail and text messages with naive Bayes.

    A PATH is a mail, a text file, a folder, an mbox, a Maildir or a table. With none, one message is read from
    standard input. Any error exits with status 3.
    """


@spam.command(context_settings=_SWITCHED)
@_labelled_sources
@_store
@_text_column
@_label_column
def learn(arguments: tuple[str, ...], store: Path | None, text_column: str | None, label_column: str | None) -> None:
    """Learn from messages.

    The paths after --spam are spam, and those after --ham are good mail. LABELLED is a table with a column of labels,
    or a folder that has folders named spam and ham. A message counts once, under its latest label.
    """
    spam_filter = SpamFilter(store or default_path())
    pairs = _labelled(arguments, text_column, label_column)
    with working("Learning"):
        learnt = spam_filter.learn_labelled(pairs)
    if not any(learnt):
        raise NearkinError("found no messages to learn")
    note(f"Learnt {learnt.new:,} new, corrected {learnt.corrected:,}, knew {learnt.unchanged:,}. {_holds(spam_filter)}")


@spam.command()
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@_store
@_text_column
def forget(paths: tuple[Path, ...], store: Path | None, text_column: str | None) -> None:
    """Undo the learning of messages."""
    spam_filter = SpamFilter(store or default_path())
    with working("Forgetting"):
        count = spam_filter.forget(message for _, message in _named_messages(paths, text_column))
    note(f"Forgot {count:,}. {_holds(spam_filter)}")


@spam.command()
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@_store
@click.option("--explain", is_flag=True, help="List what weighed most.")
@click.option("--passthrough", is_flag=True, help="Copy the mail to standard output, with the verdict in a header.")
@_cutoffs
@_text_column
@options.extended_output
@options.as_json
def check(
    paths: tuple[Path, ...],
    store: Path | None,
    explain: bool,
    passthrough: bool,
    text_column: str | None,
    output: Path | None,
    as_json: bool,
    **cutoffs: float,
) -> int:
    """Say whether messages are spam.

    For one message, the exit status is 0 for spam, 1 for ham and 2 for unsure. A mailbox or table gets a table of
    verdicts and, like --passthrough, status 0. Any error is 3.
    """
    if passthrough:
        if len(paths) > 1 or explain or output or as_json or text_column:
            raise click.UsageError("--passthrough takes one mail, and writes nothing but that mail")
        return pass_through(
            paths[0].read_bytes() if paths and str(paths[0]) != "-" else standard_input(), store, cutoffs
        )
    spam_filter = SpamFilter(store or default_path(), **cutoffs)
    if len(paths) == 1 and not explain and _source(paths[0], None, text_column).is_table():
        from nearkin.spam.tables import read_texts

        table, texts = read_texts(paths[0], text_column)
        return _emit_verdicts(spam_filter, table, spam_filter.score(texts), output, as_json)
    messages = _named_messages(paths, text_column)
    first = list(islice(messages, 2))
    if not first:
        raise NearkinError("found no messages to check")
    if len(first) == 1 and not output and (explain or not any(path.is_dir() for path in paths)):
        return _print_verdict(spam_filter, first[0][1], explain, as_json)
    if explain:
        raise click.UsageError("--explain takes one message, and no --output")
    return _check_many(spam_filter, chain(first, messages), output, as_json)


@spam.command(context_settings=_SWITCHED)
@_labelled_sources
@_store
@click.option("--cross-validate", is_flag=True, help="Use no store: judge each message by all the others.")
@_cutoffs
@_text_column
@_label_column
@options.as_json
def evaluate(
    arguments: tuple[str, ...],
    store: Path | None,
    cross_validate: bool,
    text_column: str | None,
    label_column: str | None,
    as_json: bool,
    **cutoffs: float,
) -> None:
    """Count the filter's mistakes on labelled messages, given as for `learn`.

    A message that the store has learnt is judged as if it had not. With no store yet, this cross-validates.
    """
    from nearkin.spam import evaluation

    pairs: Any = _labelled(arguments, text_column, label_column)
    with working("Evaluating"):
        if cross_validate or not (store or default_path().exists()):
            spam_filter, pairs = SpamFilter(None, **cutoffs), list(pairs)
            spam_filter.learn_labelled(pairs)
            note("Cross-validated: each message is judged by all the others.")
        else:
            spam_filter = SpamFilter(store or default_path(), **cutoffs)
            note(_holds(spam_filter))
        result = evaluation.evaluate(spam_filter, pairs)
    if as_json:
        print_json(result)
        return
    rows = [[label, *result[label].values()] for label in ("ham", "spam")]
    print_table(["truth", *(f"called {verdict}" for verdict in evaluation.VERDICTS)], rows)
    ranking = "" if result["one_minus_auc"] is None else f", 1-AUC {result['one_minus_auc']:.3%}"
    click.echo(f"\nWrong {result['error_rate']:.2%}, unsure {result['unsure_rate']:.2%}{ranking}")


def _print_verdict(spam_filter: SpamFilter, message: Message, explain: bool, as_json: bool) -> int:
    result = spam_filter.explain(message) if explain else spam_filter.check(message)
    clues = getattr(result, "clues", [])[:_CLUES_SHOWN]
    if as_json:
        why = {"clues": [clue._asdict() for clue in clues]} if explain else {}
        print_json({"verdict": result.verdict, "probability": result.probability} | why)
        return STATUS[result.verdict]
    click.echo(f"{result.verdict} {result.probability:.4f}")
    if explain:
        ham, spam = spam_filter.totals
        rows = [[clue.token[:60], clue.kind, round(clue.weight, 2) + 0.0, clue.spam, clue.ham] for clue in clues]
        print_table(["clue", "kind", "weight", f"in {spam:,} spam", f"in {ham:,} ham"], rows)
    return STATUS[result.verdict]


def _check_many(
    spam_filter: SpamFilter, named: Iterator[tuple[str, Message]], output: Path | None, as_json: bool
) -> int:
    names = []

    def messages() -> Iterator[Message]:
        for name, message in named:
            # A name that a spreadsheet would take for a formula is the same path with ./ before it.
            names.append("./" * (name[0] in "=+-@\t\r") + name.encode(errors="replace").decode())
            yield message

    with working("Checking"):
        probabilities = spam_filter.score(messages())
    if output or as_json or sys.stdout.isatty():
        return _emit_verdicts(spam_filter, {"message": names}, probabilities, output, as_json)
    rows = zip(names, map(spam_filter.verdict, probabilities), probabilities.tolist(), strict=True)
    # `emit` would write the same, but loading Polars takes as long as checking a thousand mails.
    csv.writer(sys.stdout, lineterminator="\n").writerows([("message", "verdict", "probability"), *rows])
    return 0


def _emit_verdicts(spam_filter: SpamFilter, rows: Any, probabilities: Any, output: Path | None, as_json: bool) -> int:
    import polars as pl

    table = pl.DataFrame(rows)
    if taken := {"verdict", "probability"} & set(table.columns):
        raise NearkinError(f"the table has a column {taken.pop()!r} already; rename or remove it")
    verdicts = pl.Series([spam_filter.verdict(probability) for probability in probabilities.tolist()], dtype=pl.String)
    emit(table.with_columns(verdict=verdicts, probability=pl.Series(probabilities)), output, as_json)
    return 0


def _source(path: Path, *details: Any) -> "Source":
    from nearkin.spam.sources import Source

    if str(path) != "-":
        path.stat()  # a mistyped path fails before anything is learnt
    return Source(path, *details)


def _named_messages(paths: tuple[Path, ...], text_column: str | None) -> Iterator[tuple[str, Message]]:
    if not paths:
        return iter([("-", standard_input())])
    return chain.from_iterable(source.messages() for source in [_source(path, None, text_column) for path in paths])


def _labelled(arguments: tuple[str, ...], *columns: str | None) -> Iterator[tuple[Message, bool]]:
    words = [
        word for argument in arguments for word in (argument.split("=", 1) if argument[:2] == "--" else [argument])
    ]
    if unknown := [word for word in words if word.startswith("-") and word not in ("-", *_LABEL_SWITCHES)]:
        raise click.UsageError(f"no such option: {unknown[0]}")
    switches = [word for word in words if word in _LABEL_SWITCHES]
    if len(switches) == 1 == len(words):
        mail = standard_input()
        return iter([(mail, _LABEL_SWITCHES[words[0]])] if mail.strip() else [])
    if len(switches) == 1 and words[-1] in switches:
        words.insert(0, words.pop())
    if not words or words[-1] in switches or any({a, b} <= set(switches) for a, b in pairwise(words)):
        raise click.UsageError("give --spam PATH..., --ham PATH..., or a labelled table or folder")
    label, sources = None, []
    for word in words:
        if word in _LABEL_SWITCHES:
            label = _LABEL_SWITCHES[word]
        else:
            sources.append(_source(Path(word), label, *columns))
    return chain.from_iterable(source.labelled() for source in sources)


def _holds(spam_filter: SpamFilter) -> str:
    totals = spam_filter.totals
    return f"{spam_filter.path} holds {totals.spam:,} spam and {totals.ham:,} ham."
