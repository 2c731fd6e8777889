"""The places where Node's tools put the `dsh` command, and the `node` that can run it. Nothing is run."""

import os
import re
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

_OLDEST_NODE = (22, 19)
_PACKAGE_MANIFEST = "node_modules/@deepseek-ai/dsh/package.json"


class _Tool(NamedTuple):
    #: The variable that moves its folder.
    variable: str
    #: Its usual folders, each below a variable.
    usual: tuple[str, ...]
    #: Where the programs are, inside that folder.
    patterns: tuple[str, ...]


_VERSION_MANAGERS = (
    _Tool("NVM_DIR", ("HOME/.nvm", "XDG_CONFIG_HOME/nvm", "HOME/.config/nvm"), ("versions/node/*/bin",)),
    _Tool("NVM_HOME", ("APPDATA/nvm", "LOCALAPPDATA/nvm"), ("v*",)),
    _Tool(
        "FNM_DIR",
        (
            "XDG_DATA_HOME/fnm",
            "HOME/.local/share/fnm",
            "HOME/.fnm",
            "HOME/Library/Application Support/fnm",
            "APPDATA/fnm",
        ),
        ("node-versions/*/installation/bin", "node-versions/*/installation"),
    ),
    _Tool("VOLTA_HOME", ("HOME/.volta", "LOCALAPPDATA/Volta"), ("bin",)),
    _Tool(
        "MISE_DATA_DIR",
        ("XDG_DATA_HOME/mise", "HOME/.local/share/mise", "LOCALAPPDATA/mise"),
        ("installs/node/*/bin", "installs/node/*", "installs/npm-deepseek-ai-dsh/*/bin"),
    ),
    _Tool("ASDF_DATA_DIR", ("HOME/.asdf",), ("installs/nodejs/*/bin",)),
)
_NPX = _Tool("npm_config_cache", ("HOME/.npm", "LOCALAPPDATA/npm-cache"), ("_npx/*/node_modules/.bin",))


class Precedence(NamedTuple):
    """Sorts as semantic versions do."""

    numbers: tuple[int, ...]
    is_release: bool
    prerelease: tuple[tuple[bool, int | str], ...]


def precedence(version: str) -> Precedence:
    numbers, _, prerelease = version.partition("+")[0].partition("-")
    labels = tuple(
        (False, int(label)) if label.isdecimal() else (True, label) for label in prerelease.split(".")
    )
    return Precedence(tuple(map(int, re.findall(r"\d+", numbers))), not prerelease, labels)


class _Package(msgspec.Struct):
    version: str


class Finder(NamedTuple):
    environ: Mapping[str, str]
    platform: str

    def on_path(self, name: str) -> list[Path]:
        # shutil.which would also look in the current folder on Windows, which may be a stranger's project.
        entries = self.environ.get("PATH", "").split(os.pathsep)
        return self._programs(name, (Path(entry.strip('"')) for entry in entries))

    def off_path(self) -> Iterator[Path]:
        """The commands that a desktop launcher's PATH lacks. Within each kind of place, the newest first."""
        for tools in (_VERSION_MANAGERS, (_NPX,)):
            yield from sorted(self._programs("dsh", self._folders(tools)), key=_newness, reverse=True)
        yield from self._programs("dsh", [own_programs()])

    def with_node_for(self, command: Path) -> "Finder":
        """The same, with PATH leading to a `node` that can run `command`."""
        usual = self.on_path("node")[:1]
        # A link's target counts too: people link a version manager's dsh into a folder on PATH.
        target = command.parent / command.readlink() if command.is_symlink() else command
        nodes = self._programs("node", [command.parent, target.parent])
        # npx keeps no node. Someone who has a version manager ran npx from there.
        if not nodes and (not usual or "_npx" in command.parts):
            managed = self._programs("node", self._folders(_VERSION_MANAGERS))
            fitting = (node for node in managed if not usual or _node_version(node) >= _OLDEST_NODE)
            nodes = sorted(fitting, key=_node_version, reverse=True)
        if nodes[:1] in ([], usual):
            return self
        path = os.pathsep.join(filter(None, [str(nodes[0].parent), self.environ.get("PATH")]))
        return self._replace(environ={**self.environ, "PATH": path})

    def _programs(self, name: str, folders: Iterable[Path]) -> list[Path]:
        suffixes = (".exe", ".cmd", ".bat") if self.platform == "win32" and not Path(name).suffix else ("",)
        paths = (
            folder / f"{name}{suffix}" for folder in folders if folder.is_absolute() for suffix in suffixes
        )
        return [path for path in paths if os.access(path, os.X_OK) and path.is_file()]

    def _folders(self, tools: Iterable[_Tool]) -> Iterator[Path]:
        for tool in tools:
            for variable, _, below in (place.partition("/") for place in (tool.variable, *tool.usual)):
                if base := self.environ.get(variable):
                    for pattern in tool.patterns:
                        with suppress(OSError):  # A folder that cannot be read offers no command.
                            yield from sorted(Path(base, below).glob(pattern))


def own_programs() -> Path:
    """Where pip puts `dsh` when DSH's runtime is installed beside this app."""
    return Path(sysconfig.get_path("scripts"))


def _newness(command: Path) -> tuple[Precedence, tuple[int, ...]]:
    """DSH's version, from the package that npm keeps near the command, and then Node's."""
    folder = command.parent
    for base in (folder.parent / "lib", folder, folder.parent.parent):
        with suppress(OSError, ValueError, msgspec.DecodeError):  # Most of these places have no package.
            package = msgspec.json.decode((base / _PACKAGE_MANIFEST).read_bytes(), type=_Package)
            return precedence(package.version), _node_version(command)
    return precedence(""), _node_version(command)


def _node_version(program: Path) -> tuple[int, ...]:
    """Version managers name a folder after it."""
    names = (re.fullmatch(r"v?(\d+)\.(\d+)\.(\d+)", part) for part in reversed(program.parts))
    return next((tuple(map(int, name.groups())) for name in names if name), ())
