import json

import numpy as np
import polars as pl
import pytest
from made_media import letter, letters, save_letters
from PIL import Image

import nearkin
from nearkin import NearkinError
from nearkin.files.folders import find_media

PICTURES, LABELS = letters()
ELSEWHERE = [255 - letter(character, 70, 3, (200, 150), (150, 50)) for character in "247"]


@pytest.fixture(scope="module")
def model():
    return nearkin.Classifier().fit(PICTURES, LABELS)


def test_a_users_own_digit_in_any_form(model, tmp_path):
    paths = [tmp_path / f"{number}.jpg" for number in range(3)]
    for picture, path in zip(ELSEWHERE, paths, strict=True):
        Image.fromarray(picture).convert("RGB").save(path)
    flat = np.array([letter(character, 30).ravel() for character in "247"])
    in_colour = np.stack([np.stack(ELSEWHERE) / 255] * 3, axis=3)
    for rows in (ELSEWHERE, paths, pl.Series(map(str, paths)), list(map(Image.open, paths)), flat, in_colour):
        assert model.predict(rows).tolist() == list("247")
    assert model.predict(paths[1]).tolist() == ["4"]


def test_auto_takes_pixels_when_the_place_is_the_label():
    places = [(x, 20 + y) for x in (12, 48) for y in range(12)]
    pictures = [letter("o", 16, canvas=(60, 50), at=place) for place in places]
    model = nearkin.Classifier().fit(pictures, [x for x, _ in places])
    assert "as glyphs" not in model.model_.describe()
    assert model.predict([letter("o", 16, canvas=(60, 50), at=(x, 24)) for x in (13, 47)]).tolist() == [12, 48]


def test_auto_takes_pixels_when_the_colour_is_the_label():
    random, labels = np.random.default_rng(0), np.arange(30) % 3
    pictures = (random.integers(100, size=(30, 12, 12, 3)) + 50 * np.eye(3)[labels, None, None]).astype(np.uint8)
    model = nearkin.Classifier().fit(pictures, labels)
    assert "as pixels" in model.model_.describe()
    assert model.predict([pictures[1].repeat(2, 0), pictures[2].repeat(3, 1)]).tolist() == [1, 2]


def test_plain_is_raw_pixels_and_equal_votes():
    random = np.random.default_rng(0)
    pictures, queries, labels = random.random((40, 5, 4)), random.random((9, 5, 4)), np.arange(40) % 3
    nearest = np.argsort(((queries[:, None] - pictures) ** 2).sum(axis=(2, 3)))[:, :4]
    model = nearkin.Classifier(k=4, plain=True).fit(pictures, labels)
    assert np.allclose(model.predict_proba(queries), np.eye(3)[labels[nearest]].mean(axis=1))
    with pytest.raises(NearkinError, match=r"row 0 has 4 x 5 pixels, but .* 5 x 4"):
        model.predict(queries.transpose(0, 2, 1))


@pytest.mark.parametrize("features", ["glyphs", "faces", "pixels"])
def test_a_saved_model_and_the_order_of_the_rows_change_nothing(tmp_path, features):
    queries = letters("247Z", (3, 20))[0]
    model = nearkin.Classifier(features=features).fit(PICTURES, LABELS)
    model.save(tmp_path / "m.nk")
    shares = model.predict_proba(queries)
    assert np.array_equal(nearkin.load(tmp_path / "m.nk").predict_proba(queries), shares)
    assert np.allclose(model.predict_proba(queries[-1:]), shares[-1:])
    assert np.allclose(model.fit(PICTURES[::-1], LABELS[::-1]).predict_proba(queries), shares, atol=1e-5)


def test_regression():
    turns = np.arange(-30, 31, 3)
    model = nearkin.Regressor().fit([letter("E", turn=turn) for turn in turns], turns)
    assert model.predict([letter("E", turn=turn) for turn in (-10, 17)]) == pytest.approx([-10, 17], abs=2)


def test_a_table_of_pixels(cli):
    pixels = {f"pixel{place}": column for place, column in enumerate(PICTURES.reshape(len(PICTURES), -1).T)}
    pl.DataFrame({"label": LABELS, **pixels}).write_csv("digits.csv")
    Image.fromarray(ELSEWHERE[2]).save("mine.png")
    cli("fit", "digits.csv", "--target", "label", "--features", "glyphs", "-o", "m.nk")
    assert json.loads(cli("evaluate", "m.nk", "digits.csv", "--json").out)["error_rate"] == 0
    assert cli("predict", "m.nk", "mine.png").out.split()[1] == "mine.png,7"


def test_text_bitmaps_of_differing_sizes(cli, tmp_path):
    for folder, sizes in (("train", (20, 25, 30)), ("test", (45,))):
        (tmp_path / "set" / folder).mkdir(parents=True)
        for character in "247":
            for size in sizes:
                np.savetxt(f"set/{folder}/{character}_{size}.txt", letter(character, size) > 99, "%d", "")
    assert "9 pictures as glyphs" in cli("fit", "set", "-o", "m.nk").err
    assert "(0 of 3)" in cli("evaluate", "m.nk", "set").out
    assert "2_25.txt" in cli("fit", "set", "--plain", "-o", "m.nk").complaint


def test_explain_gives_each_neighbours_file_and_share(cli, tmp_path, monkeypatch):
    Image.fromarray(ELSEWHERE[1]).save("mine.png")
    cli("fit", save_letters(tmp_path / "set"), "-o", "m.nk")
    lines = pl.DataFrame(json.loads(cli("explain", "m.nk", "mine.png", "--json").out))
    assert set(lines["prediction"]) == {"4"}
    assert lines["file"].to_list() == [find_media(tmp_path / "set").names[row] for row in lines["neighbour"]]
    assert lines["distance"].is_sorted()
    assert lines.filter(target="4")["share"].sum() == pytest.approx(lines["probability"][0])
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert lines.sort("share")["file"][-1] in cli("explain", "m.nk", "mine.png", "--top", 2).out


def test_more_examples_of_a_new_class(tmp_path):
    Image.fromarray(letter("A", 50)).save(tmp_path / "a.png")
    model = nearkin.Classifier().fit(PICTURES, LABELS).partial_fit([tmp_path / "a.png"], ["A"])
    assert model.predict([letter("A"), letter("4", 31)]).tolist() == ["A", "4"]
    assert model.explain([letter("A")])["file"][0] == str(tmp_path / "a.png")
    assert model.model_.pictures(np.array([0, 15])).shape == (2, 33, 33)
    assert model.model_.assessment.error == pytest.approx(1 / 16)


def test_a_damaged_example_is_named(cli, tmp_path):
    (save_letters(tmp_path / "set") / "4" / "oops.png").touch()
    assert "set/4/oops.png is empty" in cli("fit", "set", "-o", "m.nk").complaint


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.zeros((2, 10)), "not square pictures"),
        ([np.eye(4), np.full((4, 4), np.nan)], "row 1 is a picture that holds NaN"),
        (np.zeros((2, 4, 4, 7)), "grey, RGB or RGBA"),
        (np.zeros((2, 0, 4)), "no pixels"),
        ([], "no rows"),
    ],
)
def test_what_is_no_picture(model, rows, cause):
    with pytest.raises(NearkinError, match=cause):
        model.predict(rows)


def test_the_32_by_32_digits(cli, data):
    cli("fit", data / "digits32" / "digits.zip", "-o", "m.nk")
    result = json.loads(cli("evaluate", "m.nk", data / "digits32" / "digits.zip", "--json").out)
    assert (result["rows"], result["mistakes"] <= 4) == (946, True)
