import io
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from rapidfuzz.distance import Levenshtein

import nearkin
from nearkin import ocr

TEXT = """The keeper of the lighthouse counted 47 ships,
and wrote their names in a green book (page 208).
"Nobody reads it," she said; but every winter
the pilots came quietly up the stairs to ask."""


def unevenly_lit(page):
    light = np.linspace(0.35, 0.95, page.width) * np.linspace(0.8, 1, page.height)[:, None]
    grain = np.random.default_rng(0).normal(0, 2, light.shape)
    return np.clip((40 + 0.8 * np.asarray(page)) * light + grain, 0, 255).astype(np.uint8)


def framed_and_underlined(page):
    pen = ImageDraw.Draw(page)
    pen.rectangle((10, 10, page.width - 10, page.height - 10), outline=0, width=3)
    pen.line((10, 198, 500, 198), 0, 2)
    return page


def speckled(page):
    pixels = np.array(page)
    pixels[np.random.default_rng(0).random(pixels.shape) < 0.002] = 0
    return pixels


def scratched(page):
    pixels = np.array(page)
    pixels[:, ::37] = 255
    return pixels


@pytest.mark.parametrize(
    "spoil",
    [
        np.asarray,
        ImageOps.invert,
        unevenly_lit,
        framed_and_underlined,
        speckled,
        scratched,
        pytest.param(lambda page: unevenly_lit(ImageOps.invert(page)), id="light on unevenly dark"),
        pytest.param(lambda page: page.rotate(5, Image.Resampling.BICUBIC, True, fillcolor=255), id="skewed"),
        pytest.param(lambda page: page.resize((5 * page.width, 5 * page.height)), id="huge"),
        pytest.param(lambda page: page.resize((page.width * 2 // 3, page.height * 2 // 3)), id="small"),
        pytest.param(lambda page: np.asarray(page) > 128, id="bits"),
        pytest.param(lambda page: np.asarray(page.convert("RGB")) / 255, id="colour floats"),
    ],
)
def test_a_spoilt_page_reads_as_a_clean_one(typeset, spoil):
    assert nearkin.read_text(spoil(typeset(TEXT))) == TEXT


def on_a_desk(page):
    grain = np.random.default_rng(0).normal(60, 12, (page.height // 3, 6)).astype(np.uint8)
    desk = Image.fromarray(grain).resize((page.width + 300, page.height + 300), Image.Resampling.BILINEAR)
    desk.paste(page, (150, 150))
    return unevenly_lit(desk.filter(ImageFilter.GaussianBlur(1.1)))


def test_a_soft_photo_of_a_page_on_a_dark_desk(typeset):
    assert Levenshtein.distance(nearkin.read_text(on_a_desk(typeset(TEXT))), TEXT) <= 3


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_page_that_is_turned(typeset, angle):
    page = typeset(TEXT).rotate(angle, expand=True)
    (found,) = ocr.read_pages(page)
    assert found.text == TEXT
    assert nearkin.read_text(page.crop(found.lines[0].words[4].box).rotate(-angle, expand=True)) == "lighthouse"


@pytest.mark.parametrize(("ink", "paper"), [(30, 255), (220, 30)])
def test_a_screen_with_panels_and_faint_text(ink, paper):
    screen = Image.new("L", (520, 230), paper)
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 520, 44), 255 - paper)
    pen.rounded_rectangle((12, 170, 160, 210), 8, 100)
    lines = {
        "Harbour tickets and timetables": (12, paper),
        "The night ferry leaves at half past ten from the north pier.": (70, ink),
        "Last changed on Tuesday": (120, (ink + 2 * paper) // 3),
        "Save changes": (180, 255),
    }
    for text, (y, colour) in lines.items():
        pen.text((30, y), text, colour, font_size=16)
    assert nearkin.read_text(screen).lower() == "\n".join(lines).lower()


def test_a_bold_glyph_with_holes_is_no_panel():
    from nearkin.ocr.darkness import Darkness

    page = np.full((120, 120), 255, np.uint8)
    page[20:100, 20:100] = 0
    page[32:54, 32:54] = page[32:54, 66:88] = page[66:88, 32:54] = page[66:88, 66:88] = 255
    assert np.array_equal(Darkness.of(page).black(), page == 0)


def test_small_lines_under_a_large_title(typeset):
    slide = Image.new("L", (1100, 520), 255)
    slide.paste(typeset("Yearly Results", 130), (-100, -110))
    slide.paste(typeset("SALES AND MARKETING REVIEW", 24, squeeze=-8), (0, 220))
    slide.paste(typeset("Three new offices were opened\nand costs stayed level", 24), (0, 320))
    assert nearkin.read_text(slide).split("\n") == [
        "Yearly Results",
        "SALES AND MARKETING REVIEW",
        "Three new offices were opened",
        "and costs stayed level",
    ]


def test_spaces_at_a_fixed_pitch(typeset, dejavu):
    text = "CHEDDAR 400G 4.75\nSUBTOTAL 12.79\nTraceback: see C:\\Users\\ann"
    assert nearkin.read_text(typeset(text, 26, dejavu.with_stem("DejaVuSansMono"))) == text


def test_an_r_that_runs_into_the_next_letter_is_no_m(typeset, dejavu):
    text = "There were more narrow roads from the forest"
    page = typeset(text, 44, dejavu.with_stem("DejaVuSerif-Bold"), squeeze=2).filter(ImageFilter.GaussianBlur(1.2))
    assert nearkin.read_text(page.point(lambda level: 255 * (level > 185))) == text


def test_touching_letters_are_cut_apart(typeset):
    from scipy.ndimage import label

    page = typeset(TEXT, 40, squeeze=3).filter(ImageFilter.GaussianBlur(1)).point(lambda level: 255 * (level > 165))
    assert label(np.asarray(page) < 128)[1] < 0.75 * len("".join(TEXT.split()))
    assert Levenshtein.distance(nearkin.read_text(page), TEXT) < 0.05 * len(TEXT)


@pytest.mark.parametrize("text", ["HELLO THERE", "7", "gypsy", "common man", "2024", "ISBN 978-0-306-40615-7"])
def test_a_short_line_cut_tight(typeset, text):
    page = typeset(text, 24)
    assert nearkin.read_text(page.crop(ImageOps.invert(page).getbbox())) == text


def test_a_heading_then_each_column_then_a_table_by_rows(typeset):
    second = "\n".join(reversed(TEXT.split("\n")))
    page = Image.new("L", (1650, 800), 255)
    page.paste(typeset("Night Shipping in the Islands", 90), (100, -60))
    page.paste(typeset(TEXT), (0, 160))
    page.paste(typeset(second), (800, 160))
    page.paste(
        typeset("These three totals were copied from the last page of the book, and nobody has checked them:"), (0, 380)
    )
    page.paste(typeset("Barges\nFerries\nYachts"), (0, 480))
    page.paste(typeset("12\n305\n68"), (800, 480))
    lines = nearkin.read_text(page).split("\n")
    assert lines[:9] == ["Night Shipping in the Islands", *TEXT.split("\n"), *second.split("\n")]
    assert lines[10:] == ["Barges 12", "Ferries 305", "Yachts 68"]


@pytest.mark.parametrize(
    "page",
    [
        np.full((300, 200), 255, np.uint8),
        np.zeros((1, 1)),
        np.random.default_rng(0).normal(200, 6, (600, 400)).astype(np.uint8),
        np.random.default_rng(0).integers(0, 256, (1, 300)),
        np.random.default_rng(0).random((150, 150)) > 0.3,
        unevenly_lit(Image.new("L", (900, 700), 255)),
        speckled(Image.new("L", (900, 700), 255)),
    ],
)
def test_a_blank_page_gives_no_text(page):
    assert nearkin.read_text(page) == ""


def test_boxes_are_in_the_pixels_of_the_page_as_it_came(typeset):
    page = typeset(TEXT, 24).rotate(-4, Image.Resampling.BICUBIC, True, fillcolor=255)
    (found,) = ocr.read_pages(page)
    words = [word for line in found.lines for word in line.words]
    assert [word.text for word in words] == TEXT.split()
    ink, boxed = np.asarray(page) < 100, np.zeros((page.height, page.width), bool)
    for left, top, right, bottom in (word.box for word in words):
        boxed[max(0, top - 1) : bottom + 1, left - 1 : right + 1] = True
    assert not (ink & ~boxed).any()
    assert boxed.mean() < 0.4


def test_a_blotted_word_is_the_least_confident(typeset):
    page = typeset(TEXT)
    left, top, right, bottom = next(ocr.read_pages(page)).lines[0].words[4].box
    ImageDraw.Draw(page).ellipse((left + 40, top + 4, left + 62, bottom - 6), 0)
    words = [word for line in next(ocr.read_pages(page)).lines for word in line.words]
    doubted = min(words, key=lambda word: word.confidence)
    assert left <= doubted.box[0] < right
    assert top <= doubted.box[1] < bottom
    assert doubted.confidence < 0.8 < 0.9 < np.median([word.confidence for word in words])


def test_every_kind_of_file(typeset, tmp_path):
    first, second = typeset("The first page"), typeset("and the second")
    for name in ("both.tiff", "both.pdf"):
        first.save(tmp_path / name, save_all=True, append_images=[second], resolution=300)
        assert nearkin.read_text(tmp_path / name) == "The first page\n\nand the second"
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = io.BytesIO()
    first.rotate(90, expand=True).save(photo, "JPEG", exif=exif)
    assert nearkin.read_text(photo) == nearkin.read_text(photo.getvalue()) == "The first page"


def test_the_command(cli, typeset):
    typeset(TEXT).save("page.png")
    typeset("Another page").save("other.png")
    assert cli("ocr", "page.png", "other.png").out == TEXT + "\n\nAnother page\n"
    (page,) = json.loads(cli("ocr", "page.png", "--json", "--picture", "found.png").out)["pages"]
    assert (page["source"], page["number"], page["text"]) == ("page.png", 1, TEXT)
    assert set(page["lines"][0]["words"][0]) == {"text", "box", "confidence"}
    with Image.open("found.png") as picture:
        assert picture.size == (page["width"], page["height"])
        assert np.ptp(np.asarray(picture), axis=2).any()


def test_the_command_leaves_scipy_unloaded(typeset, tmp_path):
    """Some NumPy calls in a kernel make Numba import its linear algebra, which takes longer than reading a page."""
    typeset("A page").save(page := tmp_path / "page.png")
    code = f"import nearkin, sys; print(nearkin.read_text({str(page)!r}), 'scipy.linalg' in sys.modules)"
    for _ in range(2):  # the first run may have to compile
        printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed == "A page False\n"


def test_the_picture_never_takes_the_place_of_a_page(cli, typeset, tmp_path):
    typeset("Keep this").save("page.png")
    before = (tmp_path / "page.png").read_bytes()
    assert "page.png" in cli("ocr", "page.png", "--picture", "./page.png").complaint
    assert (tmp_path / "page.png").read_bytes() == before


@pytest.mark.parametrize("content", [b"", b"words", b"%PDF-1.7 and no more", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"])
def test_a_bad_file_is_named(cli, tmp_path, content):
    (tmp_path / "bad.png").write_bytes(content)
    assert "bad.png" in cli("ocr", "bad.png").complaint


def test_too_many_marks_are_refused(cli):
    dots = np.full((1200, 1200), 255, np.uint8)
    dots[::2, ::2] = 0
    Image.fromarray(dots).save("dots.png")
    assert "dots.png has 360,000 separate marks" in cli("ocr", "dots.png").complaint


@pytest.mark.parametrize("seed", range(30))
def test_any_scribble_gives_well_formed_lines(seed):
    random = np.random.default_rng(seed)
    size = random.integers(3, 400, 2).tolist()
    page = Image.new("L", size, 255)
    pen = ImageDraw.Draw(page)
    for _ in range(random.choice([1, 3, 20, 200])):
        corner = random.integers(0, size)
        box = [*corner.tolist(), *(corner + random.integers(0, random.choice([4, 20, 200]), 2)).tolist()]
        [pen.line, pen.ellipse, pen.rectangle][random.integers(3)](box, fill=int(random.choice([0, 90 * (seed % 2)])))
    (found,) = ocr.read_pages(page)
    json.dumps(found.as_dict(), allow_nan=False)
    for word in (word for line in found.lines for word in line.words):
        left, top, right, bottom = word.box
        assert 0 <= left <= right <= page.width and 0 <= top <= bottom <= page.height
        assert 0 <= word.confidence <= 1
