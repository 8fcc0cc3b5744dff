"""What the filter notices in a message, and the 64-bit keys under which it counts each thing.

A store holds only keys, so a change to what is noticed, or to how it is keyed, needs a new store format.
"""

import math
import struct
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise, starmap
from typing import Any, NamedTuple

from xxhash import xxh3_64_digest, xxh3_64_intdigest

from nearkin.features.words import line_shapes, plain, shapes, words
from nearkin.files.mail import Mail, essence, read_mail

Message = bytes | str
Traits = tuple[int, Collection[bytes]]  # a kind of token, and the names of some of that kind

# A key's lowest three bits give its kind.
KINDS = ("word", "pair", "shape", "length", "link", "header", "header shape")
WORD, PAIR, SHAPE, LENGTH, LINK, HEADER, HEADER_SHAPE = range(len(KINDS))
KIND_BITS = 7

_HASH_BITS = (1 << 64) - 1 - KIND_BITS
_MIXER = 0x9E3779B97F4A7C15
_SHORT_TEXT = 48  # texts shorter than this are all alike in length
_MOST_LINK_TEXT = 20_000
_ADDRESSING = ("from", "reply-to", "to", "cc")


class Hashes(NamedTuple):
    """A message on its way to keys. The costly step, from words to distinct keys, is left for NumPy to do in bulk."""

    words: bytes  # a hash for each word, in order
    traits: bytes  # the keys of everything else; both as little-endian 64-bit numbers


def shown_text(mail: Mail) -> str:
    """The subject and the body, which are read as one text."""
    return "\n\n".join(filter(None, (mail.headers.get("subject"), mail.body)))


def hashes_of(message: Message) -> Hashes:
    mail = read_mail(message)
    text = plain(shown_text(mail))
    found = words(text)
    keys = trait_keys(traits(mail, text, found))
    return Hashes(b"".join(map(xxh3_64_digest, found)), struct.pack(f"<{len(keys)}Q", *keys))


def numbers(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}Q", packed)


def distinct_keys(hashes: Hashes) -> list[int]:
    found = numbers(hashes.words)
    return sorted({*map(word_key, found), *starmap(pair_key, pairwise(found)), *numbers(hashes.traits)})


def word_key(word_hash: Any) -> Any:
    """Like `pair_key`, this takes integers, or arrays of unsigned 64-bit ones."""
    return word_hash & _HASH_BITS | WORD


def pair_key(first_hash: Any, second_hash: Any) -> Any:
    return (first_hash * _MIXER + second_hash) & _HASH_BITS | PAIR


def trait_keys(found: Iterable[Traits]) -> list[int]:
    return [xxh3_64_intdigest(name) & _HASH_BITS | kind for kind, names in found for name in names]


def traits(mail: Mail, text: bytes, found: list[bytes]) -> Iterator[Traits]:
    """The mail's tokens other than words and pairs."""
    yield SHAPE, shapes(text)
    if found and not mail.formats:  # length tells much of a text message, and little of a mail
        yield LENGTH, _length_ranges(len(b" ".join(found)))
    if mail.links:
        yield LINK, set(words(plain(" ".join(dict.fromkeys(mail.links))[:_MOST_LINK_TEXT])))
    if mail.formats:
        for header in (*_ADDRESSING, "subject"):
            yield from _header_traits(header, mail.headers.get(header))
        mailer = " ".join(mail.headers.get(header, "") for header in ("x-mailer", "user-agent"))
        yield HEADER, _software_names(frozenset(mail.formats), mailer)


def _length_ranges(length: int) -> list[bytes]:
    """Two overlapping ranges, so that one more word changes at most one of them."""
    step = 1 + int(2 * math.log2(length / _SHORT_TEXT)) if length >= _SHORT_TEXT else 0
    edges = [0 if edge < 1 else round(_SHORT_TEXT * 2 ** ((edge - 1) / 2)) for edge in range(step - 1, step + 3)]
    return [b"%d to %d" % (edges[0], edges[2]), b"%d to %d" % (edges[1], edges[3])]


@lru_cache(4096)
def _header_traits(header: str, value: str | None) -> list[Traits]:
    label = header.encode() + b": "
    if value is None:
        return [(HEADER_SHAPE, [b"no " + header.encode()])]
    text = plain(value)
    found, outline = line_shapes(text)
    outlines = [label + shape for shape in found] + [b"whole " + label + outline]
    if header == "subject":  # its words are read with the body
        return [(HEADER_SHAPE, outlines + [b"subject starts: " + word for word in words(text)[:1]])]
    return [(HEADER, [label + word for word in words(text)]), (HEADER_SHAPE, outlines)]


@lru_cache(1024)
def _software_names(formats: frozenset[str], mailer: str) -> list[bytes]:
    return [b"format: " + plain(name).lower() for name in formats] + [b"mailer: " + w for w in words(plain(mailer))]


def digest_of(message: Message) -> bytes:
    """What tells one message from another, and is the same for every copy."""
    from hashlib import sha256

    return sha256(essence(message)).digest()[:16]


def digest_and_hashes(message: Message) -> tuple[bytes, Hashes]:
    return digest_of(message), hashes_of(message)
