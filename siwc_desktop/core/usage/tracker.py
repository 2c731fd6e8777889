"""Follows each request of this process: into the live file while it runs, and into the ledger at its end."""

import itertools
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.home import Home
from siwc_desktop.core.settings import SettingsFile
from siwc_desktop.core.usage.entries import CANCELLED, OK, Entry, Purpose
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.core.usage.notices import save_compaction_failure
from siwc_desktop.core.usage.writer import LedgerWriter

_MAX_NAME_LENGTH = 100
#: DSH's backoff, as the plugin sets it up. DSH gives up rather than wait longer.
FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60
#: The user caused these, or they are a step of normal work.
_NO_FAILURES = (Code.PLUGIN_DISPOSED, Code.ACCOUNT_CHANGED, Code.SIGNED_OUT, Code.IMAGE_OFFLOAD_REQUIRED)


def retry_pause(error: SiwcError, attempt: int, max_retries: int) -> float | None:
    """The seconds between that attempt, counted from 1, and the next. None if there is no next one."""
    backoff = min(FIRST_PAUSE_SECONDS * 2.0 ** min(attempt - 1, 16), _LONGEST_PAUSE_SECONDS)
    pause = error.retry_after_ms / 1000 if error.retry_after_ms else backoff
    retried = error.code.reaction.retries and attempt <= max_retries and pause <= _LONGEST_PAUSE_SECONDS
    return pause if retried else None


def _name(text: str) -> str:
    return text[:_MAX_NAME_LENGTH].encode(errors="replace").decode()


