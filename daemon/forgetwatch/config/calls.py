"""One call of an `mcp` or `http` target: what to send, and where things are in the reply."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, Field, JsonValue, StrictInt

from forgetwatch.config.fields import Section
from forgetwatch.rules.template import placeholders


def _compiles(expression: str) -> str:
    try:
        jmespath.compile(expression)
    except JMESPathError:
        raise ValueError("is not a JMESPath expression") from None
    return expression


Expression = Annotated[str, AfterValidator(_compiles)]

_PAGING = {"page", "offset", "cursor"}
# What a call of each role must use, and what else it may.
_PLACEHOLDERS = {
    "search": ({"topic"}, {"limit"}),
    "get": ({"id"}, set()),
    "history": ({"id"}, set()),
    "list": (set(), {"limit"} | _PAGING),
    "forget": ({"id"}, set()),
    "remember": ({"text"}, {"id", "topic"}),
}


class Call(Section):
    role: Literal["search", "get", "history", "list", "forget", "remember"]
    tool: str | None = None
    arguments: dict[str, JsonValue] = {}
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    path: Annotated[str, Field(pattern=r"^/[^?#\s]*$")] | None = None
    query: dict[str, str | int | float | bool] = {}
    body: JsonValue = None
    limit: Annotated[StrictInt, Field(ge=1)] = 100
    first_page: Literal[0, 1] = 1
    memories: Expression | None = None
    columns: bool = False
    id: Expression = "id"
    text: Expression | None = None
    source: Expression | None = None
    created_at: Expression | None = None
    ok: Expression | None = None
    not_found: Expression | None = None
    not_found_status: list[Literal[204, 400, 404, 410, 422]] = []
    more: Expression | None = None
    next: Expression | None = None
    total: Expression | None = None

    @cached_property
    def uses(self) -> set[str]:
        return placeholders([self.arguments, self.path, self.query, self.body])

    def check(self, name: str, kind: str, scope: Mapping[str, str]) -> None:
        needed, allowed = _PLACEHOLDERS[self.role]
        used = self.uses
        problem = None
        if kind == "mcp" and (not self.tool or self.path):
            problem = "needs tool, and takes no path"
        elif kind == "http" and (not self.path or self.tool):
            problem = "needs path, and takes no tool"
        elif missing := needed - used:
            problem = f"must use {{{missing.pop()}}}"
        elif clash := (needed | allowed) & set(scope):
            problem = f"uses {{{clash.pop()}}} itself, so scope cannot set it"
        elif unknown := used - needed - allowed - set(scope):
            problem = f"uses {{{min(unknown)}}}: set it in the target's scope"
        elif is_read(self) and not self.memories:
            problem = "needs memories"
        elif is_read(self) and self.method not in ("GET", "POST"):
            problem = "is a read, so its method must be GET or POST"
        elif self.role == "list":
            problem = self._listing_problem()
        if problem:
            raise ValueError(f"calls.{name} {problem}")

    def _listing_problem(self) -> str | None:
        """A listing proves absence, so its end must be told from a page that was cut short."""
        paging = self.uses & _PAGING
        if len(paging) > 1:
            return "can use only one of {page}, {offset} and {cursor}"
        if "cursor" in paging and not self.next:
            return "uses {cursor}, so it needs next"
        if "cursor" in placeholders(self.path):
            return "cannot have {cursor} in its path, as the first page has none"
        if "limit" in self.uses and not (paging or self.more or self.total):
            return "uses {limit}, which a server may cap, so it needs paging, more or total"
        if self.not_found or self.not_found_status:
            return "lists the control at least, so it takes no not_found"
        return None


def is_read(call: Call) -> bool:
    return call.role not in ("forget", "remember")
