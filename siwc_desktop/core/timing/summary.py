"""Sums up the records. Only the numbers of old records are kept, and only new lines are ever read."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.i18n import N_
from siwc_desktop.core.timing.reader import Reader
from siwc_desktop.core.timing.record import OK, Record

#: How many of the latest attempts are listed, plotted and used for advice.
RECENT = 1000
#: Dropping old attempts means reading again, so a period may grow by this share before that is done.
_OVERRUN = 0.02


class Stage(NamedTuple):
    key: str
    attribute: str
    title: str


FIRST_CONTENT = Stage("firstContent", "first_content", N_("First content"))
STAGES = (
    Stage("requestBuilt", "request_built", N_("Request built")),
    Stage("headers", "headers", N_("Headers")),
    Stage("firstEvent", "first_event", N_("First event")),
    FIRST_CONTENT,
    Stage("end", "end", N_("End")),
)


class Spread(NamedTuple):
    attempts: int
    median: float
    p95: float

    @classmethod
    def of(cls, ordered: Sequence[float]) -> "Spread":
        """The p95 is by nearest rank, so it is a time that some attempt really took."""
        count = len(ordered)
        median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
        return cls(count, median, ordered[math.ceil(count * 95 / 100) - 1])


class Summary(NamedTuple):
    #: Counts by code, the commonest first.
    outcomes: dict[str, int]
    #: From the start of the attempt, for each stage that some attempt reached.
    stages: dict[Stage, Spread]
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    #: Newest first.
    recent: list[Record]
    skipped: int

    @property
    def attempts(self) -> int:
        return sum(self.outcomes.values())

    @property
    def completed(self) -> int:
        return self.outcomes.get(OK, 0)

    @property
    def cache_hit_rate(self) -> float | None:
        """The share of input tokens that the service had cached."""
        return self.cached_tokens / self.input_tokens if self.input_tokens else None


class TimingHistory:
    """The attempts that started in the last `period` seconds, or all of them."""

    def __init__(
        self, folder: Path, period: float = math.inf, clock: Callable[[], float] = time.time
    ) -> None:
        self._folder = folder
        self.period = period
        self._clock = clock
        self._reset()
        self.summary = self._summarize()

    def catch_up(self) -> Iterator[None]:
        """Update `summary`, in short steps. It stays the same object if nothing is new."""
        if self._reader.outdated() or self._clock() - self._oldest > self.period * (1 + _OVERRUN):
            self._reset()
        for batch in self._reader.batches():
            self._add(batch)
            yield
        if self._changed:
            for times in self._times.values():
                times.sort()
                yield
            self.summary = self._summarize()
            self._changed: bool = False

    @property
    def since(self) -> float:
        return max(0, self._clock() - self.period)

    def _reset(self) -> None:
        self._reader = Reader(self._folder, self.since)
        self._oldest = math.inf
        self._times: dict[Stage, list[float]] = {stage: [] for stage in STAGES}
        self._outcomes: Counter[str] = Counter()
        self._tokens = dict.fromkeys(("input_tokens", "cached_tokens", "output_tokens"), 0)
        self._recent: deque[Record] = deque(maxlen=RECENT)
        self._changed = True

    def _add(self, batch: list[Record]) -> None:
        marks = [record.stages_ms for record in batch]
        for stage, times in self._times.items():
            times += [mark for mark in map(attrgetter(stage.attribute), marks) if mark is not None]
        usages = [record.usage for record in batch if record.usage]
        for name in self._tokens:
            self._tokens[name] += sum(map(attrgetter(name), usages))
        self._outcomes.update([record.code for record in batch])
        self._oldest = min([self._oldest, *map(attrgetter("started_at"), batch)])
        self._recent.extendleft(batch)
        self._changed = True

    def _summarize(self) -> Summary:
        return Summary(
            outcomes=dict(self._outcomes.most_common()),
            stages={stage: Spread.of(times) for stage, times in self._times.items() if times},
            recent=list(self._recent),
            skipped=self._reader.skipped,
            **self._tokens,
        )


def summarize(folder: Path, since: float = 0) -> Summary:
    now = time.time()
    history = TimingHistory(folder, now - since, lambda: now)
    deque(history.catch_up(), maxlen=0)
    return history.summary
