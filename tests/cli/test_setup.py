"""`siwc setup` and `siwc dsh default`, judged by what the real DSH then does."""

import json
import os
import subprocess
import sys

import pytest

from siwc_desktop.dsh.contract import PROVIDER_ID
from siwc_desktop.simulator import approve
from tests.support.accounts import sign_in_blocking
from tests.support.catalogs import ASTRA, LUNA, SOL, with_rates
from tests.support.commands import Siwc
from tests.support.dsh import write_program
from tests.support.hosts import MODEL, WebHost, WebSession


@pytest.fixture
def siwc(home, dsh_home):
    # In the home's patch, so that DSH stays offline with no flag.
    (dsh_home.path / "cordis.patch.yml").write_bytes(dsh_home.offline_patch.read_bytes())
    return Siwc(home, **dsh_home.variables, BROWSER=str(write_program(dsh_home.user / "browser", "true")))


def start_dsh(dsh_home, *arguments):
    return subprocess.Popen(
        [dsh_home.command, "--profile", *arguments],
        cwd=dsh_home.project,
        env=dsh_home.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )


def acp_model(dsh_home):
    def call(number, method, **params):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        print(json.dumps(request), file=acp.stdin, flush=True)
        return next(reply for reply in map(json.loads, acp.stdout) if reply.get("id") == number)["result"]

    with start_dsh(dsh_home, "acp") as acp:
        call(1, "initialize", protocolVersion=1, clientCapabilities={})
        options = call(2, "session/new", cwd=str(dsh_home.project), mcpServers=[])["configOptions"]
        acp.communicate(timeout=60)
    return next(json.loads(option["currentValue"]) for option in options if option["id"] == "model")


def test_after_setup_each_profile_starts_on_the_plan(siwc, dsh_home, simulator):
    with siwc.start("setup", "--model", MODEL) as setup:
        approve(setup.stdout.readline().strip())
        said, warned = setup.communicate("y\n", timeout=150)
    assert setup.returncode == 0, warned
    assert "You're using" not in warned
    assert "DSH is connected in web, headless, acp. Start DSH, or restart it" in said
    assert "Search the web on your plan" not in said
    assert [line.split()[0] for line in said.splitlines() if "Compaction" in line] == ["ok"]
    assert simulator.requests("responses") == []

    simulator.respond_with(lambda record: "Hello from the plan")
    with WebHost(dsh_home) as web:
        created = web.call("session/create", request={"cwd": str(dsh_home.project)})
        assert WebSession(web, created["sessionId"]).run("hi").text == "Hello from the plan"
    for log in (dsh_home.path / "sessions").rglob("*.jsonl"):
        log.unlink()  # The other profiles compress their logs, and refuse a home with plain ones.
    with start_dsh(dsh_home, "headless", "hi") as headless:
        assert "Hello from the plan" in headless.communicate(timeout=120)[0]
    assert headless.returncode == 0
    assert {record.body["model"] for record in simulator.requests("responses")} == {MODEL}
    assert acp_model(dsh_home) == [PROVIDER_ID, MODEL]


