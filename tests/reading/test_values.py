"""How the cells of one column are read."""

import csv
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truelift.errors import InputError
from truelift.reading.files import read_table
from truelift.reading.numbers import as_numbers
from truelift.reading.times import as_times


@pytest.fixture
def read(tmp_path):
    def read(cells, delimiter=",", **options):
        with open(tmp_path / "a.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows([("row", "x"), *enumerate(cells)])
        return read_table(tmp_path / "a.csv", **options)["x"].to_pylist()

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "20", ""], [1, 20, None]),
        (["007", "7"], ["007", "7"]),
        (["9007199254740993", "17850.0", "-1"], [9007199254740993, 17850, -1]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["1", "NA", "1e+05"], [1, None, 100000]),
        (["17850.0", "u1"], ["17850", "u1"]),
        (["1.0", "1.1", "1.10"], ["1.0", "1.1", "1.10"]),
        (["NA", " DE\u00a0", " ", "NULL"], ["NA", "DE", None, None]),
        (["NA", "NA"], ["NA", "NA"]),
        (["None", "10"], ["None", "10"]),
        (["yes", "no"], ["yes", "no"]),
        (["0x10", "16", "12e4"], ["0x10", "16", "12e4"]),
        (['="007"', "'08"], ["007", "08"]),
    ],
)
def test_labels_keep_their_spelling(read, cells, expected):
    assert read(cells, labels=["x"]) == expected


def test_ids_that_a_spreadsheet_rounded_are_refused(read):
    with pytest.raises(InputError, match=r"Row 2 .*1\.23457E\+11.* rounded"):
        read(["12", "1.23457E+11"], labels=["x"])


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ["1", "NA", "NaN", "null", "#N/A", ""], [1, None, None, None, None, None]),
        (",", ["TRUE", "false", "Yes", "no", "NA"], [True, False, True, False, None]),
        (",", ["1,234", "12,345,678.5", "1,23,456"], [1234, 12345678.5, 123456]),
        (",", ["1,5", "1,234"], [1.5, 1.234]),
        (",", ["$1,200.50", "-$3", "($4)", "−5", "6-"], [1200.5, -3, -4, -5, -6]),
        (",", ["12.5%", "3 %"], [0.125, 0.03]),
        (",", [" 1 ", "+2", "1e3"], [1, 2, 1000]),
        (";", ["1,234", "2"], [1.234, 2]),
        (";", ["1.234,5", "1.234", "1 000,25 €"], [1234.5, 1234, 1000.25]),
        (";", ["1.5", "1.234"], [1.5, 1.234]),
        (";", ["1'234.5"], [1234.5]),
        ("\t", ["1.234", "2"], [1.234, 2]),
    ],
)
def test_numbers(read, delimiter, cells, expected):
    assert read(cells, delimiter) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "n.d."],
        ["1.5", "2,5"],
        ["$1", "€2"],
        ["5", "5%"],
        ["0x10", "1"],
        ["12345678901234567890123", "1"],
        ["17.4.10", "16.1.12"],
        ["01/02/2024", "03/04/2024"],
        ["NA", "DE"],
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_what_is_not_plainly_a_number_or_date_stays_text(read, cells, delimiter):
    assert read(cells, delimiter) == cells


@pytest.mark.parametrize(("delimiter", "cell"), [(";", "1.234"), ("\t", "1,234")])
def test_a_number_that_reads_two_ways_is_refused(read, delimiter, cell):
    assert read(["5", cell], delimiter) == ["5", cell]
    with pytest.raises(InputError, match=r"Row 2 .* thousands separator"):
        read(["5", cell], delimiter, columns=["x"])
    with pytest.raises(InputError, match="thousands separator"):
        as_numbers(pa.array(["5", cell]), "x")


