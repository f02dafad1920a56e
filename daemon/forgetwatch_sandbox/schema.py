"""The part of JSON Schema that Cairn's inputs use: what is advertised is what is enforced."""

import re
from typing import Any

Json = dict[str, Any]

_TYPES = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}


def record(required: Json, optional: Json | None = None) -> Json:
    return {
        "type": "object",
        "properties": required | (optional or {}),
        "required": list(required),
        "additionalProperties": False,
    }


def string(shortest: int, longest: int) -> Json:
    return {"type": "string", "minLength": shortest, "maxLength": longest}


def integer(least: int, most: int) -> Json:
    return {"type": "integer", "minimum": least, "maximum": most}


def one_of(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def some_of(*values: str) -> Json:
    return {
        "type": "array",
        "items": one_of(*values),
        "minItems": 1,
        "maxItems": len(values),
        "uniqueItems": True,
    }


def violation(schema: Json, value: Any, path: str = "input") -> str | None:
    """The first way in which the value breaks the schema, if any."""
    # Not isinstance, which would let true pass for an integer.
    if type(value) is not _TYPES[schema["type"]]:
        return f"{path}: expected {schema['type']}"
    if isinstance(value, dict):
        return _record_violation(schema, value, path)
    if isinstance(value, list):
        for item in value:
            if problem := violation(schema["items"], item, path):
                return problem
        fits = schema["minItems"] <= len(value) == len(set(value)) <= schema["maxItems"]
    elif "enum" in schema:
        fits = value in schema["enum"]
    elif isinstance(value, str) and "pattern" in schema:
        fits = re.fullmatch(schema["pattern"], value) is not None
    elif isinstance(value, str):
        # Cairn is JavaScript, which counts UTF-16 units.
        length = len(value.encode("utf-16-le", "surrogatepass")) // 2
        fits = schema["minLength"] <= length <= schema["maxLength"]
    else:
        fits = isinstance(value, bool) or schema["minimum"] <= value <= schema["maximum"]
    return None if fits else f"{path}: invalid value"


def _record_violation(schema: Json, value: Json, path: str) -> str | None:
    properties = schema.get("properties", {})
    for name in schema.get("required", ()):
        if name not in value:
            return f"{path}.{name}: required"
    for name, item in value.items():
        if name in properties:
            if problem := violation(properties[name], item, f"{path}.{name}"):
                return problem
        elif schema.get("additionalProperties") is False:
            return f"{path}: unrecognized key {name!r}"
    return None
