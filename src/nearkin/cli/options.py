"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click

from nearkin.errors import NearkinError
from nearkin.lazy import resolve

# The command that takes each kind of model, other than those from `nearkin fit`.
_USERS = {
    "Alphabet": "nearkin ocr",
    "Forecaster": "nearkin forecast",
    "Index": "nearkin search",
    "Recommender": "nearkin recommend",
    "SpamFilter": "nearkin spam",
}


class _Input(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return _claimed(Path(value), ctx, written=False)


class _Output(click.Path):
    """Refuses, before the work, a file that cannot be written or would destroy one of the inputs."""

    def __init__(self, printable: bool = False, replacing: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.printable, self.replacing = printable, replacing

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if str(path) == "-" and not self.printable:
            raise NearkinError("only a table can go to standard output; name a file to write")
        if path.is_dir():
            raise NearkinError(f"{path} is a folder; name a file to write")
        if not path.parent.is_dir():
            raise NearkinError(f"{path} cannot be written, as there is no folder {path.parent}")
        return path if {*map(str.lower, path.suffixes)} & {*self.replacing} else _claimed(path, ctx, written=True)


def _claimed(path: Path, context: click.Context | None, written: bool) -> Path:
    if context and path.is_file():
        claims = context.meta.setdefault("nearkin.files", [])
        if any(written != other_written and path.samefile(other) for other, other_written in claims):
            raise NearkinError(f"{path} is both read and written; give the output another name")
        claims.append((path, written))
    return path


PATH, OUTPUT = _Input(), _Output()

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_output = partial(click.option, "-o", "--output", metavar="OUT", help="Write the table to a file.")
output = _output(type=_Output(printable=True))
# For a table that holds all of the input's cells, and so may replace a file that holds nothing else.
extended_output = _output(type=_Output(printable=True, replacing=(".csv", ".tsv", ".jsonl", ".parquet")))
model = click.argument("model_path", metavar="MODEL", type=PATH)
model_output = click.option(
    "-o", "--output", type=OUTPUT, required=True, metavar="MODEL", help="The model file to write."
)
data = click.argument("paths", metavar="DATA...", type=PATH, nargs=-1, required=True)
labels = click.option("--labels", type=PATH, metavar="FILE", help="A file with one label for each row.")
port = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N", help="0: any free one."
)
target = click.option("--target", metavar="COLUMN", help="The column to predict.")
metric = click.option("--metric", metavar="NAME", help="The distance: euclidean, cosine, manhattan and others.")


def _connect(context: click.Context, _: click.Parameter, address: str | None) -> str | None:
    if address:
        context.with_resource(resolve("nearkin.cluster:connect")(address))
    return address


scheduler = click.option("--scheduler", metavar="ADDRESS", callback=_connect, help="Work on this Dask cluster.")


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several options as one decorator."""
    return lambda command: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


def model_of_kind(path: Path, kind: type, maker: str) -> Any:
    from nearkin.loading import open_model  # which `nearkin spam check` must not wait for

    opened = open_model(path)
    if not isinstance(opened, kind):
        user = _USERS.get(type(opened).__name__, "nearkin predict")
        raise NearkinError(f"{path} holds another kind of model, for `{user}`; this needs one from `{maker}`")
    return opened
