"""Wraps the frozen app in dist/ as the one file that users of this system download."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import icons

from siwc_desktop import APP_NAME, __version__

HERE = Path(__file__).resolve().parent
DIST = HERE.parent / "dist"
APP = DIST / "siwc-desktop"

_COMPLETIONS = {
    "bash": "bash-completion/completions/siwc",
    "zsh": "zsh/site-functions/_siwc",
    "fish": "fish/vendor_completions.d/siwc.fish",
}


def linux_archive(stem: Path) -> Path:
    share = APP / "share"
    shutil.copytree(HERE / "linux", APP, dirs_exist_ok=True)
    icons.write_hicolor(share / "icons" / "hicolor")
    for shell, name in _COMPLETIONS.items():
        script = subprocess.check_output(
            [APP / "siwc"], env={**os.environ, "_SIWC_COMPLETE": f"{shell}_source"}
        )
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_bytes(script)
    return Path(shutil.make_archive(str(stem), "gztar", DIST, APP.name, owner="root", group="root"))


def windows_installer(stem: Path, app: Path = APP) -> Path:
    """NSIS runs on Linux too, given a Windows build as `app`."""
    installer = Path(f"{stem}-setup.exe")
    makensis = shutil.which("makensis") or Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS", "makensis")
    with tempfile.TemporaryDirectory() as folder:
        icon = icons.write_ico(Path(folder, "siwc-desktop.ico"))
        values = {"VERSION": __version__, "APP": app, "ICON": icon, "OUTPUT": installer}
        definitions = [f"-D{name}={value}" for name, value in values.items()]
        options = ["-V2", "-WX", "-INPUTCHARSET", "UTF8"]
        subprocess.check_call([makensis, *options, *definitions, HERE / "windows" / "installer.nsi"])
    return installer


def macos_image(stem: Path) -> Path:
    image = Path(f"{stem}.dmg")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.check_call(["ditto", DIST / f"{APP_NAME}.app", Path(folder, f"{APP_NAME}.app")])
        Path(folder, "Applications").symlink_to("/Applications")
        subprocess.check_call(["hdiutil", "create", "-ov", "-volname", APP_NAME, "-srcfolder", folder, image])
    return image


def main() -> None:
    system, wrap = {"win32": ("windows", windows_installer), "darwin": ("macos", macos_image)}.get(
        sys.platform, ("linux", linux_archive)
    )
    print(wrap(DIST / f"siwc-desktop-{__version__}-{system}-{platform.machine().lower()}"))


if __name__ == "__main__":
    main()
