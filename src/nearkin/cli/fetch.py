from pathlib import Path

import click

from nearkin.cli import options
from nearkin.cli.notes import note
from nearkin.cli.progress import working
from nearkin.files.fetching import MIRRORS, fetch_mnist


@click.command()
@click.argument("name", type=click.Choice(["mnist"], case_sensitive=False))
@click.option("-o", "--output", "folder", type=options.PATH, metavar="FOLDER", help="Where to put it. [default: mnist]")
@click.option("--mirror", "mirrors", multiple=True, metavar="URL", help="Download from here instead. Repeatable.")
def fetch(name: str, folder: Path | None, mirrors: tuple[str, ...]) -> None:
    """Download a public data set, check it, and print the paths of its files."""
    with working("Fetching"):
        paths = fetch_mnist(folder or Path(name), mirrors or MIRRORS)
    click.echo("\n".join(map(str, paths)))
    note(f"MNIST is by Y. LeCun, C. Cortes and C. Burges, from NIST's data. Next: nearkin fit {paths[0]} -o digits.nk")
