"""Predict from the most similar examples, and show them."""

from typing import TYPE_CHECKING

from nearkin.lazy import exports

if TYPE_CHECKING:
    from nearkin.errors import NearkinError as NearkinError
    from nearkin.estimators.bayes import NaiveBayes as NaiveBayes
    from nearkin.estimators.nearest import Classifier as Classifier
    from nearkin.estimators.nearest import Regressor as Regressor
    from nearkin.forecast.forecaster import Forecaster as Forecaster
    from nearkin.learn.people import People as People
    from nearkin.loading import load as load
    from nearkin.ocr import read_text as read_text
    from nearkin.recommend.recommender import Recommender as Recommender
    from nearkin.search.exclusion import Exclude as Exclude
    from nearkin.search.index import Index as Index
    from nearkin.search.threads import set_threads as set_threads
    from nearkin.spam.filter import SpamFilter as SpamFilter

__version__ = "0.1.0"

__all__, __getattr__, __dir__ = exports(
    __name__,
    Classifier="estimators.nearest",
    Exclude="search.exclusion",
    Forecaster="forecast.forecaster",
    Index="search.index",
    NaiveBayes="estimators.bayes",
    NearkinError="errors",
    People="learn.people",
    Recommender="recommend.recommender",
    Regressor="estimators.nearest",
    SpamFilter="spam.filter",
    load="loading",
    read_text="ocr",
    set_threads="search.threads",
)
