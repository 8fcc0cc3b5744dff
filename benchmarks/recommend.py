"""The recommender beside Surprise and implicit: python -m benchmarks.recommend [ratings|lists|tune] [SET]... | large"""

import itertools
import logging
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

import nearkin
from benchmarks.harness import DATA, best_of, in_own_process, markdown_table, peak_megabytes
from nearkin.recommend.reading import Feedback, read_events

SETS = {
    "movielens": ("ml-latest-small.zip", "ratings.csv"),
    "movietweetings": ("movietweetings-100K.tar.xz", "ratings.dat"),
    "jester": ("jester-data-1.csv.xz", None),
    "lastfm": ("hetrec2011-lastfm-2k.tar.xz", "user_artists.dat"),
}
# Factors, regularisation and confidence: the best that `tune` finds, or a smaller model within 0.001 of it.
ALS = {"movielens": (64, 30, 4), "movietweetings": (32, 300, 32), "jester": (32, 300, 32), "lastfm": (32, 60, 8)}
ALS_GRID = list(itertools.product((32, 64), ((10, 2), (30, 4), (60, 8), (100, 2), (300, 32))))
ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # as implicit asks; it runs its own threads
LIKED = 4


def read(name):
    """A set's rows in file order, with users and items numbered from 0, as the peers need them."""
    archive, member = SETS[name]
    path = DATA / "ratings" / archive
    with tempfile.TemporaryDirectory() as folder:
        if archive.endswith(".zip"):
            zipfile.ZipFile(path).extractall(folder)
        elif member:
            tarfile.open(path).extractall(folder, filter="data")  # noqa: SIM115
        table = read_events(next(Path(folder).rglob(member)) if member else path, Feedback("auto")).table
    numbers = pl.col("user", "item").rank("dense").cast(pl.Int64) - 1
    return table.select(numbers, "plays" if "plays" in table else "rating")


def split(table, seed=0):
    test = np.random.default_rng(seed).random(len(table)) < 0.2
    return table.filter(~test), table.filter(test)


def ndcg(lists, test):
    """Of a frame of users and items, best first. Written apart from the product's own."""
    relevant = (test.filter(pl.col("rating") >= LIKED) if "rating" in test else test).select("user", "item")
    ranked = lists.select("user", "item", gain=1 / (pl.int_range(pl.len()).over("user") + 2).log(2))
    gains = relevant.join(ranked, ["user", "item"], "left").group_by("user").agg(pl.sum("gain"), pl.len())
    ideal = np.cumsum(1 / np.log2(np.arange(10) + 2))
    return np.mean(gains["gain"].to_numpy() / ideal[gains["len"].clip(upper_bound=10).to_numpy() - 1])


def as_frame(items):
    return pl.DataFrame({"user": np.repeat(np.arange(len(items)), items.shape[1]), "item": items.ravel().astype(int)})


def our_ratings(train, test):
    logging.disable()

    def work():
        return nearkin.Recommender().fit(train).predict(test["user"], test["item"])

    nearkin.Recommender().fit(train[:2000]).predict(train["user"][:500], train["item"][:500])
    return *best_of(work), peak_megabytes()


def surprise_ratings(train, test, method):
    import surprise

    reader = surprise.Reader(rating_scale=(train["rating"].min(), train["rating"].max()))
    rows, pairs = surprise.Dataset.load_from_df(train.to_pandas(), reader).build_full_trainset(), test.rows()
    similarity = {"name": "pearson_baseline", "user_based": False}

    def work():
        model = (
            surprise.SVD(random_state=0)
            if method == "SVD"
            else surprise.KNNBaseline(sim_options=similarity, verbose=False)
        )
        return np.array([guess.est for guess in model.fit(rows).test(pairs)])

    return *best_of(work), peak_megabytes()


def our_lists(train, shape):
    logging.disable()
    nearkin.Recommender().fit(train[:2000]).recommend()
    return best_of(lambda: nearkin.Recommender().fit(train).recommend(np.arange(shape[0])), 5)


def als_lists(train, shape, settings, repeats=5):
    """Its matrix is made outside the timing, while nearkin starts from the table."""
    from implicit.cpu.als import AlternatingLeastSquares

    values = train[:, 2].to_numpy()
    values = np.log1p(values) / 2 if "plays" in train else 0.125 + 1.125 * (values - values.min()) / np.ptp(values)
    matrix = csr_matrix((values.astype(np.float32), (train["user"], train["item"])), shape)
    factors, regularization, alpha = settings

    def work():
        model = AlternatingLeastSquares(factors=factors, regularization=regularization, alpha=alpha, random_state=0)
        model.fit(matrix, show_progress=False)
        return model.recommend(np.arange(shape[0]), matrix, N=10)[0]

    seconds, items = best_of(work, repeats)
    return seconds, as_frame(items)


