"""Keeps the frozen app's libraries out of the browser, DSH and anything else that it starts."""

import os
import sys


def hand_back() -> None:
    """Undo what PyInstaller set. The loader has read it by now, and Qt finds its plugins through qt.conf."""
    for name in list(os.environ):
        if name.startswith("_PYI_") or name in ("QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
            del os.environ[name]
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = original
