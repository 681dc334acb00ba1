"""Peak memory of `rewardq score` and `rewardq select` as the file grows: `python -m ops.bench.files`."""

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
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import redis

import rewardq
from rewardq.limits import MIB
from rewardq.offline.summary import table

COMPLETIONS = 4
REASONING_BYTES = 500
_REWARDQ = Path(sys.executable).with_name("rewardq")


class Job(NamedTuple):
    arguments: tuple[str, ...]
    counted: str
    """The figure of its report that must equal the number of prompts."""


JOBS = {
    "score": Job(("score",), "prompts"),
    "columns": Job(("score", "--keep-columns"), "prompts"),
    "mixed": Job(("select", "--keep", "mixed"), "prompts"),
    "right": Job(("select", "--keep", "right"), "rows"),
}
FILES = {"jsonl": "rows.jsonl", "parquet": "rows.parquet", "samples": "samples.jsonl"}


def rows(count: int) -> Iterator[dict[str, Any]]:
    """verl's generation rows. No two checks or completions are equal, so nothing is shared or compressed away."""
    noise = random.Random(0)
    for gold in range(count):
        responses = [f"{noise.randbytes(REASONING_BYTES // 2).hex()}\n#### {gold + n}" for n in range(COMPLETIONS)]
        prompt = {"data_source": "openai/gsm8k", "prompt": [{"role": "user", "content": f"What is {gold}?"}]}
        yield {**prompt, "reward_model": {"ground_truth": str(gold)}, "responses": responses}


def samples(count: int) -> Iterator[dict[str, Any]]:
    """The same with one sample a line, and each prompt's samples as far apart as they can be."""
    for place in range(COMPLETIONS):
        for number, row in enumerate(rows(count)):
            response = row.pop("responses")[place]
            yield {"id": number, **row, "response": response}


def write(path: Path, count: int) -> None:
    if path.suffix == ".parquet":  # one row group, as pandas writes it
        pq.write_table(pa.Table.from_pylist(list(rows(count))), path, row_group_size=count)
    else:
        with path.open("w") as lines:
            lines.writelines(json.dumps(row) + "\n" for row in (samples if path.stem == "samples" else rows)(count))


def peaks(job: Job, path: Path, count: int) -> tuple[int, int]:
    """The most bytes that the command and a new Redis held while it ran."""
    with rewardq.connect() as client:
        out = path.with_stem("out")
        command = [str(_REWARDQ), *job.arguments, str(path), "-o", str(out), "--url", client.url, "--json"]
        peak = 0
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, _high_water_mark(process.pid))
                time.sleep(0.02)
            report = process.communicate()[0]
        figures = {} if process.returncode else json.loads(report)
        if figures.get(job.counted) != count or figures.get("pass@1", 1 / COMPLETIONS) != 1 / COMPLETIONS:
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
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000], help="the numbers of prompts")
    parser.add_argument("--formats", nargs="+", choices=list(FILES), default=list(FILES))
    parser.add_argument("--jobs", nargs="+", choices=list(JOBS), default=list(JOBS))
    arguments = parser.parse_args()
    # A local cluster is shared by processes with equal settings, and this one must hold nobody else's work.
    os.environ.pop("REWARDQ_URL", None)
    os.environ["REWARDQ_BENCHMARK"] = str(os.getpid())
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.formats:
            first: dict[str, int] = {}
            for count in arguments.rows:
                write(path := Path(folder, FILES[name]), count)
                for job in arguments.jobs:
                    command, server = peaks(JOBS[job], path, count)
                    sizes = (f"{size / MIB:.0f}" for size in (path.stat().st_size, server, command))
                    lines.append((name, job, f"{count:,}", *sizes, f"{command / first.setdefault(job, command):.2f}"))
    print(table(("format", "job", "prompts", "file MiB", "Redis MiB", "command MiB", "ratio"), lines))


if __name__ == "__main__":
    main()
