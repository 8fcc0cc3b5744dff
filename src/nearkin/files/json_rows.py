"""Reads JSON Lines a block at a time, and a JSON array whole."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from nearkin.errors import NearkinError

_ENDINGS = (".json", ".jsonl", ".ndjson")
_FENCE = re.compile(r"^```\w*", re.M)  # around what was copied from Markdown


def is_json(ending: str, start: bytes) -> bool:
    return ending in _ENDINGS or re.match(rb'(```\w*)?\s*\[?\s*\{\s*"', start) is not None


def record_batches(blocks: Iterator[bytes], start: bytes) -> Iterator[list[Any]]:
    """The rows, each an object or a list. `start` is how the text opens."""
    texts = (_FENCE.sub("", block.decode()) if b"`" in block else block.decode() for block in blocks)
    if re.match(rb"(```\w*)?\s*\[", start):
        yield _parsed("".join(texts), 1)
        return
    first = 1
    for text in texts:
        lines = list(io.StringIO(text, None))
        if records := [_parsed(line.rstrip(), number) for number, line in enumerate(lines, first) if line.strip()]:
            yield records
        first += len(lines)


def _parsed(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise NearkinError(
            f"line {line:,} is not JSON with one object a row: {error.msg} at character {error.colno:,}"
        ) from None
