"""Follows each request of this process: into the live file while it runs, and into the ledger at its end.

It never guesses what follows a failure. Whoever retries says so, and so does whoever gives a summary up.
"""

import itertools
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import discard_drafts, write_atomically
from siwc_desktop.base.locks import locked
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.home import Home
from siwc_desktop.core.settings import SettingsFile
from siwc_desktop.core.usage.cache_health import Outcome, outcome_of, read_health
from siwc_desktop.core.usage.entries import CANCELLED, OK, Entry, Purpose
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.core.usage.misses import Miss
from siwc_desktop.core.usage.notices import NoticeKind, save_event
from siwc_desktop.core.usage.writer import LedgerWriter, QueuedWriter

_MAX_NAME_LENGTH = 100
_REMEMBERED_ENDINGS = 256
#: The user caused these, or they are a step of normal work.
_NO_FAILURES = (Code.PLUGIN_DISPOSED, Code.ACCOUNT_CHANGED, Code.SIGNED_OUT, Code.IMAGE_OFFLOAD_REQUIRED)
_SUMMARIES = (Purpose.COMPACTION, Purpose.COMPACTION_PIECE)
#: Only these can follow a reply that went through. Any other failure belongs to a later attempt.
_SUMMARY_VERDICTS = (Code.SIWC_SUMMARY_INVALID, Code.SIWC_SUMMARY_REJECTED, Code.SIWC_SUMMARY_TOO_LARGE)


def _name(text: str) -> str:
    return text[:_MAX_NAME_LENGTH].encode(errors="replace").decode()


def _save_outcomes(path: Path, outcomes: Iterable[Outcome]) -> None:
    """Under the lock, so that only one process announces that steps keep missing."""
    with locked(path.with_suffix(".lock")):
        health = before = read_health(path)
        for outcome in outcomes:
            health = health.after(outcome)
        if health != before:
            discard_drafts(path)
            write_atomically(path, msgspec.json.encode(health))
        if health.keeps_missing and not before.keeps_missing:
            save_event(path.parent, NoticeKind.CACHE_MISSING, health.last_miss_at)


class Ending(NamedTuple):
    #: None after a success or a cancel.
    failure: Exception | None
    cancelled: bool = False
    #: Input, cached, output and reasoning tokens, as the ledger counts them.
    tokens: tuple[int, int, int, int] = (0, 0, 0, 0)
    miss: Miss | None = None

    @property
    def code(self) -> str:
        if isinstance(self.failure, SiwcError):
            return self.failure.code.value
        return Code.BRIDGE_INTERNAL_ERROR.value if self.failure else CANCELLED if self.cancelled else OK


class Tracked:
    """One attempt. It is used on the event loop, and no method blocks or raises."""

    def __init__(self, tracker: "Tracker", shown: LiveRequest, session: str | None, step: int) -> None:
        self._tracker = tracker
        self.shown = shown
        #: These two tell DSH's next attempt at the same request. They stay in memory.
        self.session, self.step = session, step
        self.account = ""
        self.sends = 0
        self.met_outage = False

    def enter(self, stage: Stage) -> None:
        """A request that is sent again goes back to an earlier stage."""
        if stage is not self.shown.stage:
            self.sends += stage is Stage.UPLOADING
            self.shown = replace(self.shown, stage=stage, stage_at=self._tracker.clock())
            self._tracker.publish()

    def end(self, ending: Ending) -> None:
        self._tracker.end(self, ending)


