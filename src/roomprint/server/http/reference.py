"""The OpenAPI schema, and a page that shows it with no script and nothing fetched from elsewhere."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from jinja2 import Environment

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>roomprint API</title>
{%- macro type(s) -%}
  {%- if "$ref" in s %}{% set name = s["$ref"].split("/")[-1] %}<a href="#{{ name }}">{{ name }}</a>
  {%- elif s.anyOf or s.oneOf %}{% for one in s.anyOf or s.oneOf -%}
    {{ " or " if not loop.first }}{{ type(one) }}{% endfor %}
  {%- elif s.enum %}{{ s.enum | join(" | ") }}
  {%- elif s.prefixItems %}[{% for one in s.prefixItems %}{{ ", " if not loop.first }}{{ type(one) }}{% endfor %}]
  {%- elif s.type == "array" %}list of {{ type(s["items"]) }}
  {%- else %}{{ s.format or s.type }}{% endif %}
{%- endmacro %}
{%- macro entry(name, s, required, text) %}
  <li><code>{{ name }}</code>{{ " (required)" if required }}: {{ type(s) }}{{ ". " ~ text if text }}
{%- endmacro %}
{%- macro content(title, part) %}{% for kind, media in part.get("content", {}).items() %}
  <li>{{ title }} ({{ kind }}): {{ type(media.schema) }}{% endfor %}
{%- endmacro %}
<h1>roomprint API {{ info.version }}</h1><p>{{ info.description }} <a href="openapi.json">OpenAPI schema</a>
{% for path, operations in paths.items() %}{% for method, operation in operations.items() %}
<h3><code>{{ method | upper }} {{ path }}</code></h3><p>{{ operation.description }}<ul>
{% for p in operation.parameters if p.name != "site" %}
  {{ entry(p.name, p.schema, p.required, p.description) }}{% endfor %}
{{ content("Body", operation.get("requestBody", {})) }}
{% for status, reply in operation.responses.items() if status < "3" %}{{ content("Reply", reply) }}{% endfor %}</ul>
{% endfor %}{% endfor %}
<h2>Objects</h2>
{% for name, s in components.schemas.items() %}<h3 id="{{ name }}">{{ name }}</h3><p>{{ s.description }}<ul>
{% for key, p in s.get("properties", {}).items() %}
  {{ entry(key, p, key in s.get("required", ()), p.description) }}{% endfor %}
</ul>{% endfor %}</html>"""


def schema(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        found = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
        found["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        app.openapi_schema = found | {"security": [{"key": []}]}
    return app.openapi_schema


def page(app: FastAPI) -> str:
    return Environment(autoescape=True).from_string(_PAGE).render(schema(app))
