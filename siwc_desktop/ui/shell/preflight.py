"""Qt aborts, with misleading advice, when it lacks a library or a display. This says what is missing."""

import os
import sys
from collections.abc import Mapping

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError

#: Each library with its Debian package, which brings the others that Qt links.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
X11_LIBRARIES = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-randr.so.0": "libxcb-randr0",
}


def check_qt(environ: Mapping[str, str] = os.environ, platform: str = sys.platform) -> None:
    if platform != "linux":
        return
    plugin = environ.get("QT_QPA_PLATFORM") or ("wayland" if environ.get("WAYLAND_DISPLAY") else "xcb")
    needed = QT_LIBRARIES | X11_LIBRARIES if plugin == "xcb" else QT_LIBRARIES
    if missing := " ".join(package for library, package in needed.items() if not _loads(library)):
        raise SiwcError(
            Code.QT_LIBRARIES_MISSING,
            "The window needs system libraries that are not installed.",
            f"On Debian or Ubuntu, run: sudo apt install {missing}",
        )
    if plugin == "xcb" and not environ.get("DISPLAY"):
        raise SiwcError(
            Code.DISPLAY_MISSING,
            "There is no display to open the window on.",
            "Run it in a desktop session, or use the siwc command.",
        )


def _loads(library: str) -> bool:
    # Qt is about to load the same files, so this costs next to nothing.
    import ctypes

    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
