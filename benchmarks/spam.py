"""The spam filter beside bogofilter: accuracy on four public splits, then speed.

python -m benchmarks.spam [accuracy | speed] [--write]. It needs bogofilter on the PATH (Debian: bogofilter-bdb).
"""

import argparse
import lzma
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, best_of, markdown_table, write_section
from nearkin import SpamFilter
from nearkin.spam.evaluation import summary

SPAM = [sys.executable, "-m", "nearkin", "spam"]
CHECK = [*SPAM, "check", "--store"]


def archived(name):
    """The mails of an archive and their folders' names, in order of folder and name."""
    with tarfile.open(DATA / "spam" / name, "r|xz") as archive:
        files = {Path(member.name).parts: archive.extractfile(member).read() for member in archive if member.isfile()}
    return np.array([files[parts] for parts in sorted(files)], object), np.array([parts[-2] for parts in sorted(files)])


def subject_and_body(mail):
    """The Chinese set's other headers give the label away."""
    headers, _, body = mail.replace(b"\r\n", b"\n").partition(b"\n\n")
    subject = re.search(rb"^Subject:.*(?:\n[ \t].*)*", headers, re.M | re.I)
    return (subject[0] if subject else b"Subject:") + b"\n\n" + body


def held_out(count):
    return np.random.default_rng(0).random(count) < 0.3


def splits():
    """Each set's name, messages, labels and test rows."""
    mails, folders = archived("spamassassin.tar.xz")
    yield "SpamAssassin", mails, np.char.startswith(folders, "spam"), held_out(len(mails))
    yield "Its later mail", mails, np.char.startswith(folders, "spam"), np.char.endswith(folders, "_2")
    lines = lzma.decompress((DATA / "spam/SMSSpamCollection.xz").read_bytes()).decode().strip().split("\n")
    labels, texts = np.array([line.split("\t", 1) for line in lines], object).T
    yield "SMS", texts, labels == "spam", held_out(len(texts))
    mails, folders = archived("chinese-mail.tar.xz")
    yield (
        "Chinese",
        np.array([subject_and_body(mail) for mail in mails], object),
        folders == "spam",
        held_out(len(mails)),
    )


def as_files(messages, folder):
    folder.mkdir()
    paths = np.array([folder / f"{number:05}" for number in range(len(messages))])
    for path, message in zip(paths, messages, strict=True):
        path.write_bytes(message if isinstance(message, bytes) else b"\n" + message.encode())
    return paths


def bogofilter(home, option, paths):
    """Start bogofilter in its bulk mode. Its output goes to a file, so that two can run at once."""
    names, output = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
    with names:
        names.write("".join(f"{path}\n" for path in paths).encode())
        names.seek(0)
        return subprocess.Popen(["bogofilter", "-C", "-d", home, option, "-b"], stdin=names, stdout=output), output


def finished(*jobs):
    lines = []
    for process, output in jobs:
        process.wait()
        with output:
            output.seek(0)
            lines += output.read().decode().splitlines()
    return lines


def train_both(messages, paths, labels, folder):
    finished(bogofilter(folder, "-s", paths[labels]))
    finished(bogofilter(folder, "-n", paths[~labels]))
    spam_filter = SpamFilter(folder / "spam.db")
    spam_filter.learn(messages, labels)
    return spam_filter


def accuracy():
    rows = []
    for name, messages, labels, test in splits():
        with tempfile.TemporaryDirectory() as scratch:
            paths, truth = as_files(messages, Path(scratch, "mail")), labels[test]
            spam_filter = train_both(messages[~test], paths[~test], labels[~test], Path(scratch))
            ours = summary(spam_filter, spam_filter.score(messages[test]), truth)
            lines = finished(bogofilter(scratch, "-TT", paths[test]))
            theirs = np.array([float(line.split()[-1]) for line in lines])
        peer = summary(SpamFilter(ham_cutoff=0.45, spam_cutoff=0.99), theirs, truth)  # bogofilter's default cut-offs
        for label, result in ((f"{name} ({(~truth).sum():,} ham, {truth.sum():,} spam)", ours), ("bogofilter", peer)):
            mistakes = result["ham"]["spam"], result["spam"]["ham"], result["spam"]["ham"] + result["spam"]["unsure"]
            first = (label, "nearkin") if result is ours else ("", label)
            rows.append([*first, f"{result['one_minus_auc']:.3%}", *mistakes, f"{result['unsure_rate']:.1%}"])
    header = [
        "Test set",
        "Filter",
        "1-AUC",
        "Ham called spam",
        "Spam called ham",
        "Spam called ham or unsure",
        "Unsure",
    ]
    return markdown_table(header, rows)