class Ending(NamedTuple):
    #: None after a success or a cancel.
    failure: Exception | None
    cancelled: bool = False
    #: Whether any of the reply had arrived.
    had_content: bool = False
    #: Input, cached, output and reasoning tokens, as the ledger counts them.
    tokens: tuple[int, int, int, int] = (0, 0, 0, 0)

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
        self, home: Home, settings: SettingsFile, accounts: Document[Accounts], clock: Callable[[], float]
    ) -> None:
        self.clock = clock
        self.writer = LedgerWriter(home.usage_file)
        self._settings = settings
        self._accounts = accounts
        self._failure_file = home.compaction_failure_file
        self._file = LiveFile(home.running_folder)
        self._process = Process(1, os.urandom(8).hex(), os.getpid(), clock(), __version__)
        self._requests: dict[int, Tracked] = {}
        self._ids = itertools.count(1)
        #: The latest summary, if the model finished it. The plugin or DSH may still refuse it.
        self._summary: Entry | None = None
        #: The session and step of the summary whose failure is shown.
        self._failed_summary: tuple[str | None, int] | None = None

    @property
    def _profile(self) -> str:
        return _name(self._process.profile)

    def serve(self, host: Host) -> None:
        """Show this process as a running DSH, also while it has no request."""
        self._process = replace(self._process, host=host)
        self.publish()

    def begin(self, model: str, purpose: str | None, session: str | None, step: int) -> Tracked:
        """A retry has the same `session` (for a search, its ID) and `step` (the number of messages)."""
        now, kind = self.clock(), self._purpose(purpose, session)
        shown = LiveRequest(next(self._ids), _name(model), kind, Stage.PREPARING, now, now)
        if kind is Purpose.COMPACTION:
            self._summary = None
        for paused in self._paused():
            before, overdue = paused.shown, paused.shown.is_overdue(now)
            follows = (paused.session, before.purpose) == (session, kind)
            if follows or overdue:
                del self._requests[before.id]
            if follows and not overdue and paused.step == step:
                kept = {"id": before.id, "started_at": before.started_at, "last_failure": before.last_failure}
                shown = replace(shown, attempt=before.attempt + 1, **kept)
        # A refused summary may be sent again at once without a PDF, and has then not failed yet.
        if kind is Purpose.COMPACTION and self._failed_summary == (session, step):
            self._failed_summary = None
            with suppress(OSError):
                self._failure_file.unlink()
        tracked = self._requests[shown.id] = Tracked(self, shown, session, step)
        self.publish()
        return tracked

    def end(self, tracked: Tracked, ending: Ending) -> None:
        shown, now = tracked.shown, self.clock()
        outcome = CANCELLED if ending.code in _NO_FAILURES else ending.code
        names = tracked.account, shown.model, self._profile
        entry = Entry(now, *names, shown.purpose, outcome, tracked.sends, *ending.tokens)
        if (pause := self._pause_before_retry(shown, ending)) is not None:
            tracked.shown = replace(
                shown,
                stage=Stage.WAITING_TO_RETRY,
                stage_at=now,
                last_failure=ending.code,
                retry_at=now + pause,
            )
        else:
            del self._requests[shown.id]
            if shown.purpose is Purpose.COMPACTION and outcome == OK:
                self._summary = entry
            elif shown.purpose is Purpose.COMPACTION and outcome != CANCELLED:
                self._failed_summary = tracked.session, tracked.step
                save_compaction_failure(self._failure_file, now, outcome)
        self.publish()
        if tracked.sends or outcome != CANCELLED:
            self._record(entry)

    def give_up(self, session: str) -> None:
        """No further attempt follows."""
        self._drop([each for each in self._paused() if each.session == session])

    def note_failure(self, model: str, purpose: Purpose, code: Code) -> None:
        """Record a failure outside any attempt, such as that of finding the model."""
        account = ""
        with suppress(SiwcError):
            account = self._accounts.read().usable().id
        if code not in _NO_FAILURES:
            self._record(Entry(self.clock(), account, _name(model), self._profile, purpose, code.value, 0))

    def summary_failed(self, model: str, code: Code) -> None:
        """The plugin or DSH refused a summary, or the plugin has no time left to send it again."""
        self._failed_summary = None
        save_compaction_failure(self._failure_file, self.clock(), code.value)
        summary = _name(model), Purpose.COMPACTION
        self._drop([each for each in self._paused() if (each.shown.model, each.shown.purpose) == summary])
        finished, self._summary = self._summary, None
        if finished and (finished.model, finished.purpose) == summary:
            self._record(finished._replace(outcome=code.value))
        else:
            self.note_failure(*summary, code)

    def publish(self) -> None:
        if self._requests or self._process.host:
            requests = tuple(each.shown for each in self._requests.values())
            self._file.write(replace(self._process, requests=requests))
        else:
            self._file.remove()

    async def aclose(self) -> None:
        self._process = replace(self._process, host=None)
        self._file.remove()
        await self.writer.flush()

    def _purpose(self, given: str | None, session: str | None) -> Purpose:
        if self._process.host is None and given != Purpose.SEARCH:
            return Purpose.CHECK
        return Purpose.CHAT if given is None and session else Purpose(given or Purpose.OTHER)

    def _paused(self) -> list[Tracked]:
        return [each for each in self._requests.values() if each.shown.retry_at is not None]

    def _drop(self, paused: list[Tracked]) -> None:
        for each in paused:
            del self._requests[each.shown.id]
            self.publish()

    def _pause_before_retry(self, shown: LiveRequest, ending: Ending) -> float | None:
        """DSH retries a turn's steps, the bridge a search, and the plugin a summary that had not begun."""
        retried = shown.purpose in (Purpose.CHAT, Purpose.SEARCH) or (
            shown.purpose is Purpose.COMPACTION and not ending.had_content
        )
        if retried and isinstance(ending.failure, SiwcError):
            with suppress(SiwcError):
                return retry_pause(ending.failure, shown.attempt, self._settings.current().policy.max_retries)
        return None

    def _record(self, entry: Entry) -> None:
        # Settings that cannot be read may hold the off switch.
        with suppress(SiwcError):
            if self._settings.current().record_usage:
                self.writer.write(entry)
            else:
                self.writer.discard()
