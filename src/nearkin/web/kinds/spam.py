"""A spam filter. Its store is read for each message, so what it learns meanwhile counts at once."""

from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from nearkin.errors import NearkinError
from nearkin.spam.filter import SpamFilter
from nearkin.web.api import Api, Question
from nearkin.web.fields import File, file_bytes

_MOST_MESSAGES, _QUICK_LENGTH = 10_000, 2000
_EXAMPLE = "Subject: You have won!\n\nClaim your free prize today, before our meeting."


class Message(Question):
    message: str | None = Field(None, description="Plain text, or a whole mail with its headers.")
    mail: File | None = Field(None, description="In its place, a raw mail's bytes in base64.")

    def content(self) -> bytes:
        if (self.message is None) == (self.mail is None):
            raise NearkinError("give either message, which is text, or mail, which is base64")
        return file_bytes(self.mail, "mail") if self.mail is not None else str(self.message).encode()

    def is_quick(self) -> bool:
        return len(self.message or self.mail or "") <= _QUICK_LENGTH


class Messages(Question):
    rows: Annotated[list[str], Field(min_length=1, max_length=_MOST_MESSAGES)]


class Judgement(TypedDict):
    verdict: Literal["spam", "ham", "unsure"]
    probability: float


class Clue(TypedDict):
    token: str
    kind: str
    weight: float
    spam: int
    ham: int


class Mark(TypedDict):
    start: int
    stop: int
    weight: float


class Explained(Judgement):
    base: float
    clues: list[Clue]
    text: str
    marks: list[Mark]
    headers: dict[str, str]


class Verdicts(TypedDict):
    predictions: list[str]
    probabilities: list[float]


def add_routes(api: Api, spam_filter: SpamFilter) -> dict[str, Any]:
    @api.post("/check", {"message": _EXAMPLE})
    def check(question: Message) -> Judgement:
        """One message's verdict, and its probability of being spam."""
        return spam_filter.check(question.content())._asdict()  # type: ignore[return-value]

    @api.post("/explain", {"message": _EXAMPLE})
    def explain(question: Message) -> Explained:
        """The verdict, with the weight of each clue and word. A mark counts Unicode code points of `text`."""
        found = vars(spam_filter.explain(question.content()))
        return found | {name: [one._asdict() for one in found[name]] for name in ("clues", "marks")}  # type: ignore[return-value]

    @api.post("/predict", {"rows": [_EXAMPLE]})
    def predict(question: Messages) -> Verdicts:
        """The verdict on each of several messages."""
        probabilities = spam_filter.score(message.encode() for message in question.rows).tolist()
        return {"predictions": list(map(spam_filter.verdict, probabilities)), "probabilities": probabilities}

    totals = spam_filter.totals
    description = f"a spam filter that has learnt {totals.spam:,} spam and {totals.ham:,} good messages"
    return {"kind": "spam", "description": description, "samples": [_EXAMPLE]}
