"""Instances of the classes that both sides define, from the prelude or the prompt. They cross as their fields.

Each side rebuilds them with its own copy of the class, so nothing that a solution does to a class reaches the tests.
"""

from __future__ import annotations

from itertools import chain
from types import FunctionType, MemberDescriptorType
from typing import Any

from workers.code.python.confined.bridge.values import KINDS, Kind, exception, kind_of


def fields_of(value: Any) -> dict[str, Any]:
    """An object's attributes, from its `__dict__` and its slots."""
    fields = dict(getattr(value, "__dict__", ()))
    for cls in type(value).__mro__:
        if "__slots__" in vars(cls):
            slots = [name for name, member in vars(cls).items() if type(member) is MemberDescriptorType]
            fields.update((name, getattr(value, name)) for name in slots if hasattr(value, name))
    return fields


def _base(cls: type) -> Kind | None:
    """The kind of plain data that the class extends, if any."""
    kind = kind_of(cls)
    return KINDS[kind[0]] if kind else None


def _is_enumeration(cls: type) -> bool:
    return hasattr(cls, "_member_map_")


def _head(value: Any) -> list[Any]:
    if _is_enumeration(type(value)):
        return [value._value_]
    if isinstance(value, BaseException):
        return list(value.args)
    base = _base(type(value))
    return [] if base is None else base.head(value) if base.refill else base.parts(value)


def _build(cls: Any, *head: Any) -> Any:
    if _is_enumeration(cls):
        return cls(*head)
    if issubclass(cls, BaseException):
        return exception(cls, head)
    base = _base(cls)
    return base.build(cls, *head) if base else object.__new__(cls)


def _parts(value: Any) -> list[Any]:
    """The number of fields, their names and values, and then the content if it is a container."""
    if _is_enumeration(type(value)):
        return [0]
    fields, base = fields_of(value), _base(type(value))
    return [len(fields), *chain.from_iterable(fields.items()), *(base.parts(value) if base and base.refill else ())]


def _refill(value: Any, parts: list[Any]) -> None:
    cls, end = type(value), 1 + 2 * parts[0]
    if _is_enumeration(cls):
        return
    attributes = getattr(value, "__dict__", {})
    attributes.clear()
    for name, field in zip(parts[1:end:2], parts[2:end:2], strict=True):
        member = getattr(cls, name, None)
        if name.startswith("__") or type(member) is FunctionType:  # a field must not hide a method
            continue
        if type(member) is MemberDescriptorType:
            member.__set__(value, field)
        else:
            attributes[name] = field
    if (base := _base(cls)) and base.refill:
        base.refill(value, parts[end:])


INSTANCE = Kind("builtins", "object", _parts, _build, _refill, _head)
