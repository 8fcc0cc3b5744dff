"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Any

import click

from nearkin.errors import NearkinError
from nearkin.lazy import resolve
from nearkin.loading import open_model

PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
output = click.option("-o", "--output", type=PATH, metavar="OUT", help="Write the table to a file.")
labels = click.option("--labels", type=PATH, metavar="FILE", help="A file with one label for each row.")
target = click.option("--target", metavar="COLUMN", help="The column to predict.")
metric = click.option("--metric", metavar="NAME", help="The distance: euclidean, cosine, manhattan and others.")


def _connect(context: click.Context, _: click.Parameter, address: str | None) -> str | None:
    if address:
        context.with_resource(resolve("nearkin.cluster:connect")(address))
    return address


scheduler = click.option("--scheduler", metavar="ADDRESS", callback=_connect, help="Work on this Dask cluster.")


def model_of_kind(path: Path, kind: type, maker: str) -> Any:
    model = open_model(path)
    if not isinstance(model, kind):
        raise NearkinError(
            f"{path} holds another kind of model ({type(model).__name__}); this needs one from `{maker}`"
        )
    return model
