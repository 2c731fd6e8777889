"""The error tree. A subclass exists only where the caller's next step differs.

SiwcError         anything that a user should read
└── NetworkError  the route is at fault, so the window links to the Network page

No error holds a token, a prompt or a server's own words.
"""


class SiwcError(Exception):
    def __init__(
        self,
        code: str,
        message: str,
        next_step: str = "",
        *,
        status: int | None = None,
        request_id: str | None = None,
        retry_after_ms: int | None = None,
    ) -> None:
        super().__init__(code, message, next_step)
        self.code = code
        self.message = message
        self.next_step = next_step
        self.status = status
        self.request_id = request_id
        self.retry_after_ms = retry_after_ms

    @property
    def in_full(self) -> str:
        return f"{self.message} {self.next_step}".rstrip()

    def __str__(self) -> str:
        return f"{self.code}: {self.in_full}"


class NetworkError(SiwcError):
    #: False only when the request provably never left this machine.
    maybe_sent = True
