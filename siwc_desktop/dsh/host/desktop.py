"""DSH Desktop: where its command is, and whether the app is open."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.host.process import run_program, system_program

_APP = "DeepSeek Harness"
_CLI_FOLDER = ("runtime", "cli", "bin")
_LIST_COMMAND_LINES = f"(Get-CimInstance Win32_Process | Where-Object Name -eq '{_APP}.exe').CommandLine"

if sys.platform == "win32":
    import winreg

    def registered_apps() -> Iterator[str]:
        """The folder of each program installed for this user. Desktop's installer lets them choose it."""
        path = r"Software\Microsoft\Windows\CurrentVersion\Uninstall"
        # Any of these keys and values may be missing.
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as programs:
            for index in range(winreg.QueryInfoKey(programs)[0]):
                # A program need not record its folder.
                with suppress(OSError), winreg.OpenKey(programs, winreg.EnumKey(programs, index)) as program:
                    yield str(winreg.QueryValueEx(program, "InstallLocation")[0])
else:

    def registered_apps() -> Iterator[str]:
        yield from ()


def desktop_commands(environ: Mapping[str, str], platform: str) -> list[Path]:
    """Those that are installed, the user's own copy first."""
    apps = []
    if platform == "win32":
        apps = [Path(folder.strip('"')) for folder in registered_apps()]
        apps.append(Path(environ.get("LOCALAPPDATA", ""), "Programs", _APP))
    elif platform == "darwin":
        apps = [Path(base, "Applications", f"{_APP}.app") for base in (environ.get("HOME", "/"), "/")]
    return [command for app in apps if app.is_absolute() and (command := command_inside(app))]


def command_inside(app: Path) -> Path | None:
    """The command of the Desktop app in this folder."""
    for command in (
        app.joinpath("resources", *_CLI_FOLDER, "dsh.cmd"),
        app.joinpath("Contents", "Resources", *_CLI_FOLDER, "dsh"),
    ):
        with suppress(OSError):  # A folder that cannot be read offers no command.
            if command.is_file():
                return command
    return None


def is_desktop_command(command: Path) -> bool:
    """True as well for the link that Desktop can put on PATH."""
    return tuple(part.lower() for part in command.resolve().parts[-5:-1]) == ("resources", *_CLI_FOLDER)


def desktop_is_running(command: Path, environ: Mapping[str, str]) -> bool:
    """Whether the app that `command` belongs to is open. Its own CLI does not check."""
    if command.suffix.lower() == ".cmd":
        return _is_running_on_windows(environ)
    programs = f"{command.resolve().parents[4] / 'MacOS'}/"
    # In the C locale, which an app opened from the Finder has, ps would escape a Chinese path.
    listing = run_program(Path("/bin/ps"), ["-A", "-ww", "-o", "args="], {**environ, "LC_ALL": "C.UTF-8"}, 30)
    lines = listing.stdout.splitlines()
    return _any_is_the_app(line.removeprefix(programs) for line in lines if line.startswith(programs))


def _is_running_on_windows(environ: Mapping[str, str]) -> bool:
    tasks = run_program(system_program("tasklist.exe", environ), ["/fo", "csv", "/nh"], environ, 30)
    if f'"{_APP}.exe"' not in tasks.stdout:
        return False
    # PowerShell is slow to start, so it is asked only now.
    powershell = system_program("WindowsPowerShell/v1.0/powershell.exe", environ)
    with suppress(SiwcError):  # Without the command lines, the app counts as open, which is safe.
        listing = run_program(powershell, ["-NoProfile", "-Command", _LIST_COMMAND_LINES], environ, 30)
        if not listing.code and listing.stdout.strip():
            lines = filter(str.strip, listing.stdout.splitlines())
            return _any_is_the_app(line.partition(f"{_APP}.exe")[2] for line in lines)
    return True


def _any_is_the_app(argument_lines: Iterable[str]) -> bool:
    """Desktop's command runs the app's own program, as Node, on a script among the app's resources."""
    return any(not re.search(r"(?i)[\\/]resources[\\/]", line) for line in argument_lines)
