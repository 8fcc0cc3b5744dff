from pathlib import Path

import click
import polars as pl

from nearkin.cli import options
from nearkin.cli.notes import note
from nearkin.cli.printing import emit
from nearkin.errors import about
from nearkin.files.images import read_image
from nearkin.learn.people import Face, People
from nearkin.loading import open_model


@click.command()
@click.argument("photos", metavar="PHOTO...", type=options.PATH, nargs=-1, required=True)
@click.option("--model", "model_path", type=options.PATH, required=True, metavar="MODEL", help="A model of faces.")
@click.option(
    "--tolerance", type=click.FloatRange(0), default=1.0, metavar="X", help="Above 1 names more faces; below, fewer."
)
@click.option("--picture", type=options.OUTPUT, metavar="OUT.png", help="Draw the names on the photo.")
@options.output
@options.as_json
def faces(
    photos: tuple[Path, ...],
    model_path: Path,
    tolerance: float,
    picture: Path | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Name the people in each PHOTO from left to right; a stranger is "unknown"."""
    if picture and len(photos) > 1:
        raise click.UsageError("--picture draws one photo; give only one")
    with about(model_path):
        people = People(open_model(model_path))
    lines = []
    for photo in photos:
        found = people.find(photo, tolerance)
        lines += [(str(photo), *face) for face in found]
        if not found:
            note(f"Found no face in {photo}")
        if picture:
            from nearkin.report.faces import save_names

            save_names(picture, read_image(photo, colour=True), found)
            note(f"Drew {picture}")
    emit(pl.DataFrame(lines, {"file": str, **Face.__annotations__}, orient="row"), output, as_json)