def test_setup_starts_dsh_on_the_everyday_model_and_keeps_each_default_after_that(
    siwc, home, dsh_home, simulator
):
    def headless_model():
        simulator.clear_requests()
        with start_dsh(dsh_home, "headless", "hi") as headless:
            headless.communicate(timeout=120)
        [model] = {record.body["model"] for record in simulator.requests("responses")}
        return model

    newest = "gpt-6.2-sol"
    simulator.catalog["models"].append(with_rates(simulator)[SOL] | {"slug": newest})
    simulator.respond_with(lambda record: "Hello")
    sign_in_blocking(home)
    both = ("setup", "--profile", "headless", "--profile", "acp")
    said = [line.split() for line in siwc(*both, "--yes").stdout.splitlines()]
    assert [ASTRA, "4×"] in said
    assert [line for line in said if line[:1] == ["*"]] == [["*", newest, "1×"]]
    assert (headless_model(), acp_model(dsh_home)[1]) == (newest, newest)
    assert siwc.json("policy", "show")["explicit"] == []

    siwc("dsh", "default", "--profile", "headless", ASTRA)
    siwc("dsh", "default", "--profile", "acp", LUNA)
    said = siwc(*both, "--saver", "--yes").stdout
    assert f"Profile acp keeps {LUNA}" in said
    assert "The saver is on." in said
    assert acp_model(dsh_home)[1] == LUNA
    assert siwc.json("dsh", "default", "--profile", "headless")["model"] == ASTRA
    assert siwc.json("compaction", "status")["budget"]["source"] == "saver"

    named = siwc(*both, "--model", ASTRA, stdin="n\n", expect=1).stdout
    assert f"Start new sessions on {ASTRA}" in named


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
@pytest.mark.parametrize(("answer", "planned"), [("", False), ("y", True)])
def test_a_terminal_is_asked_about_the_saver_and_a_no_at_the_end_leaves_it_off(siwc, home, answer, planned):
    sign_in_blocking(home)
    keyboard, terminal = os.openpty()
    try:
        os.write(keyboard, f"n\n{answer}\nn\n".encode())
        command = [sys.executable, "-m", "siwc_desktop", "setup", "--profile", "web"]
        declined = subprocess.run(
            command,
            env=siwc.env,
            stdin=terminal,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert "Turn on the saver? [y/N]" in declined.stdout
    assert ("- Turn on the saver" in declined.stdout) == planned
    assert (declined.returncode, siwc.json("policy", "show")["explicit"]) == (1, [])


def test_setup_changes_nothing_when_it_is_refused_or_declined(siwc, home, dsh_home, simulator):
    before = dsh_home.snapshot()
    assert "PROFILE_UNKNOWN" in siwc("setup", "--profile", "wbe", expect=1).stderr
    assert simulator.requests() == []
    sign_in_blocking(home)
    siwc("setup", "--model", MODEL, "--keep-default", expect=2)
    assert "MODEL_UNKNOWN" in siwc("setup", "--model", "nothing", "--yes", expect=1).stderr
    shown = siwc("setup", "--profile", "web", "--keep-default", "--search", stdin="n\n", expect=1).stdout
    assert "In web, this will:" in shown
    assert "Start new sessions" not in shown
    assert "Search the web on your plan" in shown
    assert dsh_home.snapshot() == before


def test_setup_ends_by_saying_that_a_saved_model_stays(siwc, home, dsh_home):
    sign_in_blocking(home)
    dsh_home.install(home, "web")
    row = "- {id: agent-default-model, config: {provider: other, model: theirs}}"
    dsh_home.profile("web").patch_paths[0].write_text(row)
    finished = siwc("setup", "--profile", "web", "--search", "--yes")
    assert "Start new sessions" not in finished.stdout
    assert finished.stderr.count("Profile web: DSH has saved theirs as its default model") == 2


def test_the_default_is_shown_set_retired_and_cleared(siwc, home, dsh_home, simulator):
    def default(*arguments):
        found = siwc.json("dsh", "default", "--profile", "web", *arguments)
        return found["origin"], found["model"], found["problem"] and found["problem"]["code"]

    sign_in_blocking(home)
    dsh_home.install(home, "web")
    assert "DEFAULT_MODEL_OTHER" in siwc("dsh", "status").stdout
    assert "MODEL_UNKNOWN" in siwc("dsh", "default", "--profile", "web", "nothing", expect=1).stderr
    assert default(MODEL) == ("siwc-desktop", MODEL, None)

    simulator.catalog = {"models": [each for each in simulator.catalog["models"] if each["slug"] != MODEL]}
    siwc("models")
    assert "DEFAULT_MODEL_RETIRED" in siwc("dsh", "status").stdout
    [check] = [each for each in siwc.json("doctor", expect=1) if each["verdict"] == "failed"]
    assert (check["name"], check["code"]) == ("default-model", "DEFAULT_MODEL_RETIRED")
    assert default("--clear") == ("dsh", None, "DEFAULT_MODEL_OTHER")
