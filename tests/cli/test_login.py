"""Signing in where the browser is on another computer."""

import asyncio
import os
import subprocess
import sys
import textwrap
import webbrowser
from contextlib import contextmanager
from functools import partial

import click
import pytest
from click.testing import CliRunner

from siwc_desktop.cli import browser
from siwc_desktop.cli.main import siwc as siwc_command
from siwc_desktop.cli.paste import pastes
from siwc_desktop.simulator import approve
from siwc_desktop.simulator.consent import callback_url
from tests.support.accounts import sign_in
from tests.support.commands import environment
from tests.support.waiting import until

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")


def test_over_ssh_a_wrong_address_is_explained_and_the_right_one_signs_in(siwc):
    siwc.env |= {"DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": "", "SSH_CONNECTION": "::2 50 ::3 2222"}
    with siwc.start("login") as process:
        address = callback_url(process.stdout.readline().strip())
        print(address.replace("state=", "state=x"), file=process.stdin, flush=True)
        said = "".join(iter(lambda: (line := process.stderr.readline()) * ("Still" not in line), ""))
        stdout, stderr = process.communicate("\n".join(textwrap.wrap(f'"{address}"', 60)))
    assert (process.returncode, stdout) == (0, "Signed in as personal@example.com.\n"), stderr
    port = address.split(":")[2].partition("/")[0]
    assert f"ssh -L {port}:127.0.0.1:{port} -p 2222 " in said
    assert address.partition("code=")[2][:12] not in said + stderr


@contextmanager
def as_standard_input(descriptor):
    with os.fdopen(descriptor) as stream, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", stream)
        yield


def reading(received):
    waiting = asyncio.Event()
    waiting.set()
    return pastes(waiting, received.append)


@pytest.mark.parametrize("early", [b"", b"y\r\n"], ids=["later", "already there"])
async def test_the_answer_to_a_later_question_is_not_swallowed(early):
    ours, theirs = os.pipe()
    received = []
    with as_standard_input(ours), os.fdopen(theirs, "wb", buffering=0) as pipe:
        pipe.write(b"one\ntwo\n" + early)
        async with reading(received):
            await until(lambda: received)
        pipe.write(b"" if early else b"y\n")
        pipe.close()
        assert (received, click.confirm("Go ahead?")) == (["one\ntwo"], True)


async def test_input_without_end_is_not_read_for_ever(tmp_path):
    (flood := tmp_path / "flood").write_bytes(b"x\n" * 500_000)
    received = []
    with as_standard_input(os.open(flood, os.O_RDONLY)):
        async with reading(received):
            await until(lambda: received)
        assert len(sys.stdin.read()) > 500_000


@posix
async def test_a_terminal_gives_a_wrapped_address_whole_and_keeps_nothing_for_the_shell():
    import select
    import termios

    keyboard, terminal = os.openpty()
    received, before = [], termios.tcgetattr(terminal)
    with as_standard_input(terminal), os.fdopen(keyboard, "wb", buffering=0) as keys:
        keys.write(b"first\rsecond")
        await until(lambda: select.select([terminal], [], [], 0)[0])
        async with reading(received):
            await until(lambda: not select.select([terminal], [], [], 0)[0])
            keys.write(b"\r")
            await until(lambda: received)
            keys.write(b"pasted again\r")
            assert select.select([terminal], [], [], 60)[0]
        assert received == ["first\nsecond"]
        assert (select.select([terminal], [], [], 0)[0], termios.tcgetattr(terminal)) == ([], before)


@posix
@pytest.mark.parametrize("line", ['"$@" <&-', '"$@" 0>/dev/null', 'set -m; exec <"$0"; "$@" & wait $!'])
def test_the_browser_is_heard_with_input_closed_or_in_the_background(siwc, line):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"typed for the shell\n")
    # A new session's leader takes the first terminal that it opens as its own.
    script = f'exec 3<"$0" 2>"$0"; {line}'
    command = ["bash", "-c", script, os.ttyname(terminal), sys.executable, "-m", "siwc_desktop", "login"]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*command, "--no-browser"], env=siwc.env, **options) as shell:
        approve(shell.stdout.readline().strip())
        assert shell.communicate(timeout=60)[0].startswith("Signed in")
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize(
    ("name", "variables", "opens"),
    [
        ("firefox", {"DISPLAY": ":0"}, True),
        ("/usr/bin/w3m", {"DISPLAY": ":0"}, False),
        ("xdg-open", {}, False),
        ("wslview", {"BROWSER": "wslview"}, True),
        ("lynx", {"BROWSER": "lynx"}, False),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="the others always have a browser")
def test_only_a_browser_that_the_user_can_see_is_started(monkeypatch, name, variables, opens):
    opened, found = [], webbrowser.GenericBrowser(name)
    found.open = opened.append
    monkeypatch.setattr(webbrowser, "get", lambda: found)
    monkeypatch.setattr("threading.Thread.start", lambda thread: thread.run())
    for variable in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.setenv(variable, variables.get(variable, ""))
    browser.open_in_browser("link")
    assert opened == ["link"] * opens


@pytest.mark.skipif(sys.platform != "linux", reason="the others always have a keyring")
def test_without_a_usable_keyring_the_file_store_is_named(home, secret_service):
    variables = environment(home._replace(secret_store="keyring"), DISPLAY="", WAYLAND_DISPLAY="")
    secret_service.lock()
    for bus, code in ((secret_service.address, "KEYRING_LOCKED"), ("unix:path=/no", "KEYRING_UNAVAILABLE")):
        result = CliRunner().invoke(siwc_command, "login", env=variables | {"DBUS_SESSION_BUS_ADDRESS": bus})
        assert result.stderr.startswith(code)
        assert "siwc accounts store file" in result.stderr


def test_accounts_by_name_and_a_limit_on_one(home, provider):
    async def prepare():
        await sign_in(provider)
        second = await sign_in(provider, partial(approve, account="workspace"), new=True)
        await provider._parts.sessions.note_limit(second.id, True)
        await provider.aclose()

    asyncio.run(prepare())
    siwc = partial(CliRunner().invoke, siwc_command, env=environment(home))
    before = provider.read_accounts()
    for command in ("accounts remove personal@example.com", "logout --account p", "login --account p"):
        refused = siwc(command)
        assert refused.exit_code == 1
        assert all(each.id in refused.stderr for each in before.accounts)
    assert provider.read_accounts() == before

    siwc(["accounts", "label", "personal@example.com (2)", "Side"])
    rows = siwc("accounts use si").stdout.splitlines()[1:3]
    assert [(row[0], "limit reached" in row) for row in rows] == [(" ", False), ("*", True)]
    assert siwc("accounts --json").stdout.count('"limited": true') == 1
    assert "none has succeeded since. Go on when the limit resets." in siwc("status").stdout
