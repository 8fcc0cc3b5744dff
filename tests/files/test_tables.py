import csv
import datetime
import gzip
import io
import json
import zipfile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.errors import NearkinError
from nearkin.files import delimited, streams
from nearkin.files.parquet import parquet_batches
from nearkin.files.tables import Batch, read_cells, read_table, table_batches

HEADER = ["id", "town", "size", "price"]
ROWS = [("007", "Köln", 1.5, 1200), ("010", "Málaga", -2.25, 35), ("123", "Köln", None, 7), ("124", "Orléans", 4.0, 8)]
CLEAN = "id,town,size,price\n007,Köln,1.5,1200\n010,Málaga,-2.25,35\n123,Köln,,7\n124,Orléans,4,8\n"
BODY = CLEAN.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def call(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return call


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def workbook(*sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


SPELLINGS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no bom": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "money": CLEAN.replace("1200", '"$1,200"').replace("35", "$35").replace("-2.25", "(2.25)"),
    "double colons": CLEAN.replace(",", "::"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("\n", " \n "),
    "spaces and quotes": CLEAN.replace("Köln", '"Köln"').replace(",", ", "),
    "title": "Sales report,,,\n,,,\n" + CLEAN,
    "comments": "# Exported: today\n# Source: shop, till 2\n" + CLEAN,
    "metadata": "Exported,2024-01-05\nBy,Ann\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "groups above the header": "Details,,Values,\n" + CLEAN,
    "units": CLEAN.replace("price\n", "price\n,,m,-\n"),
    "totals": CLEAN + "Total,,3.25,1250\n",
    "empty rows": CLEAN.replace("35\n", "35\n\n  \n") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": ",".join(HEADER) + "\n" + BODY.replace("\n", ",\n"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "json": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=2),
    "json in a fence": f"```json\n{json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS])}\n```\n",
    "workbook": workbook([["Read me"]], [["Sales"], [], *([None, *row] for row in (HEADER, *ROWS))]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, spelling):
    table = read(SPELLINGS[spelling])
    assert (table.columns, table.rows()) == (HEADER, ROWS)


def test_a_zip_of_one_table(read):
    assert read(zipped("sales.csv", CLEAN), "sales.zip").rows() == ROWS


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("男", "gbk"),
        ("价格", "gbk"),
        ("男 女", "gbk"),
        ("价格 李四 面包", "gbk"),
        ("Tromsø", "cp1252"),
        ("naïve Größe", "cp1252"),
        ("Tromsø Malmö m²", "cp1252"),
        ("苹果 橙子", "gbk"),
        ("£30 ¥200", "cp1252"),
        ("crème brûlée", "cp1252"),
        ("Łódź Kraków Gdańsk", "cp1250"),
        ("яблоко груша", "cp1251"),
        ("яблоко груша слива", "koi8-r"),
        ("Αθήνα Πάτρα", "cp1253"),
        ("İstanbul Eskişehir Muğla", "cp1254"),
        ("กรุงเทพ เชียงใหม่", "cp874"),
        ("東京 大阪 北海道 ソニー", "cp932"),
        ("蘋果 橘子 香蕉", "cp950"),
        ("서울 부산 대구", "cp949"),
        ("£ 苹果", "utf-32"),
    ],
)
def test_a_few_words_show_the_encoding(read, words, encoding):
    text = "n,name\n" + "1,apple\n" * 500 + "".join(f"2,{word}\n" for word in words.split())
    assert read(text.encode(encoding))["name"][500:].to_list() == words.split()


@pytest.mark.parametrize(
    ("others", "read_as"),
    [("US DE", "NA"), ("EMEA APAC", "NA"), ("EU Asia", "NA"), ("M F", None), ("YES NO", None), ("MALE FEMALE", None)],
)
def test_na_among_places_is_a_place(read, others, read_as):
    assert read("n,where\n" + "".join(f"1,{cell}\n" for cell in ["NA", *others.split(), "N/A"]))["where"].to_list() == [
        read_as,
        *others.split(),
        None,
    ]


@pytest.mark.parametrize(
    ("text", "columns", "first"),
    [
        (BODY, None, ROWS[0]),
        ("|1x3 junk\n25, a, ?, no.\n38, b, 4, no.\n", None, (25, "a", None, "no.")),
        ("1,2,3\n4,5,6\n", None, (1, 2, 3)),
        ("0,1,2\n0.5,1.5,2\n1,2,3\n", ["0", "1", "2"], (0.5, 1.5, 2)),
        ("country,2019,2020\nPeru,1,5\nMali,4,3\n", ["country", "2019", "2020"], ("Peru", 1, 5)),
        (",7,32\nann,1,\nbob,4,3\n", ["column_1", "7", "32"], ("ann", 1, None)),
        ("user,Up,Heat,Jaws\nann,,,\nbob,4,,\ncy,,3,\n", ["user", "Up", "Heat", "Jaws"], ("ann", None, None, None)),
        ("day,sold\n2024-01-01,4\n", ["day", "sold"], ("2024-01-01", 4)),
        ("colour,fruit\nred,apple\nred,plum\n", ["colour", "fruit"], ("red", "apple")),
        ("spam,text\nspam,Win now\nham,See you\nham,At six?\nspam,Call us\n", ["spam", "text"], ("spam", "Win now")),
        ("fruit,size\n" + "fruit,big\nnut,small\n" * 2, ["fruit", "size"], ("fruit", "big")),
        ("p,x,rare\n" + "p,x,s\ne,b,y\n" * 3, None, ("p", "x", "rare")),
        ("red,apple\n" + "red,plum\n" * 4 + "green,pear\n", None, ("red", "apple")),
        ('ham\t"Hi, you\nspam\tWin "now"\nham\tok\n', None, ("ham", '"Hi, you')),
        ('the 0.5 -1\n, 1 2\n" 3 4\n', None, ("the", 0.5, -1)),
        ('size,item\n1,5" disk\n2,8" disk\n', ["size", "item"], (1, '5" disk')),
        ("Iris setosa\nIris virginica\nIris setosa\n", None, ("Iris setosa",)),
        ("price\n1,5\n2\n3,25\n", ["price"], (1.5,)),
        ("a,a,\n1,2,3\n", ["a", "a_2", "column_3"], (1, 2, 3)),
        ("ok,n\nTRUE,12345678901234567890\nfalse,1\n", ["ok", "n"], (True, "12345678901234567890")),
        ("a,b,c\n1,2\n3,4,5\n", ["a", "b", "c"], (1, 2, None)),
        ('{"id": 123456789012345678901234567890123456789012}', ["id"], ("123456789012345678901234567890123456789012",)),
        ("^a.*$,*\n1,x\n", ["^a.*$ ", "* "], (1, "x")),
    ],
)
def test_header_and_first_row(read, text, columns, first):
    table = read(text)
    assert table.columns == (columns or [f"column_{n + 1}" for n in range(len(first))])
    assert table.row(0) == first


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 opens a quote"),
        ("a,b\n" + "1,2.5\n" * 9 + "1,about 3\n", "row 9 holds 'about 3' in column 'b'"),
        ("about 3,x,7\n" + "4,x,8\n" * 9, "row 0 holds 'about 3'"),
        ("a\tb\n1,234\t5\n2,500\t6\n", "decimals or thousands"),
        ('{"a": 1}\n{"a": 2,}\n', "line 2 is not JSON"),
        (b"PK\3\4 cut short", "workbook"),
        (b"PAR1 cut short", "cannot be read"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (bytes(range(256)) * 9, "not text"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(read, content, cause):
    with pytest.raises(NearkinError, match=rf"table\.csv.*{cause}"):
        read(content)


def test_a_rare_spelling_of_a_category_is_the_usual_one(read):
    table = read("n,fruit,gene\n" + "1,apple,AA\n" * 9 + "2,APPLE,Aa\n3,apple.,AA\n4,ａｐｐｌｅ,AA\n")
    assert (set(table["fruit"]), set(table["gene"])) == ({"apple"}, {"AA", "Aa"})


def test_kinds_overrule_the_values():
    assert Batch(pl.DataFrame({"a": "7", "b": "007"})).typed({"a": "text", "b": "number"}).row(0) == ("7", 7)


def test_a_workbook_keeps_its_dates_and_digits(read):
    rows = [(datetime.date(2024, 1, 2), 0.1234567890123), (datetime.date(2024, 1, 3), 2)]
    assert read(workbook([["day", "x"], *rows]), "t.xlsx").rows() == rows


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(CLEAN.encode("utf-16")))))
    assert read_table("-").rows() == ROWS


