"""Builds this system's self-contained app into dist/, in an environment of its own with pinned versions."""

import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
ENVIRONMENT = ROOT / "build" / "venv"


def main() -> None:
    venv.create(ENVIRONMENT, clear=True, with_pip=True, symlinks=sys.platform != "win32")
    python = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    steps = (
        ["-m", "pip", "install", "--quiet", "--constraint", HERE / "versions.txt", "pyinstaller", ROOT],
        # Isolated, so that it freezes the installed wheel rather than the checkout.
        ["-I", "-m", "PyInstaller", "--clean", "--noconfirm", HERE / "siwc-desktop.spec"],
        [HERE / "distribute.py"],
    )
    for arguments in steps:
        if code := subprocess.call([python, *arguments], cwd=ROOT):
            sys.exit(code)


if __name__ == "__main__":
    main()
