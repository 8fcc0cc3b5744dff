import math
import os
import pickle
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import nearkin
from nearkin import NearkinError, SpamFilter
from nearkin.spam import learning, workers
from nearkin.spam.evaluation import misranked_share
from nearkin.spam.tokens import digest_of, distinct_keys, hashes_of


def contents(spam_filter, folder):
    spam_filter.save(folder / "copy.db")
    with closing(sqlite3.connect(folder / "copy.db")) as db:
        return [sorted(db.execute(f"SELECT * FROM {table}")) for table in ("summary", "buckets", "messages")]


def log_odds(probability):
    return math.log(probability / (1 - probability))


def test_verdicts(trained, make):
    assert trained.check(make.mail("collect your million dollars now!")).verdict == "spam"
    assert trained.check("collect your million dollars now!").verdict == "spam"
    assert trained.check(make.mail("the agenda for lunch tomorrow")).verdict == "ham"
    assert trained.check("zebra").verdict == "unsure"


def test_one_of_each_is_enough_to_lean_the_right_way():
    spam_filter = SpamFilter()
    spam_filter.learn(["win a million dollars now", "see you at lunch"], [True, False])
    spam, ham = spam_filter.score(["collect your million dollars now!", "lunch at noon?"])
    assert ham < 0.4 < 0.6 < spam


def test_a_repeated_word_and_few_spams(make):
    spam_filter = SpamFilter()
    spam_filter.learn([make.text(False, n) for n in range(95)], False)
    spam_filter.learn([f"free {make.text(True, n)}" for n in range(5)], True)
    assert spam_filter.check("free " * 2000).verdict == "spam"
    assert all(clue.weight < 0 for clue in spam_filter.explain(make.text(False, 0)).clues if not clue.spam)


def test_chinese_needs_no_spaces():
    spam_filter = SpamFilter()
    spam_filter.learn(["免费领取大奖", "恭喜您中了大奖", "点击领取免费礼品"], True)
    spam_filter.learn(["明天一起吃饭吧", "会议改到下午三点", "请把报告发给我"], False)
    bare, polite = spam_filter.score(["免费领取大奖", "请免费领取大奖"])
    assert polite > 0.9
    assert bare == pytest.approx(polite, abs=0.05)


def test_an_untrained_filter_says_so():
    spam_filter = SpamFilter()
    spam_filter.learn("only spam", True)
    for method in (spam_filter.score, spam_filter.check, spam_filter.explain, spam_filter.score_unseen):
        with pytest.raises(NearkinError, match="untrained: it has learnt 1 spam and 0 ham"):
            method("anything")


def test_bulk_and_single_scores_agree(trained, corpus, make):
    linked = make.mail("<a href='http://x.example/'>prize", "Content-Type: text/html")
    messages = ["", *corpus[0][:20], b"", "one", "免费", linked, ""]
    np.testing.assert_allclose(trained.score(messages), [trained.check(m).probability for m in messages], rtol=1e-10)
    assert trained.score([]).shape == (0,)
    assert trained.score([""]).tolist() == [trained.explain("").probability]


def test_workers_change_nothing(trained, corpus, monkeypatch, tmp_path):
    expected = trained.score(corpus[0])
    monkeypatch.setattr(workers, "_BATCH_BYTES", 2000)
    monkeypatch.setattr(workers, "thread_count", lambda: 2)
    other = SpamFilter()
    other.learn(*corpus)
    assert contents(other, tmp_path) == contents(trained, tmp_path)
    assert other.score(iter(corpus[0])).tolist() == expected.tolist()


