"""Finds DSH: its home, its commands, their versions and its profiles.

Everything here blocks. `Harness` runs it on its worker threads.
"""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from threading import Lock

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import PATCH
from siwc_desktop.dsh.host.desktop import (
    command_inside,
    desktop_commands,
    desktop_is_running,
    is_desktop_command,
)
from siwc_desktop.dsh.host.discovery import Finder
from siwc_desktop.dsh.host.location import Location, location_file
from siwc_desktop.dsh.host.process import Finished, begin_writing, run_program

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
    #: Desktop's command brings its own pnpm.
    is_desktop: bool = False
    _working: set[Path] = field(default_factory=set, init=False, repr=False, compare=False)
    _version: list[str | SiwcError] = field(default_factory=list, init=False, repr=False, compare=False)
    _version_lock: Lock = field(default_factory=Lock, init=False, repr=False, compare=False)

    def has_pnpm(self, *, trial: bool = True) -> bool:
        """Whether `dsh plugin` can run. The trial catches a pnpm that needs a newer Node, but takes time."""
        if self.is_desktop or self.pnpm is None:
            return self.is_desktop
        # Only a success is remembered, as the user may fix pnpm and try again.
        if trial and self.pnpm not in self._working:
            with suppress(SiwcError):  # A pnpm that cannot start counts as none.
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
                    self._version.append(self.ask_version())
                except SiwcError as error:
                    self._version.append(error)
        if isinstance(answer := self._version[0], SiwcError):
            raise answer.replace()
        return answer

    def ask_version(self) -> str:
        finished = self.run("--version", timeout=60)
        found = re.search(r"^(\d+\.\d+\.\d+[\w.+-]*)\s*$", finished.stdout, re.MULTILINE | re.ASCII)
        if finished.code or not found:
            raise SiwcError(
                Code.DSH_UNUSABLE, tr("{program} did not report a DSH version.", program=self.path)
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
            raise SiwcError(Code.DESKTOP_NEVER_OPENED)
        if desktop_is_running(self.cli.path, self.cli.environ):
            raise SiwcError(
                Code.DESKTOP_RUNNING,
                next_step=None
                if self.cli.path.suffix.lower() == ".cmd"
                else tr("Quit it with Command-Q, then try again. Closing its window is not enough."),
            )


@dataclass(frozen=True)
class Dsh:
    #: Manages every profile but Desktop's. It is Desktop's command too, where there is no other.
    cli: Cli
    desktop_cli: Cli | None
    saved: Location = field(default_factory=Location)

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

    def offered_profiles(self) -> list[Profile]:
        """Those, and then the shipped ones that DSH has not created yet."""
        names = dict.fromkeys([*(profile.name for profile in self.profiles()), *SHIPPED_PROFILES])
        return [self.profile(name) for name in names]

    def profile(self, name: str) -> Profile:
        """An existing or shipped profile. DSH would create any other name, a mistyped one too."""
        if name.lower() == DESKTOP_PROFILE:
            if not self.desktop_cli:
                raise SiwcError(Code.DESKTOP_NOT_FOUND)
            return Profile(DESKTOP_PROFILE, self.desktop_cli)
        if name not in SHIPPED_PROFILES and name not in profile_names(self.home):
            known = ", ".join(each.name for each in self.offered_profiles())
            raise SiwcError(Code.PROFILE_UNKNOWN, home=self.home, name=name, names=known)
        return Profile(name, self.cli)


def dsh_home(environ: Mapping[str, str] = os.environ) -> Path:
    return _home(environ, _saved_location(environ))


def _home(environ: Mapping[str, str], saved: Location) -> Path:
    return (
        Path(environ.get("DSH_HOME", "").strip() or saved.existing_home or "~/.dsh").expanduser().absolute()
    )


def _saved_location(environ: Mapping[str, str]) -> Location:
    return location_file(Home.from_environment(environ).root).read()


def profile_names(home: Path) -> list[str]:
    manifests = (home / "profiles").glob("*/package.json")
    return sorted(path.parent.name for path in manifests if path.parent.name != "node_modules")


def find_dsh(environ: Mapping[str, str] = os.environ, platform: str = sys.platform) -> Dsh:
    """Nothing is run or written. The saved location is that of the data folder which `environ` selects."""
    finder, saved = _finder(environ, platform), _saved_location(environ)
    home = _home(environ, saved)
    chosen = environ.get("SIWC_DSH", "").strip()
    candidates = (
        _chosen_command(finder, chosen) if chosen else None,
        saved.existing_command,
        *finder.on_path("dsh"),
        *desktop_commands(environ, platform),
    )
    paths = [path for path in candidates if path] or list(islice(finder.off_path(), 1))
    if not paths:
        raise saved.problem if saved.command and saved.problem else SiwcError(Code.DSH_NOT_FOUND)
    cli = _cli(finder, paths[0], home)
    desktop = next(filter(is_desktop_command, paths), None)
    desktop_cli = cli if desktop == cli.path else _cli(finder, desktop, home) if desktop else None
    return Dsh(cli, desktop_cli, saved)


def save_location(environ: Mapping[str, str], command: str | None, home: Path | None) -> None:
    """Save each part that is given. The command must first prove to be DSH."""
    changes = {}
    if home is not None:
        home = home.expanduser().absolute()
        if not home.is_dir():
            raise SiwcError(
                Code.DSH_UNUSABLE,
                tr("{path} is not a folder.", path=home),
                tr("Choose the folder that holds DSH's “profiles” folder. It is usually ~/.dsh."),
            )
        changes["home"] = str(home)
    if command is not None:
        finder = _finder(environ, sys.platform)
        path = _named_command(finder, command)
        if path is None:
            raise SiwcError(
                Code.DSH_UNUSABLE,
                tr("{path} is not a program.", path=command),
                tr("Choose the dsh command, or the DSH Desktop app."),
            )
        _cli(finder, path, home or dsh_home(environ)).ask_version()
        changes["command"] = str(path)
    begin_writing()
    location_file(Home.from_environment(environ).root).update_blocking(lambda old: replace(old, **changes))


def _finder(environ: Mapping[str, str], platform: str) -> Finder:
    environ = dict(environ)
    if platform == "darwin":
        # An app opened from the Finder lacks these, where npm and Homebrew put dsh, pnpm and node.
        environ["PATH"] = os.pathsep.join([environ.get("PATH", ""), "/opt/homebrew/bin", "/usr/local/bin"])
    return Finder(environ, platform)


def _cli(finder: Finder, path: Path, home: Path) -> Cli:
    if is_desktop_command(path):
        return Cli(path, home, finder.environ, is_desktop=True)
    finder = finder.with_node_for(path)
    return Cli(path, home, finder.environ, next(iter(finder.on_path("pnpm")), None))


def _named_command(finder: Finder, name: str) -> Path | None:
    """A name on PATH, a program's path, or Desktop's folder or main program."""
    name = name.strip().strip('"')  # Explorer's Copy as path adds quotes.
    if Path(name).name == name:
        return next(iter(finder.on_path(name)), None)
    with suppress(OSError, RuntimeError):  # The second is for ~name, where there is no such user.
        path = Path(name).expanduser().absolute()
        return (command_inside(path.parent) or path) if path.is_file() else command_inside(path)
    return None


def _chosen_command(finder: Finder, name: str) -> Path:
    if path := _named_command(finder, name):
        return path
    raise SiwcError(
        Code.DSH_UNUSABLE,
        tr("SIWC_DSH names {path}, which is not a program.", path=name),
        tr(Code.ENVIRONMENT_INVALID.next_step),
    )
