import pytest
from made_pages import LAYOUTS, PICTURES, MadePage
from PIL import Image

import nearkin


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)), ids=list(LAYOUTS))
def test_the_text_flows_on_and_captions_stay_whole(seed, layout):
    page = LAYOUTS[layout](MadePage(48, 40, seed, em=28, justified=seed % 2), PICTURES[seed % 3])
    skewed = page.image.rotate(seed % 5 - 2, Image.Resampling.BICUBIC, True, fillcolor=255)
    wrong, length = page.mistakes(nearkin.read_text(skewed))
    assert wrong < 0.01 * length


def test_a_header_comes_before_both_columns():
    page = MadePage(48, 24).table(2, 1, 70, 1, [1, 0]).columns(2, 5, 46, 23, 2)
    assert nearkin.read_text(page.image).split("\n")[:2] == page.flowing[:2]
