import bz2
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
from rewardq.tables import json_rows
from rewardq.tables.reading import Inputs

ROWS = [{"id": "é∑😀", "text": "a\u2028b\x85c\r\n"}, {"id": "b", "text": ""}]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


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


@pytest.mark.parametrize("form", ["utf-16", "array", "gzip", "parquet"])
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
        (b"\x28\xb5\x2f\xfd....", "zstdcat"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)


@pytest.mark.parametrize("content", [b'{"id": "' + b"x" * 200 + b'"}\n', b"[\n" + b"{},\n" * 50 + b"{}]"])
def test_text_past_the_limit_is_refused(read, monkeypatch, content):
    monkeypatch.setattr(json_rows, "TEXT_BYTES", 100)
    with pytest.raises(InvalidInput, match="past the limit"):
        read(content)


def test_a_missing_file_or_a_folder_is_refused_before_reading(tmp_path):
    with pytest.raises(InvalidInput, match="absent: No such file"):
        Inputs([__file__, str(tmp_path / "absent")])
    with pytest.raises(InvalidInput, match="is a folder"):
        Inputs([str(tmp_path)])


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
