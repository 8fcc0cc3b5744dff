from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import polars as pl

from nearkin.cli import options
from nearkin.cli.notes import note
from nearkin.cli.printing import emit, print_json
from nearkin.cli.progress import working
from nearkin.files.frames import to_polars
from nearkin.recommend.evaluation import SPLITS
from nearkin.recommend.reading import FEEDBACKS, pair_columns, read_ids
from nearkin.recommend.recommender import METRICS, Recommender


def _pairs(convert: Callable[[str], Any], example: str) -> Callable[..., dict[str, Any]]:
    """Reads a repeated option of the form NAME=VALUE."""

    def parse(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
        pairs = {}
        for text in texts:
            try:
                name, value = text.rsplit("=", 1)
                pairs[name.strip()] = convert(value.strip())
            except ValueError:
                raise click.BadParameter(f"{text!r} is not of the form {example}") from None
        return pairs

    return parse


def _opened(_context: click.Context, _argument: click.Parameter, path: Path) -> Recommender:
    return options.model_of_kind(path, Recommender, "nearkin recommend fit")


def _show(table: Any, output: Path | None = None, as_json: bool = False) -> None:
    emit(to_polars(table), output, as_json)


_model = click.argument("model", type=options.PATH, callback=_opened)
_n = click.option(
    "-n", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="The length of a list."
)
_printing = options.together(options.output, options.as_json)
_weights = click.option("--weights", type=options.PATH, metavar="FILE", help="Users, and how much each counts.")
_reading = options.together(
    click.argument("ratings", type=options.PATH),
    click.option("--plays", type=options.PATH, metavar="FILE", help="A second table, of plays or minutes watched."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=COLUMN",
        callback=_pairs(str, "user=customer"),
        help="Which column holds the user, item, rating, plays or time.",
    ),
    click.option("--layout", type=click.Choice(["long", "wide"]), help="A row for each rating, or for each user."),
)
_method = options.together(
    click.option("--feedback", type=click.Choice(FEEDBACKS), default="auto", help="Implicit: plays, not ratings."),
    click.option("--plain", is_flag=True, help="The textbook's method: the k nearest users vote."),
    click.option("-k", type=click.IntRange(1), metavar="N", help="With --plain, how many users vote.  [default: 5]"),
    click.option("--metric", type=click.Choice(METRICS), help="The distance between users."),
)
_newcomer = options.together(
    click.option(
        "--rated", multiple=True, metavar="ITEM=RATING", callback=_pairs(float, "Heat=5"), help="A newcomer's rating."
    ),
    click.option(
        "--taste",
        "tastes",
        multiple=True,
        metavar="GENRE=1..5",
        callback=_pairs(float, "Comedy=5"),
        help="A newcomer's taste for a genre.",
    ),
)


@click.group()
def recommend() -> None:
    """Predict ratings and make lists from who rated or watched what."""


@recommend.command()
@_reading
@click.option("--titles", type=options.PATH, metavar="FILE", help="Items' ids, titles and, if you like, genres.")
@_weights
@_method
@options.model_output
def fit(feedback: str, plain: bool, k: int | None, metric: str | None, output: Path, **data: Any) -> None:
    """Learn from a table of ratings or plays, and save a model."""
    with working("Fitting"):
        model = Recommender(feedback, plain=plain, k=k, metric=metric).fit(**data)
    model.save(output)
    note(f"Saved {output}: {model.summary}")


@recommend.command()
@click.argument("path", type=options.PATH, metavar="MODEL")
@_reading
@_weights
def add(path: Path, **data: Any) -> None:
    """Add ratings to a saved model, with no refit."""
    model = options.model_of_kind(path, Recommender, "nearkin recommend fit").add(**data)
    model.save(path)
    note(f"Saved {path}: {model.summary}")


@recommend.command()
@_model
@click.argument("users", nargs=-1, metavar="[USER]...")
@click.option("--all", "everyone", is_flag=True, help="A list for every user.")
@_newcomer
@_n
@click.option("--allow", type=options.PATH, metavar="FILE", help="The only items that may be offered.")
@_printing
def top(
    model: Recommender,
    users: tuple[str, ...],
    everyone: bool,
    rated: dict[str, float],
    tastes: dict[str, float],
    n: int,
    allow: Path | None,
    **printing: Any,
) -> None:
    """List the best unseen items, with reasons. With no user, the list is a newcomer's."""
    if sum(map(bool, (users, everyone, rated or tastes))) > 1:
        raise click.UsageError("give users, or --all, or a newcomer's --rated and --taste, but only one of these")
    allowed = read_ids(allow) if allow else None
    if users or everyone:
        _show(model.recommend(users or None, n, allow=allowed, reasons=True), **printing)
    else:
        _show(model.recommend_for(rated, n, tastes=tastes, allow=allowed), **printing)


@recommend.command()
@_model
@click.argument("user", metavar="USER|PAIRS")
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@options.extended_output
@options.as_json
def rate(model: Recommender, user: str, items: tuple[str, ...], **printing: Any) -> None:
    """Predict a user's ratings of some items, or add a prediction to each row of a table of pairs."""
    if items:
        predictions = [model.predict(user, item)[0] for item in items]
        _show({"user": [user] * len(items), "item": items, "prediction": predictions}, **printing)
    elif user == "-" or Path(user).exists():
        table, users, wanted = pair_columns(Path(user))
        _show(table.with_columns(prediction=pl.Series(model.predict(users, wanted))), **printing)
    else:
        raise click.UsageError(f"there is no file {user}; give a file of pairs, or a user and then items")


@recommend.command()
@_model
@click.argument("item", required=False)
@click.option("--user", metavar="USER", help="List the users nearest to this one instead.")
@_n
@_printing
def similar(model: Recommender, item: str | None, user: str | None, n: int, **printing: Any) -> None:
    """List the items most like an item, or the users most like a user."""
    if (item is None) == (user is None):
        raise click.UsageError("give either an item or --user")
    _show(model.similar_items(item, n) if user is None else model.similar_users(user, n), **printing)


@recommend.command()
@_model
@click.argument("user")
@click.argument("item")
@click.option("--of", type=click.Choice(["score", "rating"]), default="score", help="A list's score, or the rating.")
@_printing
def explain(model: Recommender, user: str, item: str, of: str, **printing: Any) -> None:
    """Show the terms that add up to a user's score for an item."""
    _show(model.explain(user, item, of=of), **printing)


@recommend.command()
@_model
@_n
@_printing
def ask(model: Recommender, n: int, **printing: Any) -> None:
    """List well-known and varied items for a newcomer to rate."""
    _show(model.ask(n), **printing)


@recommend.command()
@_model
@click.argument("words", nargs=-1, required=True)
@_n
@_printing
def search(model: Recommender, words: tuple[str, ...], n: int, **printing: Any) -> None:
    """Find items by words of their titles."""
    _show(model.search(" ".join(words), n), **printing)


@recommend.command()
@_reading
@click.option("--split", type=click.Choice(SPLITS), default="random", help="Hold out rows at random, or the latest.")
@click.option("--share", type=float, default=0.2, show_default=True, help="The share of rows to hold out.")
@click.option("--liked", type=float, metavar="RATING", help="The least rating that makes an item relevant.")
@_n
@_method
@options.as_json
def evaluate(feedback: str, plain: bool, k: int | None, metric: str | None, as_json: bool, **data: Any) -> None:
    """Measure RMSE, NDCG, recall and coverage on held-out rows, beside the popularity baseline."""
    with working("Evaluating"):
        table = Recommender(feedback, plain=plain, k=k, metric=metric).evaluate(**data)
    if as_json:
        ours, popular = table.drop("method").to_dicts()
        print_json(ours | {"popular": popular})
    else:
        emit(table)
