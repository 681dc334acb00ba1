"""Proxies for the other side's classes and objects. They forward each use across the bridge."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator
from types import CellType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workers.code.python.confined.bridge.peer import Peer


def _dunders(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
COMPARISONS = _dunders("eq ne lt le gt ge")
ARITHMETIC = _dunders(" ".join(f"{name} r{name} i{name}" for name in _OPERATORS.split()))
CONVERSIONS = _dunders("neg pos abs invert bool int float complex index round trunc floor ceil hash")
_PROTOCOLS = "call str repr format bytes len iter next reversed contains getitem setitem delitem enter exit fspath"
SPECIAL = COMPARISONS | ARITHMETIC | CONVERSIONS | _dunders(f"{_PROTOCOLS} aiter anext aenter aexit copy")
# Libraries act on other dunder attributes: numpy would take `__array_interface__` for an address to read.
_PLAIN_DUNDERS = _dunders("name qualname doc dict members")
_CLAIMABLE = {(cls.__module__, cls.__name__): cls for cls in (map, zip, filter, enumerate, reversed, re.Match)}


def is_reachable(attribute: str) -> bool:
    return not (attribute.startswith("__") and attribute.endswith("__")) or attribute in _PLAIN_DUNDERS


def methods_of(cls: type) -> list[str]:
    """The names that a proxy class must define for itself, as `__getattr__` would never be asked for them."""
    return [
        name
        for name, member in vars(cls).items()
        if member is not None
        and (name in SPECIAL or (isinstance(member, FunctionType) and (name == "__init__" or is_reachable(name))))
    ]


class ProxyClass(type):
    """Calling such a class, or asking it for an attribute, goes to the real one."""

    _peer: Peer

    def __new__(mcs, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
        """A `class` statement derives from a proxy: the real subclass is made on the other side."""
        cls = super().__new__(mcs, name, bases, members)
        cls._peer.derive(cls, {key: member for key, member in members.items() if not isinstance(member, CellType)})
        return cls

    def __call__(cls, /, *args: Any, **keywords: Any) -> Any:
        return cls._peer.call(cls, args, keywords)

    def __getattr__(cls, name: str) -> Any:
        return _get(cls._peer, cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        cls._peer.set_on_class(cls, name, value)

    def __bool__(cls) -> bool:
        return True

    # An enumeration is a class that holds its members.
    def __iter__(cls) -> Any:
        return iter(cls._peer.request("special", cls, "__iter__"))

    def __len__(cls) -> Any:
        return cls._peer.request("special", cls, "__len__")

    def __getitem__(cls, key: Any) -> Any:
        return cls._peer.request("special", cls, "__getitem__", key)


class _Method:
    """A method of the real class. It is looked up on the object, whose own attribute of that name must win."""

    def __init__(self, peer: Peer, name: str) -> None:
        self._peer = peer
        self._name = name

    def __set_name__(self, owner: type, _: str) -> None:
        self._owner = owner

    def __get__(self, instance: Any, cls: type) -> Any:
        peer, name = self._peer, self._name
        if instance is None:
            return peer.request("method", self._owner, name)
        if peer.is_overridden(cls, name, self._owner):  # so this is a call through super()
            method = peer.request("method", self._owner, name)
            return lambda *args, **keywords: method(instance, *args, **keywords)
        return peer.method(instance, name, self._owner)


def make_class(peer: Peer, name: str, module: str, bases: tuple[type, ...], methods: list[str]) -> type:
    def get(self: Any, attribute: str) -> Any:
        return _get(peer, self, attribute)

    def put(self: Any, attribute: str, value: Any) -> None:
        if is_reachable(attribute):
            peer.request("setattr", self, attribute, value)
        else:  # such as the traceback of an exception
            object.__setattr__(self, attribute, value)

    members: dict[str, Any] = {
        "__module__": module,
        "_peer": peer,
        "__getattr__": get,
        "__setattr__": put,
        "__delattr__": lambda self, attribute: peer.request("delattr", self, attribute),
        "__dict__": property(lambda self: get(self, "__dict__")),
        "__doc__": _Documentation(peer),
        "__deepcopy__": lambda self, _: peer.request("copy", self, True),
        "__copy__": lambda self: peer.request("copy", self, False),
    }
    if (module, name) in _CLAIMABLE:
        members["__class__"] = property(lambda _: _CLAIMABLE[module, name])  # for isinstance
    for method in methods:
        if method in SPECIAL:
            members[method] = _special(peer, method, lambda: cls)
        elif method == "__init__" or (is_reachable(method) and method != "_peer"):
            members[method] = _Method(peer, method)
    cls: type = type.__new__(ProxyClass, name, bases, members)
    return cls


class _Documentation:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer

    def __get__(self, instance: Any, cls: type) -> Any:
        return self._peer.request("getattr", cls if instance is None else instance, "__doc__")


def generator(peer: Peer, proxy: Any) -> Generator[Any, Any, Any]:
    """Wrap the proxy in a real generator, as tests ask `inspect` whether they were given one."""
    step, argument = "send", None
    while True:
        try:
            item = peer.request("resume", proxy, step, argument)
        except StopIteration as end:
            return end.value
        try:
            step, argument = "send", (yield item)
        except BaseException as error:
            step, argument = "throw", error


async def coroutine(peer: Peer, proxy: Any) -> Any:
    return peer.request("await", proxy)


def _special(peer: Peer, name: str, owner: Callable[[], type]) -> Callable[..., Any]:
    def method(self: Any, /, *args: Any, **keywords: Any) -> Any:
        if name == "__call__":
            return peer.call(self, args, keywords)
        if peer.is_overridden(type(self), name, owner()):
            return peer.request("method", owner(), name)(self, *args)
        return peer.special(self, name, args)

    return method


def _get(peer: Peer, target: Any, name: str) -> Any:
    if not is_reachable(name):
        raise AttributeError(name)
    return peer.request("getattr", target, name)
