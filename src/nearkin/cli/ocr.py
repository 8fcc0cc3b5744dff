import sys
from pathlib import Path

import click

from nearkin.cli import options
from nearkin.cli.printing import print_json
from nearkin.files.atomic import replacing
from nearkin.loading import open_model


@click.command()
@click.argument("images", metavar="IMAGE...", type=options.PATH, nargs=-1, required=True)
@click.option("--model", "model_path", type=options.PATH, metavar="MODEL", help="A model of glyphs, or an alphabet.")
@click.option("--font", "fonts", type=options.PATH, multiple=True, metavar="FILE", help="Learn this font. Repeatable.")
@click.option("--characters", metavar="TEXT", help='Read only these characters, or "chinese".')
@click.option("--picture", type=options.OUTPUT, metavar="OUT.png", help="Draw what was found on the page.")
@options.as_json
def ocr(
    images: tuple[Path, ...],
    model_path: Path | None,
    fonts: tuple[Path, ...],
    characters: str | None,
    picture: Path | None,
    as_json: bool,
) -> None:
    """Print the text in each IMAGE (PNG, JPEG, TIFF, PDF; - for standard input), in reading order."""
    from nearkin.ocr import read_pages, teach

    if model_path and (fonts or characters is not None):
        raise click.UsageError("--model brings its own alphabet, so leave out --font and --characters")
    model = open_model(model_path) if model_path else teach(fonts, characters)
    pages = read_pages([sys.stdin.buffer if str(path) == "-" else path for path in images], model)
    described, printed = [], False
    for count, page in enumerate(pages, 1):
        if picture:
            with replacing(picture if count == 1 else picture.with_stem(f"{picture.stem}-{count}")) as file:
                page.picture().save(file, "PNG", compress_level=1)
        if as_json:
            described.append(page.as_dict())
        elif page.lines:
            click.echo("\n" * printed + page.text)
            printed = True
    if as_json:
        print_json({"pages": described})
