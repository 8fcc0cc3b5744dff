import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin import SpamFilter
from nearkin.spam.delivery import marked

NEARKIN = [sys.executable, "-m", "nearkin"]
SPAM, HAM = "collect your million dollars now!", "the agenda for lunch tomorrow"


@pytest.fixture
def piped(cli, monkeypatch):
    def call(content, *arguments):
        content = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return cli("spam", *arguments)

    return call


@pytest.mark.parametrize(("text", "verdict", "status"), [(SPAM, "spam", 0), (HAM, "ham", 1), ("zebra", "unsure", 2)])
def test_the_status_is_the_verdict(piped, cli, store, text, verdict, status):
    Path("note.txt").write_text(text)
    for outcome in (piped(text, "check"), cli("spam", "check", "note.txt"), piped(text, "check", "-")):
        assert (outcome.status, outcome.out.split()[0]) == (status, verdict)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check --nonsense", "--nonsense"),
        ("chekc", "chekc"),
        ("check absent.eml", "absent.eml"),
        ("check --spam-cutoff 0.1", "cut-offs"),
        ("check --ham-cutoff x", "--ham-cutoff"),
        ("check --store absent.db", "untrained"),
        ("check --store note.txt", "cannot be used as a spam store"),
        ("check --store .", "cannot be used as a spam store"),
        ("check --explain note.txt note.txt", "one message"),
        ("learn", "--spam PATH"),
        ("learn --spam --ham", "--spam PATH"),
        ("learn --spam --hma", "no such option"),
        ("learn note.txt", "spam or ham?"),
        ("learn --ham note.txt --spam absent", "absent"),
    ],
)
def test_any_error_is_status_3(piped, store, arguments, cause):
    Path("note.txt").write_text("not a database " * 10)
    outcome = piped(SPAM, *arguments.split())
    assert outcome.status == 3
    assert cause in outcome.complaint
    assert SpamFilter(store).totals == (60, 30)


def test_explain(piped, store, corpus):
    lines = piped(SPAM, "check", "--explain").out.splitlines()
    seen = sum(b"million" in message for message in corpus[0])
    assert lines[1].split() == ["clue", "kind", "weight", "in", "30", "spam", "in", "60", "ham"]
    assert any(re.fullmatch(rf"million +word +[\d.]+ +{seen} +0", line) for line in lines)
    assert json.loads(piped(SPAM, "check", "--explain", "--json").out)["clues"][0]["weight"] > 0


