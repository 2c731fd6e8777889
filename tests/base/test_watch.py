import sys
import time
from pathlib import Path

from siwc_desktop.base.files import read_limited
from siwc_desktop.base.watch import Watch


async def test_a_poll_skips_a_file_that_windows_refuses_and_never_sleeps(tmp_path, monkeypatch):
    (path := tmp_path / "accounts.json").write_bytes(b"old")
    watch, changes, sleeps = Watch(lambda: read_limited(path, 100)), [], []
    watch.subscribe(lambda: changes.append(path.read_bytes()))
    path.write_bytes(b"new")

    def refuse(*_):
        raise PermissionError

    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(Path, "open", refuse)
        windows.setattr(time, "sleep", sleeps.append)
        watch.check()
    assert (sleeps, changes) == ([], [])
    watch.check()
    assert changes == [b"new"]
    await watch.aclose()
