"""Works consoles and windows as a user at the desktop does."""

import ctypes
import subprocess
import sys
from contextlib import contextmanager, suppress
from ctypes import wintypes
from pathlib import Path

import psutil

from siwc_desktop import APP_NAME
from tests.support.waiting import until_blocking

PYTHONW = Path(sys.executable).with_name("pythonw.exe")
CTRL_C, CTRL_BREAK = 0, 1

_WM_CLOSE = 0x10
_PRESS = """
import ctypes, sys
kernel32 = ctypes.windll.kernel32
assert kernel32.AttachConsole(int(sys.argv[1]))
assert kernel32.GenerateConsoleCtrlEvent(int(sys.argv[2]), 0)
"""

user32 = ctypes.windll.user32


def press(key, process):
    """Press it in the console of `process`, which must have one of its own."""
    # Whoever presses it must join that console, and so is interrupted too.
    command = [sys._base_executable, "-c", _PRESS, str(process.pid), str(key)]
    subprocess.run(command, creationflags=subprocess.DETACHED_PROCESS, timeout=60)


def family(process):
    """A virtual environment's programs are launchers, which start the real one."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        return [root, *root.children(recursive=True)]
    return []


@contextmanager
def started(command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            for each in family(process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()


def app_windows(process):
    pids, found, handle = {each.pid for each in family(process)}, [], None
    while handle := user32.FindWindowExW(None, handle, None, APP_NAME):
        user32.GetWindowThreadProcessId(handle, ctypes.byref(pid := wintypes.DWORD()))
        if pid.value in pids and user32.IsWindowVisible(handle):
            found.append(handle)
    return found


def window_of(process):
    until_blocking(lambda: app_windows(process) or process.poll() is not None, 90)
    assert process.poll() is None, process.stderr.read()
    [window] = app_windows(process)
    return window


def ask_to_close(window):
    assert user32.PostMessageW(window, _WM_CLOSE, 0, 0)