def test_as_numbers_names_the_stray_cell():
    column = pa.chunked_array([["1", "2.5"], ["NA", "4", "about 5", "6"]], pa.large_string())
    assert as_numbers(column[:4], "spend").to_pylist() == [1, 2.5, None, 4]
    assert as_numbers(pa.array(["yes", "0", None]), "spend").to_pylist() == [1, 0, None]
    with pytest.raises(InputError, match="Row 5 of the column 'spend' holds 'about 5'"):
        as_numbers(column, "spend")


DAY, INSTANT = date(2024, 3, 15), datetime(2024, 3, 15, 14, 5)
ZONED = INSTANT.replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *(
            (cell, DAY)
            for cell in (
                *("2024-03-15", "2024/3/15", "20240315", "15/03/2024", "3/15/24", "15.03.2024"),
                *("15-Mar-24", "15MAR2024", "March 15th, 2024", "Fri, 15 Mar 2024"),
            )
        ),
        ("2024-03-15 14:05", INSTANT),
        ("3/15/2024 2:05 PM", INSTANT),
        ("15.03.2024 14:05:00,25", INSTANT.replace(microsecond=250_000)),
        ("3/15/2024 12:05 am", INSTANT.replace(hour=0)),
        ("2024-03-15T14:05:00.000000001", INSTANT),
        ("2024-03-15T14:05:00Z", ZONED),
        ("2024-03-15 14:05:00 UTC", ZONED),
        ("2024-03-15T19:35:00+05:30", ZONED),
        ("Fri, 15 Mar 2024 09:05:00 -0500", ZONED),
        ("15/03/2024 14:05 +00", ZONED),
        ("15/03/2024 02:05 -12", ZONED),
        *((str(1710511500 * 1000**n), ZONED) for n in range(4)),
        ("1710511500.5", ZONED.replace(microsecond=500_000)),
        ("3", 3),
        ("0.5", 0.5),
    ],
)
def test_times(read, cell, expected):
    assert read([cell, ""], times=["x"]) == [expected, None]
    assert as_times(pa.array([cell, None]).dictionary_encode(), "x").to_pylist() == [expected, None]


def test_day_first_or_month_first_is_never_guessed(read):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"Row 2 .*'01/02/2024'.*date_order.*--date-order"):
        read(cells, times=["x"])
    assert read(cells, times=["x"], date_order="dmy")[1] == date(2024, 2, 1)
    assert read(cells, times=["x"], date_order="mdy")[1] == date(2024, 1, 2)
    assert read([*cells, "13/02/2024"], times=["x"])[1] == date(2024, 2, 1)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["13/01/2024", "01/13/2024"], "Row 2"),
        (["2024-01-01", "2024-02-30"], "Row 2"),
        (["2024-01-01", "soon"], "Row 2 of the column 'x' holds 'soon'"),
        (["2024-01-01T10:00Z", "2024-01-01T10:00"], "Row 2"),
        (["2024-01-01 10:00 CET"], "Row 1"),
        (["24-01-15"], "day or the year"),
    ],
)
def test_unreadable_times_are_named(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(cells, times=["x"])


def test_times_in_memory():
    for column in (
        pa.array([1, 2], pa.int8()),
        pa.array([0.5]),
        pa.array([ZONED]),
        pa.array([DAY]),
    ):
        assert as_times(column, "t").chunk(0).equals(column)
    assert as_times(pa.array([1710511500e3, float("nan")]), "t").to_pylist() == [ZONED, None]
    assert as_times(pa.array([20240315, None]), "t").to_pylist() == [DAY, None]
    assert as_times(pa.array([], pa.string()), "t").to_pylist() == []


@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), min_size=1),
    st.sampled_from(
        [
            ("%d/%m/%y %H:%M:%S.%f", "dmy"),
            ("%m-%d-%Y %I:%M:%S.%f %p", "mdy"),
            ("%B %d, %Y %H:%M:%S.%f", None),
        ]
    ),
)
def test_any_instant_survives_being_written(instants, spelling):
    column = pa.array([instant.strftime(spelling[0]) for instant in instants])
    assert as_times(column, "t", spelling[1]).to_pylist() == instants