class Tracker:
    def __init__(
        self,
        home: Home,
        settings: SettingsFile,
        accounts: Document[Accounts],
        clock: Callable[[], float],
        on_attempt: Callable[[str, Entry], None],
    ) -> None:
        """`on_attempt` is given each attempt of a task, at its end."""
        self.clock = clock
        self._on_attempt = on_attempt
        self.writer = LedgerWriter(home.usage_file)
        self._cache_file = home.cache_steps_file
        self._cache = QueuedWriter(self._cache_file, _save_outcomes)
        self._settings = settings
        self._accounts = accounts
        self._folder = home.accounts_folder
        self._file = LiveFile(home.running_folder)
        self._process = Process(1, os.urandom(8).hex(), os.getpid(), clock(), __version__)
        self._requests: dict[int, Tracked] = {}
        self._ids = itertools.count(1)
        #: The last attempt of each session and purpose, until the next begins. The oldest is first.
        self._ended: dict[tuple[str | None, Purpose], tuple[Tracked, Entry]] = {}

    @property
    def process(self) -> Process:
        return self._process

    @property
    def _profile(self) -> str:
        return _name(self._process.profile)

    def serve(self, host: Host) -> None:
        """Show this process as a running DSH, also while it has no request."""
        self._process = replace(self._process, host=host)
        self.publish()

    def begin(
        self, model: str, purpose: str | None, session: str | None, step: int, task: str | None = None
    ) -> Tracked:
        """A retry has the same `session` (for a search, its ID) and `step` (the number of messages)."""
        now, kind = self.clock(), self._purpose(purpose, session)
        shown = LiveRequest(
            next(self._ids), _name(model), kind, Stage.PREPARING, now, now, task=task and _name(task)
        )
        for earlier in _SUMMARIES if kind in _SUMMARIES else [kind]:
            self._ended.pop((session, earlier), None)
        for paused in [each for each in self._requests.values() if each.shown.retry_at is not None]:
            before, overdue = paused.shown, paused.shown.is_overdue(now)
            follows = (paused.session, before.purpose) == (session, kind)
            if follows or overdue:
                del self._requests[before.id]
            if follows and not overdue and paused.step == step:
                kept = {"id": before.id, "started_at": before.started_at, "last_failure": before.last_failure}
                shown = replace(shown, attempt=before.attempt + 1, **kept)
        tracked = self._requests[shown.id] = Tracked(self, shown, session, step)
        self.publish()
        return tracked

    def end(self, tracked: Tracked, ending: Ending) -> None:
        shown, now = tracked.shown, self.clock()
        outcome = CANCELLED if ending.code in _NO_FAILURES else ending.code
        names = tracked.account, shown.model, self._profile
        entry = Entry(now, *names, shown.purpose, outcome, tracked.sends, *ending.tokens, ending.miss)
        del self._requests[shown.id]
        tracked.shown = replace(shown, last_failure=ending.code)
        tracked.met_outage = isinstance(ending.failure, SiwcError) and ending.failure.is_outage
        self._ended[tracked.session, shown.purpose] = tracked, entry
        if len(self._ended) > _REMEMBERED_ENDINGS:
            del self._ended[next(iter(self._ended))]
        self.publish()
        if tracked.sends or outcome != CANCELLED:
            self._record(entry)
            if shown.task:
                self._on_attempt(shown.task, entry)
        if of_the_cache := outcome_of(entry):
            self._cache.write(of_the_cache)

    def retry_in(self, session: str | None, purpose: Purpose, seconds: float | None) -> None:
        """Show that the attempt which has just failed is sent again after this pause. None withdraws that."""
        tracked, _ = self._ended.get((session, purpose), (None, None))
        if tracked is None or tracked.shown.last_failure == OK:
            return  # It failed before it reached this process.
        if seconds is None:
            self._requests.pop(tracked.shown.id, None)
        else:
            now = self.clock()
            stage = Stage.WAITING_FOR_NETWORK if tracked.met_outage else Stage.WAITING_TO_RETRY
            tracked.shown = replace(tracked.shown, stage=stage, stage_at=now, retry_at=now + seconds)
            self._requests[tracked.shown.id] = tracked
        self.publish()

    def note_failure(self, model: str, purpose: Purpose, code: Code) -> None:
        """Record a failure outside any attempt, such as that of finding the model."""
        account = ""
        with suppress(SiwcError):  # With no usable account, the row names none.
            account = usable(self._accounts.read()).id
        if code not in _NO_FAILURES:
            self._record(Entry(self.clock(), account, _name(model), self._profile, purpose, code.value, 0))

    def summary_failed(self, session: str | None, model: str, code: Code, *, final: bool = True) -> None:
        """A summary is no checkpoint. If `final`, the plugin has given it up, or DSH has refused it."""
        if code in _NO_FAILURES:
            return
        if final:
            save_event(self._folder, NoticeKind.COMPACTION_FAILED, self.clock(), code.value)
        last = None
        for purpose in _SUMMARIES:
            self.retry_in(session, purpose, None)
            _, last = self._ended.pop((session, purpose), (None, last))
        if last and (last.purpose, last.outcome) == (Purpose.COMPACTION, OK) and code in _SUMMARY_VERDICTS:
            self._record(refused := last._replace(outcome=code.value))
            if session:
                self._on_attempt(session, refused)
        elif not (last and last.outcome == code):
            self.note_failure(model, Purpose.COMPACTION, code)

    def publish(self) -> None:
        if self._requests or self._process.host:
            requests = tuple(each.shown for each in self._requests.values())
            self._file.write(replace(self._process, requests=requests))
        else:
            self._file.remove()

    async def clear(self) -> None:
        await self.writer.clear()
        await self._cache.flush()
        with suppress(OSError):  # It holds no usage, and its warning ends by itself.
            self._cache_file.unlink()

    async def aclose(self) -> None:
        self._process = replace(self._process, host=None)
        self._file.remove()
        await self.writer.flush()
        await self._cache.flush()

    def _purpose(self, given: str | None, session: str | None) -> Purpose:
        if self._process.host is None and given != Purpose.SEARCH:
            return Purpose.CHECK
        return Purpose.CHAT if given is None and session else Purpose(given or Purpose.OTHER)

    def _record(self, entry: Entry) -> None:
        # Settings that cannot be read may hold the off switch.
        with suppress(SiwcError):
            if self._settings.current().record_usage:
                self.writer.write(entry)
            else:
                self.writer.discard()
