"""Runs another program, with no shell, console window, terminal input or project folder, and can end it."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError

if sys.platform == "win32":
    NO_WINDOW = subprocess.CREATE_NO_WINDOW
else:
    NO_WINDOW = 0


MAX_CHILDREN = 6
_child_slots = threading.BoundedSemaphore(MAX_CHILDREN)
#: How soon a job notices that it was cancelled.
_POLL_SECONDS = 0.01


class JobCancelledError(Exception):
    """Unwinds the threads of a cancelled job. It is no SiwcError, so no step reports or suppresses it."""


class JobStage(Enum):
    CHECKING = auto()
    #: For another process or thread to finish changing DSH.
    WAITING = auto()
    WRITING = auto()


class Job:
    """Blocking work that can be cancelled until it begins to write. `on_stage` is called on its thread."""

    def __init__(self, on_stage: Callable[[], object] = lambda: None) -> None:
        self._cancelled = threading.Event()
        self._on_stage = on_stage
        self.stage = JobStage.CHECKING

    @property
    def writing(self) -> bool:
        return self.stage is JobStage.WRITING

    def cancel(self) -> None:
        self._cancelled.set()

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set() and not self.writing:
            raise JobCancelledError

    def enter(self, stage: JobStage) -> None:
        """A job that has begun to write stays in that stage."""
        self.raise_if_cancelled()
        if self.stage not in (stage, JobStage.WRITING):
            self.stage = stage
            self._on_stage()

    def begin_writing(self) -> None:
        self.enter(JobStage.WRITING)


current_job: ContextVar[Job] = ContextVar("current_job")


@contextmanager
def as_job(job: Job) -> Iterator[None]:
    """The harness's operations in this block are steps of `job`, so its owner can watch and cancel them."""
    token = current_job.set(job)
    try:
        yield
    finally:
        current_job.reset(token)


def enter_stage(stage: JobStage) -> None:
    _job().enter(stage)


def begin_writing() -> None:
    """The last chance to cancel. From here the job runs to its end, so no change is left half made."""
    _job().begin_writing()


def job_pool() -> ThreadPoolExecutor:
    """Threads that belong to the caller's job, and are cancelled with it."""
    return ThreadPoolExecutor(4, initializer=current_job.set, initargs=(_job(),))


def _job() -> Job:
    return current_job.get(Job())


class Finished(NamedTuple):
    code: int
    stdout: str
    stderr: str


def run_program(
    program: Path, arguments: Sequence[str], environ: Mapping[str, str], timeout: float
) -> Finished:
    command: str | list[str] = [str(program), *arguments]
    if program.suffix.lower() in (".cmd", ".bat"):
        command, environ = batch_command(program, arguments, environ)
    try:
        # The folder is empty, because DSH loads the .env of the one that it starts in. Output goes to
        # files, because a pipe that pnpm inherited would hold us past the deadline.
        with (
            _child_slot(),
            tempfile.TemporaryDirectory(prefix="siwc-", ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            child = subprocess.Popen(
                command,
                cwd=folder,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                creationflags=NO_WINDOW,
                # Its own process group can be ended whole, and the terminal's Ctrl-C does not reach it.
                start_new_session=True,
            )
            try:
                code = _wait(child, timeout)
            except BaseException:
                _kill_with_descendants(child, environ)
                raise
            stdout.seek(0)
            stderr.seek(0)
            return Finished(
                code, stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace")
            )
    except subprocess.TimeoutExpired:
        raise SiwcError(Code.DSH_TIMEOUT, program=program, seconds=timeout) from None
    except OSError as error:
        raise SiwcError(Code.DSH_UNUSABLE, program=program, reason=error.strerror) from None


@contextmanager
def _child_slot() -> Iterator[None]:
    while not _child_slots.acquire(timeout=_POLL_SECONDS):
        _job().raise_if_cancelled()
    try:
        _job().raise_if_cancelled()
        yield
    finally:
        _child_slots.release()


def _wait(child: subprocess.Popen[bytes], timeout: float) -> int:
    job, deadline = _job(), time.monotonic() + timeout
    while True:
        try:
            return child.wait(_POLL_SECONDS)
        except subprocess.TimeoutExpired:
            job.raise_if_cancelled()
            if time.monotonic() > deadline:
                raise


def _kill_with_descendants(child: subprocess.Popen[bytes], environ: Mapping[str, str]) -> None:
    with suppress(OSError):  # It may have ended already. The child itself is killed below.
        if sys.platform == "win32":
            taskkill = [str(system_program("taskkill.exe", environ)), "/f", "/t", "/pid", str(child.pid)]
            subprocess.run(taskkill, stdin=subprocess.DEVNULL, capture_output=True, creationflags=NO_WINDOW)
        else:
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()


def batch_command(
    script: Path, arguments: Sequence[str], environ: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """The command line and environment that hand `arguments` to a Windows batch file unchanged.

    cmd.exe has no escape for % inside quotes, but it expands only once. So each word travels in a variable,
    and the quotes around that protect spaces, & and ^.
    """
    words = {f"SIWC_WORD_{index}": word for index, word in enumerate((str(script), *arguments))}
    if any(character in word for word in words.values() for character in '"\r\n'):
        raise ValueError("A batch file cannot be given quotes or line breaks.")
    line = " ".join(f'"%{name}%"' for name in words)
    return f'"{system_program("cmd.exe", environ)}" /d /v:off /s /c "{line}"', {**environ, **words}


def system_program(name: str, environ: Mapping[str, str]) -> Path:
    """One of Windows' own programs, which a search could find elsewhere first."""
    return Path(environ.get("SYSTEMROOT", r"C:\Windows"), "System32", name)
