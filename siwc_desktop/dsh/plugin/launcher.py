"""The plugin as it is installed: its files, and a record of how to start this app's bridge."""

import json
import site
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from siwc_desktop import RESOURCES
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import PATCH, PLUGIN_PACKAGE
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.dsh.host.manifest import read_files

ROW_ID = PLUGIN_PACKAGE


class Launcher(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """The config of the plugin's row. It is recorded because a project's .env can set any variable."""

    command: tuple[str, ...]
    home: str
    sandbox_url: str | None = None

    def is_for(self, data_folder: Path) -> bool:
        return Path(self.home).resolve() == data_folder.resolve()


class _Row(msgspec.Struct):
    id: str
    name: str
    config: Launcher


class _Patch(msgspec.Struct):
    insert: tuple[_Row]


def current_launcher(home: Home) -> Launcher:
    return Launcher(bridge_command(), str(home.root), home.sandbox_url)


def bridge_command() -> tuple[str, ...]:
    """The same from the window as from the command line."""
    program = Path(sys.executable)
    if getattr(sys, "frozen", False):
        return str(program.with_name(f"siwc{program.suffix}")), "bridge"
    # Isolated mode would hide a `pip install --user`; these two flags are the rest of that mode.
    flags = ("-E", "-P") if Path(__file__).is_relative_to(site.getusersitepackages()) else ("-I",)
    return str(_interpreter(program)), *flags, "-m", "siwc_desktop", "bridge"


def _interpreter(program: Path) -> Path:
    """One name for an interpreter that has several. Its links are kept, as they select the environment."""
    if program.suffix.lower() == ".exe":
        # The bridge is started detached, where python.exe would open a console window.
        return program.with_name("pythonw.exe")
    aliases = (program.with_name(name) for name in ("python", "python3"))
    return next((alias for alias in aliases if alias.exists() and alias.samefile(program)), program)


def plugin_package(launcher: Launcher) -> Package:
    # JSON is YAML in which no path can be mistaken for anything else.
    patch = json.dumps(msgspec.to_builtins([_Patch((_Row(ROW_ID, PLUGIN_PACKAGE, launcher),))]), indent=2)
    return Package(PLUGIN_PACKAGE, {**read_files(RESOURCES / "dsh-plugin"), PATCH: f"{patch}\n".encode()})


def recorded_launcher(files: dict[str, bytes]) -> Launcher | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):  # The status then calls the plugin incomplete.
        launcher = msgspec.json.decode(files.get(PATCH, b""), type=tuple[_Patch])[0].insert[0].config
        return launcher if launcher.command else None
    return None
