"""The real program, in processes of its own."""

import json
import subprocess
import sys
from contextlib import aclosing, contextmanager

import pytest

from siwc_desktop import __version__
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Fault, Gate
from siwc_desktop.ui.main import main
from siwc_desktop.ui.shell.app import Placement, PlacementFile
from siwc_desktop.ui.shell.instance import Instance
from tests.support.accounts import sign_in
from tests.support.commands import environment
from tests.support.waiting import until

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it closes the window with a signal")


@contextmanager
def launched(home, *arguments, **extra):
    command = [sys.executable, "-m", "siwc_desktop.ui.main", *map(str, arguments)]
    with subprocess.Popen(
        command, env=environment(home, **extra), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


async def exits_cleanly(process):
    await until(lambda: process.poll() is not None, 60)
    complaints = [line for line in process.stderr if not line.startswith("This plugin does not support")]
    assert (process.returncode, complaints) == (0, [])


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["--version"], 0, __version__),
        (["--help"], 0, "BUNDLE"),
        (["--page", "nope"], 2, "compaction"),
        (["--data-folder", "/gone"], 2, "no such folder"),
    ],
)
def test_the_command_line(capsys, arguments, code, text):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == code
    assert text in "".join(capsys.readouterr())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks Qt's libraries")
@pytest.mark.parametrize(
    ("library", "message"),
    [
        ("libxcb-cursor.so.0", "sudo apt install libxcb-cursor0"),
        ("libEGL.so.1", "sudo apt install libegl1"),
        ("libunused.so.0", "DISPLAY_MISSING"),
    ],
)
def test_what_is_missing_is_named_before_qt_can_abort(home, tmp_path, library, message):
    (tmp_path / library).touch()  # It hides the real one from the loader.
    with launched(home, QT_QPA_PLATFORM="xcb", DISPLAY="", LD_LIBRARY_PATH=str(tmp_path)) as process:
        assert message in process.communicate(timeout=60)[1]
        assert process.returncode == 1


def test_slow_libraries_are_imported_only_by_the_preload():
    script = """
import sys
from siwc_desktop.ui.pages.registry import PAGES, preload_pages
def slow():
    return {name for name in sys.modules if name.startswith(("httpx", "keyring", "cryptography", "yaml"))}
import siwc_desktop.ui.shell.app
for name, entry in PAGES.items():
    if not entry.slow_import:
        entry.load()
        assert not slow(), name
qt_users = {name for name in sys.modules if name.startswith(("PySide6", "siwc_desktop.ui"))}
preload_pages()
assert qt_users == {name for name in sys.modules if name.startswith(("PySide6", "siwc_desktop.ui"))}
preloaded = slow()
for name, entry in PAGES.items():
    entry.load()
    assert slow() == preloaded, name
"""
    subprocess.run([sys.executable, "-c", script], check=True)


async def test_a_second_launch_hands_over_its_bundle(home, tmp_path):
    first, received = Instance(home.accounts_folder), []
    assert first.claim()
    first.listen(lambda *message: received.append(message))
    try:
        with launched(home, tmp_path / "审查 bundle") as second:
            await exits_cleanly(second)
    finally:
        first.release()
    assert received == [("compaction", tmp_path / "审查 bundle")]


@posix_only
async def test_the_first_window_takes_the_page_and_remembers_it(home):
    address = home.accounts_folder / "window.address"
    with launched(home) as killed:
        await until(address.exists, 60)
        killed.kill()
    address.unlink()
    with launched(home, "--page", "models") as process:
        await until(address.exists, 60)
        assert await Instance(home.accounts_folder).hand_over("account", None)
        assert await Instance(home.accounts_folder).hand_over(None, None)
        process.terminate()
        await exits_cleanly(process)
    assert json.loads((home.root / "window.json").read_bytes())["page"] == "account"


async def test_a_second_hidden_launch_leaves_the_window_alone(home):
    first, received = Instance(home.accounts_folder), []
    assert first.claim()
    first.listen(lambda *message: received.append(message))
    try:
        with launched(home, "--hidden") as second:
            await exits_cleanly(second)
    finally:
        first.release()
    assert received == []


@posix_only
async def test_a_hidden_start_uses_the_named_folder_and_answers_the_next_launch(home, tmp_path):
    named = home._replace(root=tmp_path / "named")
    named.root.mkdir()
    with launched(home, "--hidden", "--data-folder", named.root) as process:
        await until((named.accounts_folder / "window.address").exists, 60)
        assert await Instance(named.accounts_folder).hand_over("account", None)
        process.terminate()
        await exits_cleanly(process)
    assert not home.root.exists()


@posix_only
async def test_closing_waits_for_a_token_rotation(provider, simulator):
    await sign_in(provider)
    simulator.expire_access_tokens()
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    address = provider.home.accounts_folder / "window.address"
    with launched(provider.home, "--page", "models") as process:
        await until(lambda: simulator.requests("refresh"), 60)
        process.terminate()
        await until(lambda: not address.exists())
        gate.release()
        await exits_cleanly(process)
    async with aclosing(Provider(provider.home)) as restarted:
        assert (await restarted._parts.catalogs.refresh()).models
    assert len(simulator.requests("refresh")) == 1


@posix_only
async def test_the_demo_touches_nothing_of_the_users(home, tmp_path):
    (temporary := tmp_path / "t").mkdir()
    with launched(home, "--demo", TMPDIR=str(temporary), DSH_HOME=str(tmp_path / "dsh")) as process:
        await until(lambda: list(temporary.glob("siwc-demo-*/data/timing/*")), 60)
        process.terminate()
        await exits_cleanly(process)
    assert list(tmp_path.rglob("*")) == [temporary]


@pytest.mark.parametrize("text", ["{", '{"version": 2}'])
async def test_an_unreadable_placement_is_ignored_and_kept(tmp_path, text):
    (tmp_path / "window.json").write_text(text)
    assert PlacementFile(tmp_path).read() == Placement()
    await PlacementFile(tmp_path).save(Placement(page="models"))
    assert (tmp_path / "window.json").read_text() == text
