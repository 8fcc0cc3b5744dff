"""Answers the questions that arrive together with one call, which costs little more than a call for one."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nearkin.errors import NearkinError

# The library reads up to this many rows cell by cell, so that none has a say in how another is read.
MOST_POOLED = 16


@dataclass
class _Ticket:
    question: Any
    answer: Any = None


class Pool:
    """Nobody waits for company: a pool is whatever came in during one turn of the event loop."""

    def __init__(self, answer_all: Callable[[list[Any]], list[Any]]) -> None:
        self._answer_all = answer_all
        self._waiting: list[_Ticket] = []

    async def answer(self, question: Any) -> Any:
        """None if the question must be answered on its own: it came alone, or with one that is at fault."""
        self._waiting.append(ticket := _Ticket(question))
        await asyncio.sleep(0)
        waiting, self._waiting = self._waiting, []
        for start in range(0, len(waiting) - 1, MOST_POOLED):
            some = waiting[start : start + MOST_POOLED]
            with suppress(NearkinError):
                for one, answer in zip(some, self._answer_all([one.question for one in some]), strict=True):
                    one.answer = answer
        return ticket.answer
