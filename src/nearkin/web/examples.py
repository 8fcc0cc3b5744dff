"""The models of `nearkin demo --serve`. Wine, diabetes and digits come with scikit-learn; the rest is made up."""

from itertools import product
from typing import Any

import numpy as np

import nearkin

_FILMS = {
    "Action": "Heat, Die Hard, Speed, Skyfall, The Fugitive, Mad Max, Ronin, Casino Royale",
    "Animation": "Up, Toy Story, Spirited Away, Shrek, Coco, Ratatouille, Finding Nemo, Chicken Run",
    "Comedy": "Airplane!, Groundhog Day, Hot Fuzz, Tootsie, Some Like It Hot, Pitch Perfect, Clueless, Elf",
    "Horror": "The Shining, Psycho, Get Out, Halloween, The Thing, Carrie, Scream, The Others",
    "Romance": "Casablanca, Amélie, Notting Hill, Before Sunrise, Titanic, Roman Holiday, Carol, Ghost",
    "Sci-Fi": "Alien, The Matrix, Arrival, Blade Runner, Gattaca, Interstellar, Moon, Dune",
}
# A message is one phrase from each line.
_SPAM = (
    "You have won!|Urgent: verify your account|Limited time offer!|Congratulations, dear winner|Cheap pills online",
    "Claim your free prize today.|Click here for your cash bonus.|Make money fast, guaranteed.|Get a free gift card.",
    "Act now!|Send us your bank details.|No risk, no fees!|This offer expires tonight.",
)
_HAM = (
    "Notes from our meeting|Lunch on Friday?|The draft report|Your train tickets|Photos from the weekend",
    "I have attached the slides.|Can we talk before Monday?|Thanks for your help today.|Here is the new agenda.",
    "See you soon.|Let me know what you think.|Best wishes to the family.|I will call you tonight.",
)


def example_models() -> dict[str, Any]:
    """The models that `nearkin demo --serve` shows, by name."""
    from sklearn.datasets import load_diabetes, load_wine

    wine, diabetes = load_wine(), load_diabetes(scaled=False)
    names = [name.replace("_", " ").replace(" of diluted wines", "") for name in wine.feature_names]
    cultivars = np.array(["Barolo", "Grignolino", "Barbera"])[wine.target]
    measures = "age, sex, BMI, blood pressure, cholesterol, LDL, HDL, cholesterol/HDL, log triglycerides, glucose"
    return {
        "wine": _table(nearkin.Classifier(), names, wine.data, "cultivar", cultivars),
        "diabetes": _table(nearkin.Regressor(), measures.split(", "), diabetes.data, "progression", diabetes.target),
        "digits": _digits(),
        "films": _films(),
        "mail": _mail(),
        "bakery": _bakery(),
    }


def _table(estimator: Any, names: list[str], rows: np.ndarray, target: str, values: np.ndarray) -> Any:
    import polars as pl

    return estimator.fit(pl.DataFrame(rows, names, orient="row"), pl.Series(target, values))


def _digits() -> Any:
    from scipy.ndimage import zoom
    from sklearn.datasets import load_digits

    digits = load_digits()
    # They were scanned at 32 x 32 and shrunk to 8 x 8. Enlarged and sharpened, they look like pen strokes again.
    large = zoom(digits.images, (1, 4, 4), order=3, grid_mode=True, mode="grid-constant")
    ink = np.pad(np.clip((large - 6) / 5, 0, 1), ((0, 0), (3, 3), (3, 3)))
    return nearkin.Classifier(features="glyphs").fit((255 - 255 * ink).astype(np.uint8), digits.target)


def _films() -> Any:
    random = np.random.default_rng(0)
    titles, genres = zip(*((title, genre) for genre, line in _FILMS.items() for title in line.split(", ")), strict=True)
    tastes = random.normal(0, 1, (400, len(_FILMS)))[:, [list(_FILMS).index(genre) for genre in genres]]
    stars = np.clip(np.rint(3.3 + tastes + random.normal(0, 0.6, tastes.shape)), 1, 5)
    users, items = np.nonzero(random.random(stars.shape) < 0.015 * stars**2)  # people watch what they like
    catalogue = {"item": list(range(len(titles))), "title": list(titles), "genres": list(genres)}
    return nearkin.Recommender().fit({"user": users, "item": items, "rating": stars[users, items]}, titles=catalogue)


def _mail() -> Any:
    spam_filter = nearkin.SpamFilter()
    for lines, is_spam in ((_SPAM, True), (_HAM, False)):
        phrases = product(*(line.split("|") for line in lines))
        spam_filter.learn(["Subject: {}\n\n{} {}".format(*parts).encode() for parts in phrases], is_spam)
    return spam_filter


def _bakery() -> Any:
    days = np.arange("2024-01-01", "2025-07-01", dtype="datetime64[D]")
    steps, noise = np.arange(len(days)), np.random.default_rng(0).normal(1, 0.07, len(days))
    week, year = np.array([120, 110, 115, 130, 170, 240, 200])[steps % 7], 1 - 0.15 * np.cos(steps / 58.1)
    return nearkin.Forecaster(date="day", target="loaves").fit(
        {"day": days.tolist(), "loaves": np.rint(week * year * noise)}
    )