def test_a_paused_worker_finishes_its_answer():
    command = [sys.executable, "-u", "-c", workers._SERVE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.write(pickle.dumps((bytes, [1 << 22])))
        worker.stdin.close()
        worker.stdout.peek(1)
        worker.send_signal(signal.SIGSTOP)
        os.waitpid(worker.pid, os.WUNTRACED)
        worker.send_signal(signal.SIGCONT)
        assert pickle.load(worker.stdout) == [bytes(1 << 22)]


def test_keys_never_change():
    """Stores hold these keys and digests, so a change here needs a new store format."""
    mail = "From: A <a@b.c>\nSubject: Hé 免\nContent-Type: text/html\n\n<a href=x>Win $5".encode()
    sums = [sum(distinct_keys(hashes_of(message))) % 2**32 for message in (mail, "Win £5 " * 20)]
    assert (*sums, digest_of(mail).hex()[:8]) == (3292953854, 174721695, "04d0a69f")


def test_counts_are_those_of_a_plain_tally(trained, corpus):
    keys = [set(distinct_keys(hashes_of(message))) for message in corpus[0]]
    by_label = [[own for own, is_spam in zip(keys, corpus[1], strict=True) if is_spam == label] for label in (0, 1)]
    asked = sorted({*set.union(*keys), 0, 12345 << 48})
    with trained._store.transaction() as store:
        assert store.counts(asked) == [tuple(sum(key in own for own in side) for side in by_label) for key in asked]


def test_learning_twice_correcting_and_forgetting(trained, corpus, make):
    before, extra = trained.score(corpus[0]).tolist(), make.mail("a brand new prize")
    assert trained.learn([extra, extra], False) == (1, 0, 1)
    assert trained.learn(extra.replace(b"\n", b"\r\n"), "spam") == (0, 1, 0)
    assert trained.totals == (60, 31)
    assert trained.score(corpus[0]).tolist() != before
    assert trained.forget([extra, "never learnt"]) == 1
    assert trained.score(corpus[0]).tolist() == before


@settings(max_examples=25)
@given(st.lists(st.lists(st.tuples(st.integers(0, 11), st.sampled_from([True, False, None])), max_size=8), max_size=5))
def test_a_store_depends_only_on_what_it_now_holds(corpus, tmp_path, monkeypatch, calls):
    monkeypatch.setattr(learning, "SAMPLE_SIZE", 2)
    messages = ["", *corpus[0]]
    gradual, held = SpamFilter(), {}
    for call in calls:
        taught = [(number, label) for number, label in call if label is not None]
        dropped = [number for number, label in call if label is None]
        gradual.learn_labelled((messages[number], label) for number, label in taught)
        gradual.forget(messages[number] for number in dropped)
        held = {number: label for number, label in (held | dict(taught)).items() if number not in dropped}
    direct = SpamFilter()
    direct.learn_labelled((messages[number], held[number]) for number in sorted(held))
    assert contents(gradual, tmp_path) == contents(direct, tmp_path)


def test_an_unseen_score_is_that_after_forgetting(trained, corpus):
    def score(probability):
        with trained._store.transaction() as store:
            return (log_odds(probability) - store.line.intercept) / store.line.slope

    for message in corpus[0][:2]:
        left_out = score(trained.score_unseen(message)[0])
        trained.forget(message)
        assert left_out == pytest.approx(score(trained.score(message)[0]), rel=1e-6)


def test_the_line_recovers_known_odds():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    labels = (rng.random(len(scores)) < 1 / (1 + np.exp(1 - 4 * scores))).astype(int)
    assert learning.fit_line(scores, labels, np.ones(len(scores))) == pytest.approx((4, -1), abs=0.15)
    assert misranked_share(scores.round(), labels == 1) == pytest.approx(1 - roc_auc_score(labels, scores.round()))


def test_an_explanation_adds_up_and_points_at_its_words(trained, corpus, make):
    why = trained.explain(make.mail("<p>Lunch, or a M\u0456ll<b>ion</b> dollars?", "Content-Type: text/html"))
    assert why.text == "Hello\n\nLunch, or a M\u0456llion dollars?"
    assert why.headers["from"] == "Ann <ann@example.org>"
    assert why.base + sum(clue.weight for clue in why.clues) == pytest.approx(log_odds(why.probability))
    marks = {why.text[mark.start : mark.stop]: mark.weight for mark in why.marks}
    assert list(marks) == ["Hello", "Lunch", "or", "a", "M\u0456llion", "dollars"]
    assert marks["Lunch"] < 0 < marks["M\u0456llion"]
    assert sum(marks.values()) == pytest.approx(sum(clue.weight for clue in why.clues if clue.kind in ("word", "pair")))
    million = next(clue for clue in why.clues if clue.token == "M\u0456llion")
    assert (million.spam, million.ham) == (sum(b"million" in message for message in corpus[0]), 0)


@pytest.mark.parametrize("series", [pd.Series, pl.Series, np.array, iter])
def test_any_column_of_messages_and_labels(series):
    assert SpamFilter().learn(series(["win cash", "see you"]), series(["Spam", "ham"])).new == 2
    assert SpamFilter().learn(series(["win cash", "see you"]), series([1, 0])).new == 2


@pytest.mark.parametrize(
    ("messages", "labels", "cause"),
    [
        (["a", "b"], [True], "2 messages but 1 labels"),
        (["a", None], True, "message 1 is of type NoneType"),
        (["a", "b"], [1, 2], "label 2 is neither"),
        (["a"], [float("nan")], "label nan is neither"),
        (pl.DataFrame({"text": ["a"]}), True, "column of messages"),
    ],
)
def test_bad_input_teaches_nothing(messages, labels, cause):
    spam_filter = SpamFilter()
    with pytest.raises(NearkinError, match=cause):
        spam_filter.learn(messages, labels)
    assert spam_filter.totals == (0, 0)


def test_stores_are_private_and_load(trained, corpus, tmp_path):
    path = tmp_path / "new folder?" / "a#b.db"
    spam_filter = SpamFilter(path)
    assert spam_filter.totals == (0, 0)
    assert not path.parent.exists()
    spam_filter.learn(*corpus)
    spam_filter.save(path)
    trained.save(tmp_path / "saved.nk")
    for saved in (path, tmp_path / "saved.nk"):
        assert stat.S_IMODE(saved.stat().st_mode) == 0o600
        assert nearkin.load(saved).score(corpus[0]).tolist() == trained.score(corpus[0]).tolist()
        assert b"million" not in saved.read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"), [("user_version = 2", "format 2.*upgrade"), ("application_id = 1", "another program")]
)
def test_other_databases_are_left_alone(store, change, cause):
    with closing(sqlite3.connect(store)) as db:
        db.execute(f"PRAGMA {change}")
    before = store.read_bytes()
    with pytest.raises(NearkinError, match=cause):
        nearkin.load(store)
    with pytest.raises(NearkinError, match=cause):
        SpamFilter(store).learn("text", True)
    assert store.read_bytes() == before


@pytest.mark.parametrize("on_disk", [False, True])
def test_threads_share_a_filter(trained, corpus, tmp_path, on_disk):
    shared = SpamFilter(tmp_path / "shared.db" if on_disk else None)

    def deliver(start):
        shared.learn(corpus[0][start : start + 10], corpus[1][start : start + 10])
        return shared.explain("collect your million dollars now").probability

    with ThreadPoolExecutor(8) as pool:
        assert min(pool.map(deliver, range(0, 90, 10))) > 0.5
    assert contents(shared, tmp_path) == contents(trained, tmp_path)


def test_a_kill_in_mid_write_loses_nothing(store, trained, corpus):
    script = f"""
import os, nearkin
from nearkin.spam.store import Transaction
Transaction.set_summary = lambda *_: os.kill(os.getpid(), 9)
nearkin.SpamFilter({str(store)!r}).learn([" ".join(f"w{{n}}x{{m}}" for m in range(500)) for n in range(200)], True)
"""
    before = store.stat().st_size
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert store.stat().st_size > before  # the kill came with the file half changed
    assert nearkin.load(store).score(corpus[0]).tolist() == trained.score(corpus[0]).tolist()
    assert SpamFilter(store).learn("more", True).new == 1
