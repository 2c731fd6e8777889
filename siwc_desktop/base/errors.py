"""The error tree. A subclass exists only where the caller's next step differs.

SiwcError         anything that a user should read
└── NetworkError  the route is at fault, and the error says whether the request may have been sent

No error holds a token, a prompt or a server's own words. None is changed after it is raised.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Final, Self

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.base.places import advice, with_places

_OPTIONAL = re.compile(r"\[([^]|]*\{(\w+)[^]|]*)\|?([^]]*)\]")


class SiwcError(Exception):
    """The words are those of the code's row, filled in with `fields`. Give others only to be more exact."""

    def __init__(
        self,
        code: Code,
        /,
        message: str | None = None,
        next_step: str | None = None,
        *,
        status: int | None = None,
        request_id: str | None = None,
        retry_after_ms: int | None = None,
        deadline: Deadline | None = None,
        **fields: object,
    ) -> None:
        row = deadline or code
        message = _worded(row.message, fields) if message is None else message
        next_step = _worded(row.next_step, fields) if next_step is None else next_step
        super().__init__(code, message, next_step)
        self.code: Final = code
        self.message: Final = message
        self.next_step: Final = next_step
        self.status: Final = status
        self.request_id: Final = request_id
        self.retry_after_ms: Final = retry_after_ms
        self.deadline: Final = deadline

    def replace(self, **fields: object) -> Self:
        """A copy of the same type, with these fields replaced."""
        copy = type(self).__new__(type(self), *self.args)
        vars(copy).update(vars(self), **fields)
        return copy

    @property
    def is_outage(self) -> bool:
        """Whether nothing was sent, because a route that has worked is down."""
        return False

    @property
    def in_full(self) -> str:
        return sentences(self.message, self.next_step)

    @property
    def references(self) -> list[str]:
        """What to search for, or to quote to support."""
        facts = (self.code, self.deadline, f"HTTP {self.status}" if self.status else None, self.request_id)
        return [fact for fact in facts if fact]

    def __str__(self) -> str:
        return f"{self.code}: {self.in_full}" + (f" ({self.deadline})" if self.deadline else "")


class NetworkError(SiwcError):
    #: False only when the request provably never left this machine.
    maybe_sent = True


def explain(code: str) -> SiwcError:
    """The error behind a stored code or deadline token. A newer version may have saved an unknown one."""
    if code in set(Deadline):
        return SiwcError(Code.TIMEOUT, deadline=Deadline(code))
    known = Code.__members__.get(code)
    with suppress(KeyError):  # Its words need a detail, so no request ends with it.
        if known:
            return SiwcError(known)
    message = tr("The request failed with {code}.", code=code)
    return SiwcError(known or Code.UNEXPECTED_ERROR, message, advice("Run the checks {at.CHECKS}."))


def _worded(text: str, fields: Mapping[str, object]) -> str:
    chosen = _OPTIONAL.sub(
        lambda part: part[1] if fields.get(part[2]) not in (None, "") else part[3], tr(text)
    )
    return with_places(chosen).format_map(fields)
