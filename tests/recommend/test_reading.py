import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from nearkin import NearkinError, Recommender
from nearkin.recommend.reading import Feedback, read_events, read_ids

RATED = [(1, 1, 4), (1, 2, 2), (2, 2, 5), (2, 5, 1), (3, 3, 3), (3, 4, 3)]
SHEET = np.array([[4, 2, 0, 0, 0], [0, 5, 0, 0, 1], [0, 0, 3, 3, 0]])
LONG = pd.DataFrame(RATED, columns=["user", "item", "rating"])


def events(source, **options):
    table = read_events(source, Feedback("auto"), **options).table
    return sorted(table.select("user", "item", "rating").rows())


def lines(pattern, header=""):
    return header + "".join(pattern.format(*row) + "\n" for row in RATED)


@pytest.mark.parametrize(
    "text",
    [
        lines("{},{},{},964982703", "userId,movieId,rating,timestamp\n"),
        lines("{2};{1};{0}", "Stars;Product ID;Customer\n"),
        lines("{},{},{}", "a,b,c\n"),
        lines("{},{},{},1,2", "buyer,thing,rating,shop,price\n"),
        lines("0,{},{},{}", ",a,b,rating\n"),
        lines("{}\t{}\t{}\t964982703"),
        lines("{}::{}::{}::964982703"),
        "2,4,2,99,99,99\n2,99,5,99,99,1\n2,99,99,3,3,99\n",
        "4,2,,,\n,5,,,1\n,,3,3,\n",
        "4,2,0,0,0\n0,5,0,0,1\n0,0,3,3,0\n",
        "user,1,2,3,4,5\n1,4,2,,,\n2,,5,,,1\n3,,,3,3,\n",
        ",1,2,3,4,5\n1,4,2,,,\n2,,5,,,1\n3,,,3,3,\n",
    ],
)
def test_every_kind_of_file_gives_the_same_ratings(text, tmp_path):
    (tmp_path / "ratings").write_text(text)
    assert events(tmp_path / "ratings") == RATED


@pytest.mark.parametrize(
    "source",
    [
        RATED,
        np.array(RATED, float),
        LONG,
        LONG[::-1],
        LONG.set_index(["user", "item"]),
        LONG.set_index(["user", "item"])["rating"],
        LONG.pivot(index="user", columns="item", values="rating"),
        LONG.to_dict("list"),
        csr_array(np.pad(SHEET, ((1, 0), (1, 0)))),
        np.pad(SHEET, ((1, 0), (1, 0))),
        {1: {1: 4, 2: 2}, 2: {2: 5, 5: 1}, 3: {3: 3, 4: 3}},
    ],
)
def test_every_kind_of_object_gives_the_same_ratings(source):
    assert events(source) == RATED


def test_a_small_sheet_with_names(tmp_path):
    (tmp_path / "sheet.csv").write_text("name,Heat,Up\nAnn,5,\nBob,0,3\n")
    expected = [("Ann", "Heat", 5), ("Bob", "Heat", 0), ("Bob", "Up", 3)]
    assert events(tmp_path / "sheet.csv") == expected
    assert events({"Heat": [5, 0], "user": ["Ann", "Bob"], "Up": [None, 3]}) == expected
    assert events(pd.DataFrame({"Heat": [5, 0], "Up": [None, 3]}, ["Ann", "Bob"])) == expected


def test_columns_and_layout_can_be_given():
    table = {"c": [4, 5], "b": [7, 8], "a": [1, 2]}
    assert events(table, columns={"user": "a", "rating": "c"}) == [(1, 7, 4), (2, 8, 5)]
    assert events(table, layout="long") == [(4, 7, 1), (5, 8, 2)]


def test_a_long_tail_of_numbers_is_plays():
    assert Recommender().fit({"userID": [1, 1, 2], "artistID": [1, 2, 1], "weight": [13883, 20, 350]}).scale is None
    assert Recommender().fit([(1, 1, 95), (1, 2, 20), (2, 1, 100)]).scale == (20, 100)


def test_of_a_repeated_pair_the_latest_rating_stands_and_plays_add_up():
    def rating(**columns):
        table = {"user": ["a", "a", "a", "b"], "item": ["x", "x", "x", "y"], "rating": [1, 5, 2, 3]} | columns
        return Recommender(plain=True).fit(table).predict("b", "x")[0]

    assert rating() == 2
    assert rating(date=["9 Jan 2020", "1 Feb 2020", "10 Jan 2020", "1 Jan 2020"]) == 5
    rest = [(1, 2, 9), (2, 1, 4), (2, 3, 1), (3, 2, 1), (3, 4, 1)]
    apart, summed = (Recommender("implicit").fit(rest + rows) for rows in ([(1, 1, 30), (1, 1, 12)], [(1, 1, 42)]))
    assert apart.recommend().equals(summed.recommend())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("user,item,rating\n", "no ratings"),
        ("user,item,rating\n1,1,4\n1,2,great\n", "row 1 holds 'great'"),
        ("user,item,rating\n1,1,4\n1,2,\n", "row 1 has no number as the rating of item 2"),
        ("user,item,rating\n1,1,4\n1,2,inf\n", "row 1 holds inf"),
        ("user,item,rating\n1,1,4\n,2,3\n", "row 1 has no user"),
        ("user,item,plays\n1,1,4\n1,2,-3\n", "row 1 has -3 plays"),
        ("user,Heat,Up,Jaws,Cars\nAnn,1,2,3,4\nBob,1,good,,4\n", "'good' in column 'Up'"),
        ("user\nAnn\n", "no column of items"),
        (lines("{},{},{},964982703,7"), "too wide for a long table"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(text, message, tmp_path):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(NearkinError, match=f"bad.csv.*{message}"):
        Recommender().fit(tmp_path / "bad.csv")


@pytest.mark.parametrize("text", ["Matrix, The\n\n7\n", 'movieId,stock\n"Matrix, The",1\n7,2\n'])
def test_a_list_of_items(text, tmp_path):
    (tmp_path / "items").write_text(text)
    assert read_ids(tmp_path / "items").to_list() == ["Matrix, The", "7"]
