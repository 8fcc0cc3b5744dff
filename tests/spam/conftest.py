import random
from types import SimpleNamespace

import pytest

from nearkin import SpamFilter

SPAMMY = "free prize million dollars collect winner cash offer claim urgent viagra bonus now"
HAMMY = "meeting lunch project report tomorrow thanks agenda review garden family notes draft train"
COMMON = " the a your to and for is of we you it on"


def text(is_spam, seed):
    rng = random.Random(f"{is_spam} {seed}")
    return " ".join(rng.choices(((SPAMMY if is_spam else HAMMY) + COMMON).split(), k=rng.randint(8, 30)))


def mail(body, *headers, subject="Hello"):
    body = body if isinstance(body, bytes) else body.encode()
    return "\n".join(["From: Ann <ann@example.org>", f"Subject: {subject}", *headers, "", ""]).encode() + body


@pytest.fixture(scope="session")
def make():
    """Made-up messages: `make.text(is_spam, seed)` and `make.mail(body, *headers)`."""
    return SimpleNamespace(text=text, mail=mail)


@pytest.fixture(scope="session")
def corpus():
    labels = [number % 3 == 0 for number in range(90)]
    return [mail(text(label, number)) for number, label in enumerate(labels)], labels


@pytest.fixture
def trained(corpus):
    spam_filter = SpamFilter()
    spam_filter.learn(*corpus)
    return spam_filter


@pytest.fixture
def store(trained, tmp_path, monkeypatch):
    """A trained store, which the command uses by default."""
    trained.save(tmp_path / "store.db")
    monkeypatch.setenv("NEARKIN_SPAM_STORE", str(tmp_path / "store.db"))
    return tmp_path / "store.db"
