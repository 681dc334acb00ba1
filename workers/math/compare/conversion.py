"""Convert between units with Pint, which is loaded only when a gold and an answer have different units."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

from workers.math.tree import UnitFactors

# The symbols that Pint does not know, or that have several meanings. Pint never sees a name outside our vocabulary.
_MEANINGS = {
    "$": ("dollar",),
    "C": ("coulomb", "degC"),
    "F": ("farad", "degF"),
    "lb": ("pound", "force_pound"),
    "ton": ("metric_ton", "short_ton"),
    "yr": ("year", "common_year"),
}
_TEMPERATURES = ("degC", "degF")


class Conversion(NamedTuple):
    """A value in the source unit, times `scale` and plus `offset`, is that value in the target unit."""

    scale: Fraction
    offset: Fraction


@lru_cache(maxsize=1024)
def conversions(source: UnitFactors, target: UnitFactors) -> tuple[Conversion, ...]:
    """One conversion for each meaning of the symbols under which both units measure the same thing."""
    import pint

    registry = _registry()
    names = sorted({name for name, _ in source + target})
    found = []
    for choice in product(*(_MEANINGS.get(name, (name,)) for name in names)):
        meanings = dict(zip(names, choice, strict=True))
        with suppress(pint.DimensionalityError):
            old, new = _unit(source, meanings), _unit(target, meanings)
            # Dimensions alone would not tell hertz from radians per second.
            if registry.get_root_units(old)[1] == registry.get_root_units(new)[1]:
                zero, one = (Fraction(registry.convert(Fraction(value), old, new)) for value in (0, 1))
                found.append(Conversion(one - zero, zero))
    return tuple(found)


def _unit(factors: UnitFactors, meanings: dict[str, str]) -> Any:
    registry = _registry()
    unit = registry.dimensionless
    for name, power in factors:
        # Within a compound unit such as J/°C, a degree is a difference and has no offset.
        is_difference = meanings[name] in _TEMPERATURES and factors != ((name, 1),)
        unit *= registry.Unit(f"delta_{meanings[name]}" if is_difference else meanings[name]) ** power
    return unit


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(non_int_type=Fraction)
    for definition in ("dollar = [dollars]", "cent = dollar / 100", "euro = [euros]", "yuan = [yuans]"):
        registry.define(definition)
    return registry
