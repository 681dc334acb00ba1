"""NeMo Gym's rows, and the items of a response."""

import json


def row(agent, **columns):
    asked = {"input": [{"role": "user", "content": "What is $2 + 2$?"}]}
    return {"responses_create_params": asked, "agent_ref": {"type": "responses_api_agents", "name": agent}, **columns}


def said(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}


def thought(text):
    return {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": text}]}


def called(**arguments):
    return {"type": "function_call", "call_id": "c", "name": "f", "arguments": json.dumps(arguments)}


def tool_output(text):
    return {"type": "function_call_output", "call_id": "c", "output": text}


MATH_ROW = row("math_with_judge_simple_agent", expected_answer="4")
CALL_ROW = row("single_step_tool_use_with_argument_comparison_agent", expected_action=called(n=1))
SCHEMA_ROW = row(
    "structured_outputs_simple_agent",
    schema_type="json",
    schema_str=json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}}),
)
