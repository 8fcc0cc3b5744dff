"""From raw bytes to words."""

import base64
import email
import gzip
import mailbox
import re
import tracemalloc
import unicodedata
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin import NearkinError
from nearkin.features.words import plain, shapes, word_spans, words
from nearkin.files import mailboxes
from nearkin.files.mail import MOST_TEXT, read_mail
from nearkin.files.mailboxes import read_messages
from nearkin.spam.tokens import digest_of, distinct_keys, hashes_of

CHINESE = "请免费领取大奖，欢迎来电咨询我们公司的各种业务。"
HTML = "Content-Type: text/html"


def words_of(message):
    return b" ".join(words(plain(read_mail(message).body))).decode()


@pytest.mark.parametrize(
    "body",
    [
        "fr<b></b>ee &#112;rize",
        "<p>free</p><p>prize</p>",
        "<table><tr><td>free<td>prize</table>",
        "fr<!-- x -->ee<br>pr<madeup>i</madeup>ze",
        "fr<span style='DISPLAY: none'>agenda</span>ee pri<i hidden><b>x</b></i>ze",
        "fr<span style='font-size:0px'>agenda</span>ee <div style='font-size:0'><a style='font-size:.9em'>prize",
        "<style>p {color: red}</style><script>var x</script>fr&shy;ee&nbsp;prize",
        "<html><body>free</body></html> prize",
        "<div>" * 5000 + "free prize",
        "<b>" * 20_000 + "</i>" * 20_000 + "free prize",
        "<i style='font-size:" + "0" * 200_000 + "1'>free prize",
        "free <i hidden>" + "<b>padding</b>" * 2000 + "</i>prize",
        "<?xml version='1.0' encoding='koi8-r'?><meta charset='utf-16'>free prize",
    ],
    ids=lambda body: body[:20],
)
def test_markup_gives_what_a_reader_sees(make, body):
    assert words_of(make.mail(body, HTML)) == "free prize"


@pytest.mark.parametrize(
    "trick",
    [
        "Fr\u200bee pri\u00adze NO\u2060W",
        "Fr\u0435\u0435 \u0440riz\u0435 \u039d\u041eW",
        "Ｆｒｅｅ ｐｒｉｚｅ ＮＯＷ",
        "𝐅𝐫𝐞𝐞 𝗉𝗋𝗂𝗓𝖾 𝙽𝙾𝚆",
        "Frée pr\u0131ze\u0301 NOW\ufe0f",
        "Free\u00a0prize\u2003 \r\n N\x01OW",
        "Free\u2800prize \U000e0041NOW",
    ],
)
def test_tricks_of_spelling_change_nothing(trick):
    assert distinct_keys(hashes_of(trick)) == distinct_keys(hashes_of("Free prize NOW"))


@given(st.text("aZ9 ,$ж\n", max_size=19))
def test_shapes_are_those_of_a_plain_rewrite(text):
    rewritten = re.sub("ж+", "x", re.sub("Z+", "A", re.sub("a+", "a", text)))
    assert shapes(plain(text)) == set(rewritten.encode().split())


def test_scripts_keep_their_words():
    assert words_of("免费iPhone ฟรี £5!") == "免 费 iphone ฟ ร ี £ 5 !"
    assert words_of("ПРИВЕТ мир") == words_of("привет МИР") != words_of("привет мор")
    assert len(words_of("नमस्ते दुनिया").split()) == 2
    assert words_of("안녕 がぎ") == words_of(unicodedata.normalize("NFD", "안녕 がぎ"))


@given(st.text(st.characters() | st.sampled_from("ab $免\u200b\u0301ﬁ½"), max_size=30))
def test_each_word_has_a_span_that_spells_it(text):
    for word, (start, stop) in zip(words(plain(text)), word_spans(text), strict=True):
        assert word in words(plain(text[start:stop]))


