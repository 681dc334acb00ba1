"""Score math and code completions for GRPO on Celery workers."""

from rewardq import _lazy
from rewardq.checks import (
    Asserts,
    Call,
    Check,
    Choice,
    Combined,
    Constraints,
    Contest,
    Custom,
    LLMJudge,
    Math,
    Puzzle,
    Schema,
    Sql,
    Stdio,
    Text,
    ToolCalls,
)
from rewardq.checks.contest import Subtask
from rewardq.checks.problem_programs import Checker, Manager
from rewardq.client import AsyncClient, Client, connect
from rewardq.datasets import check_from
from rewardq.datasets.side_tables import SideTables
from rewardq.errors import GroupConflict, InvalidInput, Overloaded, RewardqError, Unavailable, UnknownGroup
from rewardq.results import Flag, Group, Result, RunResult, SubtaskResult, TestResult, Verdict

__all__ = [
    "Asserts",
    "AsyncClient",
    "Call",
    "Check",
    "Checker",
    "Choice",
    "Client",
    "Combined",
    "Constraints",
    "Contest",
    "Custom",
    "Flag",
    "Group",
    "GroupConflict",
    "InvalidInput",
    "LLMJudge",
    "Manager",
    "Math",
    "Overloaded",
    "Puzzle",
    "Result",
    "RewardqError",
    "RunResult",
    "Schema",
    "SideTables",
    "Sql",
    "Stdio",
    "Subtask",
    "SubtaskResult",
    "TestResult",
    "Text",
    "ToolCalls",
    "Unavailable",
    "UnknownGroup",
    "Verdict",
    "check_from",
    "connect",
]

__getattr__ = _lazy.submodules(__name__, "trainers")
