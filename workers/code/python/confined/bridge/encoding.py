"""Turn objects into JSON trees and back: plain data by value, anything else by handle.

A scalar is itself. Any other node is a list that starts with its tag:

    VALUE kind parts                    MUTABLE kind link head parts        LINKED link
    NAMED module name                   CLASS handle name module bases methods
    OBJECT handle class content         MINE handle (sent before)           YOURS handle (the receiver's own)
    SHARED name (a class that both sides define)                            INSTANCE link name head parts
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from types import CodeType, CoroutineType, FrameType, GeneratorType, ModuleType, TracebackType
from typing import TYPE_CHECKING, Any

from workers.code.python.confined.bridge.instances import INSTANCE
from workers.code.python.confined.bridge.links import Links
from workers.code.python.confined.bridge.proxies import ProxyClass, coroutine, generator, make_class, methods_of
from workers.code.python.confined.bridge.values import KINDS, exception, kind_of

if TYPE_CHECKING:
    from workers.code.python.confined.bridge.peer import Peer

_VALUE, _MUTABLE, _LINKED, _NAMED, _CLASS, _OBJECT, _MINE, _YOURS, _SHARED, _INSTANCE = range(10)
_SCALARS = frozenset((type(None), bool, int, float, str))
_LONGEST_DECIMAL = 1 << 2000  # past this, hexadecimal is the faster to read and write
_DEEPEST = 20
"""Instances nested deeper than this get their fields later in the message, to keep a linked list's JSON shallow."""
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
        self._shared_names: Collection[str] = ()
        self._shared_classes: Mapping[str, Any] = {}
        self._depth = 0
        self._postponed: list[tuple[int, list[Any]]] = []

    def share_classes(self, names: Collection[str], namespace: Mapping[str, Any]) -> None:
        """Name the classes that both sides define. A solution may define one again, so it is looked up on each use."""
        self._shared_names, self._shared_classes = names, namespace

    def is_own(self, value: Any) -> bool:
        """Whether the value is this side's, and the other side was given a handle to it."""
        return id(value) in self._own_handles

    def export(self, value: Any) -> int:
        self._own_handles[id(value)] = len(self._own)
        self._own.append(value)
        return len(self._own) - 1

    def adopt(self, handle: int, proxy: Any) -> Any:
        self._theirs[handle] = proxy
        self._their_handles[id(proxy)] = handle
        self._kept.append(proxy)  # so that its id is never another object's
        return proxy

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
        if self._is_shared(cls):
            return self._encode_instance(value)
        kind = kind_of(cls)
        if kind and not kind[1]:
            return self._encode_content(value, kind[0])
        if isinstance(value, _NEVER_SENT):
            return None
        if named := self._name_of(value):
            return named
        if isinstance(value, type):
            return [_SHARED, value.__name__] if self._is_shared(value) else self._encode_class(value)
        handle = self._own_handles.get(id(value))
        if handle is not None and not kind:
            return [_MINE, handle]
        handle = self.export(value) if handle is None else handle
        content: object
        if kind:
            content = self._encode_content(value, kind[0])
        elif isinstance(value, BaseException):
            arguments = OSError.__reduce__(value)[1] if isinstance(value, OSError) else value.args
            content = self.encode((tuple(arguments), tuple(vars(value).items()) if _is_library_error(cls) else ()))
        else:
            content = _WRAPPED.get(cls)
        return [_OBJECT, handle, self._encode_class(cls), content]

    def encode_changes(self) -> list[tuple[int, list[Any]]]:
        """The new parts of each linked value that has changed, and the fields that were postponed."""
        changes = [(link, self.encode_all(parts)) for link, parts in self.links.changes()]
        while self._postponed:
            link, parts = self._postponed.pop()
            changes.append((link, self.encode_all(parts)))
        return changes

    def _is_shared(self, cls: type) -> bool:
        name = cls.__name__
        if name not in self._shared_names:
            return False
        # The prelude's own functions may still use the class that a solution has since replaced.
        return cls is self._shared_classes.get(name) or (cls.__module__, cls.__qualname__) == ("solution", name)

    def _encode_instance(self, value: Any) -> list[Any]:
        if (link := self.links.number_of(value)) is not None:
            return [_LINKED, link]
        head, parts = self.encode_all(INSTANCE.head(value)), INSTANCE.parts(value)
        link = self.links.add(value, INSTANCE, parts)
        if self._depth >= _DEEPEST:
            self._postponed.append((link, parts))
            return [_INSTANCE, link, type(value).__name__, head, None]
        self._depth += 1
        try:
            return [_INSTANCE, link, type(value).__name__, head, self.encode_all(parts)]
        finally:
            self._depth -= 1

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
        if name := _public_name(cls):
            return [_NAMED, *name]
        if self._is_shared(cls) and type(cls) is type:  # a proxy class cannot extend one with another metaclass
            return [_SHARED, cls.__name__]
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
        if tag == _SHARED:
            return self._shared_class(*fields)
        if tag == _INSTANCE:
            return self._decode_instance(*fields)
        return self._make_class(*fields) if tag == _CLASS else self._decode_object(*fields)

    def _shared_class(self, name: str) -> Any:
        if name not in self._shared_names:
            raise TypeError("not a class that both sides define")
        return self._shared_classes[name]

    def _decode_instance(self, link: int, name: str, head: list[Any], parts: list[Any] | None) -> Any:
        value = INSTANCE.build(self._shared_class(name), *self.decode_all(head))
        self.links.add(value, INSTANCE, [], link)
        if parts is not None:
            self.links.refill(link, self.decode_all(parts))
        return value

    def _make_class(self, handle: int, name: str, module: str, bases: list[Any], methods: list[str]) -> Any:
        parents = tuple(map(self._decode_class, bases))
        # A library's exception is this side's own if it has the library, so that `except` catches it.
        own = getattr(sys.modules.get(module), "__dict__", {}).get(name)
        if isinstance(own, type) and _is_library_error(own):
            self._theirs[handle] = own
            return own
        # Attributes are the object's own, and must not be found on this side's copy of a base class.
        inherited = [each for base in parents if self._is_shared(base) for each in dir(base) if each[:2] != "__"]
        cls = make_class(self._peer, name, str(module), parents, [*inherited, *methods])
        if name in self._shared_names and hasattr(type(self._shared_classes[name]), "register"):
            self._shared_classes[name].register(cls)  # an abstract base class
        return self.adopt(handle, cls)

    def _decode_class(self, node: Any) -> Any:
        cls = self.decode(node)
        known = isinstance(cls, ProxyClass) or self._is_shared(cls) or _is_library_error(cls) or _public_name(cls)
        if not (known or self._trusts_other):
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
            arguments, fields = self.decode(content)
            error = exception(cls, arguments)
            if not isinstance(cls, ProxyClass):
                vars(error).update((name, field) for name, field in fields if not hasattr(cls, name))
            return self.adopt(handle, error)
        if isinstance(content, list):
            proxy = self._decode_content(content, cls, handle)
            # Plain data must never be registered as an object of the solution's, which a comparison may consult.
            if not isinstance(type(proxy), ProxyClass):
                raise TypeError("not an object of the solution's")
            return self.adopt(handle, proxy)
        proxy = self.adopt(handle, object.__new__(cls))
        if content == "generator":
            return self.adopt(handle, generator(self._peer, proxy))
        return self.adopt(handle, coroutine(self._peer, proxy)) if content == "coroutine" else proxy

    def _find(self, module: str, name: str) -> Any:
        if not (self._trusts_other or module in _EXCEPTION_MODULES or any(module == kind.module for kind in KINDS)):
            raise TypeError("not a module that both sides share")
        __import__(module)
        value = getattr(sys.modules[module], name) if name else sys.modules[module]
        if not (self._trusts_other or _public_name(value)):
            raise TypeError("not a class that both sides share")
        return value


def _is_short(largest: int, smallest: int) -> bool:
    return largest < _LONGEST_DECIMAL and -smallest < _LONGEST_DECIMAL


def _is_library_error(cls: type) -> bool:
    """Whether it is the exception of a library. Those of the test runners are left out, as they can skip a test."""
    package = str(cls.__module__).partition(".")[0]
    library = package in sys.stdlib_module_names or package in ("numpy", "pandas")
    return library and package not in ("unittest", "__main__") and issubclass(cls, Exception)


def _public_name(cls: Any) -> tuple[str, str] | None:
    """The name of a class that a solution may name to the tests. A test may call it, so it must be harmless."""
    if not isinstance(cls, type):
        return None
    if cls in (object, bool) or (issubclass(cls, BaseException) and cls.__module__ in _EXCEPTION_MODULES):
        names = [(cls.__module__, cls.__name__)]
    else:
        names = [(kind.module, kind.name) for kind in KINDS] if kind_of(cls) else []
    return next((name for name in names if getattr(sys.modules.get(name[0]), name[1], None) is cls), None)