@pytest.mark.parametrize("codec", ["gbk", "utf-8"])
@pytest.mark.parametrize(
    "header",
    [
        "Content-Type: text/plain; charset=gb2312",
        "Content-Type: text/plain; charset=uft-8",
        "Content-Type: text/plain; charset=utf-8",
        "Content-Type: text/plain; charset=us-ascii",
        "Content-Type: text/plain; charset=punycode",
        'Content-Type: multipart/mixed; boundary="absent"',
        "Content-Type: nonsense",
        "Content-Transfer-Encoding: base64",
    ],
)
def test_a_header_that_lies(make, header, codec):
    assert read_mail(make.mail(CHINESE.encode(codec), header)).body == CHINESE


@pytest.mark.parametrize("kind", ["text/plain; charset=utf-16", "text/plain; charset=iso-2022-kr", "multipart/mixed"])
def test_plain_words_under_a_header_that_lies(make, kind):
    assert words_of(make.mail("free prize", f"Content-Type: {kind}")) == "free prize"


def test_a_true_charset_is_believed(make):
    assert read_mail(make.mail("通知".encode("gbk"), "Content-Type: text/plain; charset=gb2312")).body == "通知"
    stray = make.mail(b"\xff" + CHINESE.encode(), "Content-Type: text/plain; charset=utf-8")
    assert read_mail(stray).body[1:] == CHINESE


@pytest.mark.parametrize(("text", "codec"), [("Win £7,000", "cp1252"), ("ตื่นตัว กับโอกาส", "cp874")])
def test_a_mail_with_no_charset(make, text, codec):
    assert read_mail(make.mail(text.encode(codec))).body == text


def test_transfer_encodings(make):
    listed = base64.encodebytes(b"free prize " * 9) + b"--\nlist footer"
    assert words_of(make.mail(listed, "Content-Transfer-Encoding: BASE64")) == "free prize " * 9 + "list footer"
    assert words_of(make.mail("free prize", "Content-Transfer-Encoding: base64")) == "free prize"
    assert words_of(make.mail("Hello\nfree prize", "Content-Transfer-Encoding: base64")) == "hello free prize"
    assert words_of(make.mail("fr=\n=65e prize", "Content-Transfer-Encoding: quoted-printable")) == "free prize"


def test_encoded_subjects(make):
    raw = "大奖".encode()
    split = " ".join(f"=?utf-8?B?{base64.b64encode(part).decode()}?=" for part in (raw[:2], raw[2:]))
    assert read_mail(make.mail("", subject="Re: =?x?b?a?=")).headers["subject"] == "Re: =?x?b?a?="
    assert read_mail(make.mail("", subject=f"Re:\n {split} end")).headers["subject"] == "Re: 大奖 end"


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_parts_agree_with_the_standard_library(newline):
    inner, outer = EmailMessage(), EmailMessage()
    inner["Subject"], outer["Subject"] = "Inner", "Outer"
    inner.set_content("café inside", charset="latin-1", cte="quoted-printable")
    outer.set_content(CHINESE, charset="gb18030", cte="base64")
    outer.add_alternative("second\n--\nnot a boundary")
    outer.add_attachment(b"\0secret words", "application", "pdf", filename="résumé.PDF")
    outer.add_attachment(inner)
    outer.preamble = "This is MIME"
    raw = outer.as_bytes().replace(b"\n", newline)
    texts = [part for part in email.message_from_bytes(raw).walk() if part.get_content_maintype() == "text"]
    expected = " ".join(part.get_payload(decode=True).decode(part.get_content_charset()) for part in texts)
    assert read_mail(raw).body.split() == expected.split()
    assert ".PDF" in read_mail(raw).formats


def test_thousands_of_nested_parts(make):
    levels = "".join(f"--b{n}\nContent-Type: multipart/mixed; boundary=b{n + 1}\n\n" for n in range(5000))
    innermost = "--b5000\nContent-Transfer-Encoding: base64\n\nZnJlZSBwcml6ZQ==\n"
    closings = "".join(f"--b{n}--\n" for n in range(5000, -1, -1))
    raw = make.mail(levels + innermost + closings, "Content-Type: multipart/mixed; boundary=b0")
    assert words_of(raw) == "free prize"


