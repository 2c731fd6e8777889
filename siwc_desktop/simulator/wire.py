"""Replies and refusals in the shapes that the service uses."""

import secrets
from dataclasses import dataclass, field
from typing import Any

import msgspec

Json = dict[str, Any]

RESOURCE = "https://api.openai.com/v1"
PLAN_SCOPE = "chatgpt.tokens.use.direct"
IDENTITY_SCOPES = frozenset({"openid", "profile", "email", "offline_access"})
ALL_SCOPES = IDENTITY_SCOPES | {"resource.invoke", PLAN_SCOPE}


@dataclass
class Answer:
    """A whole reply that has not been sent yet. Text is sent as HTML, a dict as JSON."""

    status: int = 200
    body: Json | str | bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> tuple[bytes, dict[str, str]]:
        if isinstance(self.body, bytes):
            return self.body, dict(self.headers)
        if isinstance(self.body, str):
            return self.body.encode(), {"Content-Type": "text/html; charset=utf-8", **self.headers}
        return msgspec.json.encode(self.body), {"Content-Type": "application/json", **self.headers}


class RefusedError(Exception):
    """Ends a request early with this answer."""

    def __init__(self, status: int, body: Json | str) -> None:
        super().__init__(status)
        self.answer = Answer(status, body)


def error_body(
    code: str | None, message: str, param: str | None = None, kind: str = "invalid_request_error"
) -> Json:
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def oauth_body(error: str, reason: str | None = None, description: str | None = None) -> Json:
    fields = {"error": error, "error_reason": reason, "error_description": description}
    return {name: value for name, value in fields.items() if value is not None}


def parse_json(data: bytes) -> object:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def new_id(prefix: str, length: int = 48) -> str:
    return f"{prefix}_{secrets.token_hex(length)[:length]}"
