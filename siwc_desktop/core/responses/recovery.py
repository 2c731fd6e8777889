"""Decides what is sent next when a send fails before its reply has begun. Nothing else sends a request again.

Whatever is not in the table, or is still there after `MAX_SENDS`, is the caller's failure. Waiting is DSH's.
"""

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.sessions import Access, Sessions
from siwc_desktop.core.responses.contents import Contents
from siwc_desktop.core.responses.request.omissions import Kind, Reason
from siwc_desktop.core.responses.suspects import Guess, guesses, named_tool
from siwc_desktop.core.responses.transport.compression import Encoding
from siwc_desktop.core.responses.transport.exchange import Doubt
from siwc_desktop.core.responses.transport.http import LargePlainBodyError
from siwc_desktop.core.settings import TransportMode

MAX_SENDS = 10


Failure = Doubt | SiwcError


def may_refuse_additions(error: SiwcError) -> bool:
    """Nobody has confirmed that a plan takes added tools, or reported how it refuses them."""
    return error.code in (
        Code.REQUEST_REFUSED,
        Code.CAPABILITY_UNSUPPORTED,
        Code.TOOL_SCHEMA_REFUSED,
        Code.SERVICE_UNAVAILABLE,
        Code.RESPONSE_FAILED,
        Code.UNEXPECTED_STATUS,
    )


class Recovery:
    """Its public fields say how the next send goes."""

    def __init__(
        self,
        sessions: Sessions,
        access: Access,
        transport: TransportMode,
        encoding: Encoding,
        contents: Contents | None,
        *,
        may_fall_back: bool,
        may_compact: bool,
    ) -> None:
        """Without `contents`, the request goes whole or not at all."""
        self.access = access
        self.transport = transport
        self.encoding = encoding
        self.left_out: Guess = {}
        #: Those that the service has refused for this request.
        self._refused_encodings: set[Encoding] = set()
        self._sessions = sessions
        self._contents = contents
        self._may_fall_back = may_fall_back
        self._may_compact = may_compact
        self._sends = 0
        self._refused_tokens = 0
        #: The refusal that is being traced, the guesses left for it, and those that mended earlier ones.
        self._traced: object = None
        self._guesses: list[Guess] = []
        self._settled: Guess = {}

    async def after(self, failure: Failure) -> SiwcError | None:
        """None if the request is to go again. A row may also hand a truer error to the rows below it."""
        self._sends += 1
        outcome: Failure | None = failure
        for row in self._TABLE:
            if outcome is not None:
                outcome = await row(self, outcome)
        if outcome is None and self._sends < MAX_SENDS:
            return None
        last = outcome or failure
        return last if isinstance(last, SiwcError) else SiwcError(Code.RESPONSE_FAILED)

    async def _another_socket_then_http(self, failure: Failure) -> Failure | None:
        if failure is Doubt.SOCKET and not self._may_fall_back:
            return SiwcError(
                Code.CONNECTION_FAILED,
                tr("ChatGPT did not take the request over WebSocket."),
                tr("The service or a proxy may not allow WebSocket. Use HTTP."),
            )
        if failure is Doubt.SOCKET:
            self.transport = TransportMode.HTTP
        return None if failure in (Doubt.KEPT_SOCKET, Doubt.SOCKET) else failure

    async def _another_encoding(self, failure: Failure) -> Failure | None:
        if failure is Doubt.ENCODING:
            self._refused_encodings.add(self.encoding)
            self.encoding = Encoding.PLAIN
        elif isinstance(failure, LargePlainBodyError):
            self.encoding = Encoding.OTHER_ZSTD
        else:
            return failure
        if Encoding.OTHER_ZSTD not in self._refused_encodings:
            return None
        self.encoding = Encoding.PLAIN
        cause = tr("ChatGPT refused the request compressed, and it is too large to send uncompressed.")
        return SiwcError(Code.REQUEST_TOO_LARGE, cause)

    async def _a_renewed_token(self, failure: Failure) -> Failure | None:
        if not isinstance(failure, SiwcError):
            return failure
        if renewed := await self._sessions.after_refusal(failure, self.access, self._refused_tokens):
            self.access = renewed
            self._refused_tokens += 1
            return None
        return failure

    async def _without_the_refused_item(self, failure: Failure) -> Failure | None:
        contents = self._contents
        if not (contents and isinstance(failure, SiwcError)):
            return failure
        if self._may_compact and failure.code is Code.CONTEXT_WINDOW_EXCEEDED:
            return failure
        # A file can make the service fail, but nearly always such a fault passes.
        if failure.code is Code.SERVICE_UNAVAILABLE and not (
            failure.status == 500 and contents.keeps_failing()
        ):
            return failure
        if named := named_tool(failure, contents.sent):
            contents.blame(named)
        elif may_refuse_additions(failure) and contents.suspect_additions():
            return None
        if (refusal := (failure.code, named)) != self._traced:
            self._traced, self._settled = refusal, self.left_out
            self._guesses = self._guesses_for(failure, contents)
        if not self._guesses:
            return failure
        self.left_out = self._settled | self._guesses.pop(-1 if self._sends == MAX_SENDS - 1 else 0)
        return None

    def _guesses_for(self, error: SiwcError, contents: Contents) -> list[Guess]:
        new = set(contents.new)
        found = guesses(error, contents.sent, new, contents.suspects)
        if self._may_compact and error.code is Code.REQUEST_TOO_LARGE:
            # A new PDF may fit after a compaction.
            return [guess for guess in found if not any(each.kind is Kind.PDF for each in new & guess.keys())]
        if found and (waiting := contents.without_room):
            # These take the place of any that are left out, and may be refused too.
            found.append(found[-1] | dict.fromkeys(waiting, Reason.NO_ROOM))
        return found

    _TABLE = (_another_socket_then_http, _another_encoding, _a_renewed_token, _without_the_refused_item)
