"""The prompt cache: how much of a request the service has read before. No I/O."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal

from siwc_desktop.simulator.counting import BYTES_PER_TOKEN, Part

#: `strict` is OpenAI's guide: only a request's end is written, and only message endings are looked up.
#: `loose` is what some users of a plan report: any shared start is found, even inside a message.
Rule = Literal["strict", "loose", "off"]

EARLIER_ENDINGS = 20
LIFETIME_SECONDS = 30 * 60
_BLOCK_TOKENS = 128


class PromptCache:
    """Entries are fingerprints of a prompt's start. A test may change `rule` while the simulator runs."""

    def __init__(
        self, rule: Rule = "strict", *, clock: Callable[[], float] = time.monotonic, entries: int = 100_000
    ) -> None:
        self.rule = rule
        self._clock = clock
        self._capacity = entries
        #: When each entry was last used, oldest first.
        self._used: OrderedDict[int, float] = OrderedDict()

    def expire(self) -> None:
        """Ends every entry, as a long pause does."""
        self._used = OrderedDict()

    def read(self, owner: Hashable, prompt: Sequence[Part]) -> int:
        """The cached tokens of a request, which is then cached itself. Owners share nothing."""
        if self.rule == "off":
            return 0
        used, now = self._used, self._clock()
        while used and now - next(iter(used.values())) > LIFETIME_SECONDS:
            used.popitem(last=False)
        is_strict = self.rule == "strict"
        starts = _endings(owner, prompt)[-1 - EARLIER_ENDINGS :] if is_strict else _blocks(owner, prompt)
        found = [start for start in starts if start[0] in used][-1:]
        for entry, _ in found + starts[-1:] if is_strict else starts:
            used[entry] = now
            used.move_to_end(entry)
        while len(used) > self._capacity:
            used.popitem(last=False)
        return found[0][1] if found else 0


def _endings(owner: Hashable, prompt: Sequence[Part]) -> list[tuple[int, int]]:
    """The prompt's start up to each message's end, as its fingerprint and tokens.

    The model's own items end no message, and results of parallel calls are one message.
    """
    starts, fingerprint, tokens = [], hash(owner), 0
    for part, following in zip(prompt, [*prompt[1:], None], strict=True):
        fingerprint, tokens = hash((fingerprint, part.encoded)), tokens + part.tokens
        if not following or part.author == "user" or part.author == "tool" != following.author:
            starts.append((fingerprint, tokens))
    return starts


def _blocks(owner: Hashable, prompt: Sequence[Part]) -> list[tuple[int, int]]:
    """The same up to the end of each part, and of each block of text inside one."""
    starts, fingerprint, tokens = [], hash(owner), 0
    for part in prompt:
        for block, count in _split(part):
            fingerprint, tokens = hash((fingerprint, block)), tokens + count
            starts.append((fingerprint, tokens))
    return starts


def _split(part: Part) -> Iterator[tuple[bytes, int]]:
    if not part.is_text:
        yield part.encoded, part.tokens
        return
    size = _BLOCK_TOKENS * BYTES_PER_TOKEN
    for at in range(0, len(part.encoded), size):
        block = part.encoded[at : at + size]
        yield block, len(block) // BYTES_PER_TOKEN
