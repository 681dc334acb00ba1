"""The kinds of check, as typed records that the producer and the workers share."""

from rewardq.checks.asserts import Asserts
from rewardq.checks.base import Check
from rewardq.checks.call import Call
from rewardq.checks.choice import Choice
from rewardq.checks.code import CodeCheck
from rewardq.checks.combined import Combined
from rewardq.checks.constraints import Constraints
from rewardq.checks.contest import Contest
from rewardq.checks.custom import Custom
from rewardq.checks.kinds import KINDS, REWARD_KINDS, from_fields
from rewardq.checks.llm_judge import LLMJudge
from rewardq.checks.math import Math
from rewardq.checks.puzzle import Puzzle
from rewardq.checks.schema import Schema
from rewardq.checks.sql import Sql
from rewardq.checks.stdio import Stdio
from rewardq.checks.text import Text
from rewardq.checks.tool_calls import ToolCalls

__all__ = [
    "KINDS",
    "REWARD_KINDS",
    "Asserts",
    "Call",
    "Check",
    "Choice",
    "CodeCheck",
    "Combined",
    "Constraints",
    "Contest",
    "Custom",
    "LLMJudge",
    "Math",
    "Puzzle",
    "Schema",
    "Sql",
    "Stdio",
    "Text",
    "ToolCalls",
    "from_fields",
]
