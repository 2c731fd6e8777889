"""Pasting into a console, whose keys are read one by one."""

import json
import subprocess
import sys

from tests.windows.desktop import started

_IN_A_CONSOLE = r"""
import asyncio, ctypes, faulthandler, json, msvcrt, os, struct, sys
from siwc_desktop.cli.paste import pastes

def press(keys):
    codes = [ord(key.upper()) for key in keys]
    records = b"".join(struct.pack("<HxxiHHHHI", 1, 1, 1, c, 0, ord(key), 0) for c, key in zip(codes, keys))
    handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
    written = ctypes.byref(ctypes.c_ulong())
    assert ctypes.windll.kernel32.WriteConsoleInputW(handle, records, len(keys), written)

async def pasted():
    waiting, received = asyncio.Event(), asyncio.Queue()
    waiting.set()
    async with pastes(waiting, received.put_nowait):
        press("firsx\bt\rsecond\r")
        text = await received.get()
        press("pasted again\r")
    return text

sys.stdin = open(os.open("CONIN$", os.O_RDWR), encoding="utf-8")
faulthandler.dump_traceback_later(30, exit=True)
text = asyncio.run(pasted())
press("y\r")
print(json.dumps([text, sys.stdin.readline()]))
"""


def test_a_paste_is_read_whole_and_a_later_answer_is_not():
    command = [sys.executable, "-c", _IN_A_CONSOLE]
    with started(command, creationflags=subprocess.CREATE_NO_WINDOW) as process:
        stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == 0, stderr
    assert json.loads(stdout) == ["first\nsecond", "y\n"]