def test_learn_correct_and_forget_in_the_data_folder(piped, monkeypatch, tmp_path):
    monkeypatch.delenv("NEARKIN_SPAM_STORE", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert "Learnt 1 new" in piped(SPAM, "learn", "--ham").err
    assert "corrected 1" in piped(SPAM, "learn", "--spam").err
    assert SpamFilter(tmp_path / "nearkin" / "spam.db").totals == (0, 1)
    assert "Forgot 1" in piped(SPAM, "forget").err


@pytest.mark.parametrize(
    "arguments", ["mail", "--spam mail/Junk --ham mail/ham_2", "--ham=mail/ham_2 --spam mail/Junk/0.eml mail/Junk"]
)
def test_folders(cli, corpus, trained, arguments):
    for number, (mail, is_spam) in enumerate(zip(*corpus, strict=True)):
        folder = Path("mail", "Junk" if is_spam else "ham_2")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.eml").write_bytes(mail)
    assert cli("spam", "learn", "--store", "s.db", *arguments.split()).status == 0
    rows = json.loads(cli("spam", "check", "--store", "s.db", "mail", "--json").out)
    piped = list(csv.DictReader(cli("spam", "check", "--store", "s.db", "mail").out.splitlines()))
    assert len(rows) == 90
    assert [row | {"probability": float(row["probability"])} for row in piped] == rows
    assert rows[0] == {"message": "mail/Junk/0.eml", "verdict": "spam", "probability": trained.score(corpus[0][0])[0]}
    result = json.loads(cli("spam", "evaluate", "--store", "s.db", "mail", "--json").out)
    assert (result["error_rate"], result["one_minus_auc"], result["ham"]["ham"]) == (0, 0, 60)


@pytest.mark.parametrize(
    ("name", "header", "row", "labels"),
    [
        ("sms", "", "{label}\t{text}", ("ham", "spam")),
        ("sms.csv", "v1,v2,,,\n", "{label},{text},,,", ("ham", "spam")),
        ("sms.csv", "", "{text};{label}", ("Not spam", "SPAM")),
        ("sms.csv", "id,read,text,is_spam\n", "{number},1,{text},{label}", ("0", "1")),
        ("sms.csv", "Message,is_ham\n", "{text},{label}", ("yes", "no")),
        ("sms.jsonl", "", '{{"sms": "{text}", "label": {label}}}', ("false", "true")),
    ],
)
def test_tables(cli, make, name, header, row, labels):
    pairs = [(make.text(n % 3 == 0, n), n % 3 == 0) for n in range(30)]
    rows = [row.format(number=n, text=text, label=labels[is_spam]) for n, (text, is_spam) in enumerate(pairs)]
    Path(name).write_text(header + "\n".join(rows) + "\n")
    expected = SpamFilter()
    expected.learn_labelled(pairs)
    assert "10 spam and 20 ham" in cli("spam", "learn", name, "--store", "s.db").err
    checked = json.loads(cli("spam", "check", name, "--store", "s.db", "--json").out)
    assert [row["probability"] for row in checked] == expected.score([text for text, _ in pairs]).tolist()
    assert "Wrong 0.00%" in cli("spam", "evaluate", name, "--cross-validate").out
    assert "Forgot 30" in cli("spam", "forget", name, "--store", "s.db").err


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("label,text\nham,a b\nspam,c d\nmaybe,e f\n", "", "row 2 has 'maybe'"),
        ("label\nham\nspam\n", "", "no column of text"),
        ("a,b,text\n0,1,one two\n1,0,three\n", "", "several columns"),
        ("label,text\nham,a b\nspam,c d\n", "--spam", "labels of its own"),
        ("label,text\nham,a b\nspam,c d\n", "--text-column body", "no column 'body'"),
    ],
)
def test_unclear_tables(cli, table, options, cause):
    Path("t.csv").write_text(table)
    assert cause in cli("spam", "learn", "--store", "s.db", *options.split(), "t.csv").complaint
    assert not Path("s.db").exists()


def test_a_column_of_labels_may_be_named_spam(cli, make):
    rows = [f"{'spam' if number % 2 else 'ham'},{make.text(number % 2, number)}\n" for number in range(6)]
    Path("named.csv").write_text("spam,text\n" + "".join(rows))
    assert cli("spam", "learn", "named.csv", "--store", "s.db").status == 0
    assert SpamFilter("s.db").totals == (3, 3)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_the_header_replaces_forged_ones(newline):
    def whole(headers):
        body = b"\nX-Nearkin-Spam: quoted\n\xff\0no line end"
        return b"From ann Mon Jan  1 10:00:00 2024\n" + (headers + body).replace(b"\n", newline)

    forged = b"x-nearkin-SPAM : ham;\n\tp=0\nTo: me\nbroken line\nX-Nearkin-Spam: ham\nX-Nearkin-Spam-Not: x\n"
    assert marked(whole(forged), "spam") == whole(b"X-Nearkin-Spam: spam\nTo: me\nbroken line\nX-Nearkin-Spam-Not: x\n")


@given(st.binary(max_size=20) | st.lists(st.sampled_from([b"From ", b"To: x", b"\n", b"\r\n", b" "])).map(b"".join))
def test_marking_changes_no_other_byte(mail):
    assert re.sub(rb"X-Nearkin-Spam: ham\r?\n", b"", marked(mail, "ham"), count=1) == mail


