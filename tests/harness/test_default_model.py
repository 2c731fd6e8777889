"""The default model, after DSH has saved one in the profile's patch file."""

import json

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.contract import CONTRACT, PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.manifest_edits import create_profile
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin import saved_default
from siwc_desktop.dsh.plugin.changes import carry_out_all, plan_uninstall
from siwc_desktop.dsh.plugin.connect import Choices, plan_connection
from siwc_desktop.dsh.plugin.plans import Changes
from tests.support.accounts import sign_in_blocking
from tests.support.commands import Siwc
from tests.support.hosts import MODEL, WebHost, change_installed_contract, other_provider_rows
from tests.support.waiting import until_blocking

OTHER = {"provider": "other", "model": "fine"}
OURS = {"provider": PROVIDER_ID, "model": MODEL}

each_way_to_leave = pytest.mark.parametrize(
    "command", [("dsh", "uninstall", "--all"), ("reset",)], ids=["uninstall", "reset"]
)


@pytest.fixture
def siwc(home, dsh_home, simulator):
    sign_in_blocking(home)
    return Siwc(home, **dsh_home.variables)


@pytest.fixture
def web(home, dsh_home):
    dsh_home.install(home, "web")
    return dsh_home.profile("web")


def default_in(host):
    found = host.call("session/modelCatalog")["default"]
    return {key: found[key] for key in ("provider", "model")}


def pick(host, choice):
    host.session(**choice)
    until_blocking(lambda: choice["model"] in host.dsh_home.profile("web").patch_paths[0].read_text("utf-8"))
    # DSH writes the file first and applies it afterwards, and the pick waits for neither.
    until_blocking(lambda: default_in(host) == choice)


def until_it_takes_orders(home):
    until_blocking(
        lambda: any(each.host and "default-model" in each.host.orders for each in Provider(home).running())
    )


def said(finished):
    return " ".join((finished.stdout + finished.stderr).split())


def test_it_is_set_and_cleared_while_dsh_runs_and_refused_while_it_does_not(
    siwc, home, dsh_home, web, simulator
):
    with WebHost(dsh_home, other_provider_rows(dsh_home)) as host:
        until_it_takes_orders(home)
        pick(host, OTHER)
        assert "fine (saved in DSH)" in said(siwc("dsh", "default", "--profile", "web"))
        words = said(siwc("dsh", "default", "--profile", "web", MODEL))
        assert "The default model is set in profile web." in words
        assert "restart" not in words
        assert default_in(host) == OURS
        created = host.call("session/create", request={"cwd": str(dsh_home.project)})
        assert host.resume(created["sessionId"]).run("Hello.").outcome == "completed"
        assert simulator.requests("responses")[-1].body["model"] == MODEL

        assert siwc.json("dsh", "default", "--profile", "web", "--clear")["origin"] == "dsh"
        assert default_in(host)["provider"] == "deepseek-official"
        pick(host, OTHER)
        assert siwc.json("dsh", "default", "--profile", "web", "--clear")["model"] == "fine"

    until_blocking(lambda: not Provider(home).running())
    before = dsh_home.snapshot()
    words = said(siwc("dsh", "default", "--profile", "web", MODEL, expect=1))
    assert "Start DSH and try again, or pick the model in DSH." in words
    assert "is set" not in words
    assert dsh_home.snapshot() == before


def test_connect_sets_it_in_a_dsh_that_loads_the_plugin_while_it_runs(siwc, home, dsh_home, monkeypatch):
    monkeypatch.setattr(saved_default, "LOAD_SECONDS", 120)
    web = dsh_home.profile("web")
    create_profile(web)
    with WebHost(dsh_home, other_provider_rows(dsh_home)) as host:
        pick(host, OTHER)
        changes = plan_connection(home, Choices([web], MODEL))
        assert "If DSH is running, have it save" in changes.descriptions[-1].text
        done = carry_out_all(home, changes)
        assert (done.names, done.failures, done.shortfalls) == ("web", [], [])
        assert default_in(host) == OURS


@each_way_to_leave
def test_a_launch_patch_is_not_called_done_and_stops_no_uninstall(siwc, home, dsh_home, web, command):
    web.patch_paths[0].write_text(json.dumps([{"id": "agent-default-model", "config": OURS}]))
    before = web.patch_paths[0].read_bytes()
    rows = [{"id": "agent-default-model", "config": OTHER}, *other_provider_rows(dsh_home)]
    with WebHost(dsh_home, rows):
        until_it_takes_orders(home)
        words = said(siwc("dsh", "default", "--profile", "web", "sample-2.1-orion", expect=1))
        assert "DSH did not change its default model. Restart DSH, without any --patch" in words
        words = said(siwc(*command, "--yes"))
    assert read_profile(web).installed(PLUGIN_PACKAGE) is None
    assert "Pick another model in DSH." in words
    assert web.patch_paths[0].read_bytes() == before


def test_a_running_plugin_without_the_part_is_not_told_to_start(siwc, home, dsh_home, web):
    change_installed_contract(dsh_home, parts=[part for part in CONTRACT.parts if part != "default-model"])
    with WebHost(dsh_home, other_provider_rows(dsh_home)) as host:
        until_blocking(lambda: Provider(home).running())
        pick(host, OTHER)
        words = said(siwc("dsh", "default", "--profile", "web", MODEL, expect=1))
    assert "Pick the model in DSH. Or update the plugin, restart DSH and try again." in words


@each_way_to_leave
def test_leaving_has_a_running_dsh_forget_our_model(siwc, home, dsh_home, web, command):
    with WebHost(dsh_home) as host:
        until_it_takes_orders(home)
        pick(host, OURS)
        plan, _, outcome = said(siwc(*command, stdin="y\n")).partition("Go ahead?")
        assert default_in(host)["provider"] == "deepseek-official"
    assert f"Have the running DSH forget {MODEL} as its default model." in plan
    assert not any(words in plan + outcome for words in ("these lines", "Pick another model", ", line "))
    assert PROVIDER_ID not in web.patch_paths[0].read_text("utf-8")


def test_leaving_a_dsh_that_has_quit_advises_a_pick_which_works(siwc, home, dsh_home, web):
    rows = other_provider_rows(dsh_home)
    with WebHost(dsh_home, rows) as host:
        until_it_takes_orders(home)
        pick(host, OURS)
        reviewed = plan_uninstall(home, read_profile(web))
    until_blocking(lambda: not Provider(home).running())
    done = carry_out_all(home, Changes([reviewed]))
    assert (reviewed.shortfall, done.failures) == (None, [])
    assert [error.next_step for error in done.shortfalls] == ["Pick another model in DSH."]
    assert read_profile(web).installed(PLUGIN_PACKAGE) is None

    words = said(siwc("reset", "--yes"))
    assert "Pick another model in DSH." in words
    assert "these lines" not in words
    with WebHost(dsh_home, rows) as host:
        pick(host, OTHER)
        assert default_in(host) == OTHER
    assert PROVIDER_ID not in web.patch_paths[0].read_text("utf-8")
