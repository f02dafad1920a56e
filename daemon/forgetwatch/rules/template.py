"""Argument templates. A value is put in once, as data, and is never expanded again."""

import re
from collections.abc import Callable, Mapping
from typing import Any

_PLACEHOLDER = re.compile(r"\{([a-z_][a-z0-9_]*)\}")


def placeholders(template: object) -> set[str]:
    match template:
        case str():
            return set(_PLACEHOLDER.findall(template))
        case dict():
            return placeholders(list(template.values()))
        case list():
            return {name for part in template for name in placeholders(part)}
    return set()


def fill_text(template: str, values: Mapping[str, object], escape: Callable[[str], str]) -> str:
    def text(found: re.Match[str]) -> str:
        value = values[found[1]]
        return "" if value is None else escape(str(value))

    return _PLACEHOLDER.sub(text, template)


def fill(template: object, values: Mapping[str, object]) -> Any:
    """A lone placeholder keeps its value's type, and drops its key when the value is None."""
    match template:
        case str():
            alone = _PLACEHOLDER.fullmatch(template)
            return values[alone[1]] if alone else fill_text(template, values, str)
        case dict():
            filled = {key: fill(part, values) for key, part in template.items()}
            return {key: part for key, part in filled.items() if part is not None}
        case list():
            return [fill(part, values) for part in template]
    return template
