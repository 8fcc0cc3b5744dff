from pathlib import Path

import click

from nearkin.cli import options
from nearkin.cli.notes import note
from nearkin.cli.progress import working
from nearkin.errors import about
from nearkin.search.index import Index


@click.command()
@click.argument("points", type=options.PATH)
@options.metric
@click.option("-o", "--output", type=options.OUTPUT, required=True, metavar="INDEX", help="The index file to write.")
def index(points: Path, metric: str | None, output: Path) -> None:
    """Index POINTS, which may be larger than memory, and save the index for `nearkin search`."""
    with about(points), working("Indexing"):
        built = Index.from_file(points, metric or "euclidean")
        built.save(output)
    note(f"Saved {output}: {len(built):,} points of {built.width:,} columns, {built.metric}")
