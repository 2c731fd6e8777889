"""The real runtime, made to look to the plugin like a DSH of another version or with an API missing."""

import json

import pytest

from siwc_desktop.dsh.bridge.plugin_reports import read_report
from siwc_desktop.dsh.contract import CONTRACT, PLUGIN_PACKAGE
from siwc_desktop.simulator import Reply, faults
from tests.harness.presets import preset_row
from tests.harness.test_turns import image, image_urls
from tests.support.commands import Siwc
from tests.support.hosts import EAGER, SdkHost, WebHost, alter_dsh, backend_rows, is_summary
from tests.support.images import png
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-other-versions")


def report_of(world, version):
    def read():
        report = read_report(world.home.root, world.dsh.path, "sdk")
        return report if report and report.dsh_version == version else None

    return until_blocking(read)


def overflow(session, service):
    session.run("Old words. " * 1000)
    service.fail("responses", faults.api_error(400, "context_length_exceeded"))
    return session.run("Go on.")


def test_on_another_version_the_bundles_backend_is_dshs_own_and_still_compacts(shared_world, service):
    # The plain backend would refuse the first key, and ours would refuse its value.
    config = {"maxSummaryBytes": 0, "basic": {"maxTokens": 777}}
    alter_dsh(shared_world.dsh, version="0.3.0")
    with SdkHost(shared_world.dsh, backend_rows(config)) as host:
        (summary,) = overflow(host.session(), service).data("compaction/summary")
    assert summary["maxTokens"] == 777
    assert any(map(is_summary, service.requests("responses")))
    report = report_of(shared_world, "0.3.0")
    assert (tuple(report.parts), report.parts_off) == (CONTRACT.parts, {})


def test_a_preset_with_our_backend_pasted_in_starts_on_another_version(shared_world, service):
    alter_dsh(shared_world.dsh, version="0.3.1")
    with WebHost(shared_world.dsh, [preset_row("pasted", None, bundled=True)]) as host:
        assert overflow(host.session("pasted"), service).data("compaction/summary")


def test_a_missing_api_turns_off_only_the_parts_that_use_it(shared_world, service):
    alter_dsh(
        shared_world.dsh,
        version="0.4.0",
        hidden=["isAgentLoopRequest", "projectOffloadedImages", "contentHasFile"],
    )
    with SdkHost(shared_world.dsh) as host:
        assert overflow(host.session(), service).data("compaction/summary")
        assert host.session().run([{"type": "text", "text": "Look."}, image(png(8))]).outcome == "completed"
    assert not image_urls(service.requests("responses")[-1])
    off = report_of(shared_world, "0.4.0").parts_off
    assert off.keys() == {"guard", "side-calls", "images", "files", "notices"}
    assert "isAgentLoopRequest" in off["guard"].reason
    assert "projectOffloadedImages" in off["images"].reason


def test_without_our_trigger_dshs_own_compacts_and_the_status_says_so(shared_world, service):
    alter_dsh(shared_world.dsh)
    trigger = shared_world.dsh.path / "profiles" / "node_modules" / PLUGIN_PACKAGE / "trigger.js"
    trigger.write_text(trigger.read_text("utf-8").replace("toolPairingBalancedBefore", "renamed"), "utf-8")
    with SdkHost(shared_world.dsh, backend_rows({"basic": EAGER})) as host:
        session = host.session()
        turns = [
            session.run(text) for text in ("Old words. " * 4000, "Recent words. " * 100, "Go on.", "And on.")
        ]
        assert (turns[-1].outcome, [each for turn in turns for each in turn.summaries]) == (
            "completed",
            [None],
        )
        assert report_of(shared_world, CONTRACT.compaction_dsh).parts_off.keys() == {"trigger"}
        status = Siwc(shared_world.home, **shared_world.dsh.variables)("dsh", "status")
    assert "DSH alone decides when to compact" in " ".join(status.stdout.split())


def test_a_part_that_fails_while_running_goes_off_and_the_turn_goes_on(shared_world, service):
    alter_dsh(shared_world.dsh, version="0.5.0", failing=["isAgentLoopRequest"])
    with SdkHost(shared_world.dsh) as host:
        assert not report_of(shared_world, "0.5.0").parts_off
        assert host.session().run("Hello.").outcome == "completed"
        until_blocking(lambda: report_of(shared_world, "0.5.0").parts_off.keys() == {"guard", "side-calls"})


def test_an_api_that_fails_in_a_summary_is_reported_and_chat_goes_on(shared_world, service):
    alter_dsh(shared_world.dsh, version="0.6.0", failing=["BlockAssembler"])
    with SdkHost(shared_world.dsh) as host:
        assert overflow(host.session(), service).outcome == "SIWC_COMPACTION_REQUIRED"
        until_blocking(lambda: report_of(shared_world, "0.6.0").parts_off.keys() == {"summaries"})
        assert host.session().run("Hello.").outcome == "completed"


def test_chat_needs_no_name_from_dsh(shared_world, service):
    alter_dsh(shared_world.dsh, hidden="all")
    with SdkHost(shared_world.dsh, backend_rows({})) as host:
        session = host.session()
        service.fail("responses", faults.api_error(503, None, headers={"Retry-After": "0.001"}))
        service.script(Reply("Still here."))
        assert session.run("Hello.").text == "Still here."
        service.fail("responses", faults.usage_limit())
        turn = session.run("Keep this prompt.")
    assert turn.outcome == "USAGE_LIMIT_REACHED"
    assert "Keep this prompt." in json.dumps(turn.data("user/message"))
    # These take no name from DSH either.
    assert report_of(shared_world, None).parts_off.keys() == set(CONTRACT.parts) - {
        "default-model",
        "search",
        "browser",
    }
