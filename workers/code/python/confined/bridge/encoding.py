"""Turn objects into JSON trees and back: plain data by value, anything else by handle.

A scalar is itself. Any other node is a list that starts with its tag:

    VALUE kind parts                    MUTABLE kind link head parts        LINKED link
    NAMED module name                   CLASS handle name module bases methods
    OBJECT handle class content         MINE handle (sent before)           YOURS handle (the receiver's own)
"""

from __future__ import annotations

import sys
from types import CodeType, CoroutineType, FrameType, GeneratorType, ModuleType, TracebackType
from typing import TYPE_CHECKING, Any

from workers.code.python.confined.bridge.links import Links
from workers.code.python.confined.bridge.proxies import StandInClass, coroutine, generator, make_class, methods_of
from workers.code.python.confined.bridge.values import KINDS, kind_of

if TYPE_CHECKING:
    from workers.code.python.confined.bridge.peer import Peer

_VALUE, _MUTABLE, _LINKED, _NAMED, _CLASS, _OBJECT, _MINE, _YOURS = range(8)
_SCALARS = frozenset((type(None), bool, int, float, str))
_LONGEST_DECIMAL = 1 << 2000  # past this, hexadecimal is the faster to read and write
_WRAPPED = {GeneratorType: "generator", CoroutineType: "coroutine"}
# Through these, the other side could read what a test expects.
_NEVER_SENT = (FrameType, TracebackType, CodeType)
_EXCEPTION_MODULES = frozenset(
    ("builtins", "binascii", "calendar", "dataclasses", "decimal", "graphlib", "io", "json.decoder", "queue", "re")
) | {"statistics", "struct", "_csv", "_queue", "numpy.linalg"}


