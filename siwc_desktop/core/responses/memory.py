"""What one attempt leaves for DSH's next attempt in the same session. It is kept in memory, and bounded."""

from dataclasses import dataclass, field

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.cache_misses import Step
from siwc_desktop.core.responses.request.omissions import Reason

_REMEMBERED_SESSIONS = 256
_INVALID_CALLS = (Code.TOOL_UNDECLARED, Code.TOOL_NAMESPACE_WRONG, Code.TOOL_ARGUMENTS_MALFORMED)
_INVALID_CALL_RETRIES = 2


@dataclass
class SessionMemory:
    #: By `key_on`. A summary, or a step that fails, can find one that no notice records yet.
    left_out: dict[str, Reason] = field(default_factory=dict)
    #: How many sends in a row have met an internal server error.
    server_errors: int = 0
    #: The service has refused added tools, and taken them in the list.
    needs_whole_list: bool = False
    #: The added tools that the service has taken since its last refusal.
    accepted_additions: frozenset[str] = frozenset()
    last_step: Step | None = None
    #: A step, told by its number of messages, and how many invalid tool calls the model has made in it.
    _invalid_calls: tuple[int, int] = (0, 0)

    def limit_retries(self, error: SiwcError, step: int) -> SiwcError:
        """Each retry uses the plan, so a model that keeps making invalid calls ends the turn."""
        if error.code not in _INVALID_CALLS:
            return error
        last_step, count = self._invalid_calls
        count = count + 1 if step == last_step else 1
        if count > _INVALID_CALL_RETRIES:
            self.forget_invalid_calls()
            return SiwcError(Code.TOOL_CALLS_INVALID, request_id=error.request_id, cause=error.message)
        self._invalid_calls = (step, count)
        return error

    def forget_invalid_calls(self) -> None:
        self._invalid_calls = (0, 0)


class SessionMemories:
    def __init__(self) -> None:
        self._by_session: dict[str | None, SessionMemory] = {}

    def of(self, session: str | None) -> SessionMemory:
        memory = self._by_session[session] = self._by_session.pop(session, SessionMemory())
        if len(self._by_session) > _REMEMBERED_SESSIONS:
            del self._by_session[next(iter(self._by_session))]
        return memory
