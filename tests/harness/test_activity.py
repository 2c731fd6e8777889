"""What `siwc status` and `siwc usage` say of real DSH processes, which the tests here share."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial

import pytest
from click.testing import CliRunner

from siwc_desktop.cli import main
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.contract import CONTRACT, PATCH, bundle_package
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.dsh.host.manifest import read_files
from siwc_desktop.dsh.host.packages import add_package, remove_package
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.default_model import default_model_bundle
from siwc_desktop.dsh.plugin.launcher import current_launcher, plugin_package
from siwc_desktop.dsh.plugin.row_bundles import manifest_of
from siwc_desktop.dsh.restarts import runs
from siwc_desktop.simulator import Drop, Fault, Gate, Pause, Reasoning, Reply, Text, faults
from tests.released.samples import RELEASE_0_1_0
from tests.support.commands import environment
from tests.support.dsh import DshHome
from tests.support.hosts import MODEL, SdkHost, WebHost, has_left, is_summary
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-activity")

CANARY = "canary-7f3a"


@pytest.fixture(scope="module")
def hosts(shared_world):
    """By profile. The plugin of version 0.1.0 does not name its own."""
    _, home, dsh = shared_world
    dsh.project = dsh.project.rename(dsh.project.with_name(f"project-{CANARY}"))
    older, plugin = DshHome(dsh.path.parent / "older"), plugin_package(current_launcher(home))
    older.variables |= {name: dsh.variables[name] for name in ("HOME", "USERPROFILE")}  # DSH unpacks there.
    released = read_files(RELEASE_0_1_0.plugin)
    add_package(
        home.root, older.profile("sdk"), plugin._replace(files={**released, PATCH: plugin.files[PATCH]})
    )
    started = {"web": WebHost(dsh), "sdk": SdkHost(dsh), None: SdkHost(older)}
    stacks = [ExitStack() for _ in started]
    with ThreadPoolExecutor() as pool:
        try:
            wait(starts := list(map(partial(pool.submit, ExitStack.enter_context), stacks, started.values())))
            assert all(start.result() for start in starts)
            until_blocking(lambda: status(home).keys() == started.keys())
            yield started
        finally:
            list(pool.map(ExitStack.close, stacks))


def siwc(home, *arguments):
    result = CliRunner().invoke(main.siwc, arguments, env=environment(home), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def status(home):
    return {host["profile"]: host for host in siwc(home, "status", "--json")["hosts"]}


def failures(provider):
    return [
        (each.code, each.profile, each.purpose, each.count) for each in provider.open_ledger().incidents()[1]
    ]


def compactions(provider):
    return provider.open_ledger().today().compactions


def holding(home, *texts):
    files = (path for path in home.root.rglob("*") if path.is_file() and path.stat().st_size)
    return [path for path in files if any(text.encode() in path.read_bytes() for text in texts)]


def test_the_totals_of_three_processes_equal_the_services_own_count(shared_world, hosts, service):
    def talk(session):
        return [session.run(f"Turn {number} of {CANARY}. " * 300).outcome for number in range(3)]

    def totals():
        found = siwc(home, "usage", "--by", "profile", "--json")
        return found if found["total"]["requests"] >= len(records) else None

    home, sessions = shared_world.home, [host.session() for host in hosts.values()]
    service.respond_with(lambda _: f"The answer is {CANARY}.")
    service.fail("responses", faults.api_error(503, None, headers={"Retry-After": "0.001"}), times=2)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(talk, sessions)) == [["completed"] * 3] * 3
    assert not sessions[0].compact().data("compaction/end")[0].get("error")

    records = service.requests("responses")
    counts, found = [record.usage for record in records if record.usage], until_blocking(totals)
    assert found["total"].pop("credits") is None  # The sample models have no rate.
    assert found["total"] == {
        "requests": len(records),
        "failed": 2,
        "compactions": 1,
        "inputTokens": sum(each["input_tokens"] for each in counts),
        "cachedTokens": sum(each["input_tokens_details"]["cached_tokens"] for each in counts),
        "outputTokens": sum(each["output_tokens"] for each in counts),
    }
    assert min(found["total"].values()) > 0
    assert {group["label"] for group in found["groups"]} == {"web", "sdk", "Unknown profile"}
    assert holding(home, MODEL, CANARY)
    assert holding(home, CANARY) == [home.tasks_file]
    holders = holding(home, *(session.id for session in sessions))
    assert [path for path in holders if path.suffix != ".live"] == [home.tasks_file]


def test_a_hanging_request_shows_and_so_does_the_pause_before_its_retry(shared_world, hosts, service):
    def shown(stage):
        return [each for each in status(home)["web"]["requests"] if each["stage"] == stage]

    home, session = shared_world.home, hosts["web"].session()
    service.fail("responses", faults.api_error(503, None, headers={"Retry-After": "0.001"}))
    service.fail("responses", Fault(hold=(gate := Gate())))
    ended = session.send(CANARY)
    gate.wait_reached()
    (request,) = until_blocking(lambda: shown("waiting-for-reply"))
    assert (request["model"], request["purpose"], request["attempt"]) == (MODEL, "chat", 2)
    assert status(home)["web"]["dshVersion"] == CONTRACT.compaction_dsh
    assert "2, after SERVICE_UNAVAILABLE" in siwc(home, "status")
    assert set(holding(home, CANARY)) <= {home.tasks_file}
    assert {path.suffix for path in holding(home, session.id) if path != home.tasks_file} == {".live"}
    gate.release()
    assert ended().outcome == "completed"
    assert status(home)["web"]["requests"] == []

    service.fail("responses", faults.api_error(503, None, headers={"Retry-After": "50"}))
    ended = session.send("Again.")
    (request,) = until_blocking(lambda: shown("waiting-to-retry"))
    assert 0 < request["retryInMs"] <= 50_000
    session.cancel()
    ended()
    until_blocking(lambda: status(home)["web"]["requests"] == [])


@pytest.mark.parametrize("sent_first", [[], ["Half of a summary. "]])
def test_a_summary_is_a_notice_only_once_the_plugin_gives_it_up(shared_world, hosts, service, sent_first):
    def compact(*replies):
        session = hosts["web"].session()
        for _ in range(2):
            session.run("Many words. " * 500)
        service.script(*replies)
        return session.compact().data("compaction/end")[0].get("error")

    provider, cut = Provider(shared_world.home), Reply(Text([*sent_first, Drop()]))
    feed, before = provider.notices(), compactions(provider)
    assert not compact(cut, cut, "Kept.")
    until_blocking(lambda: compactions(provider) == before + 1)
    assert feed.poll() == []
    service.fail_with(lambda record: faults.region_blocked() if is_summary(record) else None)
    assert "REGION_UNSUPPORTED" in compact()
    assert until_blocking(feed.poll) == [("compaction-failed", "REGION_UNSUPPORTED")]


def test_a_summary_that_is_sent_again_shows_its_attempt_and_cause(shared_world, hosts, service):
    session = hosts["web"].session()
    for _ in range(2):
        session.run("Many words. " * 500)
    provider = Provider(shared_world.home)
    before = compactions(provider)
    service.script(Reply(Text(["Half", Drop()])), Reply(Pause(until=(gate := Gate())), "Kept."))
    with ThreadPoolExecutor() as pool:
        compacting = pool.submit(session.compact)
        gate.wait_reached()
        (request,) = status(shared_world.home)["web"]["requests"]
        gate.release()
    assert (request["purpose"], request["attempt"], request["lastFailure"]) == (
        "compaction",
        2,
        "CONNECTION_LOST",
    )
    assert not compacting.result().data("compaction/end")[0].get("error")
    until_blocking(lambda: compactions(provider) == before + 1)


def test_a_refused_summary_is_a_failure_and_a_notice_and_no_compaction(shared_world, hosts, service):
    provider, session = Provider(shared_world.home), hosts["web"].session()
    for _ in range(2):
        session.run("Many words. " * 500)
    feed, before = provider.notices(), compactions(provider)
    for reply, code in (
        (Reply(Reasoning("Only thoughts."), " \n"), "SIWC_SUMMARY_INVALID"),
        (Reply(Text(["No shorter. " * 5000])), "SIWC_SUMMARY_REJECTED"),
    ):
        service.respond_with(lambda _, reply=reply: reply)
        session.compact()
        assert until_blocking(feed.poll) == [("compaction-failed", code)]
        until_blocking(lambda code=code: (code, "web", "compaction", 1) in failures(provider))
    assert compactions(provider) == before


def test_a_restart_is_asked_for_only_where_dsh_has_not_loaded_the_change(shared_world, hosts):
    def reasons():
        return {name: host["restartReasons"] for name, host in status(home).items() if host["needsRestart"]}

    _, home, dsh = shared_world
    web, sdk = dsh.profile("web"), dsh.profile("sdk")
    dsh.install(home, "sdk")
    assert reasons() == {}
    assert [runs(each, dsh.path, "web") for each in Provider(home).running()].count(True) == 1

    # The web profile reloads when its list of bundles changes, but not when one's content does.
    for profile in (web, sdk):
        add_package(home.root, profile, default_model_bundle(read_profile(profile), MODEL))
    until_blocking(lambda: reasons() == {"sdk": ["default-model"]})
    remove_package(home.root, sdk, default_model_bundle(read_profile(sdk), MODEL).name)
    add_package(home.root, web, default_model_bundle(read_profile(web), "another"))
    assert reasons() == {"web": ["default-model"]}
    name = bundle_package("web")
    add_package(home.root, web, Package(name, {"package.json": manifest_of(name, ""), PATCH: b"[]"}))
    until_blocking(lambda: reasons() == {"web": ["compaction"]})

    plugin = plugin_package(current_launcher(home))
    add_package(home.root, sdk, plugin._replace(files={**plugin.files, "checkpoint.txt": b"Newer."}))
    assert reasons()["sdk"] == ["plugin"]
    assert "The plugin changed after this DSH started. Restart it" in siwc(home, "status")


def test_a_killed_bridge_drops_out_and_its_successor_still_knows_of_the_change(shared_world, hosts, service):
    _, home, dsh = shared_world
    plugin = plugin_package(current_launcher(home))
    add_package(
        home.root, dsh.profile("sdk"), plugin._replace(files={**plugin.files, "checkpoint.txt": b"New."})
    )
    bridge = hosts["sdk"].bridge()
    bridge.kill()
    until_blocking(lambda: has_left(bridge))
    until_blocking(lambda: status(home).keys() == {"web", None})
    assert len(list(home.running_folder.iterdir())) == 2
    assert hosts["sdk"].session().run("Hello.").outcome == "completed"
    assert status(home)["sdk"]["restartReasons"] == ["plugin"]
