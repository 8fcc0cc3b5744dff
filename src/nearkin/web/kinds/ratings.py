"""A recommender."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from nearkin.errors import NearkinError
from nearkin.files.frames import to_polars
from nearkin.recommend.recommender import Recommender
from nearkin.web.api import Api, Question
from nearkin.web.fields import MOST_ROWS, Id

_MOST_ITEMS, _MOST_RATED, _LONGEST_SEARCH = 1000, 10_000, 200
_QUICK_ITEMS = 20

Count = Annotated[int, Field(ge=1, le=_MOST_ITEMS)]
Ids = Annotated[list[Id], Field(max_length=MOST_ROWS)]


class Person(Question):
    user: Id | None = Field(None, description="A known user. Leave it out for a newcomer.")
    ratings: dict[str, float | None] | None = Field(
        None, max_length=_MOST_RATED, description="A newcomer's ratings or plays, by id or title; null means liked."
    )
    tastes: dict[str, float] | None = Field(None, description="A newcomer's taste for genres, from 1 to 5.")

    def who(self) -> Any:
        """As the library takes a person: a user's id, or a newcomer's ratings."""
        if self.user is not None and (self.ratings or self.tastes):
            raise NearkinError("give a user, or a newcomer's ratings and tastes, but not both")
        return self.ratings or {} if self.user is None else self.user


class Recommend(Person):
    n: Count = 10
    allow: Ids | None = Field(None, description="The only items that may be offered.")

    def is_quick(self) -> bool:
        return self.user is not None and self.allow is None and self.n <= _QUICK_ITEMS


class Explain(Person):
    item: Id
    of: Literal["score", "rating"] = "score"


class Pair(Question):
    user: Id
    item: Id


class Pairs(Question):
    rows: Annotated[list[Pair], Field(min_length=1, max_length=MOST_ROWS)]


class Search(Question):
    text: str = Field(max_length=_LONGEST_SEARCH)
    n: Count = 10


class Ask(Question):
    rated: Annotated[list[Id], Field(max_length=_MOST_RATED)] = Field([], description="The items rated so far.")
    n: Count = 10


class Similar(Question):
    item: Id
    n: Count = 10


class Item(TypedDict):
    item: Any
    title: NotRequired[str]
    score: NotRequired[float]
    reason: NotRequired[str]
    similarity: NotRequired[float]
    users: NotRequired[int]


class Items(TypedDict):
    items: list[Item]
    notes: NotRequired[list[str]]


class Terms(TypedDict):
    terms: list[dict[str, Any]]


class Ratings(TypedDict):
    predictions: list[float]
    notes: NotRequired[list[str]]


def add_routes(api: Api, model: Recommender) -> dict[str, Any]:
    first = _lines(model.ask(1))[0]
    item, ratings = first["item"], {str(first["item"]): model.scale and model.scale[1]}
    user = next((line["user"] for line in _lines(model.similar_users(ratings, 1))), None)

    @api.post("/recommend", {"ratings": ratings, "n": 5})
    def recommend(question: Recommend) -> Items:
        """The best unseen items for a user or a newcomer, each with its reason."""
        if question.user is not None:
            return {"items": _lines(model.recommend(question.who(), question.n, allow=question.allow, reasons=True))}
        listed = model.recommend_for(question.who(), question.n, tastes=question.tastes, allow=question.allow)
        return {"items": _lines(listed)}

    if user is not None:  # a known user's list takes other code than the example does
        recommend(Recommend.model_validate({"user": user}))

    @api.post("/explain", {"ratings": ratings, "item": _lines(model.ask(2))[-1]["item"]})
    def explain(question: Explain) -> Terms:
        """The terms that add up to an item's score in a list, or to a predicted rating."""
        return {"terms": _lines(model.explain(question.who(), question.item, of=question.of, tastes=question.tastes))}

    if model.scale:

        @api.post("/predict", {"rows": [{"user": user, "item": item}]}, warm=user is not None)
        def predict(question: Pairs) -> Ratings:
            """The rating that each user would give each item."""
            users, items = zip(*((pair.user, pair.item) for pair in question.rows), strict=True)
            return {"predictions": model.predict(list(users), list(items)).tolist()}

    @api.post("/search", {"text": str(first.get("title", item))[:4]})
    def search(question: Search) -> Items:
        """The items whose titles match some words, the best known first."""
        return {"items": _lines(model.search(question.text, question.n))}

    @api.post("/ask", {"rated": [item], "n": 5})
    def ask(question: Ask) -> Items:
        """Well-known and varied items for a newcomer to rate."""
        return {"items": _lines(model.ask(question.n, rated=question.rated or None))}

    @api.post("/similar", {"item": item, "n": 5})
    def similar(question: Similar) -> Items:
        """The items that are liked by the same users."""
        return {"items": _lines(model.similar_items(question.item, question.n))}

    return {"kind": "ratings", "description": model.summary, "scale": model.scale, "genres": model.genres}


def _lines(frame: Any) -> list[Any]:
    return to_polars(frame).to_dicts()
