"""`NaiveBayes` beside scikit-learn's `GaussianNB`: python -m benchmarks.bayes [--write]."""

import sys

import numpy as np
import polars.selectors as cs
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB

from benchmarks.harness import DATA, markdown_table, write_section
from nearkin import NaiveBayes
from nearkin.files.tables import read_table

TABLES = {"adult.data.xz": -1, "letter-recognition.data.xz": 0, "winequality-white.csv": -1}  # each one's target


def figures(model, rows, labels, test):
    model.fit(rows.filter(~test), labels[~test])
    loss = log_loss(labels[test], model.predict_proba(rows.filter(test)), labels=model.classes_)
    return f"{1 - model.score(rows.filter(test), labels[test]):.1%}, {loss:.2f}"


def accuracy():
    lines = []
    for name, target in TABLES.items():
        table = read_table(DATA / "tables" / name)
        rows, labels = table.drop(table.columns[target]), table[:, target].to_numpy()
        test = np.random.default_rng(0).random(len(rows)) < 0.2
        numbers = rows.to_dummies(cs.string()).fill_null(strategy="mean")
        contenders = (NaiveBayes(), rows), (NaiveBayes(plain=True), rows), (GaussianNB(), numbers)
        lines.append([name.split(".")[0], *(figures(model, given, labels, test) for model, given in contenders)])
    return markdown_table(["Table", "`NaiveBayes()`", "`plain=True`", "`GaussianNB`"], lines)


if __name__ == "__main__":
    print(table := accuracy())
    if "--write" in sys.argv:
        write_section("bayes.md", "accuracy", table)
