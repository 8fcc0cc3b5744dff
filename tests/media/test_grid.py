import numpy as np
import pytest
from made_media import letters, save_letters
from PIL import Image, ImageFont

import nearkin
from nearkin.files import fonts
from nearkin.report.grid import MOST_ROWS, save_grid


def frames(path):
    """How many rows have the red frame's long top and bottom edges."""
    red = (np.asarray(Image.open(path)) == (0xD1, 0x24, 0x2F)).all(axis=2)
    long = np.lib.stride_tricks.sliding_window_view(red, 100, axis=1).all(axis=2)
    return (np.diff(long.astype(int), axis=1) == 1).sum() // 4


@pytest.mark.parametrize(("copies", "mistakes", "framed"), [(1, 0, 0), (1, 2, 2), (8, 60, MOST_ROWS // 2)])
def test_mistakes_are_framed(tmp_path, copies, mistakes, framed):
    pictures, labels = letters()
    model = nearkin.Classifier(k=3, plain=True).fit(pictures, labels).model_
    truth = ["a long label\nof two lines"] * mistakes + (labels * copies)[mistakes:]
    save_grid(tmp_path / "grid.png", model, list(pictures) * copies, truth, np.array(labels * copies))
    assert frames(tmp_path / "grid.png") == framed


def test_chinese_labels_are_drawn_as_themselves(cli, tmp_path):
    if fonts._lacking(fonts.font_for("二四七五", 13), "二四七五"):
        pytest.skip("no CJK font is installed")
    grids = []
    for four in "四五":
        folder = save_letters(tmp_path / four, names={"2": "二", "4": four, "7": "龍"})
        cli("fit", folder, "--plain", "-o", "m.nk")
        assert cli("evaluate", "m.nk", folder, "--grid", "grid.png").status == 0
        grids.append(np.asarray(Image.open("grid.png")))
    assert not np.array_equal(*grids)  # as two sets of empty boxes would be


def test_without_a_font_the_user_is_told(monkeypatch, caplog):
    monkeypatch.setattr(fonts, "_FOLDERS", ())
    monkeypatch.setattr(fonts.logging.getLogger("nearkin"), "handlers", [caplog.handler])
    assert fonts.font_for("鑫 a", 13).getname() == ImageFont.load_default(13).getname()
    assert "No installed font can draw 鑫;" in caplog.text


def test_a_chart_draws_chinese_where_a_font_has_it(tmp_path):
    from nearkin.report.charts import drawing, save_chart

    if not fonts.font_file_for("面包"):
        pytest.skip("no installed font has Chinese")
    for name in ("面包", "蛋糕"):
        with drawing(2, 1) as figure:
            figure.suptitle(name)
            save_chart(figure, tmp_path / f"{name}.png")
    assert (tmp_path / "面包.png").read_bytes() != (tmp_path / "蛋糕.png").read_bytes()  # not both empty boxes
