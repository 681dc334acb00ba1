"""The kernel's resource limits for a confined process, and how the host's hard limits compare with them."""

from __future__ import annotations

import math
import resource

from rewardq.limits import MIB
from workers.sandbox.inside.confine import Rlimits
from workers.sandbox.outcome import Limits

# Address space is only a backstop between readings: programs reserve far more than they touch, as for thread stacks.
_SPARE_ADDRESS_SPACE = 2560 * MIB
_NAMES = {
    resource.RLIMIT_CPU: "CPU time (ulimit -t)",
    resource.RLIMIT_AS: "address space (ulimit -v)",
    resource.RLIMIT_DATA: "data size (ulimit -d)",
    resource.RLIMIT_FSIZE: "file size (ulimit -f)",
}


def rlimits_for(limits: Limits, reserved_bytes: int = 0) -> tuple[Rlimits, list[str]]:
    """The limits to set, and a sentence for each that the host holds below what `limits` needs.

    `reserved_bytes` is the address space that the process inherits for its stack. Only soft limits are lowered. A
    program cannot raise them, and a hard CPU limit would end in a SIGKILL that looks like the host's.
    """
    address_space = limits.memory_bytes + _SPARE_ADDRESS_SPACE + reserved_bytes
    needs = {
        resource.RLIMIT_CPU: math.ceil(limits.cpu_seconds) + 1,
        resource.RLIMIT_AS: address_space,
        resource.RLIMIT_DATA: address_space,
        resource.RLIMIT_FSIZE: limits.output_bytes + 1,
    }
    rlimits, too_low = [], []
    for kind, need in needs.items():
        hard = resource.getrlimit(kind)[1]
        is_enough = hard == resource.RLIM_INFINITY or hard > need
        rlimits.append((kind, (need if is_enough else hard, hard)))
        if not is_enough:
            too_low.append(
                f"This host's hard limit on {_NAMES[kind]} is {_amount(kind, hard)},"
                f" where a program may need more than {_amount(kind, need)}."
            )
    return tuple(rlimits), too_low


def _amount(kind: int, value: int) -> str:
    return f"{value:,} s" if kind == resource.RLIMIT_CPU else f"{value / MIB:,.1f} MiB".replace(".0 ", " ")
