"""One server, on 127.0.0.1, with a small model of every kind. Their labels and titles hold markup."""

import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np
import polars as pl
import pytest
import uvicorn
from made_media import TUNES, letters, tune

import nearkin
from nearkin import web

MARKUP = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def fruit():
    random = np.random.default_rng(0)
    size = random.uniform(1, 9, 60).round(2)
    columns = {
        "size": size,
        "<b>skin</b>": random.choice(["smooth", MARKUP], 60),
        "ripe": random.random(60) < 0.5,
        "picked": np.datetime64("2024-01-01") + random.integers(0, 300, 60),
        "kind": np.where(size > 5, MARKUP, "orange"),
        "price": (2 * size + random.normal(0, 0.3, 60)).round(2),
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="session")
def models(fruit, tmp_path_factory):
    from nearkin.ocr import teach

    rows, (pictures, labels) = fruit.drop("kind", "price"), letters()
    liked = [
        (user, item, 5 if user % 2 == item % 2 else 1) for user in range(20) for item in range(14) if (user + item) % 5
    ]
    titles = {item: f"{'Space' if item % 2 else 'Love'} story {item}" for item in range(14)} | {1: MARKUP}
    spam_filter = nearkin.SpamFilter()
    spam_filter.learn([f"win a free prize, number {n}" for n in range(12)], True)
    spam_filter.learn([f"notes from our meeting, number {n}" for n in range(12)], False)
    days = np.datetime64("2024-01-01") + np.arange(70)
    sounds = [(tune(name, pitch=pitch), 8000) for name in TUNES for pitch in (0.95, 1, 1.05)]
    fitted = {
        "kinds": nearkin.Classifier().fit(rows, fruit["kind"]),
        "prices": nearkin.Regressor().fit(rows, fruit["price"]),
        "bayes": nearkin.NaiveBayes().fit(rows, fruit["kind"]),
        "glyphs": nearkin.Classifier(features="glyphs").fit(
            pictures, [MARKUP if one == "4" else one for one in labels]
        ),
        "sounds": nearkin.Classifier(features="sounds").fit(sounds, np.repeat(list(TUNES), 3)),
        "index": nearkin.Index(np.random.default_rng(0).normal(size=(50, 3))),
        "films": nearkin.Recommender().fit(
            pl.DataFrame(liked, ["user", "item", "rating"], orient="row"), titles=titles
        ),
        "mail": spam_filter,
        "sales": nearkin.Forecaster().fit({"day": days, "loaves": 100.0 + 10 * (np.arange(70) % 7)}),
        "print": teach(characters="Nearest of kin, 1 to 9"),
    }
    folder = tmp_path_factory.mktemp("models")
    for name, model in fitted.items():
        model.save(folder / name)
    return {name: nearkin.load(folder / name) for name in fitted}


@contextmanager
def running(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def client_of():
    """Serves one more model, for one test."""
    with ExitStack() as stack:

        def start(model):
            url = stack.enter_context(running(web.create_app({"model": model})))
            return stack.enter_context(httpx.Client(base_url=url, timeout=300, trust_env=False))

        yield start


@pytest.fixture(scope="session")
def address(models):
    with running(web.create_app({"first": models["index"]} | models)) as url:
        yield url


@pytest.fixture(scope="session")
def guarded(models):
    """The rules for other addresses, though the socket is on 127.0.0.1. The token is "open-sesame"."""
    two = {name: models[name] for name in ("index", "mail")}
    with running(web.create_app(two, token="open-sesame", local=False)) as url:
        yield url


@pytest.fixture(scope="session")
def client(address):
    with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
        yield client
