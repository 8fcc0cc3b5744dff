"""Text as words, spelt so that what looks the same to a reader is the same.

The work is done by translation tables over whole texts, never by a Python loop over words. Words are UTF-8 bytes.
"""

import re
import string
import unicodedata
from functools import lru_cache

_UNSPACED = re.compile(  # Thai, Lao, Tibetan, Myanmar, Khmer, and the scripts of China and Japan
    "[\u0e00-\u109f\u1780-\u17ff\u2e80-\u312f\u31a0-\ua4cf\uf900-\ufaff\U00020000-\U0003ffff]"
)
_UNSEEN = re.compile(  # accents, fillers, blanks and variation selectors, which are not classed as formatting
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
_CONTROLS = bytes([*range(9), *range(14, 32), 127])


def _byte_table(changes: dict[bytes, bytes]) -> bytes:
    return bytes.maketrans(b"".join(changes), b"".join(new.ljust(len(old), new) for old, new in changes.items()))


_UPPER, _LOWER = string.ascii_uppercase.encode(), string.ascii_lowercase.encode()
_TO_WORDS = bytes.lower(_byte_table({string.punctuation.encode().translate(None, _SIGNS): b" "}))
_TO_SHAPES = _byte_table(
    {_UPPER: b"A", _LOWER: b"a", string.digits.encode(): b"9", bytes(range(128, 256)): b"x", b'"`': b"'"}
)
_REPEATED_LETTER = re.compile(rb"([Aax])\1+")
_REPEATED = re.compile(rb"(.)\1+")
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
    if category[0] == "C" or _UNSEEN.match(character):
        return ""
    if category[0] == "Z" or character == "\u2800":
        return " "
    if category[0] == "P":
        return _PUNCTUATION.get(category, ".")
    if category[0] == "S" or _UNSPACED.match(character):
        return f" {character} "
    small = character.translate(_CAPITAL_LOOK_ALIKES).casefold().translate(_LOOK_ALIKES)
    return small.upper() if small.isascii() and category == "Lu" else small


_PLAIN_FORMS = _PlainForms()


def plain(text: str) -> bytes:
    """Without accents, invisible characters and look-alikes. Each character of an unspaced script stands apart."""
    return (text if text.isascii() else text.translate(_PLAIN_FORMS)).encode().translate(None, _CONTROLS)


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
    return set(map(_short_shape, set(plain_text.translate(_TO_SHAPES).split())))


def outline(plain_text: bytes) -> bytes:
    """The pattern of the start of a whole line: "Re: 2 offers" has `Aa: 9 a`."""
    return _REPEATED.sub(rb"\1", b" ".join(plain_text.translate(_TO_SHAPES).split())[:100])[:_LONGEST_SHAPE]


def _spaced(plain_text: bytes) -> bytes:
    return plain_text.translate(_TO_WORDS).replace(b"$", b" $ ").replace(b"%", b" % ").replace(b"!", b" ! ")


@lru_cache(1 << 15)
def _short_shape(shape: bytes) -> bytes:
    return _REPEATED_LETTER.sub(rb"\1", shape)[:_LONGEST_SHAPE]
