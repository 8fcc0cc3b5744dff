import asyncio
import base64
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from made_media import letter, tune
from PIL import Image

from nearkin import NearkinError
from nearkin.web.api import LARGEST_BODY
from nearkin.web.fields import picture_url
from nearkin.web.pooling import Pool

ROW = {"size": 7.5, "<b>skin</b>": "smooth", "ripe": True, "picked": "2024-03-01"}


@pytest.fixture
def post(client):
    def call(path, **question):
        response = client.post(path, json=question)
        assert response.status_code == 200, response.text
        return response.json()

    return call


@pytest.mark.parametrize("name", ["kinds", "bayes"])
@pytest.mark.parametrize("count", [1, 40])
def test_labels_and_probabilities_are_the_librarys(post, models, name, count):
    rows = [ROW | {"size": 1 + step / 5} for step in range(count)]
    assert post(f"{name}/predict", rows=rows) == {"predictions": models[name].predict(rows).tolist()}
    answer = post(f"{name}/predict", rows=[list(row.values()) for row in rows], probabilities=True)
    assert answer["classes"] == models[name].classes_.tolist()
    assert answer["probabilities"] == models[name].predict_proba(rows).tolist()


def test_intervals_and_neighbours_are_the_librarys(post, models, fruit):
    answer, model = post("prices/predict", rows=[ROW], coverage=0.8), models["prices"]
    assert [answer["low"], answer["high"]] == [end.tolist() for end in model.predict_interval([ROW], 0.8)]
    (found,) = post("prices/explain", rows=[ROW], n=200)["explanations"]
    assert [one["neighbour"] for one in found["neighbours"]] == model.explain([ROW])["neighbour"].to_list()
    assert sum(one["contribution"] for one in found["neighbours"]) == pytest.approx(answer["predictions"][0])
    assert all(one["values"]["size"] == fruit["size"][one["neighbour"]] for one in found["neighbours"])


def test_a_row_falls_among_its_like_on_the_map(client, post, markup):
    flat = client.get("kinds/map").json()
    for size, kind in ((1.5, "orange"), (8.5, markup)):
        (location,) = post("kinds/locate", rows=[ROW | {"size": size}])["locations"]
        assert flat["targets"][np.linalg.norm(np.subtract(flat["places"], location["place"]), axis=1).argmin()] == kind


def test_pictures_come_as_files_or_pixels(post, models):
    seven, two = letter("7"), letter("2")
    rows = [picture_url(255 - seven), two.tolist(), seven.ravel().tolist()]
    assert post("glyphs/predict", rows=rows)["predictions"] == ["7", "2", "7"]
    alike = post("glyphs/predict", rows=[two.tolist(), seven.tolist()], probabilities=True)
    assert alike["probabilities"] == models["glyphs"].predict_proba([two, seven]).tolist()


def test_a_string_is_never_a_file_on_the_server(client, tmp_path):
    Image.fromarray(letter("7")).save(path := tmp_path / "seven.png")
    for route, question in (("glyphs/predict", {"rows": [str(path)]}), ("print/read", {"image": str(path)})):
        assert "base64" in client.post(route, json=question).json()["detail"]


def test_a_recording_is_recognised(post):
    soundfile.write(file := io.BytesIO(), tune("fall", 16000), 16000, format="WAV")
    assert post("sounds/predict", rows=[base64.b64encode(file.getvalue()).decode()])["predictions"] == ["fall"]


def test_search_is_the_librarys(post, models):
    distances, ids = models["index"].search([[0, 0.5, 1]], 3)
    assert post("index/search", queries=[[0, 0.5, 1]], k=3) == {"ids": ids.tolist(), "distances": distances.tolist()}


def test_recommendations_are_the_librarys(post, models):
    films = models["films"]
    assert post("films/recommend", user=3, n=2)["items"] == films.recommend(3, 2, reasons=True).to_dicts()
    answer = post("films/recommend", ratings={"Space story 3": 5})
    assert answer["items"] == films.recommend_for({3: 5}).to_dicts()
    assert answer["notes"] == [films.advice({3: 5})]
    assert post("films/predict", rows=[{"user": 3, "item": 2}])["predictions"] == films.predict(3, 2).tolist()


def test_a_message_may_be_text_or_raw_mail(post, models):
    mail = "Subject: prize\nContent-Type: text/plain; charset=latin-1\n\nwin a free café"
    expected = models["mail"].check(mail.encode("latin-1"))._asdict()
    assert post("mail/check", mail=base64.b64encode(mail.encode("latin-1")).decode()) == expected
    assert post("mail/check", message=mail) == expected
    assert post("mail/predict", rows=["win a free prize", "notes from our meeting"])["predictions"] == ["spam", "ham"]