def test_a_huge_attachment_is_stepped_over(make):
    attachment = b"--b\nContent-Type: application/zip\n\n" + (b"A" * 76 + b"\n") * 650_000
    raw = make.mail(attachment + b"--b\n\nfree prize\n--b--\n", "Content-Type: multipart/mixed; boundary=b")
    tracemalloc.start()
    found = words_of(raw)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == "free prize"
    assert peak < 1 << 20
    assert len(read_mail(make.mail("word " * 1_000_000)).body) == MOST_TEXT


def test_unseen_padding_hides_no_words(make):
    assert words_of(make.mail("\u200b" * MOST_TEXT + " " * MOST_TEXT + "free prize")) == "free prize"


FRAGMENTS = [
    *(b"Subject: ", b"Content-Type: ", b"multipart/mixed", b"message/rfc822", b"text/html", b"; boundary=b", b"\n--b"),
    *(b"; charset=", b"; charset*0*=", b"; charset*=a'b'%ff", b"utf-16", b"Content-Transfer-Encoding: base64\n", b"--"),
    *(b"=?utf-8?b?", b"=?\xff?q?", b"?=", b"\n", b"\n\n", b"\r\n", b"<a href>", b"</p>", b"<", b"&#0;", b"abcde", b'"'),
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=3), max_size=30))
def test_any_bytes_can_be_read(fragments):
    assert distinct_keys(hashes_of(b"To: me\n" + b"".join(fragments)))


def test_copies_of_a_mail_are_one_message(make):
    original = make.mail("café\nFrom here on\n")
    copies = [
        original.replace(b"\n", b"\r\n"),
        b"From ann Mon Jan  1 10:00:00 2024\nStatus: RO\n" + original.replace(b"\nFrom here", b"\n>From here") + b"\n",
        b"X-Nearkin-Spam: ham; probability=0.0001\n" + original,
        original.replace(b"\n", b"\r"),
        original.decode().encode("utf-16"),
        b"\xef\xbb\xbf\n" + original,
    ]
    assert {digest_of(copy) for copy in copies} == {digest_of(original)}
    assert digest_of(original) != digest_of(make.mail("café\nFrom here on\n", subject="Other"))
    assert digest_of("some text") == digest_of(b"some text\r\n")


def test_text_that_only_looks_like_a_header_keeps_its_words():
    assert words_of(b"URGENT: claim now") == "urgent claim now"


@pytest.mark.parametrize("block", [1 << 20, 700])
def test_mbox(make, tmp_path, monkeypatch, block):
    monkeypatch.setattr(mailboxes, "_BLOCK_BYTES", block)
    mails = [make.mail(f"number {n}\n\nFrom now on\n" + "pad " * n) for n in range(40)]
    box = mailbox.mbox(tmp_path / "box")
    for mail in mails:
        box.add(mail)
    box.close()
    (tmp_path / "box.gz").write_bytes(gzip.compress((tmp_path / "box").read_bytes()))
    (tmp_path / "wide").write_bytes((tmp_path / "box").read_text().encode("utf-16"))
    for name in ("box", "box.gz", "wide"):
        found = list(read_messages(tmp_path / name))
        assert [read_mail(mail) for _, mail in found] == list(map(read_mail, mails))
        assert found[1][0] == f"{tmp_path / name}:2"


def test_a_maildir_gives_only_its_own_finished_mail(make, tmp_path):
    box = mailbox.Maildir(tmp_path / "Maildir")
    box.add(make.mail("inbox"))
    box.add_folder("Junk").add(make.mail("junk"))
    (tmp_path / "Maildir/tmp/half").write_bytes(make.mail("unfinished"))
    (tmp_path / "Maildir/subscriptions").write_text("Junk")
    assert [words_of(mail) for _, mail in read_messages(tmp_path / "Maildir")] == ["inbox"]
    assert [words_of(mail) for _, mail in read_messages(tmp_path / "Maildir/.Junk")] == ["junk"]


def test_binary_files_are_not_messages(tmp_path):
    (tmp_path / "mail.zip").write_bytes(b"PK\3\4\0\0")
    assert list(read_messages(tmp_path)) == []
    with pytest.raises(NearkinError, match="neither mail nor text"):
        list(read_messages(tmp_path / "mail.zip"))
