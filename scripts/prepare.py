"""Sets a checkout up for the scripts beside this file, with nothing but the standard library."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
#: `scripts/test --newest` sets the variable, to have a second environment.
VENV_NAME = os.environ.get("SCRIPTS_VENV", ".venv")
VENV = ROOT / VENV_NAME
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
TEST_VERSIONS = ROOT / "tests" / "versions.txt"

QT_PACKAGES = [
    "fonts-dejavu-core",
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libgl1",
    "libglib2.0-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-keysyms1",
    "libxcb-randr0",
    "libxcb-shape0",
    "libxkbcommon-x11-0",
]
#: The programs that the tests start, and the Debian package of each.
TEST_PROGRAMS = {
    "chromium": "chromium",
    "dbus-run-session": "dbus",
    "dex": "dex",
    "gio": "libglib2.0-bin",
    "git": "git",
    "gnome-keyring-daemon": "gnome-keyring",
    "node": "nodejs",
    "npm": "npm",
    "patch": "patch",
    "xauth": "xauth",
    "Xvfb": "xvfb",
}


def announce(text):
    print(f"==> {text}", file=sys.stderr, flush=True)


def run(*command, **options):
    """Run a step; if it fails, so does the script."""
    status = subprocess.call([str(part) for part in command], **options)
    if status:
        sys.exit(status)


def for_running():
    _for_qt()
    _install_project("")


def _for_qt():
    if sys.version_info < (3, 11):  # noqa: UP036 (any Python may start this)
        sys.exit("SIWC Desktop needs Python 3.11 or later.")
    install_debian_packages(package for package in QT_PACKAGES if not _debian_has(package))


def for_demo():
    try:
        _install_project("[demo]", "--only-binary=deepseek-harness-runtime-bin")
    except SystemExit:  # DSH's runtime has no wheel for some platforms.
        announce("DSH's runtime could not be installed. The demo starts without it")


def for_testing(**more_programs):
    _for_qt()
    programs = {**TEST_PROGRAMS, **more_programs}
    install_debian_packages(package for program, package in programs.items() if not shutil.which(program))
    # The same font on every machine, so that tests of Chinese layout mean the same everywhere.
    install_debian_packages(package for package in ["fonts-noto-cjk"] if not _debian_has(package))
    for_portable_tests()


def for_portable_tests():
    # Warnings fail the tests, so a library's next release could fail them with no change of ours.
    _install_project("[dev]", "--constraint", TEST_VERSIONS)
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    _install_npm_program("pnpm", "for DSH's plugin manager", "pnpm@12.31.0")


def for_linting():
    # ESLint 9 is the last that runs on Node 18, which Debian 12 has.
    _install_npm_program("eslint", "to check the JavaScript", "eslint@9.39.5", "globals@16.5.0")


def newer_python():
    """The newest Python on PATH or from micromamba, and its minor version. None if .venv's is as new."""
    own = _minor_version(PYTHON)
    on_path = (shutil.which(f"python3.{minor}") for minor in range(own + 1, own + 20))
    versions = {python: _minor_version(python) for python in (*on_path, _conda_python()) if python}
    newest = max(versions, key=versions.get, default=None)
    return (newest, versions[newest]) if newest and versions[newest] > own else None


def _minor_version(python):
    """0 for one that does not run, such as pyenv's shim of a version that is not selected."""
    asked = subprocess.run([python, "-c", "import sys; print(sys.version_info[1])"], capture_output=True)
    return 0 if asked.returncode else int(asked.stdout)


def _conda_python():
    prefix = VENV / "conda-python"
    python = prefix / ("python.exe" if os.name == "nt" else "bin/python")
    if not python.exists() and (micromamba := shutil.which("micromamba")):
        announce("Installing the newest Python from conda-forge")
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.call([micromamba, "create", "--yes", "--quiet", "--prefix", prefix, *channel, "python"])
    return python if python.exists() else None


def install_debian_packages(packages):
    # Elsewhere nothing is installed, and the window names any library that it misses.
    if not shutil.which("apt-get") or not (packages := sorted(packages)):
        return
    announce(f"Installing Debian packages: {' '.join(packages)}")
    apt = [
        *([] if os.geteuid() == 0 else ["sudo"]),
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "-qq",
    ]
    run(*apt, "update")
    run(*apt, "install", "--yes", "--no-install-recommends", *packages, stdout=subprocess.DEVNULL)


def _debian_has(package):
    # Newer releases renamed some libraries with a "t64" suffix.
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}\n", package, f"{package}t64"]
    return "installed" in subprocess.run(query, capture_output=True, text=True).stdout.split()


def _install_npm_program(program, purpose, *packages):
    if (PROGRAMS / program).exists():
        return
    announce(f"Installing {program} into {VENV_NAME}, {purpose}")
    prefix = PROGRAMS if os.name == "nt" else VENV
    run(
        shutil.which("npm") or "npm", "install", "--global", "--loglevel=error", "--prefix", prefix, *packages
    )


def _install_project(extra, *pip_options):
    lists = (ROOT / "pyproject.toml", ROOT / "packaging" / "versions.txt", TEST_VERSIONS)
    wanted = hashlib.sha256(b"".join(path.read_bytes() for path in lists) + bytes(ROOT)).hexdigest()
    stamp = VENV / f"installed{extra}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if not (PYTHON.exists() and shutil.which("pip", path=PROGRAMS)):
        if subprocess.run([sys.executable, "-c", "import ensurepip"], capture_output=True).returncode:
            install_debian_packages([f"python{sys.version_info[0]}.{sys.version_info[1]}-venv"])
        announce(f"Creating a Python environment in {VENV_NAME}")
        run(sys.executable, "-m", "venv", "--clear", VENV)
    announce(f"Installing SIWC Desktop{extra} and its Python dependencies into {VENV_NAME}")
    run(
        PYTHON,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        *pip_options,
        "--editable",
        f"{ROOT}{extra}",
    )
    stamp.write_text(wanted)
