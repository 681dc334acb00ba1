from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardq import InvalidInput
from rewardq.store.address import Address

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (" redis://host\n", "redis://host:6379/0"),
        ("redis://user:pw@[::1]:7000/2", "redis://[::1]:7000/2"),
        ("rediss://host?db=4&ssl_cert_reqs=none", "rediss://host:6379/4"),
        ("unix:///a%20b/redis.sock?password=pw", "unix:///a%20b/redis.sock"),
        ("redis+socket:///redis.sock?virtual_host=1", "unix:///redis.sock?db=1"),
        ("sentinel://:pw@a;sentinel://b:1/3?master_name=m", "sentinel://a:26379/3;sentinel://b:1/3"),
    ],
)
def test_an_address_prints_without_its_password(url, shown):
    assert str(Address.parse(url)) == shown


@seeded
@given(st.text(min_size=1), st.sampled_from(["redis://:{}@host", "unix://user:{}@/redis.sock"]))
def test_any_password_reaches_kombu_whole(password, form):
    address = Address.parse(form.format(quote(password, safe="")))
    assert address.password == password
    assert Address.parse(address.broker_url) == address


@seeded
@given(st.text("0a:/?#@;&=%[] ", max_size=5), st.text("0a:/?#@;&=%[] ", max_size=5), st.sampled_from(["redis", "unix"]))
def test_a_password_that_was_not_encoded_is_never_shown(before, after, scheme):
    try:
        shown = repr(Address.parse(f"{scheme}://user:{before}SECRET{after}@{'/' * (scheme == 'unix')}host"))
    except InvalidInput as error:
        shown = str(error)
    assert "secret" not in shown.lower()


@seeded
@given(st.text())
def test_anything_else_is_refused_as_bad_input(text):
    with suppress(InvalidInput):
        assert Address.parse(f"redis://{text}").hosts
