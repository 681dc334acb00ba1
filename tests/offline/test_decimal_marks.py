"""A CSV file's golds, where a point may stand between thousands and a comma before decimals."""

import csv

import pytest

from rewardq import InvalidInput
from rewardq.offline.layout import Layout
from rewardq.tables.reading import Inputs


def golds(path, delimiter, cells, kind="math", **other):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ([kind, cell, *other.values()] for cell in cells.split(" | "))
        csv.writer(file, delimiter=delimiter).writerows([["kind", "gold", *other], *rows])
    layout, found = Layout({}), []
    for row in Inputs([str(path)]):
        try:
            found.append(layout.check(layout.columns(row)).gold)
        except InvalidInput as error:
            found.append("?" if "if the file has decimal commas" in str(error) else str(error))
    return " | ".join(found)


@pytest.mark.parametrize(
    ("delimiter", "cells", "read"),
    [
        (";", "1.500 | 7 | 0,5", "1500 | 7 | 0.5"),
        (";", "-1.500 | 1,500 | 2,5% | 1.234.567", "-1500 | 1.500 | 2.5% | 1234567"),
        (";", "1.500 | 1\xa0234,5", "1500 | 1234.5"),
        ("\t", "1.500 | 1.234,5", "1500 | 1234.5"),
        (";", "1.500 | 7", "? | 7"),
        (";", "1,2 | 7", "? | 7"),
        (",", "1.500 | 0,5", "? | 0,5"),
    ],
)
def test_a_gold_gets_its_value_or_a_message(tmp_path, delimiter, cells, read):
    assert golds(tmp_path / "in.csv", delimiter, cells) == read


@pytest.mark.parametrize(
    ("delimiter", "cells"),
    [
        (",", "1.500 | 7"),
        (",", "3.142 | 1,2 | 12,000"),
        ("\t", "1.500 | 1,2"),
        (";", "1.500 | 1,2 | 0,5 | 3.14"),
        (";", "0.500 | 1234.567 | 12,000 | (1,2) | 1, 2 | $1.500$ | 007"),
    ],
)
def test_a_clean_file_is_read_as_it_stands(tmp_path, delimiter, cells):
    assert golds(tmp_path / "in.csv", delimiter, cells) == cells


def test_other_columns_show_the_mark_but_the_models_text_does_not(tmp_path):
    assert golds(tmp_path / "in.csv", ";", "1.500", temperature="0,7") == "1500"
    assert golds(tmp_path / "in.csv", ";", "1.500", temperature="0.7") == "1.500"
    assert golds(tmp_path / "in.csv", ";", "1.500", completion="0.7") == "?"


def test_a_gold_that_is_text_stays_text(tmp_path):
    assert golds(tmp_path / "in.csv", ";", "1.500 | 0,5", kind="text") == "1.500 | 0,5"


def test_excels_line_that_names_the_delimiter_is_no_header(tmp_path):
    (tmp_path / "in.csv").write_text("sep=;\nid;gold\na;1\n")
    assert [row.value for row in Inputs([str(tmp_path / "in.csv")])] == [{"id": "a", "gold": "1"}]
