import sys
import time

import click
import numpy as np

from nearkin.cli import options
from nearkin.cli.notes import note
from nearkin.cli.printing import print_table
from nearkin.cli.scores import print_scores
from nearkin.estimators.nearest import Classifier, Regressor
from nearkin.learn.scoring import score
from nearkin.search.index import Index


@click.command()
@click.option("--serve", is_flag=True, help="Open a page on which to try the built-in examples.")
@options.port
def demo(serve: bool, port: int) -> None:
    """Fit, predict and evaluate on real digits, then walk through the examples in Grokking Algorithms."""
    if serve:
        from nearkin import web

        note("Fitting the examples")
        web.serve(web.example_models(), port=port, browse=sys.stderr.isatty())
        return
    for step in (_digits, _fruit, _films, _bakery):
        step()


def _heading(text: str) -> None:
    click.secho(f"\n{text}\n{'-' * len(text)}", bold=True)


def _digits() -> None:
    from sklearn.datasets import load_digits

    _heading("Handwritten digits (E. Alpaydin and C. Kaynak; shipped with scikit-learn)")
    digits = load_digits()
    test = np.random.default_rng(0).random(len(digits.target)) < 0.2
    model = Classifier(k=3, plain=True).fit(digits.images[~test], digits.target[~test])
    click.echo(f"Fitted {model.model_.describe()}")
    began = time.perf_counter()
    predictions = model.predict(digits.images[test])
    seconds = time.perf_counter() - began
    click.echo(f"Predicted  {' '.join(map(str, predictions[:24]))} ...")
    click.echo(f"Truth      {' '.join(map(str, digits.target[test][:24]))} ...\n")
    print_scores(score(digits.target[test], predictions, model.classes_) | {"seconds": seconds})


def _fruit() -> None:
    _heading("Orange or grapefruit? (size, redness)")
    fruit, kinds = [[2, 2], [2, 1], [4, 5], [5, 5], [5, 4]], ["orange", "orange"] + ["grapefruit"] * 3
    mystery = [[3, 2]]
    click.echo(f"A (2, 2) to B (2, 1) is {Index(fruit[1:2]).search(fruit[:1], k=1)[0].item():g}.")
    nearest = ", ".join(kinds[row] for row in Index(fruit).search(mystery, k=3)[1][0])
    verdict = Classifier(k=3, plain=True).fit(fruit, kinds).predict(mystery)[0]
    click.echo(f"The three nearest to (3, 2) are {nearest}, so the prediction is: {verdict}.")


def _films() -> None:
    _heading("Film tastes (comedy, action, drama, horror, romance)")
    priyanka = [[3, 4, 4, 1, 4]]
    others = {"Justin": [4, 3, 5, 1, 5], "Morpheus": [2, 5, 1, 3, 1]}
    (distances,), (ids,) = Index(list(others.values())).search(priyanka, k=2)
    names = [list(others)[row] for row in ids]
    click.echo(f"Priyanka is {distances[0]:g} from {names[0]} and {distances[1]:.3g} from {names[1]}.")
    click.echo(f"So she is offered what {names[0]} likes.")
    tastes = [others["Justin"], [3, 4, 5, 1, 4], [3, 3, 4, 1, 4], [4, 4, 4, 2, 4], [2, 4, 4, 2, 3], others["Morpheus"]]
    stars = [5, 4, 4, 5, 3, 1]
    given = ", ".join(str(stars[row]) for row in sorted(Index(tastes).search(priyanka, k=5)[1][0]))
    rating = Regressor(k=5, plain=True).fit(tastes, stars).predict(priyanka)[0]
    click.echo(f"Her five nearest gave a film {given}, so she should give it {rating:g} stars.")


def _bakery() -> None:
    _heading("How many loaves? (weather, weekend, event)")
    days = [(5, 1, 0), (3, 1, 1), (1, 1, 0), (4, 0, 1), (4, 0, 0), (2, 0, 0)]
    loaves, today = [300, 225, 75, 200, 150, 50], (4, 1, 0)
    (distances,), (ids,) = Index(days).search([today], k=4)
    rows = [("ABCDEF"[row], days[row], float(gap), loaves[row]) for row, gap in zip(ids, distances, strict=True)]
    print_table(["day", "features", "distance", "loaves"], rows)
    click.echo(f"Today is {today}: bake {Regressor(k=4, plain=True).fit(days, loaves).predict([today])[0]:g} loaves.")
