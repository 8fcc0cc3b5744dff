"""Each function writes a job's input into the current folder, and returns the same questions as a request's body."""

import base64
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.typeset import typeset

_WORDS = "the and of to in is that it was for on are with they be at one have this from"


def search(random, count, asked):
    points, queries = np.split(random.standard_normal((count + asked, 64), np.float32), [count])
    np.save("points.npy", points)
    np.save("queries.npy", queries)
    return {"queries": queries.tolist(), "k": 10}


def table(random, count, asked):
    rows = pl.DataFrame(random.normal(size=(count + asked, 10)).round(3), [f"x{column}" for column in range(10)])
    rows = rows.with_columns(kind=random.choice(_WORDS.split(), len(rows)))
    target = rows["x0"] * rows["x1"] + (rows["kind"] < "m") + pl.Series(random.normal(0, 0.3, len(rows)))
    rows.with_columns(y=target)[:count].write_csv("train.csv")
    rows[count:].write_csv("new.csv")
    return {"rows": rows[count:].to_dicts()}


def glyphs(random, count, asked):
    from sklearn.datasets import load_digits

    digits = load_digits()
    chosen = random.integers(len(digits.target), size=count + asked)
    pictures = np.pad(digits.images.astype(np.uint8).repeat(3, 1).repeat(3, 2), ((0, 0), (2, 2), (2, 2)))[chosen]
    pictures *= random.integers(10, 16, pictures.shape, np.uint8)
    np.save("train.npy", pictures[:count])
    np.save("labels.npy", digits.target[chosen[:count]])
    np.save("new.npy", pictures[count:])
    return {"rows": pictures[count:].tolist()}


def ratings(random, count, _):
    users, items = random.integers(count // 50, size=count), (count // 50 * random.random(count) ** 2).astype(int)
    rows = pl.DataFrame({"user": users, "item": items, "rating": 1 + (users + items) % 5})
    rows.unique(["user", "item"], maintain_order=True).write_csv("ratings.csv")
    return {"user": 1}


def mails(random, count, asked):
    vocabulary = ["".join(word) for word in random.choice(list("abcdefghilmnoprstu"), (50_000, 6))]

    def write(name, count, shift):
        words = (random.zipf(1.3, (count, 60)) * shift % len(vocabulary)).tolist()
        texts = [
            f"From: {row[0]}@example.org\nSubject: {' '.join(row[1:5])}\n\n{' '.join(row[5:])}\n"
            for row in ([vocabulary[word] for word in row] for row in words)
        ]
        Path(name).write_text("".join(f"From a@example.org Mon Jan  1 00:00:00 2024\n{text}\n" for text in texts))
        return texts

    write("spam.mbox", count // 2, 2)
    write("ham.mbox", count // 2, 1)
    return {"rows": write("new.mbox", asked, random.integers(1, 3, (asked, 1)))}


def forecast(random, count, asked):
    sales = 100 + 30 * (np.arange(count) % 7 > 4) + random.normal(0, 5, count)
    pl.DataFrame({"day": np.datetime64("1990-01-01") + np.arange(count), "sales": sales.round()}).write_csv("sales.csv")
    return {"steps": asked}


def page(random, _, asked):
    from matplotlib.font_manager import findfont

    text = " ".join(random.choice(_WORDS.split(), asked))
    typeset(text, findfont("DejaVu Serif"), size=30, width=120).save("page.png")
    return {"image": base64.b64encode(Path("page.png").read_bytes()).decode()}
