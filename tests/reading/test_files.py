"""How files are found, laid out and streamed."""

import gzip
import json
import subprocess
import sys
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from truelift.errors import InputError
from truelift.reading import delimited, json_lines, table_reader
from truelift.reading.files import column_names, parquet_files, read_batches, read_table

CLEAN = "id,city,day,spend\n007,Zürich,2024-01-02,1.5\n8,NA,2024-01-15,\n"
ROLES = {"labels": ["id", "city"], "times": ["day"]}
EXPECTED = {
    "id": ["007", "8"],
    "city": ["Zürich", "NA"],
    "day": [date(2024, 1, 2), date(2024, 1, 15)],
    "spend": [1.5, None],
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, **options):
    """The table, after checking that streaming gives the same."""
    table = read_table(path, **options)
    assert pa.concat_tables(read_batches(path, **options)).equals(table)
    return table.to_pydict()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 512)
    monkeypatch.setattr(delimited, "HEAD_BYTES", 512)
    monkeypatch.setattr(json_lines, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(json_lines, "SAMPLE_BYTES", 512)
    monkeypatch.setattr(table_reader, "KEPT_BYTES", 0)


LAYOUTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "declared": "sep=|\n" + CLEAN.replace(",", "|"),
    "crlf and mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "titles": "Café report, final\n\nExported,2024-02-01,,\n,,,\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN + "# end\n",
    "empty rows": CLEAN.replace("\n8", "\n,,,\n\n  \n8") + ",,,\n",
    "only commas": CLEAN + ",,,\n",
    "total": CLEAN + "Total,,,1.5\n\nSource: billing\n",
    "repeated header": CLEAN.replace("\n8", "\nid,city,day,spend\n8"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "last cell left off": CLEAN.replace("15,", "15"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",Zürich", ', "Zürich"'),
    "no final newline": CLEAN.rstrip(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout):
    path = write(tmp_path / "a.csv", LAYOUTS[layout])
    assert read(path, **ROLES) == EXPECTED
    assert column_names(path) == list(EXPECTED)


def test_columns_carry_the_names_asked_for(tmp_path):
    path = write(tmp_path / "a.csv", b" User ID ,junk,junk,Spend\n1,\xff\x81,\0,2\n")
    assert read(path, columns=["spend", "user id"]) == {"spend": [2], "user id": [1]}
    with pytest.raises(InputError, match="Did you mean 'Spend'"):
        read_table(path, columns=["spent"])
    with pytest.raises(InputError, match="several columns named 'junk'"):
        read_table(path, columns=["junk"])


def test_a_row_is_empty_only_if_its_unread_cells_are_too(tmp_path):
    path = write(tmp_path / "a.csv", "id,x\n1,5\n2,\n,\n")
    assert read(path, columns=["x"]) == {"x": [5, None]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Line 4 .* 3 cells"),
        ("a,b,c\n1,2,\n3,4\n5,6,7\n", "Line 3 .* 2 cells"),
        ("a,b,c\n1,2,3\n4,5", "Line 3 .* 2 cells"),
        ('a,b\n1,"open\n2,x\n3,y\n', "Line 2 .* quotation mark"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PAR1 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "workbook"),
        ('{"a": 1}\n{"a": \n', "Line 2 "),
    ],
)
def test_broken_files_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "a.csv", content))


def test_a_header_alone_is_a_table_without_rows(tmp_path):
    path = write(tmp_path / "a.csv", CLEAN.partition("\n")[0])
    assert read(path, **ROLES) == {name: [] for name in EXPECTED}


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_types_that_change_late(tmp_path, small_blocks, suffix):
    early = {"id": 7, "x": 1, "word": 2, "day": "01/02/2024", "at": "2024-01-01", "gap": None}
    late = {"id": "007", "x": 1.6, "word": "é", "day": "13/02/2024", "at": "2024-01-01 10:00"}
    rows = [early] * 600 + [late | {"gap": 3}]
    lines = [",".join(early), *(",".join(str(v or "") for v in row.values()) for row in rows)]
    lines = lines if suffix == "csv" else map(json.dumps, rows)
    path = write(tmp_path / f"a.{suffix}", "\n".join(lines))
    options = {"labels": ["id"], "times": ["day", "at"]}
    assert {name: values[-2:] for name, values in read(path, **options).items()} == {
        "id": ["7", "007"],
        "x": [1, 1.6],
        "word": ["2", "é"],
        "day": [date(2024, 2, 1), date(2024, 2, 13)],
        "at": [datetime(2024, 1, 1), datetime(2024, 1, 1, 10)],
        "gap": [None, 3],
    }
    assert max(map(len, read_batches(path, **options))) < 200


