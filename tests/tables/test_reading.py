import bz2
import csv
import gzip
import io
import json
import lzma
import os
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardq import InvalidInput
from rewardq.tables import csv_rows, json_rows, json_size
from rewardq.tables.reading import Inputs

ROWS = [{"id": "é∑😀", "text": "a\u2028b\x85c\r\n"}, {"id": "b", "text": ""}]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def arrow(new, rows=ROWS):
    stream, table = io.BytesIO(), pa.Table.from_pylist(rows)
    with new(stream, table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    return stream.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def parquet(rows):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), stream)
    return stream.getvalue()


FORMS = {
    "plain": JSONL.encode(),
    "no last newline": JSONL[:-1].encode(),
    "crlf": JSONL.replace("\n", "\r\n").encode(),
    "cr": JSONL.replace("\n", "\r").encode(),
    "blank lines": ("\n \n" + JSONL.replace("\n", "\n\t\n") + "\x1a").encode(),
    "a mark on each part": b"".join(line.encode("utf-8-sig") + b"\n" for line in JSONL.split("\n")),
    **{name: JSONL.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "array": json.dumps(ROWS).encode(),
    "indented array": json.dumps(ROWS, indent=2, ensure_ascii=False).encode("utf-16"),
    "an item a line": ("[" + ",\n".join(map(json.dumps, ROWS)) + "\n]").encode(),
    "jq": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "gzip": gzip.compress(JSONL.encode("utf-16")),
    "gzip in parts": gzip.compress(JSONL.encode()[:9]) + gzip.compress(JSONL.encode()[9:]),
    "bzip2": bz2.compress(JSONL.encode()),
    "xz": lzma.compress(JSONL.encode()),
    "parquet": parquet(ROWS),
    "zstd in parts": zstd(JSONL.encode()[:9]) + zstd(JSONL.encode()[9:]),
    "arrow file": arrow(pa.ipc.new_file),
    "arrow stream": arrow(pa.ipc.new_stream),
    "arrow file in zstd": zstd(arrow(pa.ipc.new_file)),
    "gzipped parquet": gzip.compress(parquet(ROWS)),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "rows").write_bytes(content)
        return list(Inputs([str(tmp_path / "rows")]))

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_rows(read, form):
    assert [(row.value, row.error) for row in read(FORMS[form])] == [(row, None) for row in ROWS]


@pytest.mark.parametrize("form", ["utf-16", "array", "gzip", "parquet", "zstd in parts", "arrow stream"])
def test_a_pipe_may_trickle(tmp_path, form):
    os.mkfifo(pipe := tmp_path / "pipe")

    def trickle():
        with pipe.open("wb", buffering=0) as stream:
            for byte in FORMS[form]:
                stream.write(bytes([byte]))

    threading.Thread(target=trickle, daemon=True).start()
    assert [row.value for row in Inputs([str(pipe)])] == ROWS


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "cut', "Unterminated string"),
        (b"{", "not JSON"),
        (b"[1, 2", "not JSON"),
        (b"[1, 2]", "must be a JSON object"),
        (b"null", "must be a JSON object"),
        (b"{'id': 1}", "double quotes"),
        (b'{"id": "caf\xe9"}', "byte 0xe9 is not UTF-8"),
        (b'{"id": ' + b"9" * 5000 + b"}", "limit of 4,300 digits"),
        (b'{"id": ' + b"[" * 200 + b"]" * 200 + b"}", "limit of 200 levels"),
        (b'{"id": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "limit of 200 levels"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_line_spoils_only_itself(read, line, cause, first):
    rows = read((b"\n" if first else b"{}\n") + line + b"\n" + JSONL.encode())
    bad, *rest = rows[0 if first else 1 :]
    assert bad.place == "line 2"
    assert cause in bad.error
    assert [row.value for row in rest] == ROWS


def test_nesting_up_to_the_limit_is_read(read):
    assert read(b'{"id": ' + b"[" * 199 + b"]" * 199 + b"}")[0].error is None


def test_surrogates_are_read_raw_or_escaped(read):
    assert read('{"a": "\ud83d", "b": "\\udc00"}'.encode(errors="surrogatepass"))[0].value == {
        "a": "\ud83d",
        "b": "\udc00",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"\xef\xbb\xbf\n\n", "no rows"),
        (b'\n[\n{"id": 1},\n\n{"id" 2}\n]', "rows, line 5: not JSON"),
        (b'[\n{"id": "\xff"}]', "rows, line 2: byte 0xff"),
        (b"[" * 100_000, "limit of 200 levels"),
        (FORMS["gzip"][:-12], "damaged or cut short"),
        (FORMS["xz"][:-12], "damaged or cut short"),
        (FORMS["utf-16"][:-1], "damaged or cut short"),
        (FORMS["parquet"][:-12], "damaged or cut short"),
        (FORMS["arrow file"][:-12], "damaged or cut short"),
        (FORMS["arrow stream"][:-20], "damaged or cut short"),
        (FORMS["zstd in parts"][:-3], "rows.*[Tt]runcated"),
        (b"id,gold,id\n1,2,3", "`id` twice"),
        (b'id,text\n1,a\n2,"cut\nshort', "line 3: the row is not valid CSV"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)


@pytest.mark.parametrize(
    "content", [b'{"id": "' + b"x" * 200 + b'"}\n', b"[\n" + b"{},\n" * 50 + b"{}]", b"a,b\n" + b"," * 200]
)
def test_text_past_the_limit_is_refused(read, monkeypatch, content):
    for name in ("ROW_BYTES", "DOCUMENT_BYTES", "_PIECE"):
        monkeypatch.setattr(json_rows, name, 100)
    monkeypatch.setattr(csv_rows, "CELL_LENGTH", 100)
    with pytest.raises(InvalidInput, match="past the limit"):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_line_is_read_in_pieces_and_brackets_in_its_text_are_not_counted(read, monkeypatch, encoding):
    monkeypatch.setattr(json_rows, "_PIECE", 7)
    monkeypatch.setattr(json_size, "MOST_CONTAINERS", 5)
    rows = [{"text": '[{é\\"' * length + "\\", "lists": [[], [], []]} for length in range(9)]
    assert [row.value for row in read("\r\n".join(map(json.dumps, rows)).encode(encoding))] == rows
    with pytest.raises(InvalidInput, match="line 1: the JSON is past the limit of 5 lists and objects"):
        read(json.dumps({**rows[8], "more": {}}).encode(encoding))


def test_a_missing_file_or_an_empty_folder_is_refused_before_reading(tmp_path):
    with pytest.raises(InvalidInput, match="absent: No such file"):
        Inputs([__file__, str(tmp_path / "absent")])
    with pytest.raises(InvalidInput, match="has no JSON"):
        Inputs([str(tmp_path)])


def test_a_folder_gives_its_shards_in_order_and_nothing_else(tmp_path):
    shards = {"2.jsonl": b'{"id": 1}', "10.parquet": parquet([{"id": 2}]), "a/b.JSONL.zst": zstd(b'{"id": 3}')}
    others = ("README.md", "a/state.json", ".cache/c.jsonl", "_temporary/d.jsonl", "._2.jsonl")
    for name, content in (shards | dict.fromkeys(others, b'{"id": 0}')).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert [row.value["id"] for row in Inputs([str(tmp_path)])] == [1, 2, 3]


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("wrap", [bytes, gzip.compress, zstd])
def test_csv_cells_stay_the_text_that_was_written(read, delimiter, encoding, wrap):
    rows = [{"gold": gold, "text": 'é, "a";\t\n\n{"b"}\\'} for gold in ("007", "1.10", "NA", "null", "2024-01-02")]
    text = io.StringIO()
    writer = csv.DictWriter(text, ["gold", "empty", "text"], delimiter=delimiter)
    writer.writeheader()
    writer.writerows([*rows, {}])
    assert [(row.value, row.error) for row in read(wrap(text.getvalue().encode(encoding)))] == [(r, None) for r in rows]


def test_a_bad_csv_row_spoils_only_itself(read):
    rows = read(b'\nid, gold\n1\na, "x\ny"\n \nb,caf\xe9\nc,1,2\nd,4\ne')
    assert [row.value["id"] if not row.error else row.error[:15] for row in rows] == [
        *("the row has 1 c", "a", "the text is not", "the row has 3 c", "d", "the row has 1 c")
    ]
    assert [row.place for row in rows] == [f"line {number}" for number in (3, 4, 7, 8, 9, 10)]


def test_bad_text_in_parquet_spoils_only_its_row(read):
    stream = io.BytesIO()
    pq.write_table(pa.table({"id": pa.array([b"a", b"\xff", b"c"]).view(pa.string())}), stream)
    rows = read(stream.getvalue())
    assert [row.value for row in rows if not row.error] == [{"id": "a"}, {"id": "c"}]
    assert (rows[1].place, bool(rows[1].error)) == ("row 2", True)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*b'{ } [ ] , : " "a" 1 \\ \xff \xed\xa0\xbd \x00 NaN'.split(), b"\n", b"\r"])))
def test_any_text_gives_rows_or_a_refusal(pieces):
    try:
        rows = list(json_rows.read("rows", io.BytesIO(b"".join(pieces)), "utf-8"))
    except InvalidInput:
        return
    assert all(row.error or isinstance(row.value, dict) for row in rows)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('a,"\n', max_size=8).map("a".__add__), min_size=1, max_size=6))
def test_only_cells_count_towards_the_limit_of_a_csv_row(cells):
    text = io.StringIO()
    csv.writer(text).writerows([range(len(cells)), cells, cells])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_rows, "ROW_CELLS", len(cells))
        rows = csv_rows.read("file", io.BytesIO(text.getvalue().encode()), "utf-8", "", ",")
        assert [list(row.value.values()) for row in rows] == [cells, cells]
