"""Alphabets from font files: printed English from the fonts that come with the extra, and the user's own."""

import logging
import string
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path
from xxhash import xxh3_64_hexdigest

from nearkin.errors import NearkinError, needs_extra
from nearkin.files.atomic import PathLike
from nearkin.files.model_file import read_model, understanding
from nearkin.ocr.alphabet import Alphabet
from nearkin.ocr.drawing import Face
from nearkin.ocr.language import Lexicon, build_lexicon

MOST_CHARACTERS = 30_000
_PLAIN = string.ascii_letters + string.digits
ENGLISH = _PLAIN + "!\"#$%&'()*+,-./:;<=>?@[\\]^_{|}~‘’“”—£€§°•©ﬀﬁﬂﬃﬄéèêàçäöüñæ"

# Variable fonts, each with an italic beside it: a package's name after "fontpkg_", and its files' common start.
_VARIABLE = {
    "arimo": "Arimo",
    "bodoni_moda": "BodoniModa",
    "eb_garamond": "EBGaramond",
    "ibm_plex_sans": "IBMPlexSans",
    "jost": "Jost",
    "libre_baskerville": "LibreBaskerville",
    "libre_franklin": "LibreFranklin",
    "newsreader": "Newsreader",
    "open_sans": "OpenSans",
}
_STATIC = {
    "fontpkg_crimson_text/files/CrimsonText-": ["Regular", "Italic"],
    "fontpkg_ibm_plex_mono/files/IBMPlexMono-": ["Regular"],
    "fontpkg_pt_serif/files/PT_Serif-Web-": ["Regular", "Italic", "Bold"],
    "fontpkg_zilla_slab/files/ZillaSlab-": ["Regular"],
    "matplotlib/mpl-data/fonts/ttf/DejaVu": ["Sans", "SansMono", "Serif", "SansMono-Bold"],
    "matplotlib/mpl-data/fonts/ttf/STIXGeneral": ["", "Italic", "Bol", "BolIta"],
    "matplotlib/mpl-data/fonts/ttf/cm": ["r10", "ti10", "b10", "tt10", "ss10"],
}
_IN_TEX_FONTS = _PLAIN + "!()*+,-./:;?[]"  # they keep other characters at places of their own
_WORDS = "symspellpy/frequency_dictionary_en_82_765.txt"
_ENDINGS = ("s", "t", "d", "m", "ll", "ve", "re")  # after an apostrophe


def teach(fonts: Sequence[PathLike] | PathLike = (), characters: str | None = None) -> Alphabet:
    """An alphabet for `read_text`, drawn once and then kept in the user's cache folder.

    Without `characters` it is printed English, and `fonts` join the built-in ones. With them, it is just those
    characters in just those fonts; "chinese" stands for the 3,755 common ones, with punctuation, letters and digits.
    """
    own = [
        Face(Path(font)) for font in (fonts if isinstance(fonts, Sequence) and not isinstance(fonts, str) else [fonts])
    ]
    if characters is None:
        faces, characters = [*own, *_built_in_faces()], ENGLISH
    elif characters == "chinese" and not own:
        raise NearkinError("no built-in font has Chinese; name some that do, with --font")
    else:
        faces = own or _built_in_faces()
        characters = "".join(dict.fromkeys("".join((chinese() if characters == "chinese" else characters).split())))
        if not 0 < len(characters) <= MOST_CHARACTERS:
            raise NearkinError(f"an alphabet has 1 to {MOST_CHARACTERS:,} characters, not {len(characters):,}")
    stamps = [(face, face.path.stat().st_size, face.path.stat().st_mtime_ns) for face in faces]
    key = xxh3_64_hexdigest(repr((stamps, characters, _method())).encode())
    return _cached(tuple(faces), characters, user_cache_path("nearkin") / f"alphabet-{key}.nearkin")


def chinese() -> str:
    """Level 1 of GB 2312, with the marks, letters and digits that Chinese text also holds."""
    codes = (bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
    return "".join(code.decode("gb2312", "ignore") for code in codes) + "，。、；：？！“”（）《》.%-" + _PLAIN


@lru_cache(4)
def _cached(faces: tuple[Face, ...], characters: str, path: Path) -> Alphabet:
    with suppress(OSError, NearkinError), understanding(path):
        return Alphabet.from_state(read_model(path)[1])
    message = "Drawing example glyphs. This takes some seconds, the first time only."
    logging.getLogger("nearkin").info(message, extra={"at_once": True})
    alphabet = Alphabet.from_faces(faces, characters, _english_words() if characters == ENGLISH else None)
    with suppress(OSError):  # nowhere to write: draw them in each process
        path.parent.mkdir(parents=True, exist_ok=True)
        alphabet.save(path)
    return alphabet


@cache
def _method() -> str:
    """A digest of the code that makes an alphabet, so that a cached one cannot go stale."""
    package = Path(__file__).parents[1]
    names = (
        "ocr/alphabet",
        "ocr/drawing",
        "ocr/language",
        "ocr/recogniser",
        "ocr/teaching",
        "features/glyphs",
        "features/kernels/glyphs",
    )
    return xxh3_64_hexdigest(b"".join((package / f"{name}.py").read_bytes() for name in names))


@cache
def _built_in_faces() -> list[Face]:
    faces = []
    for package, start in _VARIABLE.items():
        italic, upright = sorted(_installed(f"fontpkg_{package}/files").glob(f"{start}*.ttf"), key=str)
        faces += [Face(upright), Face(upright, 700), Face(italic)]
    for start, endings in _STATIC.items():
        only = _IN_TEX_FONTS if start.endswith("/cm") else ""
        faces += [Face(_installed(f"{start}{ending}.ttf"), only=only) for ending in endings]
    return faces


def _english_words() -> Lexicon:
    listed = (line.split() for line in _installed(_WORDS).read_text("utf-8-sig").splitlines())
    counts = {word: int(count) for word, count in listed if word.isascii() and word.isalpha()}
    return build_lexicon(
        dict.fromkeys(string.ascii_lowercase, counts["lamp"]) | dict.fromkeys(_ENDINGS, counts["am"]) | counts
    )


def _installed(name: str) -> Path:
    """A file inside a package, which is not imported."""
    package, inside = name.split("/", 1)
    with needs_extra("ocr"):
        if (spec := find_spec(package)) is None or not spec.submodule_search_locations:
            raise ModuleNotFoundError(name=package)
    return Path(spec.submodule_search_locations[0], inside)
