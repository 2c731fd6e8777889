"""Follows each request of this process: into the live file while it runs, and into the ledger at its end."""

import itertools
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.core.settings import SettingsFile
from siwc_desktop.core.usage.entries import CANCELLED, OK, Entry, Purpose
from siwc_desktop.core.usage.live import CompactionFailure, Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.core.usage.writer import LedgerWriter

_MAX_NAME_LENGTH = 100
#: DSH's backoff, as the plugin sets it up. DSH gives up rather than wait longer.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60
#: The user caused these, or they are a step of normal work.
_NO_FAILURES = (Code.PLUGIN_DISPOSED, Code.ACCOUNT_CHANGED, Code.SIGNED_OUT, Code.IMAGE_OFFLOAD_REQUIRED)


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
    def __init__(self, home: Home, settings: SettingsFile, clock: Callable[[], float]) -> None:
        self.clock = clock
        self.writer = LedgerWriter(home.usage_file)
        self._settings = settings
        self._file = LiveFile(home.running_folder)
        self._process = Process(1, os.urandom(8).hex(), os.getpid(), clock(), __version__)
        self._requests: dict[int, Tracked] = {}
        self._ids = itertools.count(1)
        self._last_account = ""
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
        """`step` is the number of messages, which a retry does not change."""
        now, kind = self.clock(), self._purpose(purpose, session)
        shown = LiveRequest(next(self._ids), _name(model), kind, Stage.PREPARING, now, now)
        for paused in [each for each in self._requests.values() if each.shown.retry_at is not None]:
            before, overdue = paused.shown, paused.shown.is_overdue(now)
            follows = (paused.session, before.purpose) == (session, kind)
            if follows or overdue:
                del self._requests[before.id]
            if follows and not overdue and paused.step == step:
                kept = {"id": before.id, "started_at": before.started_at, "last_failure": before.last_failure}
                shown = replace(shown, attempt=before.attempt + 1, **kept)
        # A refused summary may be sent again at once without a PDF, and has then not failed yet.
        if kind is Purpose.COMPACTION and self._failed_summary == (session, step):
            self._show_compaction_failure(None)
        tracked = self._requests[shown.id] = Tracked(self, shown, session, step)
        self.publish()
        return tracked

    def end(self, tracked: Tracked, ending: Ending) -> None:
        shown, now = tracked.shown, self.clock()
        self._last_account = tracked.account
        outcome = CANCELLED if ending.code in _NO_FAILURES else ending.code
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
            if shown.purpose is Purpose.COMPACTION and outcome not in (OK, CANCELLED):
                self._show_compaction_failure(CompactionFailure(now, outcome), tracked)
        self.publish()
        if tracked.sends or outcome != CANCELLED:
            names = tracked.account, shown.model, self._profile
            self._record(Entry(now, *names, shown.purpose, outcome, tracked.sends, *ending.tokens))

    def summary_failed(self, model: str, code: Code) -> None:
        """The plugin refused a summary, whose own attempt has ended as a success or a cancel."""
        now, model = self.clock(), _name(model)
        self._show_compaction_failure(CompactionFailure(now, code.value))
        self.publish()
        self._record(Entry(now, self._last_account, model, self._profile, Purpose.COMPACTION, code.value, 0))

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

    def _show_compaction_failure(self, failure: CompactionFailure | None, of: Tracked | None = None) -> None:
        self._process = replace(self._process, compaction_failure=failure)
        self._failed_summary = (of.session, of.step) if of else None

    def _purpose(self, given: str | None, session: str | None) -> Purpose:
        if self._process.host is None and given != Purpose.SEARCH:
            return Purpose.CHECK
        return Purpose.CHAT if given is None and session else Purpose(given or Purpose.OTHER)

    def _pause_before_retry(self, shown: LiveRequest, ending: Ending) -> float | None:
        """DSH retries the steps of a turn, and the plugin a summary that had not begun."""
        error = ending.failure
        if not isinstance(error, SiwcError) or not error.code.reaction.retries:
            return None
        if shown.purpose is Purpose.CHAT or (shown.purpose is Purpose.COMPACTION and not ending.had_content):
            backoff = min(_FIRST_PAUSE_SECONDS * 2.0 ** min(shown.attempt - 1, 16), _LONGEST_PAUSE_SECONDS)
            pause = error.retry_after_ms / 1000 if error.retry_after_ms else backoff
            with suppress(SiwcError):
                if shown.attempt <= self._settings.current().policy.max_retries:
                    return pause if pause <= _LONGEST_PAUSE_SECONDS else None
        return None

    def _record(self, entry: Entry) -> None:
        # Settings that cannot be read may hold the off switch.
        with suppress(SiwcError):
            if self._settings.current().records_usage:
                self.writer.write(entry)
            else:
                self.writer.discard()