@pytest.mark.parametrize(
    ("options", "status", "header"),
    [
        ("", 0, "X-Nearkin-Spam: ham; probability=0.0000\n"),
        ("--store absent.db", 0, "X-Nearkin-Spam: unsure; untrained\n"),
        ("--store .", 3, ""),
        ("--nonsense", 3, ""),
        ("--explain", 3, ""),
        ("--ham-cutoff 2", 3, ""),
    ],
)
def test_passthrough_always_gives_the_mail_back(piped, store, make, options, status, header):
    mail = make.mail(make.text(False, 1))
    assert piped(mail, "check", "--passthrough", *options.split())[:2] == (status, header + mail.decode())


def test_an_unforeseen_failure_is_no_verdict(piped, store, make, monkeypatch):
    monkeypatch.setattr(SpamFilter, "check", lambda *_: 1 / 0)
    assert piped(HAM, "check").status == 3
    assert piped(make.mail(HAM), "check", "--passthrough")[:2] == (3, make.mail(HAM).decode())


def test_a_closed_pipe_is_status_3(store, make):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*NEARKIN, "spam", "check", "--passthrough"], input=make.mail(HAM), stdout=writing)
    os.close(writing)
    assert result.returncode == 3


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_status_3(store, make):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*NEARKIN, "spam", "check", "--passthrough"], input=make.mail(HAM), stdout=full)
    assert result.returncode == 3


def test_a_delivery_loads_nothing_heavy(store, make):
    command = [sys.executable, "-X", "importtime", "-m", "nearkin", "spam", "check", "--explain"]
    mail = make.mail(f"<p>{SPAM} 免费领取大奖".encode("gbk"), "Content-Type: text/html")
    result = subprocess.run(command, input=mail, capture_output=True)
    assert b"million" in result.stdout
    assert not re.findall(rb"\| +(?:numpy|polars|numba|sklearn)$", result.stderr, re.M)


def test_concurrent_deliveries(corpus, tmp_path):
    processes = []
    for number, (mail, is_spam) in enumerate(list(zip(*corpus, strict=True))[:6]):
        (tmp_path / f"{number}.eml").write_bytes(mail)
        arguments = ["spam", "learn", "--store", "new.db", "--spam" if is_spam else "--ham", f"{number}.eml"]
        processes.append(subprocess.Popen([*NEARKIN, *arguments], cwd=tmp_path))
    assert [process.wait() for process in processes] == [0] * 6
    expected = SpamFilter()
    expected.learn(corpus[0][:6], corpus[1][:6])
    assert SpamFilter(tmp_path / "new.db").score(corpus[0]).tolist() == expected.score(corpus[0]).tolist()


@pytest.mark.skipif(not shutil.which("procmail"), reason="needs procmail")
def test_the_documented_recipe_delivers(store, make, tmp_path):
    page = (Path(__file__).parents[2] / "docs/spam.md").read_text()
    recipe = re.search(r"# ~/.procmailrc.*?(?=```)", page, re.S)[0]
    (tmp_path / "rc").write_text(recipe.replace("$HOME", str(tmp_path)))
    (tmp_path / "Maildir").mkdir()
    launcher = tmp_path / ".local/bin/nearkin"
    launcher.parent.mkdir(parents=True)
    launcher.write_text(f'#!/bin/sh\nPYTHONPATH={os.pathsep.join(sys.path)} exec {" ".join(NEARKIN)} "$@"\n')
    launcher.chmod(0o755)

    def deliver(mail, store, folder):
        subprocess.run(["procmail", "-m", f"NEARKIN_SPAM_STORE={store}", tmp_path / "rc"], input=mail, check=True)
        (delivered,) = (tmp_path / "Maildir" / folder / "new").iterdir()
        return delivered.rename(tmp_path / "read").read_bytes()

    for text, folder in [(SPAM, ".Junk"), (HAM, ""), ("zebra", ".Unsure")]:
        forged = make.mail(text + "\n\n", "X-Nearkin-Spam: ham")
        assert deliver(forged, store, folder).split(b"\n", 1)[1] == make.mail(text + "\n\n")
    assert deliver(forged, tmp_path, "") == forged  # a folder is no store, so the filter fails