def whole_process(command, mail=os.devnull, repeats=5):
    def run():
        with Path(mail).open("rb") as stdin:
            assert subprocess.run(command, stdin=stdin, stdout=subprocess.DEVNULL).returncode < 3

    return best_of(run, repeats, patience=4)[0]


def speed():
    _, mails, labels, test = next(splits())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        paths = as_files(mails, folder / "mail")
        spam_filter = train_both(mails[~test], paths[~test], labels[~test], folder)
        bulk = {
            "bogofilter": best_of(lambda: finished(bogofilter(folder, "-T", paths)))[0],
            "Two bogofilters, half each": best_of(
                lambda: finished(bogofilter(folder, "-T", paths[::2]), bogofilter(folder, "-T", paths[1::2]))
            )[0],
            "`nearkin spam check FOLDER`": whole_process([*CHECK, spam_filter.path, folder / "mail"], repeats=3),
            "`SpamFilter.score`, reading the files": best_of(lambda: spam_filter.score(map(Path.read_bytes, paths)))[0],
        }
        rows = [[name, f"{len(mails) / s:,.0f}", f"{bulk['bogofilter'] / s:.2f}"] for name, s in bulk.items()]

        def learning(program):
            with tempfile.TemporaryDirectory(dir=folder) as home:
                if program == "nearkin":
                    subprocess.run([*SPAM, "learn", "--store", f"{home}/spam.db", folder / "taught"], check=True)
                else:
                    finished(bogofilter(home, "-s", paths[~test & labels]))
                    finished(bogofilter(home, "-n", paths[~test & ~labels]))

        (folder / "taught").mkdir()
        as_files(mails[~test & labels], folder / "taught/spam")
        as_files(mails[~test & ~labels], folder / "taught/ham")
        ours, peer = (best_of(lambda name=name: learning(name))[0] for name in ("nearkin", "bogofilter"))
        lessons = [
            [name, f"{(~test).sum() / s:,.0f}", f"{peer / s:.2f}"]
            for name, s in (("bogofilter", peer), ("`nearkin spam learn FOLDER`", ours))
        ]

        small, large = SpamFilter(folder / "small.db"), SpamFilter(folder / "large.db")
        small.learn(mails[::300], labels[::300])
        spam_filter.save(large.path)
        words = np.random.default_rng(0).integers(1 << 40, size=(10_000, 250))
        large.learn([" ".join(map(hex, row)) for row in words.tolist()], np.arange(len(words)) % 2)
        (folder / "attachment").write_bytes(
            b"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: image/png\n\n"
            + (b"A" * 76 + b"\n") * 650_000
            + b"--b\n\nfree prize\n--b--\n"
        )
        levels = (b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n" % (level, level) for level in range(5000))
        (folder / "nested").write_bytes(b"".join(levels) + b"\nfree prize\n")
        page = next(path for path in paths[labels] if re.search(rb"(?i)content-type: text/html", path.read_bytes()))
        cases = [(store, "An HTML spam", page) for store in (small, spam_filter, large)]
        cases += [(spam_filter, "A 50 MB attachment", folder / "attachment")]
        cases += [(spam_filter, "5,000 nested parts", folder / "nested")]
        singles = [
            [name, f"{sum(store.totals):,} ({store.path.stat().st_size / 1e6:.1f} MB)",
             f"{whole_process([*CHECK, store.path], mail):.3f}"]
            for store, name, mail in cases
        ]  # fmt: skip
        seconds = whole_process(["bogofilter", "-C", "-d", folder], page)
        singles.append(["The HTML spam, by bogofilter", f"{(~test).sum():,}", f"{seconds:.3f}"])
    return "\n\n".join([
        markdown_table([f"Checking {len(mails):,} SpamAssassin mails", "Mails a second", "Over bogofilter"], rows),
        markdown_table([f"Learning {(~test).sum():,} of them", "Mails a second", "Over bogofilter"], lessons),
        markdown_table(["One `check`, as a whole process", "Messages in the store", "Seconds"], singles),
    ])  # fmt: skip


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["accuracy", "speed"])
    parser.add_argument("--write", action="store_true", help="update docs/spam.md")
    arguments = parser.parse_args()
    for part in (accuracy, speed):
        if arguments.part in (None, part.__name__):
            print(table := part(), end="\n\n")
            if arguments.write:
                write_section("spam.md", part.__name__, table)
