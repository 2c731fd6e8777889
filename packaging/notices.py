"""Gathers the licence of everything that a frozen build holds."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

_HERE = Path(__file__).parent
_LICENCE_NAME = re.compile("licen[sc]e|copying|notice", re.IGNORECASE)
_QT = ("pyside6_essentials", "shiboken6")
_INTRODUCTION = """\
SIWC Desktop is under the MIT licence. It includes the software below, whose licences are in this folder.

Qt and PySide6 are used unmodified under the LGPL 3.0. They are separate shared libraries, which you may
replace. Their sources, with the notices of the code that Qt itself includes, are at https://download.qt.io/.
PyInstaller's start-up code is under an exception that leaves the licence of a frozen program free.
"""


def write_notices(folder: Path, modules: Iterable[str], system_libraries: Iterable[Path]) -> None:
    """`modules` are the top-level names that were frozen. A package without a licence stops the build."""
    shutil.rmtree(folder, ignore_errors=True)
    owners = metadata.packages_distributions()
    names = {name for module in modules for name in owners.get(module, ())} | {"siwc-desktop", "pyinstaller"}
    distributions = {each.name: each for each in map(metadata.distribution, names)}
    licences = {f"{name}-{each.version}": _package_licences(each) for name, each in distributions.items()}
    licences[f"Python-{sysconfig.get_python_version()}"] = _python_licences()
    licences |= _system_licences(system_libraries)
    for name, files in licences.items():
        if not files:
            sys.exit(f"No licence was found for {name}.")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.txt").write_bytes(b"\n\n".join(file.read_bytes() for file in files))
    (folder / "README.txt").write_text(
        "\n".join([_INTRODUCTION, *sorted(licences, key=str.lower), ""]), "utf-8"
    )


def _package_licences(distribution: metadata.Distribution) -> list[Path]:
    if distribution.name.lower() in _QT:
        # Their wheels carry no licence text.
        return sorted((_HERE / "licenses").iterdir(), reverse=True)
    files = (file for file in distribution.files or () if file.parts[0].endswith(".dist-info"))
    return [Path(file.locate()) for file in files if _LICENCE_NAME.search("/".join(file.parts[1:]))]


def _python_licences() -> list[Path]:
    folders = (sysconfig.get_path("stdlib"), sys.base_prefix)
    return [file for folder in folders for file in Path(folder).glob("LICENSE*.txt")][:1]


def _system_licences(libraries: Iterable[Path]) -> dict[str, list[Path]]:
    """Linux releases are built on Debian or Ubuntu, whose packages each have a copyright file."""
    found = {}
    for library in libraries:
        owner = subprocess.check_output(["dpkg-query", "--search", f"*/{library.name}"], text=True)
        package = owner.partition(":")[0]
        found[package] = [Path("/usr/share/doc", package, "copyright")]
    return found
