"""Finds DSH: its home, its commands, their versions and its profiles.

Everything here blocks. `Harness` runs it on its worker threads.
"""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.contract import PATCH
from siwc_desktop.dsh.host.process import Finished, run_program, system_program

DESKTOP_PROFILE = "desktop"
#: DSH creates these on first use.
SHIPPED_PROFILES = ("web", "headless", "sdk", "sdk-minimal", "acp")

# DSH itself waits two minutes for a profile's lock.
_TIMEOUT_SECONDS = 180


@dataclass(frozen=True)
class Cli:
    """One `dsh` command. Desktop has its own, which can be of another version."""

    path: Path
    home: Path
    environ: Mapping[str, str] = field(repr=False, compare=False)
    #: The one on PATH, which may not be able to run.
    pnpm: Path | None = None
    #: Desktop's command does not need that one.
    brings_pnpm: bool = False
    _working: set[Path] = field(default_factory=set, init=False, repr=False, compare=False)
    _version: list[str | SiwcError] = field(default_factory=list, init=False, repr=False, compare=False)
    _version_lock: Lock = field(default_factory=Lock, init=False, repr=False, compare=False)

    def has_pnpm(self, *, trial: bool = True) -> bool:
        """Whether `dsh plugin` can run. The trial catches a pnpm that needs a newer Node, but takes time."""
        if self.brings_pnpm or self.pnpm is None:
            return self.brings_pnpm
        # Only a success is remembered, as the user may fix pnpm and try again.
        if trial and self.pnpm not in self._working:
            with suppress(SiwcError):
                if not run_program(self.pnpm, ["--version"], self.environ, timeout=60).code:
                    self._working.add(self.pnpm)
        return not trial or self.pnpm in self._working

    def run(self, *arguments: str, home: Path | None = None, timeout: float = _TIMEOUT_SECONDS) -> Finished:
        """Run it on its own home, or on `home`. The caller checks the exit code."""
        environ = {**self.environ, "DSH_HOME": str(home or self.home), "NO_COLOR": "1"}
        return run_program(self.path, arguments, environ, timeout)

    @property
    def version(self) -> str:
        """Asked once, even if that fails, so that a DSH that hangs is not waited for once per profile."""
        with self._version_lock:
            if not self._version:
                try:
                    self._version.append(self._ask_version())
                except SiwcError as error:
                    self._version.append(error)
        if isinstance(answer := self._version[0], SiwcError):
            raise answer.replace()
        return answer

    def _ask_version(self) -> str:
        finished = self.run("--version", timeout=60)
        found = re.search(r"^(\d+\.\d+\.\d+[\w.+-]*)\s*$", finished.stdout, re.MULTILINE | re.ASCII)
        if finished.code or not found:
            raise SiwcError(
                Code.DSH_UNUSABLE,
                tr("{program} did not report a DSH version.", program=self.path),
                tr("Reinstall DSH, or set SIWC_DSH to its command."),
            )
        return found[1]


@dataclass(frozen=True)
class Profile:
    name: str
    #: The command that manages it.
    cli: Cli

    @property
    def home(self) -> Path:
        return self.cli.home

    @property
    def folder(self) -> Path:
        return self.home / "profiles" / self.name

    @property
    def manifest_path(self) -> Path:
        return self.folder / "package.json"

    @property
    def patch_paths(self) -> tuple[Path, Path]:
        """The user's own layers; the second overrides the first. We never write them."""
        return self.folder / PATCH, self.home / PATCH

    @property
    def shared_modules(self) -> Path:
        """Where every profile of this home looks for a package that it does not hold itself."""
        return self.home / "profiles" / "node_modules"

    @property
    def exists(self) -> bool:
        return self.manifest_path.is_file()

    @property
    def is_desktop(self) -> bool:
        return self.name == DESKTOP_PROFILE

    def require_changeable(self) -> None:
        """Desktop's profile can be changed only after the app has made it, and while the app is closed."""
        if not self.is_desktop:
            return
        if not self.exists:
            raise SiwcError(
                Code.DESKTOP_NEVER_OPENED,
                tr("DSH Desktop has not been opened yet."),
                tr("Open it once so that it creates its profile, quit it, then try again."),
            )
        if desktop_is_running(self.cli.path, self.cli.environ):
            raise SiwcError(
                Code.DESKTOP_RUNNING,
                tr("DSH Desktop is running."),
                tr("Quit it fully, from its tray or menu bar icon too, then try again."),
            )


