"""Peak memory of `rewardq score` as the file grows: `python -m ops.bench.files`."""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import redis

import rewardq
from rewardq.limits import MIB
from rewardq.offline.summary import table

COMPLETIONS = 4
REASONING_BYTES = 500
_REWARDQ = Path(sys.executable).with_name("rewardq")


def rows(count: int) -> Iterator[dict[str, Any]]:
    """verl's generation rows. No two checks or completions are equal, so nothing is shared or compressed away."""
    noise = random.Random(0)
    for gold in range(count):
        responses = [f"{noise.randbytes(REASONING_BYTES // 2).hex()}\n#### {gold + n}" for n in range(COMPLETIONS)]
        yield {"data_source": "openai/gsm8k", "reward_model": {"ground_truth": str(gold)}, "responses": responses}


def write(path: Path, count: int) -> None:
    if path.suffix == ".parquet":  # one row group, as pandas writes it
        pq.write_table(pa.Table.from_pylist(list(rows(count))), path, row_group_size=count)
    else:
        with path.open("w") as lines:
            lines.writelines(json.dumps(row) + "\n" for row in rows(count))


def peaks(path: Path, count: int) -> tuple[int, int]:
    """The most bytes that the command and a new Redis held while the file was scored."""
    with rewardq.connect() as client:
        out = path.with_stem("scored")
        command = [str(_REWARDQ), "score", str(path), "-o", str(out), "--url", client.url, "--json"]
        peak = 0
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, _high_water_mark(process.pid))
                time.sleep(0.02)
            report = process.communicate()[0]
        if process.returncode or json.loads(report)["verdicts"].get("correct") != count:
            raise SystemExit(f"{path.name} was not scored rightly: status {process.returncode}, {report.decode()}")
        with redis.Redis.from_url(client.url.replace("redis+socket:", "unix:")) as server:
            memory: Any = server.info("memory")
    return peak, memory["used_memory_peak"]


def _high_water_mark(pid: int) -> int:
    # `ru_maxrss` would not do: a child starts with its parent's, and this process has held the whole file.
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--formats", nargs="+", choices=["jsonl", "parquet"], default=["jsonl", "parquet"])
    arguments = parser.parse_args()
    # A local cluster is shared by processes with equal settings, and this one must hold nobody else's work.
    os.environ.pop("REWARDQ_URL", None)
    os.environ["REWARDQ_BENCHMARK"] = str(os.getpid())
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for suffix in arguments.formats:
            first = 0
            for count in arguments.rows:
                write(path := Path(folder, f"rows.{suffix}"), count)
                command, server = peaks(path, count)
                first = first or command
                sizes = (f"{size / MIB:.0f}" for size in (path.stat().st_size, server, command))
                lines.append((suffix, f"{count:,}", *sizes, f"{command / first:.2f}"))
    print(table(("format", "rows", "file MiB", "Redis MiB", "command MiB", "ratio"), lines))


if __name__ == "__main__":
    main()
