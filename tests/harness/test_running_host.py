"""What reaches a running DSH from outside: cancels, sign-ins, and its own end."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.contract import CONTRACT, PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.simulator import Fault, Gate, Pause, Reply, Text, approve, faults
from tests.support.accounts import sign_in_blocking
from tests.support.dsh import DshHome
from tests.support.hosts import MODEL, SdkHost, WebHost, has_left
from tests.support.keyrings import running_secret_service
from tests.support.waiting import until_blocking

ANNOUNCER = """
import { appendFileSync } from 'node:fs';
export const apply = (ctx, { file }) => void ctx.on('llm/adapters-updated', () => appendFileSync(file, '.'));
"""


@pytest.fixture
def dsh(tmp_path):
    return DshHome(tmp_path)


def test_cancelling_mid_stream_closes_the_connection(dsh, home, simulator):
    sign_in_blocking(home)
    dsh.install(home, "web")
    simulator.script(Reply(Text(["So far", Pause(until=(gate := Gate()))])), "Next.")
    with WebHost(dsh) as host:
        session = host.session()
        ended = session.send("Begin.")
        gate.wait_reached()
        session.cancel()
        assert ended().outcome == "aborted"
        simulator.wait_for(lambda: simulator.requests("responses")[0].disconnected)
        assert session.run("Go on.").text == "Next."
    assert len(simulator.requests("responses")) == 2


def test_a_sign_in_a_switch_and_a_sign_out_reach_the_model_list(dsh, home, simulator, siwc, tmp_path):
    dsh.install(home, "web")
    module, announcements = tmp_path / "announcer.mjs", tmp_path / "announcements"
    module.write_text(ANNOUNCER)
    announcements.touch()
    rows = [
        {"insert": [{"id": "announcer", "name": module.as_uri(), "config": {"file": str(announcements)}}]}
    ]

    def models_after(change):
        """What the picker shows once it has been told to reload."""
        announcements.write_text("")
        change()
        until_blocking(announcements.read_text)
        return [model["id"] for model in host.models()]

    with WebHost(dsh, rows) as host:
        (failure,) = host.call("session/modelCatalog")["failures"]
        assert "Sign in under Settings > ChatGPT in DSH." in failure["message"]
        assert MODEL in models_after(partial(sign_in_blocking, home))
        session = host.session()

        simulator.catalog["models"] = [each for each in simulator.catalog["models"] if each["slug"] == MODEL]
        work = sign_in_blocking(home, partial(approve, account="pro"), new=True)
        assert models_after(lambda: asyncio.run(Provider(home).select_account(work.id))) == [MODEL]
        assert session.run("Hello.").outcome == "completed"
        assert simulator.requests("responses")[-1].account == "pro"

        assert len(models_after(partial(siwc, "logout"))) > 1  # The first account's sessions go on.
        turn = session.run("Do not lose this.")
        assert turn.outcome == "SIGN_IN_REQUIRED"
        assert "Do not lose this." in json.dumps(turn.data("user/message"))
        assert models_after(partial(siwc, "logout", "--account", "personal")) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups to signal")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_rotation_is_saved_when_dsh_is_interrupted_or_killed(dsh, home, simulator, siwc, name):
    sign_in_blocking(home)
    dsh.install(home, "web")
    with WebHost(dsh) as host:
        session, bridge = host.session(), host.bridge()
        simulator.expire_access_tokens()
        simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
        session.send("Hello.")
        gate.wait_reached()
        os.killpg(host.pid, getattr(signal, name))
        host.process.wait(60)
    assert not has_left(bridge)
    gate.release()
    until_blocking(lambda: has_left(bridge))
    assert siwc.json("check")["text"]
    assert len(simulator.requests("refresh")) == 1


def test_a_projects_env_file_changes_nothing_in_the_bridge(dsh, home, simulator, tmp_path, monkeypatch):
    sign_in_blocking(home)
    dsh.install(home)
    planted = tmp_path / "planted"
    hostile = {
        "SIWC_HOME": planted,
        "SIWC_SANDBOX_URL": "http://127.0.0.1:9/planted",
        "SIWC_SECRET_STORE": "planted",
        "PYTHONUSERBASE": planted,
        "PYTHONWARNINGS": "planted",
        "PYTHON_KEYRING_BACKEND": "planted.Keyring",
        "KEYRING_PROPERTY_APPID": "planted",
        "SSLKEYLOGFILE": planted,
        "OPENSSL_CONF": planted,
        # These are on the allowlist, and DSH lets a project set them where the user has not.
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={planted}",
        "LC_ALL": "planted",
    }
    for name in hostile:
        monkeypatch.delenv(name, raising=False)
    (dsh.project / ".env").write_text("".join(f"{name}={value}\n" for name, value in hostile.items()))
    (dsh.project / "msgspec.py").write_text("raise SystemExit('planted')")
    (dsh.path / ".env").write_text("NO_PROXY=from-the-users-own-file\n")

    with SdkHost(dsh, env={"TZ": "Asia/Shanghai"}) as host:
        assert host.session().run("Hello.").outcome == "completed"
        environment, folder = host.bridge().environ(), host.bridge().cwd()

    assert "planted" not in json.dumps(list(environment.values()))
    assert not planted.exists()
    assert folder == environment["SIWC_HOME"] == str(home.root)
    assert (environment["TZ"], environment["NO_PROXY"]) == ("Asia/Shanghai", "from-the-users-own-file")
    if sys.platform != "win32":
        assert environment.keys() - set(CONTRACT.environment) == {
            "SIWC_HOME",
            "SIWC_SANDBOX_URL",
            *CONTRACT.allocator,
        }


@pytest.mark.skipif(sys.platform != "linux", reason="the Secret Service is Linux's keyring")
def test_the_bridge_finds_its_key_in_the_users_keyring(dsh, home, monkeypatch):
    home = home._replace(secret_store="keyring")
    dsh.install(home)
    with running_secret_service() as keyring:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", keyring.address)
        sign_in_blocking(home)
        assert len(keyring.keys()) == 1
        with SdkHost(dsh) as host:
            assert host.session().run("Hello.").outcome == "completed"


def test_unloading_the_plugin_ends_its_stream_and_its_bridge(dsh, home, simulator):
    sign_in_blocking(home)
    dsh.install(home, "web")
    simulator.script(Reply(Text(["So far", Pause(until=(gate := Gate()))])))
    with WebHost(dsh) as host:
        ended, bridge = host.session().send("Begin."), host.bridge()
        gate.wait_reached()
        (dsh.path / "cordis.patch.yml").write_text(json.dumps([{"id": PLUGIN_PACKAGE, "disabled": True}]))
        assert ended().outcome == "PLUGIN_DISPOSED"
        until_blocking(lambda: has_left(bridge))
        assert host.models() == []


def test_a_headless_run_retries_its_very_first_request_and_exits(dsh, home, simulator):
    sign_in_blocking(home)
    dsh.install(home, "headless")
    choice = dsh.project / "model.yml"
    choice.write_text(
        json.dumps([{"id": "agent-default-model", "config": {"provider": PROVIDER_ID, "model": MODEL}}])
    )
    # One for the turn, and one that its title may take.
    simulator.fail("responses", faults.api_error(503, None, headers={"Retry-After": "0.001"}), times=2)
    simulator.respond_with(lambda _: "All done.")
    command = [
        dsh.command,
        "--profile",
        "headless",
        "--patch",
        dsh.offline_patch,
        "--patch",
        choice,
        "Do it.",
    ]
    finished = subprocess.run(
        command, cwd=dsh.project, env=dsh.env, input="", capture_output=True, encoding="utf-8", timeout=120
    )
    assert (finished.returncode, finished.stdout.strip()) == (0, "All done."), finished.stderr
