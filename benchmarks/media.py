"""Error rates on digits, faces and speech, beside scikit-learn's neighbours: python -m benchmarks.media [PART...]"""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import nearkin
from benchmarks.harness import DATA, in_own_process, markdown_table, write_section
from nearkin.files.arrays import read_array
from nearkin.files.audio import read_sound
from nearkin.files.folders import find_media
from nearkin.files.images import read_image

PAGE = "pictures-and-sounds.md"
TRAINING, TEST = (DATA / "mnist" / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))


def mnist_arrays(images):
    return read_array(images), read_array(images.with_name(images.name.replace("images-idx3", "labels-idx1")))


def unpacked(archive, read):
    with tarfile.open(DATA / archive) as members:
        files = (member for member in members if member.name.endswith((".pgm", ".wav")))
        return {member.name: read(io.BytesIO(members.extractfile(member).read())) for member in files}


def rate(wrong):
    return f"{np.mean(wrong):.2%} ({np.sum(wrong):,} of {len(wrong):,})"


def peer(training, labels, test, k=1):
    from sklearn.neighbors import KNeighborsClassifier

    training, test = (np.reshape(rows, (len(rows), -1)).astype(np.float32) for rows in (training, test))
    began = time.perf_counter()
    return KNeighborsClassifier(k).fit(training, labels).predict(test), time.perf_counter() - began


def own(training, labels, test, settings):
    model = nearkin.Classifier(**settings)
    model.fit(training[:5000], labels[:5000]).predict(test[:2000])  # loads the compiled code
    began = time.perf_counter()
    return model.fit(training, labels).predict(test), time.perf_counter() - began


def speed():
    (training, labels), (test, truth) = mnist_arrays(TRAINING), mnist_arrays(TEST)
    results = {
        "scikit-learn, pixels, k = 1": in_own_process(peer, training, labels, test),
        "`Classifier(k=1, plain=True)`": in_own_process(own, training, labels, test, {"k": 1, "plain": True}),
        "`Classifier()`": in_own_process(own, training, labels, test, {}),
    }
    rows = [[name, f"{np.mean(said != truth):.2%}", f"{seconds:.1f}"] for name, (said, seconds) in results.items()]
    with tempfile.TemporaryDirectory() as folder:
        command, model, began = [sys.executable, "-m", "nearkin"], Path(folder, "model"), time.perf_counter()
        subprocess.run([*command, "fit", TRAINING, "-o", model], check=True)
        scores = json.loads(subprocess.check_output([*command, "evaluate", model, TEST, "--json"]))
    name = "`nearkin fit`, then `nearkin evaluate`, with start-up and files"
    rows.append([name, f"{scores['error_rate']:.2%}", f"{time.perf_counter() - began:.1f}"])
    return ["MNIST", "Error", "Seconds to fit and predict"], rows


def digits():
    model, (test, truth) = nearkin.Classifier().fit(*mnist_arrays(TRAINING)), mnist_arrays(TEST)
    random = np.random.default_rng(0)

    def scaled(height, width):
        return [np.asarray(Image.fromarray(digit).resize((width, height))) for digit in test]

    sets = {
        "as they are": lambda: test,
        "inverted": lambda: 255 - test,
        "anywhere on a 56 x 56 ground": lambda: [
            np.pad(digit, ((top, 28 - top), (left, 28 - left)))
            for digit, (top, left) in zip(test, random.integers(29, size=(len(test), 2)), strict=True)
        ],
        "shifted 3 pixels down and right, off the edge": lambda: np.pad(test, ((0, 0), (3, 0), (3, 0)))[:, :28, :28],
        "scaled to 84 x 84": lambda: scaled(84, 84),
        "scaled to 20 x 20": lambda: scaled(20, 20),
        "scaled to 14 x 14": lambda: scaled(14, 14),
        "stretched to 28 x 42": lambda: scaled(28, 42),
    }
    rows = [[f"MNIST's test digits, {name}", rate(model.predict(make()) != truth)] for name, make in sets.items()]
    error = model.model_.left_out(model.model_.examples.index.ids).error
    rows.insert(0, ["MNIST's 60,000 training digits, each left out in turn", f"{error:.2%}"])
    training, test = (find_media(DATA / "digits32" / "digits.zip", split) for split in ("train", "test"))
    said = nearkin.Classifier().fit(training, training.labels()).predict(test)
    peers = in_own_process(peer, list(training), training.labels(), list(test), 3)[0]
    rows.append(["32 x 32 digits", rate(said != test.labels())])
    rows.append(["32 x 32 digits, scikit-learn on pixels, k = 3", rate(peers != test.labels())])
    return ["Digits", "Error"], rows


