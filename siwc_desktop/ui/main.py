"""The `siwc-desktop` command. Qt is imported only once it is known that it can start."""

import argparse
import ctypes
import gc
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.ui.pages.registry import PAGES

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
    """Say which library or display is missing. Qt itself would abort, with misleading advice."""
    if platform != "linux":
        return
    plugin = environ.get("QT_QPA_PLATFORM") or ("wayland" if environ.get("WAYLAND_DISPLAY") else "xcb")
    needed = QT_LIBRARIES | X11_LIBRARIES if plugin == "xcb" else QT_LIBRARIES
    if missing := " ".join(package for library, package in needed.items() if not _loads(library)):
        raise SiwcError(Code.QT_LIBRARIES_MISSING, packages=missing)
    if plugin == "xcb" and not environ.get("DISPLAY"):
        raise SiwcError(Code.DISPLAY_MISSING)


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:  # The caller names the library.
        return False
    return True


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="siwc-desktop", description="Use your ChatGPT plan in DeepSeek Harness."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument(
        "--demo", action="store_true", help="try the app on a simulator, apart from your data and DSH"
    )
    parser.add_argument("--page", choices=PAGES, metavar="NAME", help="open on one of: %(choices)s")
    parser.add_argument(
        "--data-folder", metavar="FOLDER", help="use this existing folder in place of SIWC_HOME"
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--hidden", action="store_true", help="start in the tray")
    start.add_argument("bundle", nargs="?", type=Path, metavar="BUNDLE", help="a review bundle to open")
    options = parser.parse_args(arguments)
    # At login, a folder that was moved or whose disk is missing must not be made again, empty.
    if options.data_folder is not None and not os.path.isdir(options.data_folder):  # noqa: PTH112 (never raises)
        parser.error(f"no such folder: {options.data_folder}")
    return options


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    if options.data_folder:
        os.environ["SIWC_HOME"] = options.data_folder
    gc.disable()  # Start-up makes little garbage. Later, the window collects it on its own thread.
    try:
        check_qt()
        from siwc_desktop.ui.shell.app import Launch, run, user_context

        open_context = user_context
        if options.demo:
            from siwc_desktop.ui.shell.demo import demo_context

            open_context = demo_context
        bundle = options.bundle and options.bundle.absolute()
        run(open_context(), Launch("compaction" if bundle else options.page, bundle, options.hidden))
    except SiwcError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
