"""Where a Redis is: one URL, read the same way by the client, the workers and Flower."""

from __future__ import annotations

from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from msgspec import Struct

from rewardq.errors import InvalidInput

_FORMS = "redis://host:6379/0, rediss://..., unix:///path/to/socket or sentinel://host:26379/0?master_name=NAME"
_SCHEMES = {"redis": "redis", "rediss": "rediss", "sentinel": "sentinel", "unix": "unix", "redis+socket": "unix"}
_OPTIONS = {
    "redis": {"db"},
    "rediss": {"db", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs", "ssl_check_hostname"},
    "unix": {"db", "virtual_host", "password"},
    "sentinel": {"db", "master_name", "sentinel_password"},
}


class Address(Struct, frozen=True, kw_only=True):
    """A parsed URL. It prints without its password."""

    scheme: str
    hosts: tuple[tuple[str, int], ...] = ()
    """One server, or the Sentinels."""
    path: str = ""
    db: int = 0
    username: str | None = None
    password: str | None = None
    options: dict[str, str] = {}

    @classmethod
    def parse(cls, url: str) -> Address:
        try:
            parts = [urlsplit(each) for each in url.strip().replace(";sentinel://", " sentinel://").split(" ")]
            return cls._from_parts(parts)
        except InvalidInput:
            raise
        except (ValueError, KeyError, AttributeError):
            # The URL is not repeated: when it is malformed, there is no telling which part is the password.
            raise InvalidInput(
                f"the Redis URL is malformed: write {_FORMS}, and percent-encode special characters in a password"
            ) from None

    @classmethod
    def _from_parts(cls, parts: list[SplitResult]) -> Address:
        first = parts[0]
        scheme = _SCHEMES[first.scheme]
        unix = scheme == "unix"
        if any(part.fragment or "@" in part.query or part.scheme != first.scheme for part in parts):
            raise ValueError
        if (unix and (first.hostname or not first.path)) or (len(parts) > 1 and scheme != "sentinel"):
            raise ValueError
        options = {name: value for part in parts for name, value in parse_qsl(part.query)}
        if not options.keys() <= _OPTIONS[scheme]:
            raise InvalidInput(f"a {scheme}:// URL takes only these options: {', '.join(sorted(_OPTIONS[scheme]))}")
        if scheme == "sentinel" and "master_name" not in options:
            raise InvalidInput("a sentinel:// URL must name its master: add ?master_name=NAME")
        in_path = "" if unix else next((part.path.strip("/") for part in parts if part.path.strip("/")), "")
        default_port = 26379 if scheme == "sentinel" else 6379
        return cls(
            scheme=scheme,
            hosts=() if unix else tuple((part.hostname or "localhost", part.port or default_port) for part in parts),
            path=unquote(first.path) if unix else "",
            db=int(options.pop("db", None) or options.pop("virtual_host", None) or in_path or 0),
            username=unquote(first.username) if first.username else None,
            password=unquote(first.password) if first.password else options.pop("password", None),
            options=options,
        )

    def __str__(self) -> str:
        if self.scheme == "unix":
            return f"unix://{quote(self.path)}" + (f"?db={self.db}" if self.db else "")
        return self._servers(login="")

    def __repr__(self) -> str:
        return f"<Address {self}>"

    @property
    def broker_url(self) -> str:
        """The URL as kombu wants it: with the password, and without the options, which it takes as settings."""
        login = f"{quote(self.username or '', safe='')}:{quote(self.password, safe='')}@" if self.password else ""
        if self.scheme == "unix":
            return f"redis+socket://{login}{quote(self.path)}?virtual_host={self.db}"
        return self._servers(login)

    @property
    def tls(self) -> dict[str, Any]:
        """redis-py's `ssl_*` arguments. The server's certificate and name are verified unless the URL says not to."""
        if self.scheme != "rediss":
            return {}
        required = self.options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
        check_name = required != "none" and self.options.get("ssl_check_hostname", "").lower() not in ("false", "0")
        return {**self.options, "ssl_cert_reqs": required, "ssl_check_hostname": check_name}

    def _servers(self, login: str) -> str:
        hosts = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.hosts)
        return ";".join(f"{self.scheme}://{login}{host}/{self.db}" for host in hosts)