def test_forecasts_are_the_librarys(post, models):
    expected = models["sales"].predict(3)["prediction"].to_list()
    assert post("sales/predict", steps=3)["predictions"] == expected
    assert post("sales/predict", rows=[{"day": "2024-03-11"}])["predictions"] == pytest.approx(expected[:1])


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("kinds/predict", b'{"rows": [', 400, "not valid JSON"),
        ("kinds/predict", b"", 400, "not valid JSON"),
        ("kinds/predict", b"[" * 5000, 400, "not valid JSON"),
        ("mail/check", b'{"message": "\\ud800"}', 400, "not valid JSON"),
        ("kinds/predict", {"row": [ROW]}, 422, "row"),
        ("kinds/predict", {"rows": []}, 422, "at least 1"),
        ("kinds/predict", {"rows": [ROW, {"size": 1}]}, 422, "row 1 has no column '<b>skin</b>'"),
        ("kinds/predict", {"rows": [[1, 2]]}, 422, "row 0 has 2 values, but the model has 4"),
        ("kinds/predict", {"rows": [ROW | {"size": "large"}]}, 422, "'large' in column 'size'"),
        ("kinds/predict", {"rows": [ROW] * 30 + [ROW | {"size": "large"}]}, 422, "row 30 holds 'large'"),
        ("kinds/predict", {"rows": [ROW | {"size": True}]}, 422, "a boolean in column 'size'"),
        ("kinds/predict", {"rows": [ROW | {"size": [1]}]}, 422, "a list in column 'size'"),
        ("kinds/predict", {"rows": [ROW | {"size": 10**400}]}, 422, "infinity"),
        ("kinds/predict", {"rows": [ROW | {"size": "x" * 9999}]}, 422, "column 'size'"),
        ("kinds/explain", {"rows": [ROW, ROW | {"picked": "soon"}]}, 422, "picked"),
        ("kinds/predict", {"rows": [ROW], "coverage": 0.9}, 422, "only a regression"),
        ("prices/predict", {"rows": [ROW], "probabilities": True}, 422, "only a classification"),
        ("glyphs/predict", {"rows": ["AAAA"]}, 422, "row 0 is empty, damaged or not a PNG"),
        ("glyphs/predict", {"rows": [[[1], [1, 2]]]}, 422, "row 0 must be"),
        ("index/search", {"queries": [[1, 2]]}, 422, "has 2 numbers, but the index has 3"),
        ("index/search", {"queries": [[1, "2", 3]]}, 422, "queries[0][1]: Input should be a valid number"),
        ("index/search", {"queries": [[1, 2, 3]], "k": 51}, 422, "only 50"),
        ("films/recommend", {"user": "nobody"}, 422, "no user 'nobody'"),
        ("films/recommend", {"user": 1.5}, 422, "user: Input should be a whole number or a string"),
        ("mail/check", {}, 422, "give either message"),
        ("sales/predict", {"rows": [{"day": "2020-01-01"}]}, 422, "not after the history"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_the_cause(client, path, body, status, cause):
    response = client.post(path, content=body if isinstance(body, bytes) else json.dumps(body))
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert len(response.text) < 600
    assert client.get("health").json() == {"status": "ok"}


@pytest.mark.parametrize("declared", [True, False])
def test_an_oversized_body_is_refused(client, post, declared):
    body = b" " * (LARGEST_BODY + 1)
    response = client.post("kinds/predict", content=body if declared else iter([body]))
    assert response.status_code == 413
    assert "32,000,000 bytes" in response.json()["detail"]
    assert post("kinds/predict", rows=[ROW])["predictions"]


def test_concurrent_clients_get_their_own_answers(post, models):
    batches = [[ROW | {"size": 1 + turn / 8}] * (1 if turn % 2 else 20) for turn in range(64)]
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda rows: post("prices/predict", rows=rows)["predictions"], batches))
    assert answers == [pytest.approx(models["prices"].predict(rows), rel=1e-6) for rows in batches]


def test_a_pool_shares_a_call_but_not_a_fault():
    calls = []

    def halved(numbers):
        calls.append(numbers)
        if 17 in numbers:
            raise NearkinError("not that one")
        return [number / 2 for number in numbers]

    async def ask_together(pool):
        return await asyncio.gather(*map(pool.answer, range(20)))

    with ThreadPoolExecutor(1) as thread:  # Playwright may be running a loop in this one
        answers = thread.submit(asyncio.run, ask_together(Pool(halved))).result()
    assert answers == [number / 2 for number in range(16)] + [None] * 4
    assert len(calls) == 2
