"""Drives each page in headless Chromium, at a phone's width."""

import io
import shutil

import pytest
import soundfile
from made_media import letter, tune
from PIL import Image
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "gpu quic background-networking component-update sync"
PHONE = {"width": 360, "height": 700}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET.split())]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        # The page's own policy would hide a leak of markup or a request to the network, so it is off.
        tab = browser.new_page(viewport=PHONE, bypass_csp=True)
        tab.set_default_timeout(120_000)
        yield tab
        browser.close()


@pytest.fixture
def page(tab, address, guarded):
    """Whatever a test does, no script fails or is smuggled in, nothing comes from elsewhere, and the page fits."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.url.startswith((address, guarded, "data:")) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    expect(tab.locator("[aria-busy]")).to_have_count(0)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
    assert tab.evaluate("window.ran") is None
    assert tab.locator("main script, img[src=x]").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def choose(page, name, content):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": content})


def png(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_a_form_gives_a_label_its_neighbours_and_a_map(page, address, markup):
    page.goto(address + "kinds/")
    page.get_by_label("size").fill("1.5")
    expect(page.locator(".verdict")).to_have_text("orange")
    page.get_by_label("<b>skin</b>").select_option(markup)
    page.get_by_label("size").fill("8.5")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_have_text(markup)
    expect(page.locator(".chances").first).to_contain_text("%")
    expect(page.get_by_role("region", name="Neighbours")).to_contain_text(markup)
    expect(page.locator(".map .example")).to_have_count(60)
    expect(page.locator(".map .here")).to_have_count(1)
    page.get_by_label("size").fill("<i>huge</i>")
    expect(page.get_by_role("alert")).to_contain_text("'<i>huge</i>' in column 'size'")


def test_a_regression_shows_its_interval(page, address):
    page.goto(address + "prices/")
    expect(page.locator(".range")).to_contain_text("% interval: ")


def test_naive_bayes_shows_its_evidence(page, address):
    page.goto(address + "bayes/")
    expect(page.get_by_role("region", name="Evidence")).to_contain_text("<b>skin</b>")


def test_a_glyph_is_drawn_by_pointer_or_keyboard_or_dropped(page, address, markup):
    page.goto(address + "glyphs/")
    pad = page.get_by_role("application")
    pad.hover(position={"x": 80, "y": 50})
    box = pad.bounding_box()
    page.mouse.down()
    for x, y in ((220, 50), (110, 250)):
        page.mouse.move(box["x"] + x, box["y"] + y)
    page.mouse.up()
    expect(page.locator(".verdict")).to_have_text("7")

    files = page.evaluate_handle(
        "bytes => { const t = new DataTransfer(); t.items.add(new File([new Uint8Array(bytes)], 'a.png')); return t }",
        list(png(letter("4"))),
    )
    pad.dispatch_event("drop", {"dataTransfer": files})
    expect(page.locator(".verdict")).to_have_text(markup)
    expect(page.locator(".gallery")).to_contain_text(markup)

    page.reload()
    pad.focus()
    strokes = ["Up"] * 5 + ["Left"] * 3 + [" "] + ["Right"] * 6 + ["Down", "Left", "Down"] * 4 + [" "]
    for key in strokes:
        page.keyboard.press("Space" if key == " " else f"Arrow{key}")
    expect(page.locator(".verdict")).to_have_text("7")


def test_a_recording_is_chosen(page, address):
    page.goto(address + "sounds/")
    soundfile.write(file := io.BytesIO(), tune("rise"), 8000, format="WAV")
    choose(page, "rise.wav", file.getvalue())
    expect(page.locator(".verdict")).to_have_text("rise")


def test_rating_changes_the_list_and_its_reasons(page, address, markup):
    page.goto(address + "films/")
    page.get_by_label("Search titles").fill("onerror")
    expect(page.locator(".found li")).to_have_count(1)
    for key in ["Tab"] * 5 + ["Enter"]:
        page.keyboard.press(key)
    first = page.locator(".list li").first
    expect(first.locator("summary")).to_contain_text(f"you gave 5 to {markup}")
    expect(first).to_contain_text("Space story")
    first.locator("summary").press("Enter")
    expect(first.get_by_role("region")).to_contain_text(markup)
    page.locator(".own [aria-pressed=true]").press("Enter")
    expect(page.locator(".list")).not_to_contain_text("you gave")
    expect(page.get_by_label("Search titles")).to_be_focused()


def test_a_mails_telling_words_are_marked(page, address, markup):
    page.goto(address + "mail/")
    page.get_by_label("Paste a mail").fill(f"😀😀 win a free prize {markup}")
    expect(page.locator(".text")).to_have_text(f"😀😀 win a free prize {markup}")
    assert {"free", "prize"} <= set(page.locator(".text mark.spam").all_inner_texts())
    choose(page, "good.eml", b"Subject: notes\n\nfrom our meeting")
    expect(page.locator(".verdict")).to_have_text("Not spam")


def test_a_forecast_shows_similar_days(page, address):
    page.goto(address + "sales/")
    page.get_by_role("button", name="Wed 2024-03-13").press("Enter")
    expect(page.get_by_role("heading", name="The days most like Wed 2024-03-13")).to_be_visible()
    expect(page.get_by_role("region", name="Similar days")).to_contain_text("Wed 2024-0")


def test_print_is_read(page, address):
    page.goto(address + "print/")
    page.get_by_role("button", name="Try an example").click()
    expect(page.locator(".text")).to_contain_text("Nearest")
    choose(page, "notes.png", b"no picture")
    expect(page.get_by_role("alert")).to_contain_text("not a PNG")


def test_the_docs_try_a_route(page, address):
    page.goto(address + "kinds/docs")
    expect(page.get_by_role("region", name="Request of /predict")).to_contain_text("rows[].<b>skin</b>")
    page.get_by_role("button", name="Send").first.click()
    expect(page.locator(".text")).to_contain_text('{"predictions":[')


def test_the_page_asks_for_the_token_and_then_searches(page, guarded, models):
    page.goto(guarded)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    page.get_by_label("Token").fill("open-sesame")
    page.keyboard.press("Enter")
    page.get_by_label("Numbers").fill("1 1 1")
    page.get_by_label("How many").press("Enter")
    expect(page.locator("tbody b")).to_have_text(list(map(str, models["index"].search([[1, 1, 1]])[1][0])))


def test_a_page_works_under_its_own_policy(tab, address):
    page, complaints = tab.context.browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    assert "default-src 'self'" in page.goto(address + "kinds/").headers["content-security-policy"]
    expect(page.locator(".map .here")).to_have_count(1, timeout=120_000)
    assert complaints == []
