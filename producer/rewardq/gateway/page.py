"""The OpenAPI description as a page that needs nothing from the internet."""

from __future__ import annotations

import json
import re
from html import escape
from importlib.resources import files
from typing import Any


def render(schema: dict[str, Any]) -> str:
    sections = [
        _section(method.upper(), path, operation, schema["components"]["schemas"])
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    ]
    token = '<label>Token <input id="token" type="password" autocomplete="off"></label>' if "security" in schema else ""
    template = files("rewardq.gateway").joinpath("page.html").read_text(encoding="utf-8")
    return template.replace("<!-- token -->", token).replace("<!-- operations -->", "\n".join(sections))


def _section(method: str, path: str, operation: dict[str, Any], models: dict[str, Any]) -> str:
    request, reply = (_model(body, models) for body in (operation.get("requestBody"), operation["responses"]["200"]))
    example = "".join(
        f'<textarea aria-label="Request body" spellcheck="false">{escape(json.dumps(body))}</textarea>'
        for body in request.get("examples", ())
    )
    return (
        f'<form data-method="{method}" data-path="{escape(path)}"><h2><small>{method}</small> {escape(path)}</h2>'
        f"<p>{_text(operation['description'])}</p>{_table('Request', request)}{_table('Reply', reply)}"
        f"{example}<button>Send</button><output></output></form>"
    )


def _model(body: dict[str, Any] | None, models: dict[str, Any]) -> dict[str, Any]:
    reference = body["content"]["application/json"]["schema"].get("$ref", "") if body else ""
    return dict(models.get(reference.rpartition("/")[2], {}))


def _table(title: str, model: dict[str, Any]) -> str:
    rows = [
        f"<tr><td><code>{escape(name)}</code></td><td>{escape(_type(field))}</td>"
        f"<td>{_text(field.get('description', '') + _default(field))}</td></tr>"
        for name, field in model.get("properties", {}).items()
    ]
    return f"<table><caption>{title}</caption>{''.join(rows)}</table>" if rows else ""


def _type(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        return " or ".join(map(_type, field["anyOf"]))
    if field.get("type") == "array":
        return f"[{_type(field['items'])}]"
    return str(field.get("type", "object" if "$ref" in field else "any"))


def _default(field: dict[str, Any]) -> str:
    return f" Default: `{json.dumps(field['default'])}`." if "default" in field else ""


def _text(markdown: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(markdown))