class Encoding:
    def __init__(self, peer: Peer, *, trusts_other: bool) -> None:
        self.links = Links(int(trusts_other))
        self._peer = peer
        self._trusts_other = trusts_other
        self._own: list[Any] = []
        self._own_handles: dict[int, int] = {}
        self._theirs: dict[int, Any] = {}
        self._their_handles: dict[int, int] = {}
        self._kept: list[Any] = []

    def is_own(self, value: Any) -> bool:
        """Whether the other side was given a handle to it."""
        return id(value) in self._own_handles

    def export(self, value: Any) -> int:
        self._own_handles[id(value)] = len(self._own)
        self._own.append(value)
        return len(self._own) - 1

    def adopt(self, handle: int, stand_in: Any) -> Any:
        self._theirs[handle] = stand_in
        self._their_handles[id(stand_in)] = handle
        self._kept.append(stand_in)  # so that its id is never another object's
        return stand_in

    def encode_all(self, values: Any) -> list[Any]:
        types = set(map(type, values))
        if types <= _SCALARS and (int not in types or (len(types) == 1 and _is_short(max(values), min(values)))):
            return list(values)
        return [self.encode(value) for value in values]

    def encode(self, value: Any) -> Any:
        cls = type(value)
        if cls in _SCALARS and (cls is not int or _is_short(value, value)):
            return value
        if id(value) in self._their_handles:
            return [_YOURS, self._their_handles[id(value)]]
        kind = kind_of(cls)
        if kind and not kind[1]:
            return self._encode_content(value, kind[0])
        if isinstance(value, _NEVER_SENT):
            return None
        if named := self._name_of(value):
            return named
        if isinstance(value, type):
            return self._encode_class(value)
        handle = self._own_handles.get(id(value))
        if handle is not None and not kind:
            return [_MINE, handle]
        handle = self.export(value) if handle is None else handle
        content: object
        if kind:
            content = self._encode_content(value, kind[0])
        else:
            content = self.encode(tuple(value.args)) if isinstance(value, BaseException) else _WRAPPED.get(cls)
        return [_OBJECT, handle, self._encode_class(cls), content]

    def _encode_content(self, value: Any, index: int) -> list[Any]:
        kind = KINDS[index]
        if not kind.refill:
            return [_VALUE, index, self.encode_all(kind.parts(value))]
        if (link := self.links.number_of(value)) is not None:
            return [_LINKED, link]
        parts = kind.parts(value)
        link = self.links.add(value, kind, parts)
        return [_MUTABLE, index, link, self.encode_all(kind.head(value)), self.encode_all(parts)]

    def _encode_class(self, cls: type) -> list[Any]:
        if id(cls) in self._their_handles:
            return [_YOURS, self._their_handles[id(cls)]]
        if id(cls) in self._own_handles:
            return [_MINE, self._own_handles[id(cls)]]
        if name := _shared_name(cls):
            return [_NAMED, *name]
        bases = [self._encode_class(base) for base in cls.__bases__]
        return [_CLASS, self.export(cls), cls.__name__, str(cls.__module__), bases, methods_of(cls)]

    def _name_of(self, value: Any) -> list[Any] | None:
        """Tests hand over what any process can import, such as `int` or `math.sqrt`, by its name."""
        if self._trusts_other:
            return None
        if isinstance(value, ModuleType):
            return [_NAMED, value.__name__, ""]
        if not callable(value):
            return None
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
        if not (isinstance(module, str) and isinstance(name, str)):
            return None
        importable = module.partition(".")[0] in (*sys.stdlib_module_names, "numpy") and module != "__main__"
        return [_NAMED, module, name] if importable and getattr(sys.modules.get(module), name, None) is value else None

    def decode_all(self, nodes: list[Any]) -> list[Any]:
        return nodes if set(map(type, nodes)) <= _SCALARS else [self.decode(node) for node in nodes]

    def decode(self, node: Any) -> Any:
        if type(node) in _SCALARS:
            return node
        tag, *fields = node
        if tag in (_VALUE, _MUTABLE, _LINKED):
            return self._decode_content(node)
        if tag == _YOURS:
            return self._own[fields[0]]
        if tag == _MINE:
            return self._theirs[fields[0]]
        if tag == _NAMED:
            return self._find(*fields)
        if tag == _CLASS:
            handle, name, module, bases, methods = fields
            parents = tuple(map(self._decode_class, bases))
            return self.adopt(handle, make_class(self._peer, name, str(module), parents, methods))
        return self._decode_object(*fields)

    def _decode_class(self, node: Any) -> Any:
        cls = self.decode(node)
        if not (isinstance(cls, StandInClass) or self._trusts_other or _shared_name(cls)):
            raise TypeError("not a class of the solution's")
        return cls

    def _decode_content(self, node: list[Any], cls: Any = None, handle: int | None = None) -> Any:
        if node[0] == _LINKED:
            return self.links[node[1]]
        kind = KINDS[node[1]]
        known = None if handle is None else self._theirs.get(handle)
        if node[0] == _VALUE:
            parts = self.decode_all(node[2])
            return kind.build(cls or kind.type, *parts) if known is None else known
        _, _, link, head, parts = node
        arguments = self.decode_all(head)
        value = kind.build(cls or kind.type, *arguments) if known is None else known
        if handle is not None:
            self.adopt(handle, value)  # before its parts, which may lead back to it
        self.links.add(value, kind, [], link)
        self.links.refill(link, self.decode_all(parts))
        return value

    def _decode_object(self, handle: int, class_node: Any, content: Any) -> Any:
        cls = self._decode_class(class_node)
        if issubclass(cls, BaseException):
            return self.adopt(handle, _exception(cls, self.decode(content)))
        if isinstance(content, list):
            stand_in = self._decode_content(content, cls, handle)
            # Were plain data taken for the solution's, it would be trusted with comparisons.
            if not isinstance(type(stand_in), StandInClass):
                raise TypeError("not an object of the solution's")
            return self.adopt(handle, stand_in)
        stand_in = self.adopt(handle, object.__new__(cls))
        if content == "generator":
            return self.adopt(handle, generator(self._peer, stand_in))
        return self.adopt(handle, coroutine(self._peer, stand_in)) if content == "coroutine" else stand_in

    def _find(self, module: str, name: str) -> Any:
        if not (self._trusts_other or module in _EXCEPTION_MODULES or any(module == kind.module for kind in KINDS)):
            raise TypeError("not a module that both sides share")
        __import__(module)
        value = getattr(sys.modules[module], name) if name else sys.modules[module]
        if not (self._trusts_other or _shared_name(value)):
            raise TypeError("not a class that both sides share")
        return value


def _is_short(largest: int, smallest: int) -> bool:
    return largest < _LONGEST_DECIMAL and -smallest < _LONGEST_DECIMAL


def _shared_name(cls: Any) -> tuple[str, str] | None:
    """The name of a class that a solution may name to the tests. A test may call it, so it must be harmless."""
    if not isinstance(cls, type):
        return None
    if cls in (object, bool) or (issubclass(cls, BaseException) and cls.__module__ in _EXCEPTION_MODULES):
        names = [(cls.__module__, cls.__name__)]
    else:
        names = [(kind.module, kind.name) for kind in KINDS] if kind_of(cls) else []
    return next((name for name in names if getattr(sys.modules.get(name[0]), name[1], None) is cls), None)


def _exception(cls: Any, args: tuple[Any, ...]) -> BaseException:
    base = next(base for base in cls.__mro__ if base.__module__ == "builtins" and _shared_name(base))
    error: BaseException = base.__new__(cls, *args)
    try:
        base.__init__(error, *args)
    except TypeError:  # a subclass's arguments, which its base does not take
        BaseException.__init__(error, *args)
    return error
