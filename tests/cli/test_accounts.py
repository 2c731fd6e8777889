import json
import signal
import sys
from urllib.parse import parse_qs, urlsplit

import pytest

from siwc_desktop.simulator import Fault, Gate, approve, faults
from tests.support.accounts import expire_tokens
from tests.support.commands import Siwc


def login(siwc, *options, account="plus"):
    with siwc.start("login", "--no-browser", *options) as process:
        approve(process.stdout.readline().strip(), account)
        stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    return stdout, stderr


def test_the_life_of_two_accounts(siwc, simulator):
    assert siwc.json("accounts") == []
    assert siwc("models", expect=1).stderr.startswith("SIGN_IN_REQUIRED: ")
    assert "Manage usage" in login(siwc)[1]
    stdout, stderr = login(siwc, "--new", "--json", account="pro")
    assert "Manage usage" not in stderr
    second = json.loads(stdout)["id"]

    siwc("accounts", "label", second, "工作")
    listed = siwc.json("accounts", "use", second)
    assert [(each["email"], each["label"], each["status"], each["active"]) for each in listed] == [
        ("personal@example.com", "personal@example.com", "signed-in", False),
        ("work@example.com", "工作", "signed-in", True),
    ]
    model = siwc.json("models")[0]
    assert (model["slug"], model["efforts"]) == (
        "sample-2.1-orion",
        ["low", "medium", "high", "xhigh", "max"],
    )
    assert siwc("logout", "--account", "", expect=1).stderr.startswith("ACCOUNT_UNKNOWN: ")
    assert "store" in json.loads(siwc("accounts", "--json", "store").stdout)
    assert siwc.json("logout")["revocation"] == "confirmed"

    simulator.fail("revoke", faults.oauth_error("no"))
    removal = siwc("accounts", "remove", listed[0]["id"], expect=1)
    assert removal.stderr.startswith("REMOTE_REVOCATION_UNCONFIRMED: ")
    assert "personal@example.com: revocation unconfirmed" in siwc("accounts").stdout
    assert siwc("accounts", "use", "nobody", expect=1).stderr.startswith("ACCOUNT_UNKNOWN: ")
    siwc("login", "--new", "--account", second, expect=2)


async def test_a_servers_text_cannot_drive_the_terminal(signed_in, siwc, simulator):
    entry = {"slug": "m", "display_name": "\x1b]0;title\x07", "visibility": "list"}
    simulator.fail("models", Fault(200, {"models": [entry]}))
    assert r"\x1b]0;title\x07" in siwc("models").stdout


async def test_sixteen_processes_cause_one_refresh(signed_in, siwc, simulator):
    await expire_tokens(signed_in)
    simulator.expire_access_tokens()
    # A slow reply lets them pile up at the lock.
    simulator.fail("refresh", Fault(delay=1))
    processes = [siwc.start("models", "--json") for _ in range(16)]
    for process in processes:
        stdout, stderr = process.communicate()
        assert (process.returncode, stderr) == (0, "")
        assert json.loads(stdout)
    assert len(simulator.requests("refresh")) == 1


def test_sixteen_first_runs_create_one_key_and_one_host_id(secret_service, home):
    siwc = Siwc(home._replace(secret_store="keyring"))
    processes = [siwc.start("login", "--no-browser") for _ in range(16)]
    links = [process.stdout.readline() for process in processes]
    for process in processes:
        process.terminate()
        process.communicate()
    assert len({parse_qs(urlsplit(link).query)["ext_agent_host_id"][0] for link in links}) == 1
    assert len(secret_service.keys()) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a console to send Ctrl-C")
async def test_ctrl_c_or_a_closing_terminal_lets_a_rotation_finish(signed_in, siwc, simulator):
    await expire_tokens(signed_in)
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate()), delay=0.3))
    with siwc.start("models") as process:
        simulator.wait_for(lambda: simulator.requests("refresh"))
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGHUP)
        gate.release()
        process.communicate()
    assert process.returncode == 1
    assert await signed_in._parts.sessions.peek()


@pytest.mark.parametrize("command", ["accounts", "policy show"])
def test_a_short_command_imports_nothing_slow(home, command):
    stderr = Siwc(home, PYTHONPROFILEIMPORTTIME="1")(*command.split()).stderr
    imported = {line.rpartition("|")[2].strip() for line in stderr.splitlines()}
    assert "msgspec" in imported
    assert imported & {"asyncio", "httpx", "cryptography", "keyring", "yaml"} == set()
