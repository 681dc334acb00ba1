"""Read the ways of writing one number: decimals, repeating decimals, scientific notation and number words."""

from __future__ import annotations

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from workers.math.tree import Node, Unreadable, is_integer, negated, number

MAX_DIGITS = 20_000
_MAX_EXPONENT = 5000
_MAX_CACHED_LENGTH = 4

_REPEATING = re.compile(
    r"""(?<![\d.])(\d{0,20})\.(\d{0,20})(?:
        \ ?\\(?:overline|bar)\ ?(?:\{\ ?(\d{1,60})\ ?\}|(\d))
        |\((\d{1,60})\)(?!\d)
        |\ ?\\dot\ ?\{?(\d)\}?(?:\ ?(\d{0,60})\ ?\\dot\ ?\{?(\d)\}?)?
    )""",
    re.VERBOSE,
)
_TRAILING_OFF = re.compile(r"(?<![\d.])(\d{0,20})\.(\d{2,60}) ?(?:\.\.\.|\\[lc]?dots)")
_PERIOD = re.compile(r"(\d*?)(?:(\d)\2{2,}|(\d{2,}?)\3+)")


def numeral(text: str) -> Node:
    return (_cached_numeral if len(text) <= _MAX_CACHED_LENGTH else _numeral)(text)


def _numeral(text: str) -> Node:
    mantissa, marked, exponent = text.lower().partition("e")
    whole, _, decimals = mantissa.partition(".")
    if len(mantissa) > MAX_DIGITS or len(exponent) > 6 or abs(int(exponent or 0)) > _MAX_EXPONENT:
        raise Unreadable("holds a number that is too large to work with")
    # `int` refuses text of more than 4,300 digits.
    digits = int(whole + decimals) if len(mantissa) < 600 else int(Decimal(whole + decimals))
    if not decimals and not marked:
        return number(digits)
    step = _power_of_ten(int(exponent or 0) - len(decimals))
    value = Fraction(digits * step.numerator, step.denominator)
    return Node("number", name="scientific" if marked else "", value=value, step=step)


_cached_numeral = lru_cache(maxsize=4096)(_numeral)


@lru_cache(maxsize=128)
def _power_of_ten(exponent: int) -> Fraction:
    return Fraction(10) ** exponent


def product(factors: list[Node]) -> Node:
    """The factors multiplied, with `1.5 \\times 10^{3}` as the one decimal that it is."""
    if len(factors) == 1:
        return factors[0]
    mantissa, power = factors[:2]
    if mantissa.op == "number" and power.op == "pow" and power.args[0] == number(10) and is_integer(power.args[1]):
        exponent = power.args[1].value
        if abs(exponent) <= _MAX_EXPONENT and not mantissa.name:
            scale = _power_of_ten(int(exponent))
            step = mantissa.step and mantissa.step * scale
            return product([Node("number", name="scientific", value=mantissa.value * scale, step=step), *factors[2:]])
    return Node("mul", tuple(factors))


def mixed(whole: Node, fraction: Node) -> Node | None:
    """The mixed number that a whole number and the proper fraction after it make, if that is what they are."""
    if fraction.op != "div" or not all(map(is_integer, (whole, *fraction.args))):
        return None
    if not 0 < fraction.args[0].value < fraction.args[1].value:
        return None
    return Node("add", (whole, negated(fraction) if whole.value < 0 else fraction), "mixed")


def expand_repeating(text: str) -> str:
    """Write each repeating decimal as a fraction. One that trails off with no period is an ordinary decimal."""
    if "." not in text:
        return text
    text = _REPEATING.sub(lambda match: _fraction(match[1], match[2], "".join(filter(None, match.groups()[2:]))), text)
    return _TRAILING_OFF.sub(_trailing_off, text)


def _trailing_off(match: re.Match[str]) -> str:
    period = _PERIOD.fullmatch(match[2][:24])
    if period and len(match[2]) <= 24:
        return _fraction(match[1], period[1], period[2] or period[3])
    return f"{match[1]}.{match[2]}"


def _fraction(whole: str, fixed: str, period: str) -> str:
    value = (int(whole + fixed or 0) + Fraction(int(period), 10 ** len(period) - 1)) / 10 ** len(fixed)
    return f"{{\\frac{{{value.numerator}}}{{{value.denominator}}}}}"
