"""Character error and time beside Tesseract: python -m benchmarks.ocr [books speed fonts layouts scans ...]

Needs Debian's tesseract-ocr, and for the drawn pages the font packages that docs/ocr.md lists.
"""

import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

import nearkin
from benchmarks.harness import DATA, markdown_table
from benchmarks.typeset import mistakes, scanned, typeset
from nearkin.ocr.teaching import chinese as chinese_characters
from nearkin.ocr.teaching import teach
from tests.made_pages import LAYOUTS, PICTURES, MadePage

SEEN_IN_DEVELOPMENT = {"a020", "c025", "e021", "g020", "i020"}
UNSEEN_FONTS = [
    "P052-Roman",
    "P052-Italic",
    "NimbusRoman-Regular",
    "LiberationSerif-Bold",
    "CharisSIL-Regular",
    "Carlito-Regular",
    "LinBiolinum_R",
    "URWGothic-Book",
    "LiberationMono-Regular",
]
CHINESE_TEACHERS = ["NotoSansCJK-Regular", "NotoSerifCJK-Regular", "ukai"]
CHINESE_FONTS = ["wqy-zenhei", "gbsn00lp", "wqy-microhei", "uming"]
HEADER = ["Pages", "Characters", "nearkin", "Tesseract"]
NEARKIN = [sys.executable, "-m", "nearkin"]


def books(folder: Path) -> str:
    pages = _unpacked("old-books.tar.xz", "*.tiff", folder)
    counts = _both(pages, [page.with_suffix(".txt").read_text() for page in pages])
    seen = np.array([page.stem in SEEN_IN_DEVELOPMENT for page in pages])
    groups = {"All ten": counts, "The five held out": counts[~seen], "The five used in development": counts[seen]}
    return markdown_table(HEADER, [_row(name, group) for name, group in groups.items()])


def speed(folder: Path) -> str:
    """Whole commands, with their start-up. Tesseract is at its best with one thread in each process."""
    pages = _unpacked("old-books.tar.xz", "*.tiff", folder)
    small = _unpacked("tesseract.tar.xz", "phototest.tif", folder)[0]
    nearkin.read_text(pages[0])  # fills the caches
    runs: dict[str, Callable[[], object]] = {
        "`nearkin ocr`, ten pages": lambda: _output([*NEARKIN, "ocr", *pages]),
        "Tesseract, ten pages, one after another": lambda: list(map(_tesseract, pages)),
        "Tesseract, ten pages, a process on each core": lambda: _tesseract_all(pages),
        "`nearkin ocr`, the first page": lambda: _output([*NEARKIN, "ocr", pages[0]]),
        "`read_text`, the first page, in a running program": lambda: nearkin.read_text(pages[0]),
        "Tesseract, the first page": lambda: _tesseract(pages[0]),
        "`nearkin ocr`, a small picture (`phototest`)": lambda: _output([*NEARKIN, "ocr", small]),
        "Tesseract, that picture": lambda: _tesseract(small),
    }
    rows = [[name, *(f"{seconds:.2f}" for seconds in min(_timed(run), _timed(run)))] for name, run in runs.items()]
    return markdown_table(["Run", "Seconds", "Processor seconds"], rows)


def fonts(folder: Path) -> str:
    pages = _unpacked("old-books.tar.xz", "*.txt", folder)
    texts = [" ".join(page.read_text().split()[:200]) for page in pages if page.stem not in SEEN_IN_DEVELOPMENT]
    truths = [texts[number % len(texts)] for number in range(len(UNSEEN_FONTS))]
    kinds: dict[str, Callable[[str, Path], Image.Image]] = {
        "Clean, 42 pixels to the em": typeset,
        "Clean, 16 pixels to the em": lambda text, font: typeset(text, font, 16),
        "Skewed, speckled and faint": lambda text, font: scanned(typeset(text, font), 135),
        "Skewed, speckled and heavy": lambda text, font: scanned(typeset(text, font, 36), 205, -2),
    }
    rows = []
    for kind, make in kinds.items():
        paths = [folder / f"{name}.png" for name in UNSEEN_FONTS]
        for path, truth in zip(paths, truths, strict=True):
            make(truth, _font(path.stem)).save(path)
        rows.append(_row(kind, _both(paths, truths)))
    return markdown_table(HEADER, rows)


