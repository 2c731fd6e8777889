"""Other programs: batch files through the real cmd.exe, the real task list, and consoles."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from siwc_desktop.dsh.host.desktop import desktop_is_running
from siwc_desktop.dsh.host.process import run_program
from tests.support.accounts import sign_in_blocking
from tests.support.dsh import DshHome
from tests.support.hosts import SdkHost
from tests.windows.desktop import PYTHONW, started

AWKWARD = "张 三 (x86) & 100%PATH% ^!"

SHOW_CONSOLE = "import ctypes; print(bool(ctypes.windll.kernel32.GetConsoleWindow()))"
START_BOTH_WAYS = """
import os, subprocess, sys
from pathlib import Path
from siwc_desktop.dsh.host.process import run_program
print(run_program(Path(sys.argv[1]), [], os.environ, 60).stdout)
print(subprocess.run([sys.argv[1]], capture_output=True, stdin=subprocess.DEVNULL, text=True).stdout)
"""


def batch_file(path, program, *arguments):
    """The program travels in a variable, because cmd.exe reads the file in the console's code page."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'@"%TEST_PROGRAM%" {subprocess.list2cmdline(arguments)} %*\n@exit /b %errorlevel%\n')
    return {"TEST_PROGRAM": str(program)}


@pytest.mark.parametrize("word", ["plain", "a b", "数据 😀", "a&b|c<d>e", "%PATH%", "^!x!", "(a),b;c=d"])
def test_a_batch_file_gets_its_arguments_unchanged(tmp_path, word):
    script = tmp_path / AWKWARD / "dsh.cmd"
    echo = "import json, sys; print(json.dumps(sys.argv[1:])); sys.exit(3)"
    environ = {**os.environ, **batch_file(script, sys.executable, "-c", echo)}
    finished = run_program(script, [word, "last"], environ, 60)
    assert (finished.code, json.loads(finished.stdout), finished.stderr) == (3, [word, "last"], "")


def test_a_program_started_from_the_window_gets_no_console_window(tmp_path):
    script = tmp_path / "dsh.cmd"
    environ = {**os.environ, **batch_file(script, sys.executable, "-c", SHOW_CONSOLE)}
    command = [PYTHONW, "-c", START_BOTH_WAYS, script]
    with started(command, env=environ, creationflags=subprocess.DETACHED_PROCESS) as process:
        ours, plain = process.communicate(timeout=120)[0].split()
    assert (ours, plain) == ("False", "True")


def test_the_task_list_tells_whether_desktop_runs(tmp_path):
    app = shutil.copy(
        Path(os.environ["SYSTEMROOT"], "System32", "cmd.exe"), tmp_path / "DeepSeek Harness.exe"
    )
    with subprocess.Popen([app], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert desktop_is_running(tmp_path / "dsh.cmd", os.environ)
        process.kill()
    assert not desktop_is_running(tmp_path / "dsh.cmd", os.environ)


def test_the_plugin_installs_through_a_batch_file_and_serves_a_turn(tmp_path, home, simulator, siwc):
    sign_in_blocking(home)
    dsh = DshHome(tmp_path, pnpm=True)
    script = tmp_path / AWKWARD / "dsh.cmd"
    siwc.env |= dsh.variables | batch_file(script, dsh.command) | {"SIWC_DSH": str(script)}
    siwc("dsh", "install", "--profile", "sdk", "--yes")
    simulator.script("你好")
    with SdkHost(dsh) as host:
        assert host.session().run("Hello").text == "你好"
