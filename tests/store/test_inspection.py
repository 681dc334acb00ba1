"""The store's read side, against a Redis with no worker."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rewardq
from rewardq.errors import UnknownGroup
from rewardq.store.address import Address
from rewardq.store.connection import Link
from rewardq.store.inspection import Inspector
from tests.processes import wait_for

CUSTOM = rewardq.Custom(name="evaluate")


@pytest.fixture
def store(redis_server):
    return Inspector(Link(Address.parse(redis_server.url)))


def test_depth_counts_every_namespaces_backlog_and_not_only_the_broker(redis_server, own_client, store):
    own_client.submit(CUSTOM, ["1"] * 30)
    with rewardq.connect(redis_server.url, namespace="other") as other:
        other.submit(CUSTOM, ["1"] * 12)
    overview = store.overview()
    math, code = overview.queues
    assert redis_server.redis.llen("code") < 30
    assert (math.waiting, math.oldest_wait_seconds, code.waiting, code.slots) == (0, 0, 42, 0)
    wait_for(lambda: store.overview().queues[1].oldest_wait_seconds > code.oldest_wait_seconds, "the wait to grow")
    assert (overview.open_groups, [group.size for group in store.groups("other")]) == (2, [12])


def test_search_takes_every_character_literally(own_client, store):
    ids = ["a*", "ab", "a?", "[ab]", "a\\", "\\*", "a:b", "default", "é%s"]
    own_client.submit_many((CUSTOM, ["1"], id_) for id_ in ids)

    @settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
    @given(st.text("ab*?[]\\:é%d", max_size=3))
    def finds_those_that_hold(text):
        assert {group.id for group in store.groups(search=text)} == {id_ for id_ in ids if text in id_}

    finds_those_that_hold()


def test_listing_is_bounded_yet_a_search_finds_any_group(own_client, store):
    own_client.submit_many((rewardq.Math(gold=1), ["1"], f"q{number}/") for number in range(5000))
    assert (store.overview().open_groups, len(store.groups())) == (5000, 1000)
    for number in (0, 2500, 4999):
        assert [group.id for group in store.groups(search=f"q{number}/")] == [f"q{number}/"]


def test_a_group_comes_in_pages_with_each_entrys_state(own_client, store):
    own_client.submit(CUSTOM, ["1"] * 290, group_id="parts", size=300, start=10)
    first = store.group("default", "parts")
    rest = store.group("default", "parts", first.next_start)
    assert [entry.state for entry in first.entries + rest.entries] == ["not submitted"] * 10 + ["waiting"] * 290
    assert rest.next_start is None
    assert {entry.text for entry in first.entries} == {None}


def test_a_large_check_is_measured_and_not_fetched(own_client, store):
    check = rewardq.Stdio(inputs=["1" * 100_000], outputs=["1"])
    entry = store.entry("default", own_client.submit(check, ["print(1)"]), 0)
    assert store.check(entry, most_bytes=1000) > 100_000
    assert store.check(entry) == check


def test_an_unknown_group_names_the_namespace_that_has_it(own_client, store):
    own_client.submit(CUSTOM, ["1"], group_id="q1")
    with pytest.raises(UnknownGroup, match="namespace 'default' has one"):
        store.group("other", "q1")


def test_it_writes_nothing_and_works_when_redis_is_full(redis_server, own_client, store):
    own_client.submit(CUSTOM, ["1"], group_id="q1")
    own_client.close()
    redis_server.redis.config_set("maxmemory", 1)
    before = redis_server.redis.info()["rdb_changes_since_last_save"]
    assert (store.overview().open_groups, len(store.groups()), store.entry("default", "q1", 0).text) == (1, 1, "1")
    assert redis_server.redis.info()["rdb_changes_since_last_save"] == before
