import bz2
import datetime
import gzip
import io
import lzma
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xaikit.core.errors import XaikitError
from xaikit.data.tables import limits
from xaikit.data.tables.reader import read_raw, read_table, stripped

CLEAN = (
    "kind,length,mass,day\nsmall,1.5,3750,2024-01-31\nlarge,,4100,2024-02-01\nsmall,12.25,980,2024-02-02\n"
)
EXPECTED = pd.DataFrame(
    {
        "kind": ["small", "large", "small"],
        "length": [1.5, np.nan, 12.25],
        "mass": [3750, 4100, 980],
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-02-02"]).as_unit("us"),
    },
    index=pd.RangeIndex(1, 4),
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(tmp_path / name)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        GERMAN,
        GERMAN.replace("3750", "3.750").replace("4100", "4.100"),
        CLEAN.replace("3750", '"3,750"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", " "),
        "A survey of some birds\n" + CLEAN.replace(",,", ",NA,").replace(",", " \t  "),
        "# " + CLEAN.replace(",,", ",nan,").replace(",", " "),
        GERMAN.replace(";;", ";?;").replace(";", " "),
        EXPECTED.to_string(index=False),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\r\n"),
        CLEAN.replace("\n", "\n\n") + ",,,\n  \n",
        "Survey, second round\n\n" + CLEAN,
        CLEAN.replace("day\n", "day\n-,---,,-\n"),
        "Survey;;;\n" + GERMAN,
        CLEAN.replace(",,", ",n/a,"),
        CLEAN.replace("\nsmall,12", "\nSMALL,12"),
        CLEAN.replace("1.5", "$1.5").replace("12.25", "$12.25"),
        CLEAN.replace("2024-01-31", "31/01/2024")
        .replace("2024-02-01", "1/2/2024")
        .replace("2024-02-02", "2/2/2024"),
        CLEAN.replace("2024-01-31", "1/31/24")
        .replace("2024-02-01", "2/1/24")
        .replace("2024-02-02", "2/2/24"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


def test_a_workbook_with_notes_and_a_title_gives_the_clean_result(tmp_path):
    with pd.ExcelWriter(tmp_path / "table.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"Notes": ["Masses are in grams."]}).to_excel(book, sheet_name="Notes", index=False)
        EXPECTED.to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "Survey"
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.XLSX"), EXPECTED)


def test_parquet_types_become_plain_columns(tmp_path):
    stored = EXPECTED.assign(
        kind=pd.Categorical([" small", "large", "small"]),
        length=[Decimal("1.5"), None, Decimal("12.25")],
        day=[datetime.date(2024, 1, 31), datetime.date(2024, 2, 1), datetime.date(2024, 2, 2)],
    )
    stored.set_axis([7, 3, 9]).to_parquet(tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.parquet"), EXPECTED)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n1\n", {"a": [1]}),
        ("a,a,a.1\n1,2,3\n", {"a": [1], "a.2": [2], "a.1": [3]}),
        ('"a b" "c"\n"1" 5 "x, y"\n"2" 6 "z"\n', {"Unnamed: 0": [1, 2], "a b": [5, 6], "c": ["x, y", "z"]}),
        ("a\tb\n1\t\t2\n3\t4\n5\t6\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
        ("My survey\nname\tn\nAnn\t1\nBo\t2\n", {"name": ["Ann", "Bo"], "n": [1, 2]}),
        ("city\nNew York\nSan Jose\nLa Paz\n", {"city": ["New York", "San Jose", "La Paz"]}),
        ('a\n"$1,250"\n"-$2,125"\n', {"a": [1250, -2125]}),
        ("a\n" + "5\n12\n" * 6 + "007\n", {"a": [5, 12] * 6 + [7]}),
        ("a,b\n1.5,x", {"a": [1.5], "b": ["x"]}),
        ("a;b\n1,5;x\n", {"a": [1.5], "b": ["x"]}),
        ("first name\nAnn Lee\nBo Yu\n", {"first name": ["Ann Lee", "Bo Yu"]}),
        ('a\n"x,y"\n"z;w"\n', {"a": ["x,y", "z;w"]}),
        ("code,n\n007,01\n123,12\n", {"code": ["007", "123"], "n": [1, 12]}),
        ("a,b\nNone,NA\nMild,EU\n", {"a": ["None", "Mild"], "b": ["NA", "EU"]}),
        ("a,b\na,AaBb\nA,AABB\n", {"a": ["a", "A"], "b": ["AaBb", "AABB"]}),
        ("a,b\nTRUE,1 star\nfalse,2 star\n", {"a": [True, False], "b": ["1 star", "2 star"]}),
        ("id,b\n9007199254740993,1\n", {"id": [9007199254740993], "b": [1]}),
        (",a\n0,x\n1,y\n", {"Unnamed: 0": [0, 1], "a": ["x", "y"]}),
        ("land,2019,2020\nx,1.5,2\n", {"land": ["x"], "2019": [1.5], "2020": [2]}),
        ('<script>,"a""b"\n=1+1,"x\ny"\n', {"<script>": ["=1+1"], 'a"b': ["x\ny"]}),
        ("a,b\n(1.5),2-\n3,4\n", {"a": [-1.5, 3], "b": [-2, 4]}),
        ('a, b\n1, "x, y"\n2, "z"\n', {"a": [1, 2], "b": ["x, y", "z"]}),
        ('a,b\n1,5" pipe\n2,6" pipe\n', {"a": [1, 2], "b": ['5" pipe', '6" pipe']}),
        ("a,b\n1|2|3,x\n4|5|6,y\n", {"a": ["1|2|3", "4|5|6"], "b": ["x", "y"]}),
        ("a,b\np;q;r,x\ns;t;u,y\n", {"a": ["p;q;r", "s;t;u"], "b": ["x", "y"]}),
    ],
)
def test_small_tables_and_unusual_text_are_kept_as_written(read, text, expected):
    assert read(text).to_dict("list") == expected


def test_na_is_a_gap_unless_it_stands_among_places(read):
    assert read("a,b,c\nNA,NA,NA\n1,male,EU\n").isna().loc[1].tolist() == [True, True, False]


COLUMNS = [
    ["1.125", "2.250", "3.375"],
    ["1,125", "2,250", "3,375"],
    ["980", "3.750", "4.100"],
    ["1,4", "2,5", "3,4"],
    ["1.5", "NA", "?"],
    ["NA", "EU", "AS"],
    ["?", "low", "NA"],
    ["01/02/2024", "03/04/2024", "05/06/2024"],
    ["13/02/2024", "03/04/2024", "05/06/2024"],
    ["$1", "$2", "$3"],
]


@pytest.mark.parametrize("separator", ",;\t")
def test_no_column_changes_how_another_is_read(read, separator):
    def outcome(**columns):
        try:
            return read(pd.DataFrame({"n": [1, 2, 3], **columns}).to_csv(sep=separator, index=False)).a
        except XaikitError:
            return None

    alone = [outcome(a=column) for column in COLUMNS]
    readable = [column for column, values in zip(COLUMNS, alone, strict=True) if values is not None]
    for column, expected in zip(COLUMNS, alone, strict=True):
        beside = outcome(a=column, **{f"b{place}": other for place, other in enumerate(readable)})
        assert beside is None if expected is None else expected.equals(beside), column


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("{}m", "{}mm"),
        ("{} g", "{} kg"),
        ("{} km", "{} miles"),
        ("${}", "€{}"),
        ("${}", "{} EUR"),
        ("${}", "${}k"),
        ("{}%", "0.{}"),
    ],
)
def test_units_are_left_off_only_if_all_are_the_same(read, one, other):
    def table(last):
        return "a,b\n" + "".join(f"{one.format(n)},x\n" for n in range(20)) + f"{last.format(20)},x\n"

    assert read(table(one)).a.tolist() == list(range(21))
    with pytest.raises(XaikitError, match=r"line 22, column 'a'.*not in the unit"):
        read(table(other))


def test_commas_part_thousands_in_a_comma_separated_file_without_decimal_commas(read):
    def table(other):
        return "a,b\n" + "".join(f'"{mass:,}","{other}"\n' for mass in range(3001, 3020))

    assert read(table("x")).a.tolist() == read(table("1,4")).a.tolist() == list(range(3001, 3020))
    with pytest.raises(XaikitError, match="--decimal"):
        read(table("39,1"))


def test_labels_that_end_in_letters_are_not_taken_for_mixed_units(read):
    seats = [f"{row}{seat}" for row in range(1, 9) for seat in "ABC"]
    assert read("\n".join(["seat", *seats])).seat.tolist() == seats


@pytest.mark.parametrize(("decimal", "expected"), [(".", [1234, 1.5]), (",", [1.234, 1500])])
def test_the_decimal_mark_can_be_named(tmp_path, decimal, expected):
    (path := tmp_path / "table.csv").write_text("a;b\n1,234;1.500\n")
    assert read_table(path, decimal=decimal).loc[1].tolist() == expected


def test_an_offset_from_utc_holds_for_its_own_cell_only(read):
    hours = read("a,b\n2024-01-01T12:00+02:00,x\n2024-01-01T12:00,y\n").a.dt.hour
    assert hours.tolist() == [10, 12]


@pytest.mark.parametrize("separator", [",", " ", "excel"])
def test_without_a_header_the_first_row_is_data(tmp_path, separator):
    frame = pd.DataFrame({"x0": [1.5, 2, 3], "x1": ["a", "b", "a"], "x2": [4, 4, 5]}, index=[1, 2, 3])
    if separator == "excel":
        frame.to_excel(path := tmp_path / "table.xlsx", header=False, index=False)
    else:
        frame.to_csv(path := tmp_path / "table.data", header=False, index=False, sep=separator)
    pd.testing.assert_frame_equal(read_table(path, header=False), frame)
    pd.testing.assert_frame_equal(read_raw(path, header=False), frame)


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return packed.getvalue()


PACKED = {
    "t.csv.gz": gzip.compress(GERMAN.encode()),
    "t.CSV.BZ2": bz2.compress(GERMAN.encode()),
    "t.xz": lzma.compress(GERMAN.encode()),
    "t.csv.zst": pa.compress(GERMAN.encode(), "zstd", asbytes=True),
    "t.zip": zipped(**{"README": "Birds.", "__MACOSX/._t.csv": "", "data/t.csv": GERMAN}),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_compressed_file_gives_the_clean_result_or_names_its_fault(read, monkeypatch, name):
    pd.testing.assert_frame_equal(read(PACKED[name], name), EXPECTED)
    for damaged in (PACKED[name][:-30], CLEAN):
        with pytest.raises(XaikitError, match=name):
            read(damaged, name)
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 50)
    with pytest.raises(XaikitError, match="unpacks to more than"):
        read(PACKED[name], name)


def test_an_archive_of_two_tables_is_refused(read):
    with pytest.raises(XaikitError, match=r"holds train\.csv, test\.csv"):
        read(zipped(**{"train.csv": CLEAN, "test.csv": CLEAN}), "t.zip")


ARFF = """% A comment, with a comma
@RELATION some birds
@attribute 'wing span'\tREAL
@attribute\teggs integer [0, 9]
@attribute kind {'small, grey', "it's", NA}
@attribute zone{3,1}
@attribute seen date "yyyy-MM-dd"
@data
1.125, 2, "it's", 1, 2024-01-31
% another
{1 4, 4 '2024-02-01'}
?,0,NA,3,?
"""


def test_arff_rows_may_be_dense_or_sparse_and_categories_stay_categories(read):
    expected = {
        "wing span": [1.125, 0, np.nan],
        "eggs": [2, 4, 0],
        "kind": ["it's", "small, grey", "NA"],
        "zone": pd.Categorical([1, 3, 3]),
        "seen": pd.to_datetime(["2024-01-31", "2024-02-01", None]).as_unit("us"),
    }
    pd.testing.assert_frame_equal(
        read(gzip.compress(ARFF.encode()), "t.arff.gz"), pd.DataFrame(expected, [1, 2, 3])
    )
    with pytest.raises(XaikitError, match="line 12 is not valid ARFF"):
        read(ARFF.replace("?,0,NA", "?,0,huge"), "t.arff")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("title\n\na,b,c\n1,2,3\n\n4,5\n6,7,8\n", "line 6 has 2 of"),
        ('a,b\n0,"w\nw"\n1,"x\n2,y\n3,z\n', "line 4 has a quote"),
        ('a,b\n1,"x\n2,y', "line 2 has a quote"),
        ("a;b\n1.980;1,5\n3.750;20,5\n", "line 2, column 'a'.*thousands point"),
        ("a\tb\n980\t1,5\n3.750\t20,5\n", "line 3, column 'a'.*thousands point"),
        ('a,b\n"1,234",1.5\n"5,678",2.5\n', "line 2, column 'a'.*--decimal"),
        ("a,b\n01/02/2024,31/01/2024\n03/04/2024,30/01/2024\n", "line 2, column 'a'.*day-first"),
        ("a,b\n31/01/2024,x\n01/30/2024,y\n", "column 'a'.*not a date like the others"),
        ("a,b\n" + "".join(f"2024-01-{day:02},x\n" for day in range(1, 33)), "line 33, column 'a'"),
        ("a\n" + "".join(f"{mass} kg\n" for mass in range(20)) + "heavy\n", "line 22, column 'a'"),
        ("A1,4,100,4\nA2,4,101,4\n", "no header"),
        ("red,big\nred,small\nblue,big\n", "no header"),
        ("2024-01-01,a\n2024-01-02,b\n", "no header"),
        ("name a y\nAnn Lee 1 2\nBo Yu 3 4\n", "line 2"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "line 3 has 2 of"),
        ("a\n<0.1\n0.2\n0.3\n<0.1\n0.4\n", "line 2, column 'a': '<0.1'"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3 repeats the header"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4 is a row of totals"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "line 1 holds numbers"),
        ("a,b\n1.5,x\n2.5,x\n\n3..5,y\n4.5,y\n", "line 5, column 'a': '3..5'"),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "line 2, column 'a'.*day-first"),
        ('a,b\n12,x\n"1,234",y\n', "line 3, column 'a'.*decimal comma"),
        ("a,b\nné,1\n".encode("cp1252"), "UTF-8"),
        (("a,b\n" + "x,1\n" * 9000 + "né,1\n").encode("cp1252"), "UTF-8"),
        (",".join(f"c{i}" for i in range(limits.MAX_COLUMNS + 1)) + "\n", "the limit is 2,000"),
        ("a\n" + "1\n" * (limits.MAX_ROWS + 1), "the limit is 5,000,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_needs_a_guess_is_refused_with_its_cause(read, text, message):
    with pytest.raises(XaikitError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_damaged_or_missing_file_is_named(read, tmp_path, name):
    with pytest.raises(XaikitError, match=name):
        read_table(tmp_path / name)
    with pytest.raises(XaikitError, match=name):
        read(CLEAN, name)


def test_a_file_name_is_not_a_pattern(read):
    read("other\n1\n", "t1.csv")
    pd.testing.assert_frame_equal(read(CLEAN, "t[1]*.csv"), EXPECTED)


@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False), st.text("xy,;|\"'\t", max_size=5)), min_size=1, max_size=8
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_what_pandas_writes_reads_back(tmp_path_factory, rows, dialect):
    frame = pd.DataFrame([(number, f"q{text}q") for number, text in rows], columns=["number", "text"])
    path = tmp_path_factory.mktemp("written") / "table.csv"
    frame.to_csv(path, index=False, sep=dialect[0], decimal=dialect[1])
    assert read_table(path).to_dict("list") == frame.to_dict("list")


