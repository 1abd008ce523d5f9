"""Stand-ins for the HTTP services that a worker calls."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from spotdrill.spec.values import Duration, Model, Text, bare_value_is, matching

READS = ("GET", "HEAD", "OPTIONS")

_LABEL = r"[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?"
_HOST = re.compile(rf"(?!(.*\.)?localhost$|[\d.]+$)(\*\.)?{_LABEL}(\.{_LABEL})*")
_NOT_A_HOST = "is {!r}. Give only a name, such as api.vendor.com or *.vendor.com, with no scheme, port or path"
_PLACEHOLDER = re.compile(r"\$?\{[\w.]+\}|(?<=/):\w+")

Host = Annotated[Text, AfterValidator(str.lower), matching(_HOST, _NOT_A_HOST)]
Hosts = Annotated[
    tuple[Host, ...], BeforeValidator(lambda host: [host] if isinstance(host, str) else host, tuple[Host, ...] | Host)
]
Method = Annotated[Text, AfterValidator(str.upper), matching("[A-Z]+", "is {!r}. Use a method such as GET or POST")]
Path = Annotated[Text, matching(r"/[^\s?]*", "is {!r}. Write a path like /v1/charges or /v1/users/*, with no query")]
HeaderName = Annotated[Text, matching(r"(?a)[\w-]+", "is {!r}, which is not the name of a header")]
HeaderValue = Annotated[Text, matching(r"[^\r\n]*", "is {!r}, but a header has one line. Remove the line break")]


class Reply(Model):
    status: int = Field(200, ge=200, le=599)
    """May stand alone."""
    content: JsonValue = Field(default_factory=dict, alias="json")
    """The body, as JSON."""
    body: Text | None = None
    """The body, as text."""
    headers: dict[HeaderName, HeaderValue] = Field(default_factory=dict)
    """By name."""
    delay: Duration | None = None
    """By default the stub's."""

    _short_form = bare_value_is("status", int)

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.body is not None and "content" in self.model_fields_set:
            raise ValueError("has both `json` and `body`. Keep one")
        return self


class Route(Model):
    method: Method | None = None
    """By default any."""
    path: Path
    """`*`, `{name}` and `:name` match any text."""
    reply: Reply = Field(default_factory=Reply)
    """Its keys may stand beside `path`."""
    once: bool | None = None
    """By default the stub's."""

    @model_validator(mode="before")
    @classmethod
    def _reply_may_be_inline(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(reply := data.get("reply", {}), dict):
            return data
        inline = {key: value for key, value in data.items() if key not in cls.model_fields}
        return {key: value for key, value in data.items() if key not in inline} | {"reply": inline | reply}

    def matches(self, method: str, path: str) -> bool:
        return self.method in (None, method) and fnmatchcase(path, _PLACEHOLDER.sub("*", self.path))


def _as_routes(routes: Any) -> Any:
    """`POST /v1/charges: REPLY` is short for an entry of the list."""
    if not isinstance(routes, dict):
        return routes
    listed = []
    for key, reply in routes.items():
        method, _, path = str(key).strip().rpartition(" ")
        settings = reply if isinstance(reply, dict) else {"reply": reply or {}}
        listed.append({"method": method.strip() or None, "path": path} | settings)
    return listed


class Stub(Model):
    host: Hosts = ()
    """Names such as `*.vendor.com`, on ports 443 and 80. With none, use `${stubs.NAME.url}`."""
    routes: Annotated[tuple[Route, ...], BeforeValidator(_as_routes, tuple[Route, ...] | dict[str, Any])] = ()
    """A list, or a mapping such as `POST /v1/charges: REPLY`. The first match wins."""
    reply: Reply | None = None
    """Where no route matches. By default 200 and `{}`, or 404 if there are routes."""
    delay: Duration = 0
    """A call takes effect as it arrives, and its reply waits."""
    once: bool = False
    """Each call but GET, HEAD and OPTIONS must happen once for a job."""
    idempotency_key: Text = "Idempotency-Key"
    """A header, or a field of the query, form or JSON. Case, `-`, `_` and a leading `X-` do not matter."""

    _short_form = bare_value_is("host")

    def serves(self, host: str) -> bool:
        return any(fnmatchcase(host, pattern) for pattern in self.host)

    def route_for(self, method: str, path: str) -> Route | None:
        if route := next((route for route in self.routes if route.matches(method, path)), None):
            return route
        return Route(path="/*", reply=self.reply or Reply()) if self.reply or not self.routes else None
