"""The files in ops/redis, in a real server."""

import hashlib
import re
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import redis

import rewardq
from rewardq.local.programs import server_binary
from tests.deployment.samples import ROOT, assert_scores, workers_at
from tests.processes import Program, Worker, clean_environment, free_port, wait_for

pytestmark = pytest.mark.slow

FILES = ROOT / "ops/redis"
ACL = (FILES / "acl.conf").read_text()
GRANTED = set(re.findall(r" \+([a-z|]+)", ACL))


class Server(Program):
    """redis.conf and acl.conf as they are, and a second user for the test's own questions."""

    def __init__(self, folder):
        folder.mkdir()
        port = free_port()
        self.url = f"redis://rewardq:secret@127.0.0.1:{port}/0"
        self.admin = redis.Redis("127.0.0.1", port, username="admin", password="admin", decode_responses=True)
        acl = ACL.replace("SHA256_OF_THE_PASSWORD", hashlib.sha256(b"secret").hexdigest())
        (folder / "own.conf").write_text(
            f'include "{FILES}/redis.conf"\nport {port}\n{acl}user admin on >admin ~* +@all\n'
        )
        super().__init__([server_binary(), "own.conf"], folder)

    def start(self):
        super().start()

        def answers():
            assert self.alive, self.log
            with suppress(redis.ConnectionError):
                return self.admin.ping()

        wait_for(answers, "Redis to start")


def test_queued_work_survives_a_restart_and_nothing_is_evicted(started):
    server = started(Server)
    assert server.admin.config_get("maxmemory-policy") == {"maxmemory-policy": "noeviction"}
    with rewardq.connect(server.url) as client:
        id_ = client.submit(rewardq.Math(gold="2"), ["2"])
    wait_for(lambda: not server.admin.info("persistence")["aof_buffer_length"], "the log to be written")
    server.kill()
    server.start()
    started(Worker, server.url, "-c", "1", "-Q", "math")
    with rewardq.connect(server.url) as client:
        assert client.gather([id_])[0].rewards == [1.0]


class Command(Program):
    def __init__(self, folder, url, program, *arguments):
        environment = clean_environment(REWARDQ_URL=url, FLOWER_PORT=free_port())
        super().__init__([Path(sys.executable).with_name(program), *arguments], folder, environment)


def test_the_acl_is_enough_and_grants_no_command_that_is_not_used(started):
    server = started(Server)
    worker = started(Worker, server.url, "-c", "1").wait_until_ready()
    flower = started(Command, server.url, "celery", "-A", "workers", "flower")
    wait_for(lambda: server.admin.pubsub_numpat() >= 2, "Flower to listen for events")
    assert_scores(server.url)
    [name] = [each.name for each in workers_at(server.url)]
    for command in (
        ["celery", "-A", "workers", "inspect", "ping", "--timeout", "60", "--destination", name],
        ["rewardq", "status"],
    ):
        assert started(Command, server.url, *command).process.wait() == 0
    for program in (flower, worker):
        program.process.terminate()
        program.process.wait()

    # redis-py announces its name and version, and carries on when it may not.
    assert [entry for entry in server.admin.acl_log(128) if not entry["object"].startswith("client")] == []
    scripts = "".join(path.read_text() for path in (ROOT / "producer/rewardq/store/lua").rglob("*.lua"))
    first_arguments = " ".join(re.findall(r"\b(?:call|on_entries)\(([^,)]*)", scripts))
    in_scripts = {name.lower() for name in re.findall(r"'([A-Z]+)'", first_arguments)}
    seen = {name.removeprefix("cmdstat_") for name in server.admin.info("commandstats")}
    assert in_scripts - GRANTED == set()
    assert GRANTED - in_scripts - seen == set()


def test_the_acl_keeps_everything_else_out(started):
    server = started(Server)
    with redis.Redis.from_url(server.url) as user:
        for command in (["FLUSHALL"], ["CONFIG", "GET", "dir"], ["HGET", "another:application", "field"]):
            with pytest.raises(redis.exceptions.NoPermissionError):
                user.execute_command(*command)
    with pytest.raises(rewardq.Unavailable, match="needs a password"):
        workers_at(server.url.replace("rewardq:secret@", ""))