@dataclass(frozen=True)
class Dsh:
    #: Manages every profile but Desktop's. It is Desktop's command too, where there is no other.
    cli: Cli
    desktop_cli: Cli | None

    @property
    def home(self) -> Path:
        return self.cli.home

    def profiles(self) -> list[Profile]:
        """Those that exist, the likeliest first. Before DSH's first run, the one that it would create."""
        names = set(profile_names(self.home)) - {DESKTOP_PROFILE}
        ordered = [name for name in SHIPPED_PROFILES if name in names] + sorted(names - {*SHIPPED_PROFILES})
        if self.desktop_cli:
            ordered.insert(0, DESKTOP_PROFILE)
        return [self.profile(name) for name in ordered or SHIPPED_PROFILES[:1]]

    def profile(self, name: str) -> Profile:
        """An existing or shipped profile. DSH would create any other name, a mistyped one too."""
        if name.lower() == DESKTOP_PROFILE:
            if not self.desktop_cli:
                raise SiwcError(
                    Code.DESKTOP_NOT_FOUND,
                    tr("Only DSH Desktop's own command can manage its profile, and it was not found."),
                    tr("Install DSH Desktop, or set SIWC_DSH to the dsh command inside it."),
                )
            return Profile(DESKTOP_PROFILE, self.desktop_cli)
        if name not in SHIPPED_PROFILES and name not in profile_names(self.home):
            known = ", ".join(dict.fromkeys([*(each.name for each in self.profiles()), *SHIPPED_PROFILES]))
            raise SiwcError(
                Code.PROFILE_UNKNOWN,
                tr("{home} has no profile named {name}.", home=self.home, name=name),
                tr("Choose one of these: {names}.", names=known),
            )
        return Profile(name, self.cli)


def dsh_home(environ: Mapping[str, str] = os.environ) -> Path:
    return Path(environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().absolute()


def profile_names(home: Path) -> list[str]:
    manifests = (home / "profiles").glob("*/package.json")
    return sorted(path.parent.name for path in manifests if path.parent.name != "node_modules")


def find_dsh(environ: Mapping[str, str] = os.environ, platform: str = sys.platform) -> Dsh:
    """Look in SIWC_DSH, on PATH and in Desktop's usual places. Nothing is run or written."""
    environ = dict(environ)
    if platform == "darwin":
        # An app opened from the Finder lacks these, where npm and Homebrew put dsh, pnpm and node.
        environ["PATH"] = os.pathsep.join([environ.get("PATH", ""), "/opt/homebrew/bin", "/usr/local/bin"])
    home = dsh_home(environ)
    usual = [path for path in _desktop_commands(environ, platform) if path.is_file()]
    paths = [*_chosen_command(environ, platform), *_on_path("dsh", environ, platform), *usual]
    if not paths:
        raise SiwcError(
            Code.DSH_NOT_FOUND,
            tr("DeepSeek Harness was not found on this computer."),
            tr("Install DSH Desktop or the dsh command. If it is in an unusual place, set SIWC_DSH to it."),
        )
    desktop_path = next(filter(is_desktop_command, paths), None)
    pnpm = next(iter(_on_path("pnpm", environ, platform)), None)
    cli = Cli(paths[0], home, environ, pnpm, brings_pnpm=paths[0] == desktop_path)
    if desktop_path is None:
        return Dsh(cli, None)
    return Dsh(cli, cli if desktop_path == cli.path else Cli(desktop_path, home, environ, brings_pnpm=True))


def _chosen_command(environ: Mapping[str, str], platform: str) -> list[Path]:
    # Explorer's Copy as path adds quotes.
    chosen = environ.get("SIWC_DSH", "").strip().strip('"')
    if not chosen:
        return []
    path = Path(chosen).expanduser()
    found = _on_path(chosen, environ, platform) if path.name == chosen else [path.absolute()]
    if not found or not found[0].is_file():
        raise SiwcError(
            Code.DSH_UNUSABLE,
            tr("SIWC_DSH names {path}, which is not a program.", path=chosen),
            tr("Correct the variable, or unset it."),
        )
    return found[:1]


def _on_path(name: str, environ: Mapping[str, str], platform: str) -> list[Path]:
    # shutil.which would also look in the current folder on Windows, which may be a stranger's project.
    suffixes = (".exe", ".cmd", ".bat") if platform == "win32" and not Path(name).suffix else ("",)
    folders = (Path(entry.strip('"')) for entry in environ.get("PATH", "").split(os.pathsep))
    paths = (folder / f"{name}{suffix}" for folder in folders if folder.is_absolute() for suffix in suffixes)
    return [path for path in paths if os.access(path, os.X_OK) and path.is_file()]


_APP = "DeepSeek Harness"
_CLI_FOLDER = ("runtime", "cli", "bin")


def _desktop_commands(environ: Mapping[str, str], platform: str) -> list[Path]:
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


def desktop_is_running(command: Path, environ: Mapping[str, str]) -> bool:
    """Whether the app that `command` belongs to is open. Its own CLI does not check."""
    if command.suffix.lower() == ".cmd":
        tasks = run_program(system_program("tasklist.exe", environ), ["/fo", "csv", "/nh"], environ, 30)
        return f'"{_APP}.exe"' in tasks.stdout
    programs = f"{command.resolve().parents[4] / 'MacOS'}/"
    # In the C locale, which an app opened from the Finder has, ps would escape a Chinese path.
    listing = run_program(Path("/bin/ps"), ["-A", "-ww", "-o", "args="], {**environ, "LC_ALL": "C.UTF-8"}, 30)
    return any(line.startswith(programs) for line in listing.stdout.splitlines())
