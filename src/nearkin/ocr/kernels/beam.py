"""The cheapest reading of each line: which spans are glyphs, of which classes, and where the spaces fall."""

from typing import NamedTuple

import numpy as np

from nearkin.ocr.language import CAPITALS, END, SENTENCE, SPACE, STOP, UPPER, Lexicon
from nearkin.search.kernels.jit import allocating_kernel, helper, int64

NOISE = -1  # in place of a class: the span is no part of the text
_BEAM, _MARGIN = 10, 14.0
_SUREST_GAP = 30.0


class Choices(NamedTuple):
    """Spans in the order of their first pieces. Lengths are in the line's unit."""

    first: np.ndarray
    stop: np.ndarray
    lefts: np.ndarray
    rights: np.ndarray
    classes: np.ndarray  # (spans, choices)
    costs: np.ndarray


class Classes(NamedTuple):
    kinds: np.ndarray
    letters: np.ndarray
    bearings: np.ndarray
    rarities: np.ndarray


_READING = np.dtype(
    [(name, np.float64) for name in ("cost", "edge")]
    + [(name, np.int64) for name in ("node", "older", "newer", "state", "span", "choice", "previous", "spaced")]
)


@allocating_kernel
def read_lines(
    starts: np.ndarray,
    spaces: np.ndarray,
    choices: Choices,
    classes: Classes,
    lexicon: Lexicon,
    transitions: np.ndarray,
    path: np.ndarray,
) -> int:
    """`starts` bounds each line's pieces. `spaces` holds its gap that is as likely a space as not, how sharply, and
    the weight of the classes' bearings in a gap.

    Each row of `path` gets a glyph's span, its choice, whether a space precedes it and its node in the lexicon,
    or -1; each line comes backwards. Returns the number of rows.
    """
    span = written = 0
    for line in range(len(starts) - 1):
        origin, length = starts[line], starts[line + 1] - starts[line]
        readings, counts = np.zeros((length + 1) * _BEAM + 1, _READING), np.zeros(length + 1, np.int64)
        readings[0].older, readings[0].newer, readings[0].state, readings[0].span = END, END, SPACE, -1
        counts[0], new = 1, readings[-1]
        while span < len(choices.first) and choices.first[span] < origin + length:
            here, there = choices.first[span] - origin, choices.stop[span] - origin
            least = np.inf
            for number in range(here * _BEAM, here * _BEAM + counts[here]):
                least = min(least, readings[number].cost)
            for number in range(here * _BEAM, here * _BEAM + counts[here]):
                old = readings[number]
                if old.cost > least + _MARGIN:
                    continue
                for choice in range(choices.classes.shape[1]):
                    label = choices.classes[span, choice]
                    if choices.costs[span, choice] == np.inf:
                        continue
                    odds = -_SUREST_GAP
                    if label != NOISE and old.state < SPACE:
                        gap = choices.lefts[span] - spaces[line, 2] * classes.bearings[label, 0] - old.edge
                        odds = (gap - spaces[line, 0]) * spaces[line, 1]
                    for spaced in range(2):
                        against = -odds if spaced else odds
                        if against >= _SUREST_GAP / 2:
                            continue
                        new.cost = old.cost + choices.costs[span, choice] + max(against, 0.0)
                        new.edge, new.node, new.state = old.edge, old.node, old.state
                        new.older, new.newer = old.older, old.newer
                        new.span, new.choice, new.previous, new.spaced = span, choice, number, spaced
                        if spaced:
                            _end_word(new, lexicon, transitions)
                        if label != NOISE:
                            _add_glyph(new, label, classes, lexicon, transitions)
                            new.edge = choices.rights[span] + spaces[line, 2] * classes.bearings[label, 1]
                        _keep(new, readings, counts, there)
            span += 1
        best = length * _BEAM
        for number in range(best, best + counts[length]):
            _end_word(readings[number], lexicon, transitions)
            if readings[number].cost < readings[best].cost:
                best = number
        while readings[best].span >= 0:
            last = readings[best]
            if choices.classes[last.span, last.choice] != NOISE:
                path[written, 0], path[written, 1] = last.span, last.choice
                path[written, 2], path[written, 3] = last.spaced, last.node
                written += 1
            best = last.previous
    return written


@helper
def _add_glyph(reading: np.record, label: int, classes: Classes, lexicon: Lexicon, transitions: np.ndarray) -> None:
    kind = classes.kinds[label]
    reading.cost += transitions[reading.state, kind] + classes.rarities[label]
    reading.state = CAPITALS if kind == UPPER and (reading.state == UPPER or reading.state == CAPITALS) else kind
    for place in range(classes.letters.shape[1]):
        letter = classes.letters[label, place]
        if letter >= 0 or place == 0:
            _spell(reading, letter if letter >= 0 else END, lexicon)


@helper
def _end_word(reading: np.record, lexicon: Lexicon, transitions: np.ndarray) -> None:
    _spell(reading, int64(END), lexicon)
    reading.cost += transitions[reading.state, SPACE]
    reading.state = SENTENCE if reading.state == STOP else SPACE


@helper
def _spell(reading: np.record, letter: int, lexicon: Lexicon) -> None:
    if letter == END and reading.newer == END:
        return
    cost, node = float(lexicon.trigrams[reading.older, reading.newer, letter]), -1
    if reading.node >= 0:
        cost += lexicon.leaving
        for child in range(lexicon.starts[reading.node], lexicon.starts[reading.node + 1]):
            if lexicon.letters[child] == letter:
                cost, node = lexicon.costs[child], child
    reading.cost += cost
    if letter == END:
        reading.node, reading.older, reading.newer = 0, END, END
    else:
        reading.node, reading.older, reading.newer = node, reading.newer, letter


@helper
def _keep(new: np.record, readings: np.ndarray, counts: np.ndarray, place: int) -> None:
    """Add a reading to those that end at a place, unless its equal or a full beam is cheaper."""
    slot = place * _BEAM
    for number in range(slot, slot + counts[place]):
        old = readings[number]
        if old.node == new.node and old.state == new.state and old.newer == new.newer and old.older == new.older:
            if new.cost < old.cost:
                readings[number] = new
            return
        if old.cost > readings[slot].cost:
            slot = number
    if counts[place] < _BEAM:
        readings[place * _BEAM + counts[place]] = new
        counts[place] += 1
    elif new.cost < readings[slot].cost:
        readings[slot] = new
