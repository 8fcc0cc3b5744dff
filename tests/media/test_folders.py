import io
import shutil

import numpy as np
import pytest
from made_media import save_letters

from nearkin import NearkinError
from nearkin.files.bitmaps import LARGEST_BITMAP_BYTES, looks_like_bitmap, read_bitmap
from nearkin.files.folders import MediaFiles, find_media


@pytest.mark.parametrize(
    "content",
    [
        b"010\n110\n",
        b"010\r\n110",
        b"\n010\r110\r\r",
        b"0 1 0\n1,1,0\n",
        "010\n110\n".encode("utf-8-sig"),
        "010\r\n110\r\n".encode("utf-16"),
    ],
)
def test_a_bitmap_however_it_was_saved(content):
    assert read_bitmap(io.BytesIO(content), "it").tolist() == [[0, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b"010\n1x0", "row 2 holds something other"),
        (b"010\n11", "row 2 has 2 pixels, but the first has 3"),
        (b"0" * (LARGEST_BITMAP_BYTES + 1), "past the limit"),
    ],
    ids=range(4),
)
def test_a_bad_bitmap_is_named(content, cause):
    with pytest.raises(NearkinError, match=f"7_1.txt.*{cause}"):
        read_bitmap(io.BytesIO(content), "7_1.txt")


@pytest.mark.parametrize(
    ("text", "expected"), [("0110\n1001\n", True), ("0,1,1\n1,0,0\n", False), ("0\n1\n", False), ("", False)]
)
def test_a_table_of_noughts_and_ones_is_no_bitmap(tmp_path, text, expected):
    (tmp_path / "a.txt").write_text(text)
    assert looks_like_bitmap(tmp_path / "a.txt") == expected


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("cat/IMG_1.jpg dog/IMG_2.jpg", "cat dog"),
        ("pets/cat/indoors/1.jpg pets/dog/2.jpg", "cat dog"),
        ("7_ann_1.wav 8_bo_2.wav", "7 8"),
        ("recordings/7_ann_1.wav recordings/8_bo_2.wav", "7 8"),
        ("cat/IMG_1.jpg cat/IMG_2.jpg", "cat cat"),
        ("digits/7_1.png digits/7_2.png", "digits digits"),
        ("7_1.png", "7"),
        ("Zoe\u0308/1.png 猫/1.png", "Zo\u00eb 猫"),
    ],
)
def test_labels(names, labels):
    assert MediaFiles(names.split()).labels() == labels.split()


@pytest.mark.parametrize("names", ["cat/1.png dog/1.png stray.png", "cat_1.png dog_1.png stray.png"])
def test_a_file_without_a_label_is_named(names):
    with pytest.raises(NearkinError, match=r"stray\.png has no label"):
        MediaFiles(names.split()).labels()


def touch(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    ("names", "training", "test"),
    [
        ("trainingDigits/0_1.txt testDigits/0_2.txt README.txt", "trainingDigits/0_1.txt", "testDigits/0_2.txt"),
        ("s/Train/a/1.PNG s/val/a/2.png s/test/a/3.png", "s/Train/a/1.PNG", "s/test/a/3.png"),
        ("train/a/1.png valid/a/2.png", "train/a/1.png", "valid/a/2.png"),
        ("car/1.png test/1.png train/1.png", None, None),
        ("protest/1.png train/1.png", None, None),
        ("train/1.png valley/1.png", None, None),
    ],
)
def test_training_and_test_folders_are_not_labels(tmp_path, names, training, test):
    touch(tmp_path, names)
    assert find_media(tmp_path, "train").names == (training or names).split()
    assert find_media(tmp_path, "test").names == (test or names).split()


def test_clutter_is_passed_over(tmp_path):
    touch(tmp_path, "a/1.png a/._1.png a/Thumbs.db .git/2.png __MACOSX/a/1.png notes.txt")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_media(tmp_path).names == ["a/1.png"]


@pytest.mark.parametrize(("names", "cause"), [("a.doc", "holds no pictures"), ("a_1.png b_1.wav", "mixes pictures")])
def test_an_unusable_folder(tmp_path, names, cause):
    with pytest.raises(NearkinError, match=cause):
        find_media(touch(tmp_path, names))


def test_a_zip_reads_as_its_folder_does(tmp_path):
    files = find_media(save_letters(tmp_path / "set"))
    shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")
    for path in ("set.zip", "set.zip/set"):
        zipped = find_media(tmp_path / path)
        assert zipped.labels() == files.labels()
        assert np.array_equal(list(zipped[np.array([7, 2])]), [files[7], files[2]])


def test_a_damaged_zip_is_named(tmp_path):
    (tmp_path / "set.zip").write_bytes(b"PK")
    with pytest.raises(NearkinError, match=r"set\.zip is damaged"):
        find_media(tmp_path / "set.zip")
