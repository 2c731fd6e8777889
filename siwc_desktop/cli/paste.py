"""Reads pasted text from standard input while a sign-in waits.

It polls and never blocks, so no reader is left afterwards to swallow the answer to a later question.
"""

import asyncio
import io
import os
import re
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from siwc_desktop.core.accounts.redirect import MAX_PASTED_CHARACTERS

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import stat

    import click
else:
    import select
    import termios

_POLL_SECONDS = 0.05
_ANSWER = re.compile(rb"^[ \t]*(?:y|yes|n|no)[ \t\r]*$", re.IGNORECASE | re.MULTILINE)


class _Input:
    def __init__(self) -> None:
        self._text = ""
        self.ended = False

    def poll(self) -> str:
        """A whole paste, or nothing. It is whole once a line has ended and no more follows at once."""
        if arrived := self._read():
            self._text += arrived
        too_long = len(self._text) > MAX_PASTED_CHARACTERS
        if self.ended or too_long or (not arrived and self._text.endswith("\n")):
            text, self._text = self._text, ""
            return text.strip()
        return ""

    def close(self) -> None:
        """Drop what was pasted and not read, which would else reach the next question or the shell."""

    def _read(self) -> str:
        raise NotImplementedError


class _Redirected(_Input):
    """A pipe or a file. A line that says yes or no is for a later question, and stays unread."""

    def __init__(self, stream: io.BufferedReader) -> None:
        super().__init__()
        self._stream = stream

    def _read(self) -> str:
        if not _readable(self._stream.fileno()):
            return ""
        data = self._stream.peek()
        answer = _ANSWER.search(data)
        # A program that writes without end is not pasting.
        self.ended = bool(answer) or not data or len(self._text) + len(data) > MAX_PASTED_CHARACTERS
        return self._stream.read(answer.start() if answer else len(data)).decode(errors="replace")


if sys.platform == "win32":

    def _readable(descriptor: int) -> bool:
        if not stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            return True
        pipe, waiting = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)), ctypes.c_ulong()
        is_open = ctypes.windll.kernel32.PeekNamedPipe(pipe, None, 0, None, ctypes.byref(waiting), None)
        return waiting.value > 0 or not is_open  # The read then finds the end.

    class _Terminal(_Input):
        """The console cannot be asked whether a line is ready, so keys are read and shown one by one."""

        def close(self) -> None:
            while msvcrt.kbhit():
                msvcrt.getwch()

        def _read(self) -> str:
            keys = ""
            while msvcrt.kbhit():
                key = msvcrt.getwch()
                if key in "\0\xe0":  # An arrow or function key, which comes in two parts.
                    msvcrt.getwch()
                elif key == "\b":
                    self._text, keys = self._text + keys, ""
                    if self._text[-1:].strip("\n"):
                        self._text = self._text[:-1]
                        click.echo("\b \b", nl=False, err=True)
                elif key == "\r" or key.isprintable():
                    keys += key.replace("\r", "\n")
                    click.echo(keys[-1], nl=False, err=True)
            return keys

else:

    def _readable(descriptor: int) -> bool:
        return bool(select.select([descriptor], [], [], 0)[0])

    class _Terminal(_Input):
        def close(self) -> None:
            with suppress(termios.error):
                if _in_foreground():
                    termios.tcflush(sys.stdin, termios.TCIFLUSH)

        def _read(self) -> str:
            descriptor, data = sys.stdin.fileno(), b""
            if not (_in_foreground() and _readable(descriptor)):
                return ""
            # Line mode would hold back the last line of a wrapped address until Enter is pressed.
            with suppress(termios.error):
                usual = termios.tcgetattr(descriptor)
                at_once = [*usual[:3], usual[3] & ~termios.ICANON, *usual[4:6], list(usual[6])]
                at_once[6][termios.VMIN] = at_once[6][termios.VTIME] = 0
                termios.tcsetattr(descriptor, termios.TCSANOW, at_once)
                try:
                    data = os.read(descriptor, MAX_PASTED_CHARACTERS)
                finally:
                    termios.tcsetattr(descriptor, termios.TCSANOW, usual)
            return data.decode(errors="replace").replace("\0", "")  # Linux gives Ctrl-D as a zero.

    def _in_foreground() -> bool:
        """A background job that reads its terminal is stopped, and with it the wait for the browser."""
        with suppress(OSError):  # It is not this process's own terminal, so no job control applies.
            return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
        return True


def _standard_input() -> _Input | None:
    stream = getattr(sys.stdin, "buffer", None)
    if not isinstance(stream, io.BufferedReader):  # It was closed before the start.
        return None
    return _Terminal() if stream.isatty() else _Redirected(stream)


@asynccontextmanager
async def pastes(waiting: asyncio.Event, receive: Callable[[str], object]) -> AsyncIterator[None]:
    """During the block, hand each paste to `receive`, but only while `waiting` is set."""

    async def read(source: _Input) -> None:
        with suppress(OSError):  # Such as nohup's input, which is open for writing only.
            while not source.ended:
                await waiting.wait()
                if text := source.poll():
                    receive(text)
                await asyncio.sleep(_POLL_SECONDS)

    if (source := _standard_input()) is None:
        yield
        return
    reading = asyncio.ensure_future(read(source))
    try:
        yield
    finally:
        reading.cancel()
        source.close()
