import tarfile

import numpy as np
import pytest
from PIL import ImageOps
from rapidfuzz.distance import Levenshtein

import nearkin
from nearkin import ocr
from nearkin.ocr.teaching import chinese

GREEK = "αβγδεζηθικλμνξοπρστυφχψω"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("nearkin.ocr.teaching.user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


def test_an_alphabet_from_a_font_is_saved_and_reads_another_font(cli, typeset, dejavu, cache):
    text = "φωτα και λεξη\nπαθη δυο ψυχων"
    typeset(text, font=dejavu.with_name("DejaVuSans-Bold.ttf")).save("greek.png")
    assert cli("ocr", "greek.png", "--font", dejavu, "--characters", GREEK).out == text + "\n"
    ocr.teach(dejavu, GREEK).save("greek.nearkin")
    assert cli("ocr", "greek.png", "--model", "greek.nearkin").out == text + "\n"
    assert nearkin.read_text("greek.png", nearkin.load("greek.nearkin")) == text


def test_the_cache_is_used_and_mended(typeset, dejavu, cache, caplog):
    from nearkin.ocr.teaching import _cached

    ocr.teach(dejavu, "0123456789")
    (kept,) = cache.iterdir()
    stamp = kept.stat().st_mtime_ns
    _cached.cache_clear()
    ocr.teach(dejavu, "0123456789")
    assert kept.stat().st_mtime_ns == stamp
    kept.write_bytes(kept.read_bytes()[:1000])
    _cached.cache_clear()
    assert nearkin.read_text(typeset("90210"), ocr.teach(dejavu, "0123456789")) == "90210"
    assert kept.stat().st_size > 1000


def test_nowhere_to_cache(typeset, dejavu, cache):
    cache.touch()
    assert nearkin.read_text(typeset("1011"), ocr.teach(dejavu, "01")) == "1011"


def test_what_cannot_teach(cli, typeset, dejavu, cache):
    typeset("text").save("page.png")
    assert "page.png is damaged or not a TrueType" in cli("ocr", "page.png", "--font", "page.png").err
    assert "none of the characters" in cli("ocr", "page.png", "--font", dejavu, "--characters", "汉字").err
    assert "--font" in cli("ocr", "page.png", "--characters", "chinese").complaint
    nearkin.Index([[1.0]]).save("index.nearkin")
    assert "--features glyphs" in cli("ocr", "page.png", "--model", "index.nearkin").complaint


def test_the_common_chinese_characters():
    assert sum("一" <= character <= "鿿" for character in set(chinese())) == 3755


def test_characters_of_several_parts_stay_whole(typeset, cache):
    from pathlib import Path

    fonts = [*Path("/usr/share/fonts").rglob("wqy-microhei.ttc")]
    if not fonts:
        pytest.skip("Debian's fonts-wqy-microhei is absent")
    text = "女子好，日月明。\n木林森川小儿北门"
    assert nearkin.read_text(typeset(text, font=fonts[0]), ocr.teach(fonts, text + "一二三八")) == text


def test_labelled_glyphs(typeset, dejavu):
    pictures, labels = [], []
    for name in ("DejaVuSans", "DejaVuSerif", "DejaVuSansMono", "STIXGeneral"):
        for digit in range(10):
            pictures.append(np.asarray(ImageOps.invert(typeset(str(digit), 24, dejavu.with_stem(name)))))
            labels.append(digit)
    model = nearkin.Classifier(features="glyphs").fit(pictures, labels)
    assert nearkin.read_text(typeset("8305\n2964", 60), model) == "8305\n2964"


def test_photos_of_handwritten_digits(cli, data):
    from nearkin.files.arrays import read_array

    images, labels = (read_array(next((data / "mnist").glob(f"train-{part}*")))[:8000] for part in ("images", "labels"))
    nearkin.Classifier(features="glyphs").fit(images, labels).save("digits.nearkin")
    photos = sorted((data / "pages" / "handwritten").glob("*.jpg"))
    truth = "".join("".join(photo.with_suffix(".txt").read_text().split()) for photo in photos)
    assert Levenshtein.distance("".join(cli("ocr", *photos, "--model", "digits.nearkin").out.split()), truth) <= 1


def test_an_old_book_page(data):
    with tarfile.open(data / "pages" / "old-books.tar.xz") as archive:
        page, truth = (archive.extractfile(f"old-books/e021.{ending}").read() for ending in ("tiff", "txt"))
    reading = nearkin.read_text(page)
    assert Levenshtein.normalized_distance(" ".join(reading.split()), " ".join(truth.decode().split())) < 0.02
