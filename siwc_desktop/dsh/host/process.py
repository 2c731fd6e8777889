"""Runs another program to its end: with no shell, console window, terminal input or project folder."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr

if sys.platform == "win32":
    NO_WINDOW = subprocess.CREATE_NO_WINDOW
else:
    NO_WINDOW = 0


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
            tempfile.TemporaryDirectory(prefix="siwc-", ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            code = subprocess.call(
                command,
                cwd=folder,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                creationflags=NO_WINDOW,
                timeout=timeout,
            )
            stdout.seek(0)
            stderr.seek(0)
            return Finished(
                code, stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace")
            )
    except subprocess.TimeoutExpired:
        raise SiwcError(
            Code.DSH_TIMEOUT,
            tr("{program} did not finish within {seconds:g} seconds.", program=program, seconds=timeout),
            tr("Let any other DSH plugin operation finish, then try again."),
        ) from None
    except OSError as error:
        raise SiwcError(
            Code.DSH_UNUSABLE,
            tr("Cannot start {program}: {reason}.", program=program, reason=error.strerror),
            tr("Reinstall DSH, or set SIWC_DSH to its command."),
        ) from None


def batch_command(
    script: Path, arguments: Sequence[str], environ: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """The command line and environment that hand `arguments` to a Windows batch file unchanged.

    cmd.exe has no escape for % inside quotes, but it expands only once. So each word travels in a variable,
    and the quotes around that disarm spaces, & and ^.
    """
    words = {f"SIWC_WORD_{index}": word for index, word in enumerate((str(script), *arguments))}
    if any(character in word for word in words.values() for character in '"\r\n'):
        raise ValueError("A batch file cannot be given quotes or line breaks.")
    line = " ".join(f'"%{name}%"' for name in words)
    return f'"{system_program("cmd.exe", environ)}" /d /v:off /s /c "{line}"', {**environ, **words}


def system_program(name: str, environ: Mapping[str, str]) -> Path:
    """One of Windows' own programs, which a search could find elsewhere first."""
    return Path(environ.get("SYSTEMROOT", r"C:\Windows"), "System32", name)
