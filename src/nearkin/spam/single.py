"""Judges one message in plain Python, so that a delivery never waits for NumPy to load."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from nearkin.features.words import plain, word_spans, words
from nearkin.files.mail import read_mail
from nearkin.spam import tokens, weighing


class Judgement(NamedTuple):
    verdict: str  # "spam", "ham" or "unsure"
    probability: float  # of spam


class Clue(NamedTuple):
    token: str  # a word or pair as the message first spells it, or the name of another trait
    kind: str  # one of `tokens.KINDS`
    weight: float  # what it adds to the log-odds of spam
    spam: int  # how many of the spams learnt have it
    ham: int


class Mark(NamedTuple):
    """A word of `Explanation.text`, with its own weight and half that of each pair that it is in."""

    start: int
    stop: int
    weight: float


@dataclass(frozen=True)
class Explanation:
    """Why a message got its verdict. `base` and the clues' weights add up to the log-odds of `probability`."""

    verdict: str
    probability: float
    base: float
    clues: list[Clue]  # those that weigh anything, the heaviest first
    text: str  # the subject and body, decoded and without markup
    marks: list[Mark]  # every word of `text`, in order
    headers: dict[str, str]  # the sender, recipients, subject and mailer, decoded


class Weighed(NamedTuple):
    weight: float
    spam: int
    ham: int


def weigh_keys(
    keys: list[int], counts: list[tuple[int, int]], totals: weighing.Totals, slope: float
) -> dict[int, Weighed]:
    """What each of a message's keys adds to its log-odds."""
    section_weights, parts = list(weighing.PADDING), []
    for key, (ham, spam) in zip(keys, counts, strict=True):
        kind = key & tokens.KIND_BITS
        section = weighing.KIND_SECTIONS[kind]
        ratio, weight = weighing.weigh(ham, spam, totals, weighing.SMOOTHING[section], weighing.EMPHASIS[section])
        weight *= weighing.KIND_WEIGHTS[kind]
        section_weights[section] += weight
        parts.append((key, section, ratio * weight, spam, ham))
    return {key: Weighed(slope * part / section_weights[section], spam, ham) for key, section, part, spam, ham in parts}


def explanation(
    message: tokens.Message, hashes: tokens.Hashes, weighed: dict[int, Weighed], base: float, judgement: Judgement
) -> Explanation:
    mail = read_mail(message)
    text = tokens.shown_text(mail)
    spans = word_spans(text)
    word_keys = [tokens.word_key(word) for word in tokens.numbers(hashes.words)]
    pair_keys = [tokens.pair_key(*pair) for pair in pairwise(tokens.numbers(hashes.words))]
    spellings = [text[start:stop] for start, stop in spans]
    gaps = ("" if before[1] == after[0] else " " for before, after in pairwise(spans))
    pairs = [gap.join(pair) for gap, pair in zip(gaps, pairwise(spellings), strict=True)]
    names = dict(reversed([*zip(word_keys, spellings, strict=True), *zip(pair_keys, pairs, strict=True)]))
    traits = list(tokens.traits(mail, plain(text), words(plain(text))))
    trait_names = (name.decode(errors="replace") for _, found in traits for name in found)
    names |= zip(tokens.trait_keys(traits), trait_names, strict=True)
    clues = [
        Clue(names[key], tokens.KINDS[key & tokens.KIND_BITS], *part) for key, part in weighed.items() if part.weight
    ]
    clues.sort(key=lambda clue: (-abs(clue.weight), clue.token))
    halves = [0, *(weighed[key].weight / 2 for key in pair_keys), 0]
    marks = [
        Mark(*span, weighed[key].weight + halves[place] + halves[place + 1])
        for place, (span, key) in enumerate(zip(spans, word_keys, strict=True))
    ]
    return Explanation(*judgement, base, clues, text, marks, mail.headers)