def test_published_untidy_files_give_their_stated_results(shared_data):
    churn = read_table(shared_data / "untidy/telco-churn.csv")
    assert (len(churn), churn.TotalCharges.dtype, churn.TotalCharges.isna().sum()) == (7043, float, 11)
    air = read_table(shared_data / "untidy/air-quality.csv")
    assert (air.shape, air.RH[1], air.Date[1]) == ((9357, 15), 48.9, pd.Timestamp("2004-03-10"))
    with pytest.raises(XaikitError, match="line 126"):
        read_table(shared_data / "untidy/forest-fires.csv")


def test_a_line_break_inside_a_cell_stays_there_wherever_a_block_of_the_file_ends(tmp_path, monkeypatch):
    path = tmp_path / "notes.csv"
    path.write_text("a,b,c\n" + "1,u,v\n" * 8 + '2,w,"x\n3,y,z"\n' + "4,u,v\n" * 8)
    for size in range(40, 70):
        monkeypatch.setattr("xaikit.data.tables.grid.BLOCK_BYTES", size)
        assert read_table(path)["c"].tolist() == ["v"] * 8 + ["x\n3,y,z"] + ["v"] * 8


UNTIDY = pd.DataFrame(
    {"code": ["007", "12", "9"], "kind": [" Low", "NA", "LOW "], "price": ["$1", "$2", None], "n": [1, 2, 3]}
)


@pytest.mark.parametrize("suffix", ["csv", "excel", "parquet"])
def test_raw_values_are_those_that_pandas_reads(tmp_path, suffix):
    path = tmp_path / f"table.{suffix.replace('excel', 'xlsx')}"
    getattr(UNTIDY, f"to_{suffix}")(path, index=False)
    pd.testing.assert_frame_equal(read_raw(path), getattr(pd, f"read_{suffix}")(path).set_axis([1, 2, 3]))


def test_raw_values_lie_in_the_rows_and_columns_of_the_clean_table(tmp_path):
    (path := tmp_path / "table.csv").write_text('Title\n\n a ;b;\n1; x;\n\n;;\n2;"y\nz";\n')
    assert read_raw(path).to_dict() == {"a": {1: 1, 2: 2}, "b": {1: " x", 2: "y\nz"}}


def test_marking_gaps_leaves_the_other_cells_of_a_slice_whole():
    text = pa.chunked_array([pa.array(["a", "", "bb", "ccc", "", "dddd"]).slice(2)])
    assert stripped(text).to_pylist() == ["bb", "ccc", None, "dddd"]