def layouts(folder: Path) -> str:
    """Captions and quotations may come anywhere, so they are taken out of a reading before it is scored."""
    pages, paths = [], []
    for number, (layout, kind) in enumerate(product(LAYOUTS.values(), PICTURES)):
        font = _font(UNSEEN_FONTS[number % 7])
        pages.append(layout(MadePage(48, 40, 2000 + number, 36, font, justified=number % 2), kind))
        paths.append(folder / f"{number}.png")
        pages[-1].image.rotate(number % 5 - 2, Image.Resampling.BICUBIC, True, fillcolor=255).save(paths[-1])
    rows = []
    for name, texts in (("nearkin", map(nearkin.read_text, paths)), ("Tesseract", _tesseract_all(paths))):
        wrong, lengths = np.array([page.mistakes(text) for page, text in zip(pages, texts, strict=True)]).T
        rows.append([name, f"{wrong.sum() / lengths.sum():.2%}", f"{np.sum(wrong > 0.05 * lengths)} of {len(pages)}"])
    return markdown_table(["Reader", "Error", "Pages with over 5%"], rows)


def scans(folder: Path) -> str:
    lines = _unpacked("uw3-500.tgz", "*.bin.png", folder)
    truths = [line.with_name(line.name.replace(".bin.png", ".gt.txt")).read_text() for line in lines]
    listing = folder / "lines.txt"
    listing.write_text("".join(f"{line}\n" for line in lines))
    theirs = _tesseract(listing, "--psm", "7").split("\f")[: len(lines)]
    counts = _both(lines, truths, theirs)
    held_out = np.unique([line.parent.name for line in lines], return_inverse=True)[1] % 2 == 1
    rows = [_row("UW-III, 500 lines", counts), _row("UW-III, the half held out", counts[held_out])]
    for page in _unpacked("tesseract.tar.xz", "*.tif", folder):
        page.with_suffix(".uzn").unlink(missing_ok=True)  # it would tell Tesseract where the columns are
        rows.append(_row(f"`{page.stem}`", _both([page], [page.with_suffix(".txt").read_text(errors="replace")])))
    return markdown_table(HEADER, rows)


def handwriting(folder: Path) -> str:
    images, labels = (next((DATA / "mnist").glob(f"train-{part}*")) for part in ("images", "labels"))
    _output([*NEARKIN, "fit", images, "--labels", labels, "--features", "glyphs", "-o", folder / "mnist.nearkin"])
    model, rows = nearkin.load(folder / "mnist.nearkin"), []
    for photo in sorted((DATA / "pages" / "handwritten").glob("*.jpg")):
        texts = nearkin.read_text(photo, model), photo.with_suffix(".txt").read_text()
        wrong, digits = mistakes(*("".join(text.split()) for text in texts))
        rows.append([photo.name, digits, wrong])
    return markdown_table(["Photo", "Digits", "Mistakes"], rows)


def chinese(folder: Path) -> str:
    alphabet = teach([_font(name) for name in CHINESE_TEACHERS], "chinese")
    shuffled = "".join(np.random.default_rng(0).permutation(list(chinese_characters()[:3755])))
    text = "\n".join(
        f"{shuffled[start : start + 20]}，{shuffled[start + 20 : start + 40]}。" for start in range(0, 3755, 40)
    )
    rows = []
    for name in CHINESE_FONTS:
        wrong, length = mistakes(nearkin.read_text(typeset(text, _font(name), 40), alphabet), text)
        rows.append([name, f"{length:,}", f"{wrong / length:.2%}"])
    return markdown_table(["Font", "Characters", "Error"], rows)


def _both(pages: Sequence[Path], truths: Sequence[str], theirs: Sequence[str] = ()) -> np.ndarray:
    """For each page: our mistakes, Tesseract's, and the truth's length."""
    readings = zip(map(nearkin.read_text, pages), theirs or _tesseract_all(pages), truths, strict=True)
    return np.array([(mistakes(ours, truth)[0], *mistakes(peer, truth)) for ours, peer, truth in readings])


def _row(name: str, counts: np.ndarray) -> list[str]:
    ours, theirs, length = counts.sum(axis=0)
    return [name, f"{length:,}", f"{ours / length:.2%}", f"{theirs / length:.2%}"]


def _tesseract(page: Path, *options: str) -> str:
    return _output(["tesseract", page, "-", *options], OMP_THREAD_LIMIT="1")


def _tesseract_all(pages: Sequence[Path]) -> list[str]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(_tesseract, pages))


def _output(command: list, **environment: str) -> str:
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True).stdout


def _timed(run: Callable[[], object]) -> tuple[float, float]:
    def clocks() -> np.ndarray:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])

    before = clocks()
    run()
    return tuple(clocks() - before)


def _unpacked(archive: str, pattern: str, folder: Path) -> list[Path]:
    with tarfile.open(DATA / "pages" / archive) as file:
        file.extractall(folder / archive, filter="data")
    return sorted((folder / archive).rglob(pattern))


def _font(name: str) -> Path:
    return next(Path("/usr/share/fonts").rglob(f"{name}.[ot]t[fc]"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (books, speed, fonts, layouts, scans, handwriting, chinese)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            print(parts[name](Path(scratch)), end="\n\n", flush=True)