def test_a_late_cell_can_change_a_type_or_show_the_encoding(read, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 200)
    table = read(("id,x,name\n" + "12,1,a\n" * 100 + "007,1.5,crème brûlée\n").encode("cp1252"))
    assert (table.row(0), table.row(-1), len(table)) == (("12", 1.0, "a"), ("007", 1.5, "crème brûlée"), 101)


@settings(max_examples=60)
@given(
    st.lists(st.text('ab"é,;\t\n\r ', max_size=6).map("x{}".format), min_size=1, max_size=40),
    st.sampled_from(",;\t"),
    st.integers(150, 400),
)
def test_any_cut_into_blocks_gives_back_what_the_csv_module_wrote(tmp_path_factory, texts, separator, block):
    rows = [("1", "plain", "2")] * 15 + [(str(n), text, "2") for n, text in enumerate(texts)]
    path = tmp_path_factory.getbasetemp() / "cut.csv"
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=separator).writerows([("n", "text", "m"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK_BYTES", block)
        assert read_cells(path).cells.rows() == rows


ODD_CELLS = [
    "007",
    "+4420794600",
    "+5",
    " 5",
    "1.200",
    '"1,5"',
    '"08"',
    "1e-05",
    "NaN",
    "NA",
    "",
    "9" * 19,
    "none",
    "x",
]
ODD_CELLS += ["1,2", "\n", "x^", "-" + "9" * 19]  # rows that are too long or short; zlib's opening


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 59), st.integers(0, 2), st.sampled_from(ODD_CELLS)), max_size=3),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_numbers_parsed_as_they_are_read_are_those_of_the_whole_text(tmp_path_factory, changes, separator, newline):
    rows = [[str(n), f"{n / 4}", "ab"[n % 2]] for n in range(60)]
    for row, column, cell in changes:
        rows[row][column] = cell
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_bytes("".join(separator.join(row) + newline for row in [["n", "x", "kind"], *rows]).encode())

    def outcome():
        try:
            return (table := read_table(path)).schema, table.rows()
        except NearkinError as error:
            return str(error)

    whole = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK_BYTES", 200)
        patch.setattr(delimited, "HEAD_BYTES", 100)
        assert outcome() == whole


