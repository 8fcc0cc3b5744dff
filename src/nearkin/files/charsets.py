"""The one way from bytes to text, which is a web browser's: the declared charset, or else chardetng's guess."""

import codecs
import json
import re
from itertools import islice

import webencodings
from chardetng_py import EncodingDetector

_SAMPLE_BYTES, _WORDS_SEEN = 512, 1000
_BY_CHANCE = 8  # bytes of another encoding that may pass for UTF-8
_SELDOM_SAVED = ("ISO-8859", "EUC-JP", "windows-1257", "windows-1258")
_LIKE_CHINESE = re.compile(rb"(?:[^A-Za-z\x80-\xff]|[\xa1-\xf7][\xa1-\xfe])+")
_PAST_ASCII = re.compile(rb"[\x80-\xff][0-9@-\xff]*")  # to the word's end
_TWO_LETTERS = re.compile(rb"[@-\xff]{2}")


def decoded(content: bytes, charset: str = "") -> str:
    """Any bytes as text. Those that do not fit the encoding become U+FFFD."""
    if content.isascii() and b"\0" not in content and b"\x1b" not in content:  # unlike UTF-16 and ISO-2022
        return content.decode()
    return codec_of(content, charset).decode(content, "replace")[0]


def codec_of(content: bytes, charset: str = "") -> codecs.CodecInfo:
    if (unicode := json.detect_encoding(content)) != "utf-8":  # a byte order mark, UTF-16 or UTF-32
        return codecs.lookup(unicode)
    encoding = webencodings.lookup(charset) if charset.isascii() else None
    if encoding is None or "ascii" in charset.lower() or _is_plainly_wrong(encoding.name, content):
        encoding = webencodings.lookup(_guess(_foreign_words(content)).replace("cp874", "windows-874"))
    return codecs.lookup("gb18030") if encoding.name == "gbk" else encoding.codec_info


def _guess(sample: bytes) -> str:
    """A few words fit many encodings, so the detector is then told to expect one of the two commonest."""
    detector, words = EncodingDetector(), sample.count(b" ")
    detector.feed(sample, last=False)
    guess = detector.guess(tld=None, allow_utf8=bool(sample))
    domain, enough = (b"cn", 3) if _LIKE_CHINESE.fullmatch(sample) else (b"uk", 2)
    if words < (10 if guess.startswith(_SELDOM_SAVED) else enough):
        return detector.guess(tld=domain, allow_utf8=bool(sample))
    return guess


def _is_plainly_wrong(name: str, content: bytes) -> bool:
    """Whether UTF-8 is declared and plainly absent, or the reverse. Mailers get this wrong both ways."""
    text = content.decode(errors="replace")
    evidence = len(content) - len(text) - 4 * (text.count("\ufffd") - content.count("\ufffd".encode()))
    return evidence < 0 if name == "utf-8" else evidence > _BY_CHANCE or name == "replacement"


def _foreign_words(content: bytes) -> bytes:
    """The first words that are not ASCII, each once. A lone sign is left out, as £ would pass for a Polish Ł."""
    words: dict[bytes, None] = {}
    size = 0
    for found in islice(_PAST_ASCII.finditer(content), _WORDS_SEEN):
        word = content[max(0, found.start() - 1) : found.end()] + b" "
        if word not in words and _TWO_LETTERS.search(word):
            words[word] = None
            if (size := size + len(word)) > _SAMPLE_BYTES:
                break
    return b"".join(words)[:_SAMPLE_BYTES]
