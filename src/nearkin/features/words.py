"""Text as words, spelt so that what looks the same to a reader is the same.

The work is done by translation tables over whole texts, never by a Python loop over words. Words are UTF-8 bytes.
"""

import codecs
import re
import string
import unicodedata
from typing import Any

# The two large classes are compiled only when they are needed.
_UNSPACED = (  # Thai, Lao, Tibetan, Myanmar, Khmer, and the scripts of China and Japan
    "[\u0e00-\u109f\u1780-\u17ff\u2e80-\u312f\u31a0-\ua4cf\uf900-\ufaff\U00020000-\U0003ffff]"
)
_UNSEEN = (  # accents, fillers, blanks and variation selectors, which are not classed as formatting
    "[\u0300-\u036f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe0f\ufe20-\ufe2f"
    "\U000e0000-\U000e0fff]"
)
# Small Cyrillic, Greek, Armenian and phonetic letters that pass for Latin ones, as they are or as capitals.
_LOOK_ALIKES = str.maketrans(
    "авекмнорстухѕіјһԁԛԝӏүѵ" "αβεζηικμνορτυχϲϳ" "օսոհց" "ıȷɑɡɩᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
    "abekmhopctyxsijhdqwlyv" "abeznikmvoptuxcj" "ounhg" "ijagiabcdeghijklmnoprstuvwyz",
)  # fmt: skip
_CAPITAL_LOOK_ALIKES = str.maketrans("ΗΝΥϹӀ", "HNYCI")  # unlike their small forms
_PUNCTUATION = {"Pd": "-", "Pi": "'", "Pf": "'"}
_SIGNS = b"$%!"  # the ASCII signs that count as words
_PAST_ASCII = bytes(range(128, 256))
_CONTROLS = bytes([*range(9), *range(14, 32), 127])


def _byte_table(changes: dict[bytes, bytes]) -> bytes:
    return bytes.maketrans(b"".join(changes), b"".join(new.ljust(len(old), new) for old, new in changes.items()))


_UPPER, _LOWER = string.ascii_uppercase.encode(), string.ascii_lowercase.encode()
_TO_WORDS = bytes.lower(_byte_table({string.punctuation.encode().translate(None, _SIGNS): b" "}))
_TO_SHAPES = _byte_table({_UPPER: b"A", _LOWER: b"a", string.digits.encode(): b"9", _PAST_ASCII: b"x", b'"`': b"'"})
_LETTER_BITS = bytes({b"a": 32, b"A": 64, b"x": 128}.get(bytes([code]), 0) for code in range(256))
_REPEATED = re.compile(rb"(.)(?=\1)")
_LONGEST_SHAPE = 20


class _PlainForms(dict[int, str]):
    """Each character's plain form, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        form = self[code] = "".join(
            map(_plain_form, unicodedata.normalize("NFKD", chr(code).translate(_CAPITAL_LOOK_ALIKES)))
        )
        return form


def _plain_form(character: str) -> str:
    category = unicodedata.category(character)
    if character.isascii():
        return character
    if category[0] == "C" or re.match(_UNSEEN, character):
        return ""
    if category[0] == "Z" or character == "\u2800":
        return " "
    if category[0] == "P":
        return _PUNCTUATION.get(category, ".")
    if category[0] == "S" or re.match(_UNSPACED, character):
        return f" {character} "
    small = character.translate(_CAPITAL_LOOK_ALIKES).casefold().translate(_LOOK_ALIKES)
    return small.upper() if small.isascii() and category == "Lu" else small


def _plain_run(error: Any) -> tuple[bytes, int]:
    return error.object[error.start : error.end].translate(_PLAIN_FORMS).encode(), error.end


_PLAIN_FORMS = _PlainForms()
codecs.register_error("nearkin-plain", _plain_run)  # the ASCII codec copies the rest, far faster than `translate`


def plain(text: str) -> bytes:
    """Without accents, invisible characters and look-alikes. Each character of an unspaced script stands apart."""
    return text.encode("ascii", "nearkin-plain").translate(None, _CONTROLS)


def words(plain_text: bytes) -> list[bytes]:
    """The words in order, in lower case. Symbols such as $ and ! are words too."""
    return _spaced(plain_text).split()


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `words(plain(text))` starts and stops in `text`."""
    forms = {character: _spaced(plain(character)) for character in set(text)}
    sources = [place for place, character in enumerate(text) for _ in forms[character]]
    found = re.finditer(rb"\S+", b"".join(map(forms.__getitem__, text)))
    return [(sources[word.start()], sources[word.end() - 1] + 1) for word in found]


def shapes(plain_text: bytes) -> set[bytes]:
    """The patterns of what stands between spaces: "Win $250" has `Aa` and `$999`."""
    return {shape[:_LONGEST_SHAPE] for shape in set(_shaped(plain_text))}


def line_shapes(plain_text: bytes) -> tuple[list[bytes], bytes]:
    """A short line's shapes in order, and the pattern of its whole start: "Re: 2 offers" has `Aa: 9 a`."""
    found = _shaped(plain_text)
    outline = _REPEATED.sub(b"", b" ".join(found)[: 3 * _LONGEST_SHAPE])
    return [shape[:_LONGEST_SHAPE] for shape in found], outline[:_LONGEST_SHAPE]


def _spaced(plain_text: bytes) -> bytes:
    return plain_text.translate(_TO_WORDS).replace(b"$", b" $ ").replace(b"%", b" % ").replace(b"!", b" ! ")


def _shaped(plain_text: bytes) -> list[bytes]:
    """The shapes in order, with one letter for each run of like letters.

    A regular expression would take a fifth of a mail's time. Read as one long integer, the text meets a copy shifted by
    a byte, which finds every repeat at once; adding them lifts those letters past ASCII, where they are deleted.
    """
    shaped = plain_text.translate(_TO_SHAPES)
    letters = int.from_bytes(shaped.translate(_LETTER_BITS))
    lifted = int.from_bytes(shaped) + (letters & letters >> 8)
    return lifted.to_bytes(len(shaped)).translate(None, _PAST_ASCII).split()