def test_a_folder_of_parquet_files_comes_in_order_and_in_batches(tmp_path):
    for part in (2, 10, 1):
        pl.DataFrame({"n": [part] * 3, "id": "007"}).write_parquet(tmp_path / f"part.{part}.parquet")
    assert [batch["n"].to_list() for batch in parquet_batches(tmp_path, 2)] == [
        [1, 1],
        [1],
        [2, 2],
        [2],
        [10, 10],
        [10],
    ]
    assert read_table(tmp_path)["id"].to_list() == ["007"] * 9
    pl.DataFrame({"n": [1]}).write_parquet(tmp_path / "part.11.parquet")
    with pytest.raises(NearkinError, match=r"part\.11\.parquet .* different columns.* id"):
        next(table_batches(tmp_path))


@pytest.mark.parametrize(
    ("name", "shape", "texts", "nulls"),
    [
        ("tables/abalone.data", (4177, 9), 1, 0),
        ("tables/adult.test.xz", (16281, 15), 9, 2203),
        ("tables/fruit_data_with_colors.txt", (59, 7), 2, 0),
        ("tables/housing.csv.xz", (20640, 10), 1, 207),
        ("tables/letter-recognition.data.xz", (20000, 17), 1, 0),
        ("tables/penguins.csv", (344, 8), 3, 19),
        ("tables/penguins_raw.csv", (344, 17), 10, 336),
        ("tables/winequality-red.csv", (1599, 12), 0, 0),
        ("spam/SMSSpamCollection.xz", (5574, 2), 2, 0),
        ("spam/spam.csv.xz", (5572, 5), 5, 16648),
        ("series/m4/Hourly-test.csv.xz", (414, 49), 1, 0),
    ],
)
def test_public_files_read_as_they_stand(data, name, shape, texts, nulls):
    table = read_table(data / name)
    assert (table.shape, table.dtypes.count(pl.String), sum(table.null_count().row(0))) == (shape, texts, nulls)