def popular_lists(train, shape):
    longest = train["user"].value_counts()["count"].max()
    order = np.argsort(-np.bincount(train["item"], minlength=shape[1]), kind="stable")[: longest + 10]
    seen = csr_matrix((np.ones(len(train), bool), (train["user"], train["item"])), shape)[:, order].toarray()
    return as_frame(order[np.argsort(seen, axis=1, kind="stable")[:, :10]])


def one_list(model, users):
    """The median milliseconds for one user's list."""
    return 1000 * np.median([best_of(lambda user=user: model.recommend(user), 1)[0] for user in users])


def ratings(names):
    rows = []
    for name in (name for name in names if name != "lastfm"):
        train, test = split(read(name))
        runs = {"nearkin": in_own_process(our_ratings, train, test)}
        for method in ("KNNBaseline", "SVD"):
            runs[f"Surprise {method}"] = in_own_process(surprise_ratings, train, test, method)
        for method, (seconds, guesses, memory) in runs.items():
            error = np.sqrt(np.mean((guesses - test["rating"].to_numpy()) ** 2))
            rows.append(
                (
                    name,
                    method,
                    f"{error:.4f}",
                    f"{seconds:.2f}",
                    f"{seconds / runs['nearkin'][0]:.1f}",
                    f"{memory:,.0f}",
                )
            )
    print(markdown_table(("Set", "Method", "RMSE", "Seconds", "Over nearkin", "Peak MB"), rows), flush=True)


def lists(names):
    rows = []
    kernels = [{}, {"OPENBLAS_CORETYPE": "SkylakeX"}] if "avx512f" in Path("/proc/cpuinfo").read_text() else [{}]
    for name in names:
        table = read(name)
        (train, test), shape = split(table), (table["user"].max() + 1, table["item"].max() + 1)
        seconds, ours = in_own_process(our_lists, train, shape)
        runs = (in_own_process(als_lists, train, shape, ALS[name], environment=ONE_BLAS_THREAD | k) for k in kernels)
        theirs, als = min(runs, key=lambda run: run[0])
        qualities = (f"{ndcg(found, test):.4f}" for found in (ours, als, popular_lists(train, shape)))
        single = one_list(nearkin.Recommender().fit(train), train["user"].unique()[:300])
        rows.append((name, *qualities, f"{seconds:.3f}", f"{theirs:.3f}", f"{theirs / seconds:.1f}", f"{single:.2f}"))
    header = ("Set", "NDCG@10", "ALS", "Popular", "Seconds", "ALS seconds", "ALS over nearkin", "One list, ms")
    print(markdown_table(header, rows), flush=True)


def tune(names):
    for name in names:
        table = read(name)
        (train, held), shape = split(split(table)[0], seed=1), (table["user"].max() + 1, table["item"].max() + 1)
        for factors, (regularization, alpha) in ALS_GRID:
            settings = factors, regularization, alpha
            found = in_own_process(als_lists, train, shape, settings, 1, environment=ONE_BLAS_THREAD)[1]
            print(name, settings, f"{ndcg(found, held):.4f}", flush=True)


def long_tailed(count, users, items):
    """Distinct pairs: log-normal history lengths, and items whose popularity falls as a power of their rank."""
    random = np.random.default_rng(0)
    activity, fame = random.lognormal(0, 1.1, users), (np.arange(items) + 10.0) ** -0.9
    drawn = int(1.2 * count)
    keys = np.repeat(np.arange(users) * items, random.multinomial(drawn, activity / activity.sum()))
    keys += random.permutation(np.repeat(random.permutation(items), random.multinomial(drawn, fame / fame.sum())))
    keys.sort()
    user, item = np.divmod(random.permutation(keys[np.diff(keys, prepend=-1) > 0])[:count], items)
    taste = random.normal(size=users)[user] * random.normal(size=items)[item] / 2 + random.normal(3.5, 0.8, len(user))
    return pl.DataFrame({"user": user, "item": item, "rating": taste.round().clip(1, 5)})


def large():
    table, began = long_tailed(10_000_000, 200_000, 50_000), time.perf_counter()
    model = nearkin.Recommender().fit(table)
    print(
        f"Fit of {model.summary}: {time.perf_counter() - began:.1f} s, {peak_megabytes():,.0f} MB at most", flush=True
    )
    print(f"Lists for everyone: {best_of(model.recommend, 1)[0]:.1f} s", flush=True)
    print(f"One list: {one_list(model, table['user'].unique()[:300]):.2f} ms", flush=True)
    seconds = best_of(lambda: model.predict(table["user"][:20_000], table["item"][:20_000]), 1)[0]
    print(f"The first 20,000 predicted ratings: {seconds:.1f} s, {peak_megabytes():,.0f} MB at most")


if __name__ == "__main__":
    jobs = {"ratings": ratings, "lists": lists, "tune": tune, "large": lambda _: large()}
    for job in [word for word in sys.argv[1:] if word in jobs] or ("ratings", "lists", "large"):
        jobs[job]([word for word in sys.argv[1:] if word not in jobs] or list(SETS))
