"""The error tree. A subclass exists only where the caller's next step differs.

SiwcError         anything that a user should read
└── NetworkError  the route is at fault, and the error says whether the request may have been sent

No error holds a token, a prompt or a server's own words. None is changed after it is raised.
"""

from typing import Final, Self

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.i18n import sentences


class SiwcError(Exception):
    def __init__(
        self,
        code: Code,
        message: str,
        next_step: str = "",
        *,
        status: int | None = None,
        request_id: str | None = None,
        retry_after_ms: int | None = None,
        deadline: Deadline | None = None,
    ) -> None:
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
