"""Loops over the pixels of marks. A box is left, top, right, bottom."""

import numpy as np

from nearkin.search.kernels.jit import allocating_kernel, helper, kernel

# Lengths are in the line's unit.
_THINNEST_PIECE, _THICKEST_JOINT = 0.22, 0.62
_SURELY_SEVERAL, _WIDEST_PIECE = 1.7, 0.6
_ITALIC_SLANT = 0.24


@kernel
def measure(labels: np.ndarray, boxes: np.ndarray, areas: np.ndarray) -> None:
    """Fill in the box and the area, both zero so far, of every label but 0."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                _include(labels[y, x], y, x, boxes, areas)


@helper
def _include(mark: int, y: int, x: int, boxes: np.ndarray, areas: np.ndarray) -> None:
    if areas[mark] == 0:
        boxes[mark, 0], boxes[mark, 1] = x, y
    boxes[mark, 0], boxes[mark, 2], boxes[mark, 3] = min(boxes[mark, 0], x), max(boxes[mark, 2], x + 1), y + 1
    areas[mark] += 1


@kernel
def paint(boxes: np.ndarray, canvas: np.ndarray) -> None:
    for number in range(len(boxes)):
        for y in range(boxes[number, 1], boxes[number, 3]):
            for x in range(boxes[number, 0], boxes[number, 2]):
                canvas[y, x] = 1


@kernel
def split(
    labels: np.ndarray, marks: np.ndarray, cuts: np.ndarray, offsets: np.ndarray, boxes: np.ndarray, areas: np.ndarray
) -> None:
    """Part each mark along its own rows of `cuts`: (a, b, c) hands the pixels with a x + b y >= c to a new mark.

    A later cut overrides an earlier one. The new marks are the last rows of `boxes` and `areas`, one for each cut.
    """
    first_new = len(areas) - len(cuts)
    for number in range(len(marks)):
        mark = marks[number]
        left, top, right, bottom = boxes[mark, 0], boxes[mark, 1], boxes[mark, 2], boxes[mark, 3]
        areas[mark] = boxes[mark, 2] = 0
        for y in range(top, bottom):
            for x in range(left, right):
                if labels[y, x] == mark:
                    for cut in range(offsets[number], offsets[number + 1]):
                        if cuts[cut, 0] * x + cuts[cut, 1] * y >= cuts[cut, 2]:
                            labels[y, x] = first_new + cut
                    _include(labels[y, x], y, x, boxes, areas)


@allocating_kernel
def find_joints(
    labels: np.ndarray, marks: np.ndarray, boxes: np.ndarray, units: np.ndarray, cuts: np.ndarray, offsets: np.ndarray
) -> None:
    """Write, as `split` takes them, the cuts at the thinnest places of each mark, where two letters may touch."""
    for number in range(len(marks)):
        mark, unit = marks[number], units[number]
        left, top, right, bottom = boxes[mark, 0], boxes[mark, 1], boxes[mark, 2], boxes[mark, 3]
        size = right - left + bottom - top + 2
        profiles, sharpness = np.zeros((2, size)), 0.0
        for y in range(top, bottom):
            for x in range(left, right):
                if labels[y, x] == mark:
                    profiles[0, 1 + x - left] += 1
                    profiles[1, 1 + x - left + int(_ITALIC_SLANT * (y - top))] += 1
        for place in range(size):
            sharpness += profiles[1, place] ** 2 - profiles[0, place] ** 2
        # Italics have their thin places along a slant, which then shows in a sharper profile.
        profile, slant = (profiles[1], _ITALIC_SLANT) if sharpness > 0 else (profiles[0], 0.0)
        joints, count = _thinnest(profile, unit), offsets[number]
        for place in range(size):
            if joints[place]:
                cuts[count, 0], cuts[count, 1], cuts[count, 2] = 1, slant, left + place - 1 + slant * top
                count += 1
        offsets[number + 1] = count


@allocating_kernel
def _thinnest(profile: np.ndarray, unit: float) -> np.ndarray:
    """Which places are thin and at the bottom of a dip, with no thinner one close by."""
    least, first, last = max(2, int(_THINNEST_PIECE * unit + 0.5)), 0, len(profile) - 1
    while profile[first] == 0:
        first += 1
    while profile[last] == 0:
        last -= 1
    thickness, joints = np.empty(len(profile)), np.zeros(len(profile), np.bool_)
    for place in range(first, last + 1):
        thickness[place] = 0.6 * profile[place] + 0.2 * (profile[place - 1] + profile[place + 1])
    previous = first
    for place in range(first + least, last + 2 - least):
        thin = thickness[place] <= _THICKEST_JOINT * unit and place - previous >= least
        for near in range(max(first + least, place - least + 1), min(last + 2 - least, place + least)):
            thin &= thickness[place] <= thickness[near]
        if thin and thickness[place] <= min(thickness[place - 1], thickness[place + 1]) + 0.5:
            joints[place], previous = True, place
    if last - first > _SURELY_SEVERAL * unit:  # letters that are pressed together may be thickest where they meet
        previous = first
        for place in range(first + 1, last + 1):
            if joints[place] or place == last:
                joints[(previous + place + 1) // 2] |= place - previous > _WIDEST_PIECE * unit
                previous = place
    return joints


@kernel
def copy_spans(
    labels: np.ndarray, places: np.ndarray, first: np.ndarray, stop: np.ndarray, boxes: np.ndarray, out: np.ndarray
) -> None:
    """Write each span's box, end to end: 1 where a mark's place in the order of pieces is within the span."""
    written = 0
    for span in range(len(first)):
        for y in range(boxes[span, 1], boxes[span, 3]):
            for x in range(boxes[span, 0], boxes[span, 2]):
                out[written] = first[span] <= places[labels[y, x]] < stop[span]
                written += 1