def faces():
    from skimage.data import coffee

    files = unpacked("faces/att_faces.tar.xz", read_image)
    orl = np.array([[files[f"att_faces/s{who}/{take}.pgm"] for take in range(1, 11)] for who in range(1, 41)])
    training, test, people = np.concatenate(orl[:, :5]), np.concatenate(orl[:, 5:]), np.repeat(np.arange(40), 5)
    known = nearkin.People(nearkin.Classifier().fit(training[:100], people[:100]))
    random, names = np.random.default_rng(0), []
    for face in map(Image.fromarray, test):
        photo, scale = Image.fromarray(coffee()).convert("L").resize((220, 220)), random.uniform(0.7, 1.5)
        photo.paste(face.resize((int(92 * scale), int(112 * scale))), tuple(random.integers(50, size=2).tolist()))
        names.append(max(known.find(photo), key=lambda face: face.width, default=[""])[0])
    names, truth = np.array(names), people.astype(str)
    named = ~np.isin(names, ["", "unknown"])
    return ["ORL faces, pictures 1-5 against 6-10", "Share"], [
        ["Wrong", rate(nearkin.Classifier().fit(training, people).predict(test) != people)],
        ["Wrong, scikit-learn on pixels, k = 1", rate(in_own_process(peer, training, people, test)[0] != people)],
        ["Pasted into a photo: not found", rate(names == "")],
        ["Pasted, one of 20 known people: named rightly", rate((names == truth)[:100])],
        ["Pasted, one of 20 known people: named wrongly", rate((named & (names != truth))[:100])],
        ["Pasted, one of 20 strangers: given a name", rate(named[100:])],
    ]


def speech():
    from scipy.signal import resample_poly

    files = unpacked("speech/fsdd.tar.xz", read_sound)
    sounds = list(files.values())
    words, speakers, takes = np.array([Path(name).stem.split("_") for name in files]).T
    random, early = np.random.default_rng(0), takes.astype(int) < 5

    def wrong(test, change=lambda sound: sound):
        model = nearkin.Classifier().fit([sounds[row] for row in np.flatnonzero(~test)], words[~test])
        return model.predict([change(sounds[row]) for row in np.flatnonzero(test)]) != words[test]

    def noisy(sound):
        padded = np.pad(sound.samples, sound.rate)
        return padded + random.normal(0, sound.samples.std() / 10, len(padded)), sound.rate

    return ["Spoken digits", "Error"], [
        ["Takes 0-4, from takes 5-14", rate(wrong(early))],
        ["The same at 44,100 Hz", rate(wrong(early, lambda sound: (resample_poly(sound.samples, 441, 80), 44100)))],
        ["The same within two more seconds, all in noise 20 dB down", rate(wrong(early, noisy))],
        ["Each speaker, from the other five", rate(np.concatenate([wrong(speakers == who) for who in set(speakers)]))],
    ]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, digits, faces, speech)}
    for name in sys.argv[1:] or parts:
        table = markdown_table(*parts[name]())
        print(table, end="\n\n", flush=True)
        write_section(PAGE, name, table)
