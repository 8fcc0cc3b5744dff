from pathlib import Path

import click

from nearkin.cli import options
from nearkin.loading import open_model


@click.command()
@options.model
@options.port
@click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Any other needs a token.")
@click.option("--token", envvar="NEARKIN_TOKEN", show_envvar=True, metavar="SECRET", help="What clients must send.")
def serve(model_path: Path, port: int, host: str, token: str | None) -> None:
    """Serve any MODEL as a JSON API, documented at /docs, with a page on which people see the neighbours."""
    from nearkin import web

    web.serve({model_path.name: open_model(model_path)}, host, port, token)
