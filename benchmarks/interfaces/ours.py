"""nearkin's side of each job, in Python. Like a peer, each imports only what it uses, when it uses it."""

from pathlib import Path


class Side:
    def load(self):
        import nearkin

        return nearkin.load("model.nk")

    def use(self, model, questions):
        return model.predict(questions)


class Search(Side):
    def examples(self):
        import numpy as np

        return np.load("points.npy")

    def questions(self):
        import numpy as np

        return np.load("queries.npy")

    def fit(self, points):
        from nearkin import Index

        return Index(points)

    def use(self, index, queries):
        return index.search(queries, 10)


class Table(Side):
    def examples(self):
        import polars as pl

        return pl.read_csv("train.csv")

    def questions(self):
        import polars as pl

        return pl.read_csv("new.csv")

    def fit(self, rows):
        from nearkin import Regressor

        return Regressor().fit(rows.drop("y"), rows["y"])


class Glyphs(Side):
    def examples(self):
        import numpy as np

        return np.load("train.npy"), np.load("labels.npy")

    def questions(self):
        import numpy as np

        return np.load("new.npy")

    def fit(self, examples):
        from nearkin import Classifier

        return Classifier(features="glyphs").fit(*examples)


class Ratings(Side):
    def examples(self):
        import polars as pl

        return pl.read_csv("ratings.csv")

    def questions(self):
        return [1]

    def fit(self, rows):
        from nearkin import Recommender

        return Recommender().fit(rows)

    def use(self, model, users):
        return model.recommend(users)


class Mails(Side):
    def examples(self):
        return _mails("spam.mbox"), _mails("ham.mbox")

    def questions(self):
        return _mails("new.mbox")

    def fit(self, examples):
        from nearkin import SpamFilter

        spam, ham = examples
        (model := SpamFilter()).learn(spam + ham, [True] * len(spam) + [False] * len(ham))
        return model

    def use(self, model, mails):
        return model.score(mails)


class Forecast(Side):
    def examples(self):
        import polars as pl

        return pl.read_csv("sales.csv", try_parse_dates=True)

    def questions(self):
        return 7

    def fit(self, rows):
        from nearkin import Forecaster

        return Forecaster(date="day", target="sales").fit(rows).predict(7)


class Page(Side):
    def questions(self):
        return "page.png"

    def use(self, alphabet, path):
        from nearkin import read_text

        return read_text(path, alphabet)


def _mails(name):
    return [mail.partition(b"\n")[2] for mail in Path(name).read_bytes().split(b"\nFrom ")]
