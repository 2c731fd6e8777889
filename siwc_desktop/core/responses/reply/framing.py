"""Cuts a byte stream into server-sent events. No I/O.

Lines end at CR, LF or CRLF and nowhere else, and bytes are decoded only once their line is whole.
Events and errors come out in the same order however the stream is split.
"""

import codecs
import re
from collections.abc import Iterable, Iterator

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.network.replies import is_utf8

# The form in which the service sends every event. It takes three line feeds.
_USUAL_FRAME = re.compile(rb"^event:[^\n]*\ndata: ([^\n]*)\n\n", re.MULTILINE)
_CR, _LF = b"\r\n"


class Framer:
    """`max_event_bytes` bounds all bytes between two blank lines: fields, comments and line endings."""

    def __init__(self, max_event_bytes: int) -> None:
        self._limit = max_event_bytes
        #: The first bytes, until it is known whether they are a byte order mark.
        self._opening: bytes | None = b""
        self._after_cr = False
        self._line: list[bytes] = []
        self._data: list[bytes] = []
        self._frame_bytes = 0
        self._well_encoded = True

    @property
    def inside_event(self) -> bool:
        return bool(self._frame_bytes or self._opening)

    def feed(self, received: bytes) -> Iterable[bytes]:
        """The data of each event that `received` completes. Exhaust it before feeding more."""
        if self._opening is not None:
            received = self._opening + received
            if codecs.BOM_UTF8.startswith(received):
                self._opening = received
                return ()
            self._opening = None
            received = received.removeprefix(codecs.BOM_UTF8)
        if self._frame_bytes or self._after_cr:
            return self._in_three_parts(received)
        return self._usual_frames(received) or self._in_three_parts(received)

    def _in_three_parts(self, received: bytes) -> Iterator[bytes]:
        """The end of one event, a run of whole events, and the start of another."""
        first, last = received.find(b"\n\n") + 2, received.rfind(b"\n\n") + 2
        if first < last:
            yield from self._by_line(received[:first])
            yield from self._usual_frames(whole := received[first:last]) or self._by_line(whole)
            received = received[last:]
        yield from self._by_line(received)

    def _usual_frames(self, run: bytes) -> list[bytes] | None:
        """A fast path for a run that holds only usual frames, none of which can break a rule."""
        if len(run) > self._limit or not run.endswith(b"\n\n") or _CR in run:
            return None
        events = _USUAL_FRAME.findall(run)
        return events if len(events) * 3 == run.count(b"\n") and is_utf8(run) else None

    def _by_line(self, received: bytes) -> Iterator[bytes]:
        if not received:
            return
        if self._after_cr and received.startswith(b"\n"):
            received = received[1:]
            if self._frame_bytes:
                self._count(1)
        self._after_cr = received.endswith(b"\r")
        # Unlike str, bytes split on CR, LF and CRLF only. Searching is far quicker inside a long line.
        pieces = received.splitlines(keepends=True) if _LF in received or _CR in received else [received]
        for piece in pieces:
            text = piece.rstrip(b"\r\n")
            ended = len(text) < len(piece)
            if text or self._line:
                self._count(len(piece))
                self._line.append(text)
                if ended:
                    self._end_line()
            elif ended:
                # Reported only now, so that it cannot race with the size limit over the LF of a CRLF.
                if not self._well_encoded:
                    raise SiwcError(Code.STREAM_MALFORMED)
                data, self._data, self._frame_bytes = self._data, [], 0
                if data:
                    yield b"\n".join(data)

    def _end_line(self) -> None:
        line = b"".join(self._line)
        self._line.clear()
        self._well_encoded &= is_utf8(line)
        field, _, value = line.partition(b":")
        if field == b"data":
            self._data.append(value.removeprefix(b" "))

    def _count(self, size: int) -> None:
        self._frame_bytes += size
        if self._frame_bytes > self._limit:
            raise SiwcError(Code.EVENT_TOO_LARGE, limit=self._limit)
