import io
import json
import tarfile

import numpy as np
import pytest
from made_media import letters
from PIL import Image
from skimage.data import astronaut

import nearkin
from nearkin import NearkinError


@pytest.fixture(scope="module")
def orl(data):
    """(people, pictures, height, width)"""
    with tarfile.open(data / "faces" / "att_faces.tar.xz") as archive:
        files = {one.name: archive.extractfile(one).read() for one in archive if ".pgm" in one.name}
    files = {name: np.asarray(Image.open(io.BytesIO(content))) for name, content in files.items()}
    return np.array([[files[f"att_faces/s{who}/{take}.pgm"] for take in range(1, 11)] for who in range(1, 41)])


def test_orl(orl):
    people = np.repeat(np.arange(40), 5)
    model = nearkin.Classifier().fit(np.concatenate(orl[:, :5]), people)
    assert "as faces" in model.model_.describe()
    assert np.mean(model.predict(np.concatenate(orl[:, 5:])) != people) <= 0.03


def test_known_people_and_strangers_in_one_photo(orl):
    model = nearkin.Classifier(features="faces").fit(np.concatenate(orl[1:7, :4]), np.repeat(list("bcdefg"), 4))
    photo = np.hstack([np.pad(orl[who, 4], 12, "edge") for who in (5, *range(10, 18), 1)])
    first, *strangers, last = (face.name for face in nearkin.People(model).find(photo))
    assert (first, last, len(strangers)) == ("f", "b", 8)
    assert strangers.count("unknown") >= 7


def test_the_command_learns_from_whole_photos(cli, tmp_path):
    photo = Image.fromarray(astronaut()).crop((120, 0, 340, 260))
    (tmp_path / "people" / "艾琳").mkdir(parents=True)
    for turn in (-4, 4):
        photo.rotate(turn).save(tmp_path / "people" / "艾琳" / f"{turn}.jpg")
    photo.crop((30, 20, 220, 230)).resize((150, 166)).save("new.png")
    Image.new("L", (60, 9)).save("wall.png")
    assert cli("fit", "people", "--features", "faces", "-o", "m.nk").status == 0

    (face,) = json.loads(cli("faces", "new.png", "--model", "m.nk", "--json", "--picture", "out.png").out)
    assert (face["file"], face["name"]) == ("new.png", "艾琳")
    assert (face["left"] + face["width"] / 2, face["top"] + face["height"] / 2) == pytest.approx((60, 74), abs=10)
    assert Image.open("out.png").getpixel((face["left"], face["top"])) == (0x1A, 0x7F, 0x37)
    assert "new.png,unknown" in cli("faces", "new.png", "--model", "m.nk", "--tolerance", "0.01").out
    nobody = cli("faces", "wall.png", "--model", "m.nk", "--json")
    assert (json.loads(nobody.out), nobody.err) == ([], "Found no face in wall.png\n")


def test_another_kind_of_model_is_refused():
    with pytest.raises(NearkinError, match="no classifier of faces"):
        nearkin.People(nearkin.Classifier(plain=True).fit(*letters()))
