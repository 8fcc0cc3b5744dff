import io

import numpy as np
import pytest
import soundfile
from made_media import TUNES, save_tunes, tune

import nearkin
from nearkin import NearkinError
from nearkin.files.audio import read_sound

NAMES = list(TUNES)


@pytest.fixture(scope="module")
def model():
    takes = [(name, pitch) for name in NAMES for pitch in (0.95, 1, 1.05)]
    return nearkin.Classifier().fit([(tune(name, pitch=pitch), 8000) for name, pitch in takes], np.repeat(NAMES, 3))


def written(samples, rate=8000, kind="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


@pytest.mark.parametrize("rate", [11025, 16000, 44100, 96000])
def test_the_sample_rate_changes_next_to_nothing(model, rate):
    low, high, other = model.model_.encode([(tune("rise"), 8000), (rate, tune("rise", rate)), (tune("hum"), 8000)])
    assert np.linalg.norm(low - high) < 0.05 * np.linalg.norm(low - other)


def test_pace_loudness_noise_and_a_click_do_not_matter(model):
    noise = np.random.default_rng(0).normal(0, 0.004, 24000)
    noise[300:310] = 0.5
    recordings = [noise + np.pad(tune(name, seconds=0.6, pitch=1.02), (12000, 7200)) for name in NAMES]
    assert model.predict([(samples * 1e-4, 8000) for samples in recordings]).tolist() == NAMES
    assert model.predict([((samples * 9000).astype(np.int16), 8000) for samples in recordings]).tolist() == NAMES


def test_bare_samples_and_a_very_short_recording():
    model = nearkin.Classifier(features="sounds").fit([tune(name) for name in NAMES], NAMES)
    assert model.predict(np.stack([tune(name, seconds=0.3) for name in NAMES])).tolist() == NAMES
    assert model.predict_proba([np.array([0, 1])]).sum() == pytest.approx(1)


@pytest.mark.parametrize(("kind", "subtype"), [("WAV", "PCM_U8"), ("WAV", "PCM_24"), ("FLAC", None), ("OGG", None)])
def test_formats_and_channels_that_cancel(model, kind, subtype):
    samples = tune("fall", 16000)
    sound = read_sound(io.BytesIO(written(np.c_[samples, -samples], 16000, kind, subtype)))
    assert model.predict([sound]).tolist() == ["fall"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"RIFF words", "not a WAV"),
        (written(np.zeros(0)), "holds no sound"),
        (written(np.zeros(800)), "holds no sound"),
        (written(tune("hum"))[:3000], "cut short"),
        (written(tune("hum"), kind="FLAC")[:1000], "damaged"),
        (written(np.r_[0, 1, np.nan], subtype="FLOAT"), "finite numbers"),
        (written(np.zeros(61_000), 1000), "past the limit of 60 seconds"),
        (written(tune("hum"), 10), "10 samples a second"),
    ],
    ids=range(9),
)
def test_a_bad_recording_is_named(tmp_path, content, cause):
    (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(NearkinError, match=f"bad.wav .*{cause}"):
        read_sound(tmp_path / "bad.wav")


def test_a_recording_streamed_without_its_length_is_whole():
    content = written(tune("hum"))
    assert len(read_sound(io.BytesIO(content[:40] + b"\xff\xff\xff\xff" + content[44:])).samples) == 3200


def test_the_commands(cli, tmp_path):
    soundfile.write("new.wav", tune("rise", 22050, 0.5), 22050)
    assert "9 recordings" in cli("fit", save_tunes(tmp_path / "tunes"), "-o", "m.nk").err
    assert cli("predict", "m.nk", "new.wav").out.split() == ["file,prediction", "new.wav,rise"]
    assert "0 of 9" in cli("evaluate", "m.nk", "tunes", "--grid", "grid.png").out
    assert "need pictures" in cli("fit", "tunes", "--features", "glyphs", "-o", "m.nk").complaint
