"""DSH Desktop: where it is installed, and whether it is running."""

from collections.abc import Mapping
from pathlib import Path

from siwc_desktop.dsh.host.process import run_program, system_program

_APP = "DeepSeek Harness"
_CLI_FOLDER = ("runtime", "cli", "bin")


def usual_commands(environ: Mapping[str, str], platform: str) -> list[Path]:
    """Where Desktop's installers put its command, the user's own copy first."""
    if platform == "win32":
        bases = {"LOCALAPPDATA": "Programs", "PROGRAMFILES": ""}
        apps = [Path(environ[name], below, _APP) for name, below in bases.items() if environ.get(name)]
        return [app.joinpath("resources", *_CLI_FOLDER, "dsh.cmd") for app in apps]
    if platform == "darwin":
        apps = [Path(base, "Applications", f"{_APP}.app") for base in (environ.get("HOME", "/"), "/")]
        return [app.joinpath("Contents", "Resources", *_CLI_FOLDER, "dsh") for app in apps]
    return []


def is_desktop_command(command: Path) -> bool:
    """True as well for the link that Desktop can put on PATH."""
    return tuple(part.lower() for part in command.resolve().parts[-5:-1]) == ("resources", *_CLI_FOLDER)


def is_running(command: Path, environ: Mapping[str, str]) -> bool:
    """Whether the app that `command` belongs to is open. Its own CLI does not check."""
    if command.suffix.lower() == ".cmd":
        tasks = run_program(system_program("tasklist.exe", environ), ["/fo", "csv", "/nh"], environ, 30)
        return f'"{_APP}.exe"' in tasks.stdout
    programs = f"{command.resolve().parents[4] / 'MacOS'}/"
    # In the C locale, which an app opened from the Finder has, ps would escape a Chinese path.
    listing = run_program(Path("/bin/ps"), ["-A", "-ww", "-o", "args="], {**environ, "LC_ALL": "C.UTF-8"}, 30)
    return any(line.startswith(programs) for line in listing.stdout.splitlines())
