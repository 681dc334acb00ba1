"""Finding a database, and opening one as people have them."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from rewardq import InvalidInput, Sql
from rewardq.settings import Settings
from tests.sql import shop
from tests.sql.shop import NAMES
from workers import judges
from workers.sql import confined
from workers.sql import databases as finder

COUNT = "SELECT count(*) FROM items"


@pytest.mark.parametrize("name", ["", "..", "../shop", "shop/../../shop", "/shop", "shop/", "a\0b", "a" * 2000, 7])
def test_no_name_leads_out_of_the_folder(name):
    with pytest.raises(InvalidInput, match="inside REWARDQ_SQL_DATABASES"):
        Sql(gold=NAMES, database=name)


def test_a_link_is_followed_only_within_the_folder(grade, databases, tmp_path):
    outside = shop.make(tmp_path / "away" / "away.sqlite")
    (databases / "file.sqlite").symlink_to(outside)
    (databases / "away").symlink_to(outside.parent)
    (databases / "alias.db").symlink_to("shop/shop.sqlite")
    for name in ("file", "away", "away/away.sqlite"):
        result = grade(COUNT, COUNT, database=name)
        assert (result.verdict, "link that leaves" in result.detail) == ("unscored", True)
    assert grade(COUNT, COUNT, database="alias").reward == 1
    (databases / "alias.db").unlink()
    (databases / "shop.db").symlink_to(outside)
    assert grade(COUNT, COUNT, database="shop.db").reward is None


def test_a_file_that_becomes_a_link_out_is_no_longer_read(grade, databases, tmp_path):
    path = shop.make(databases / "swapped.db")
    assert grade(COUNT, COUNT, database="swapped").reward == 1
    path.unlink()
    path.symlink_to(shop.make(tmp_path / "outside.db"))
    assert "link that leaves" in grade(COUNT, COUNT, database="swapped").detail


def test_the_folder_itself_may_be_a_link_and_be_replaced(grade, tmp_path):
    shop.make(tmp_path / "real" / "shop.db")
    (tmp_path / "link").symlink_to("real")
    judges.set_up(Settings(sql_databases=str(tmp_path / "link")), "sql")
    assert grade(COUNT, "SELECT 6").reward == 1
    (tmp_path / "real").rename(tmp_path / "old")
    shop.make(tmp_path / "real" / "shop.db", "CREATE TABLE items (name)")
    assert grade(COUNT, "SELECT 0").reward == 1


def test_what_is_missing_is_named(judge, databases, tmp_path):
    os.mkfifo(databases / "pipe.sqlite")
    (databases / "loop.sqlite").symlink_to("loop.sqlite")
    for name in ("absent", "pipe", "loop", "x" * 900):
        assert judge(COUNT, "", database=name).verdict == "unscored"
    assert "spider/database/absent/absent.sqlite" in judge(COUNT, "", database="absent", dataset="spider").detail
    judges.set_up(Settings(sql_databases=str(tmp_path / "none")), "sql")
    assert "is not a folder" in judge(COUNT, "").detail
    judges.set_up(Settings(), "sql")
    assert "sql" not in judges.available()
    assert "REWARDQ_SQL_DATABASES" in judge(COUNT, "").detail


def test_a_file_that_is_no_database_is_a_bad_check(grade, databases):
    (databases / "pointer.sqlite").write_text("version https://git-lfs.github.com/spec/v1\n" * 9)
    assert grade(COUNT, COUNT, database="pointer").verdict == "bad_check"


def test_a_datasets_own_folders_come_first_from_wherever_the_setting_points(tmp_path):
    spider, bird = (
        shop.make(tmp_path / at / "f1/f1.sqlite") for at in ("spider/database", "bird/train/train_databases")
    )
    shop.make(tmp_path / "f1.sqlite")
    for dataset, path in (("spider", spider), ("bird", bird)):
        folders = [folder for folder in path.parents if folder.is_relative_to(tmp_path)]
        assert {finder.find(str(folder), "f1", dataset).path for folder in folders} == {str(path.resolve())}


@pytest.mark.parametrize("name", ["what?mode=rw#1", "100%41 done", "数据 'x'", "a:b\\c\n"])
def test_a_path_may_have_odd_characters(grade, tmp_path, name):
    folder = tmp_path / f"{name}\udcff"
    shop.make(folder / name / f"{name}.sqlite")
    judges.set_up(Settings(sql_databases=str(folder)), "sql")
    assert grade(COUNT, "SELECT 6", database=name).reward == 1


def test_text_need_not_be_utf_8(grade, databases):
    rows = "(CAST(x'e9' AS TEXT)), (CAST(x'e8' AS TEXT))"
    shop.make(databases / "latin.db", f"CREATE TABLE items (name); INSERT INTO items VALUES {rows}")
    shop.make(databases / "wide.db", f"PRAGMA encoding = 'UTF-16le'; {shop.SCRIPT}")
    results = [grade(f"{NAMES} WHERE rowid = 1", f"{NAMES} WHERE rowid = {row}", database="latin") for row in (1, 2)]
    assert [result.reward for result in results] == [1, 0]
    assert results[1].detail.isascii()
    assert grade(f"{NAMES} WHERE stock = 1", "SELECT 'yam'", database="wide").reward == 1


def test_views_and_search_indexes_can_be_read(grade, databases):
    script = """
        CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('ripe figs'), ('kale');
        CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (1, 0, 5);
        CREATE VIEW ripe AS SELECT body FROM notes WHERE notes MATCH 'ripe'"""
    shop.make(databases / "indexes.db", script)
    assert grade("SELECT * FROM ripe, boxes", "SELECT 'ripe figs', 1, 0, 5", database="indexes").reward == 1


@pytest.mark.parametrize("files", [("",), ("", "-wal"), ("", "-wal", "-shm")], ids="+".join)
@pytest.mark.parametrize("mode", [0o555, 0o755], ids=oct)
def test_a_database_in_wal_mode_is_read_whole_and_left_as_it_was(grade, databases, tmp_path, files, mode):
    source = shop.make(tmp_path / "wal.db", f"PRAGMA journal_mode = WAL; {shop.SCRIPT}")
    (folder := databases / tmp_path.name).mkdir()
    with closing(sqlite3.connect(source)) as writer:
        writer.executescript("INSERT INTO items (name) VALUES ('only in the log')")
        for suffix in files:
            shutil.copy(f"{source}{suffix}", folder)
    folder.chmod(mode)
    before, count = shop.contents(folder), 6 + (len(files) > 1)
    assert grade(COUNT, f"SELECT {count}", database=f"{folder.name}/wal").reward == 1
    assert grade(f"SELECT {count}", COUNT, database=f"{folder.name}/wal").reward == 1
    confined._connect(*shop.opening(folder / "wal.db", has_log=len(files) > 1)).close()  # as with the sandbox off
    assert shop.contents(folder) == before
    folder.chmod(0o755)
