"""The two permitted API calls: the model catalog and streamed responses."""

from collections import deque
from collections.abc import Callable
from importlib import resources

import msgspec

from siwc_desktop.simulator.accounts import Grant
from siwc_desktop.simulator.cache import PromptCache
from siwc_desktop.simulator.counting import measure
from siwc_desktop.simulator.events import EventStream, Turn
from siwc_desktop.simulator.improvising import improvise
from siwc_desktop.simulator.issuer import Issuer
from siwc_desktop.simulator.limits import Limits
from siwc_desktop.simulator.records import Record
from siwc_desktop.simulator.script import Failed, Reply
from siwc_desktop.simulator.seal import Seal
from siwc_desktop.simulator.validation import RequestCheck, find_model
from siwc_desktop.simulator.wire import Answer, Json, error_body

Responder = Callable[[Record], Reply | str | None]

#: Entries that need a newer client are left out unless `client_version` says otherwise.
_DEFAULT_CLIENT_VERSION = "0.160.0"


class Api:
    def __init__(self, issuer: Issuer, limits: Limits, cache: PromptCache, pace: float) -> None:
        self.pace = pace
        self.replies: deque[Reply | str] = deque()
        self.responder: Responder | None = None
        sample = resources.files("siwc_desktop.simulator") / "catalog.json"
        self.catalog: Json = msgspec.json.decode(sample.read_bytes())
        self._issuer = issuer
        self._limits = limits
        self._cache = cache

    def models(self, record: Record) -> Answer:
        self._issuer.admit(record)
        client = _version(record.query.get("client_version", _DEFAULT_CLIENT_VERSION))
        models = [
            model
            for model in self.catalog["models"]
            if not isinstance(model, dict) or _version(model.get("minimal_client_version")) <= client
        ]
        return Answer(body={**self.catalog, "models": models})

    def responses(self, record: Record) -> EventStream:
        affinity = record.headers.get("session_id") or record.headers.get("session-id")
        return self.respond(record, self._issuer.admit(record), affinity)

    def respond(self, record: Record, grant: Grant, affinity: str | None) -> EventStream:
        """The prompt cache follows `affinity`, which is the header or the socket."""
        account = grant.registration.account.key
        model = find_model(record.body, self.catalog)
        seal = Seal(account, model["slug"])
        namespaces = RequestCheck(record.body, model, seal, self._limits).namespaces
        prompt = measure(record.body, seal)
        read = sum(part.tokens for part in prompt)
        turn = Turn(record, seal, namespaces, read, cached_tokens=0)
        window = model.get("max_context_window") or model.get("context_window")
        if any(limit and read > limit for limit in (window, self._limits.context_tokens)):
            message = "Your input exceeds the context window of this model."
            return EventStream(turn, Reply(Failed("context_length_exceeded", message, "input")))
        if affinity:
            effort = record.body.get("reasoning", {}).get("effort")
            turn.cached_tokens = self._cache.read((account, model["slug"], effort, affinity), prompt)
        return EventStream(turn, self._reply(turn))

    def other(self, record: Record) -> Answer:
        if record.path.startswith("/v1/"):
            code = "subscription_sharing_route_not_supported"
            return Answer(403, error_body(code, "This route is not supported."))
        return Answer(404, {"detail": "Not Found"})

    def _reply(self, turn: Turn) -> Reply:
        reply: Reply | str | None = None
        if self.replies:
            reply = self.replies.popleft()
        elif self.responder:
            reply = self.responder(turn.record)
        if reply is None:
            return improvise(turn.record.body, turn.namespaces, self.pace)
        return Reply(reply) if isinstance(reply, str) else reply


def _version(text: object) -> list[int]:
    return [int(number) for number in str(text).split(".") if number.isdecimal()]
