"""What a status or a plan costs: which files are read, and how often DSH is started."""

import json
from collections import Counter
from pathlib import Path

import pytest

from siwc_desktop.diagnostics.harness import HarnessChecks
from siwc_desktop.dsh.compaction.deploy import install
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.contract import OUR_BACKEND, STOCK_BACKEND
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.plugin.changes import carry_out_all
from siwc_desktop.dsh.plugin.connect import Choices, plan_connection
from siwc_desktop.dsh.status import dsh_status
from tests.support.commands import Siwc
from tests.support.dsh import write_program
from tests.support.presets import preset

NAMES = ("web", "headless", "acp")


@pytest.fixture
def profiles(home, dsh_home):
    profiles = [dsh_home.profile(name) for name in NAMES]
    assert not carry_out_all(home, plan_connection(home, Choices(profiles, "a"))).failures
    return profiles


@pytest.fixture
def reads(monkeypatch):
    """Each path that this process opens from now on."""
    opened, real = [], Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: opened.append(path) or real(path, *a, **k))
    return opened


@pytest.fixture
def starts(dsh_home, tmp_path):
    """Gives the arguments of each start of DSH since it was last asked."""
    (log := tmp_path / "starts").touch()
    script = f'echo "$*" >> "{log}"; exec "{dsh_home.command}" "$@"'
    dsh_home.variables["SIWC_DSH"] = str(write_program(tmp_path / "dsh", script))

    def since():
        lines = sorted(log.read_text().splitlines())
        log.write_text("")
        return lines

    return since


def own_files(profiles):
    return [path for profile in profiles for path in (profile.manifest_path, profile.patch_paths[0])]


def test_a_status_and_a_plan_read_each_profile_once(home, dsh_home, profiles, reads):
    dsh_home.add_bundle("web", "theirs", "- insert: [{name: theirs}]", "export const apply = () => {}")
    paths = [*own_files(profiles), profiles[0].shared_modules / "theirs" / "index.js"]
    for work in (
        lambda: dsh_status(home, dsh_home.find(), only_with_plugin=False),
        lambda: plan_connection(home, Choices(dsh_home.find().offered_profiles(), "b", search=True)),
    ):
        reads.clear()
        work()
        assert Counter(path for path in reads if path in paths) == dict.fromkeys(paths, 1)


def test_a_connect_reads_a_manifest_again_only_to_check_its_writes(home, dsh_home, reads):
    profiles = [dsh_home.profile(name) for name in NAMES]
    assert len(carry_out_all(home, plan_connection(home, Choices(profiles, "a"))).plans) == 3
    assert max(reads.count(profile.manifest_path) for profile in profiles) <= 13


def test_a_status_asks_dsh_only_for_its_version_until_our_backend_is_named(home, dsh_home, profiles, starts):
    siwc, (web, headless, _) = Siwc(home, **dsh_home.variables), profiles
    assert "COMPACTION" not in siwc("dsh", "status").stdout
    assert starts() == ["--version"]

    web.patch_paths[0].write_text(preset("mine").replace(STOCK_BACKEND, OUR_BACKEND))
    assert "COMPACTION" in siwc("dsh", "status").stdout
    assert starts() == ["--profile web --dump-config", "--version"]

    web.patch_paths[0].write_text("[]")
    install(home.root, headless, prepare(take_survey(headless)).bundle)
    assert [each["compactionRepaired"] for each in siwc.json("dsh", "status")["profiles"]] == [
        False,
        True,
        False,
    ]
    assert set(starts()) == {"--profile headless --dump-config", "--version"}


def test_our_backend_in_someone_elses_bundle_is_checked_too(home, dsh_home, profiles):
    row = {"id": "mine", "name": OUR_BACKEND, "config": {"maxSummaryBytes": 0}}
    dsh_home.add_bundle(
        "acp", "theirs", json.dumps([{"id": "compaction-basic", "disabled": True}, {"insert": [row]}])
    )
    *_, acp = dsh_status(home, dsh_home.find(), only_with_plugin=True).profiles
    assert (acp.state, acp.compaction.code) == ("blocked", "SIWC_COMPACTION_CONFIG_INVALID")


async def test_the_doctor_still_has_dsh_compose_each_profile(provider, home, dsh_home, tmp_path):
    dsh_home.install(home, "web")
    script = f'[ "$1" = --version ] && exec "{dsh_home.command}" "$@"; exit 1'
    harness = Harness(home, {**dsh_home.env, "SIWC_DSH": str(write_program(tmp_path / "dsh", script))})
    finding = await HarnessChecks(provider, provider._parts.network, harness).compaction()
    await harness.aclose()
    assert (finding.verdict, finding.code) == ("failed", "PROFILE_UNCOMPOSABLE")