def test_streaming_refuses_before_it_gives_a_row(tmp_path, small_blocks):
    path = write(tmp_path / "a.csv", "id,day\n" + "1,01/02/2024\n" * 900)
    with pytest.raises(InputError, match="date_order"):
        next(read_batches(path, times=["day"]))
    write(path, "id,day\n" + "1,2024-01-02\n" * 900 + "1,never\n")
    with pytest.raises(InputError, match=r"Row 901 .*'never'"):
        next(read_batches(path, times=["day"]))


def test_surprises_beyond_the_first_rows(tmp_path, small_blocks):
    start = "id,note\n" + "1,plain\n" * 300
    path = write(tmp_path / "a.csv", start + '2,"two\n3,lines"\n' * 300)
    assert read(path)["note"] == ["plain"] * 300 + ["two\n3,lines"] * 300
    assert read(write(path, (start + "2,Café\n").encode("cp1252")))["note"][-1] == "Café"
    assert read(write(path, start + start))["id"] == [1] * 600
    for rows_after in (3, 300):
        with pytest.raises(InputError, match=r"Line 302 .* quotation mark"):
            read_table(write(path, start + '2,"open\n' + "1,plain\n" * rows_after), columns=["id"])


def test_json_lines(tmp_path):
    path = write(
        tmp_path / "a.jsonl",
        '{"id": 1.0, "x": NaN, "tags": {"a": [1]}}\n\n'
        '{"id": 9007199254740993, "x": 2, "new": true}\n',
    )
    assert read(path, labels=["id"]) == {
        "id": [1, 9007199254740993],
        "x": [None, 2],
        "tags": ['{"a":[1]}', None],
        "new": [None, True],
    }
    assert read(write(tmp_path / "a.json", '[\n{"a": 1},\n{"a": 2}]')) == {"a": [1, 2]}


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("data")
    for row in (
        ["Results"],
        [],
        [None, "ID", "city", "day", "spend"],
        [None, "007", "Zürich", date(2024, 1, 2), 1.234567890123e-7],
        [],
        [None, 8, "NA", "2024-01-15", "n/a"],
        [None, "Total", None, None, 1],
    ):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", **ROLES) == EXPECTED | {"spend": [1.234567890123e-7, None]}


def test_files_of_a_glob_are_matched_by_name(tmp_path):
    write(tmp_path / "[x]" / "1.csv", "id,x\n1,2\n")
    write(tmp_path / "[x]" / "2.csv", "X;ID;y\n2,5;u2;3\n")
    write(tmp_path / "[x]" / "3.csv", "")
    expected = {"id": ["1", "u2"], "x": [2, 2.5], "y": [None, 3]}
    assert read(tmp_path / "[x]" / "*.csv", labels=["id"]) == expected
    assert read(tmp_path / "[x]", labels=["id"]) == expected
    with pytest.raises(InputError, match=r"1\.csv has no column 'y'"):
        read_table(tmp_path / "[x]", labels=["y"])


def test_a_file_named_like_a_glob_is_that_file(tmp_path):
    write(tmp_path / "a1.csv", "x\n1\n")
    assert read(write(tmp_path / "a[1].csv", "x\n2\n")) == {"x": [2]}
    assert parquet_files(tmp_path / "a[1].csv") is None
    with pytest.raises(InputError, match="no data file"):
        parquet_files(tmp_path / "*.parquet")


def test_partitioned_parquet(tmp_path):
    parts = {
        "2024-01-01": {"id": [17850.0], "x": pa.array([1], pa.int32()), "code": ["01"], "l": [[1]]},
        "2024-01-02": {"x": [1.5], "id": [2**62 + 1], "code": ["02"], "l": [[2]]},
    }
    for day, columns in parts.items():
        (tmp_path / f"day={day}").mkdir()
        pq.write_table(pa.table(columns), tmp_path / f"day={day}" / "part.parquet")
    write(tmp_path / "_SUCCESS", "done")
    assert len(parquet_files(tmp_path)) == 2
    assert read(tmp_path, labels=["id"], times=["day"]) == {
        "id": [17850, 2**62 + 1],
        "x": [1, 1.5],
        "code": ["01", "02"],
        "l": [[1], [2]],
        "day": [date(2024, 1, 1), date(2024, 1, 2)],
    }


def test_a_small_clean_file_imports_nothing_costly(tmp_path):
    path = write(tmp_path / "a.csv", "branch,x,ok\ncontrol,1.5,true\ntreatment,2,false\n")
    script = (
        "import sys; from truelift.reading.files import read_table;"
        f"read_table({str(path)!r}, labels=['branch']);"
        "print([name for name in ('pandas', 'duckdb', 'pyarrow.compute') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
