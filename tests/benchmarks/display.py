"""The one X server on which every window is measured, because Qt's offscreen platform flatters."""

import mmap
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

_PIXELS = "BENCH_SCREEN_FILE"


@contextmanager
def display():
    """A screen for the processes that are started meanwhile. Other systems than Linux use their own."""
    os.environ.pop("QT_QPA_PLATFORM", None)
    if sys.platform != "linux":
        yield
        return
    with tempfile.TemporaryDirectory() as folder:
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x900x24", "-noreset", "-fbdir", folder]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                os.environ |= {
                    "DISPLAY": f":{server.stdout.readline().strip()}",
                    "QT_QPA_PLATFORM": "xcb",
                    "GDK_BACKEND": "x11",
                    "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/absent",
                    _PIXELS: f"{folder}/Xvfb_screen0",
                }
                yield
            finally:
                server.terminate()


def pixels():
    """What that X server shows, live, as blue, green, red and a spare byte."""
    with Path(os.environ[_PIXELS]).open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
