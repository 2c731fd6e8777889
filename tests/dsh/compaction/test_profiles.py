"""Reading profiles of the real DSH, and installing and rolling back bundles."""

import os
import signal
import subprocess
import sys

import pytest

from siwc_desktop.base.diff import unified_patch
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.compaction import deploy
from siwc_desktop.dsh.compaction.bundle import write_bundle
from siwc_desktop.dsh.compaction.composition import compose
from siwc_desktop.dsh.compaction.coverage import coverage_of, read_coverage
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import installed_bundle, take_survey
from siwc_desktop.dsh.compaction.verdict import judge
from siwc_desktop.dsh.contract import OUR_BACKEND, STOCK_BACKEND, TOP_LEVEL
from siwc_desktop.dsh.host.patch_files import own_uses_of_backend
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.states import PresetState
from tests.support.commands import environment
from tests.support.dsh import DesktopApp, write_program
from tests.support.presets import BACKEND, group, inserted, preset, tool

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell, signals or symbolic links")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "data", "http://127.0.0.1:9")


def connected(dsh_home, home, name):
    dsh_home.install(home, name)
    return dsh_home.profile(name)


def bundle_up(home, profile, *presets):
    return deploy.install(home.root, profile, prepare(take_survey(profile), presets).bundle)


def states(coverage):
    return {each.id: each.state for each in coverage.presets}


def failure(function, *arguments):
    with pytest.raises(SiwcError) as raised:
        function(*arguments)
    return raised.value


def test_reading_leaves_the_home_byte_identical_and_shows_dsh_no_credentials(dsh_home, home):
    assert list(read_coverage(dsh_home.profile("web")).survey.base_sites) == [
        "standard",
        "ptc",
        "minimal",
        "cordis",
    ]
    assert not list(dsh_home.path.iterdir())

    profile = connected(dsh_home, home, "web")
    profile.patch_paths[0].write_text("- insert: [{id: local, name: ./local.mjs}]\n")
    (dsh_home.path / ".credentials.yaml").write_text("key: private")
    before = dsh_home.snapshot()
    first = compose(profile)

    assert first.has_provider
    assert first.fingerprint == compose(profile).fingerprint
    assert (profile.folder / "local.mjs").as_uri() in first.text
    assert dsh_home.snapshot() == before
    if sys.platform != "win32":
        listing = dsh_home.user / "seen"
        script = f'ls -AR "$DSH_HOME" > "{listing}"; exec "{dsh_home.command}" "$@"'
        dsh_home.variables["SIWC_DSH"] = str(write_program(dsh_home.user / "dsh", script))
        compose(dsh_home.profile("web"))
        assert "package.json" in listing.read_text()
        assert "credentials" not in listing.read_text()


@pytest.mark.parametrize(("name", "pnpm"), [("web", True), ("sdk", False)])
def test_after_rollback_the_profile_is_as_before_with_later_edits_kept(dsh_home, home, name, pnpm):
    dsh_home.use_pnpm(pnpm)
    profile = connected(dsh_home, home, name)
    edit, original = "- {id: jobs, disabled: true}\n", profile.patch_paths[0].read_text()
    profile.patch_paths[0].write_text(edit)
    before, manifest = dsh_home.dump(name).stdout, dsh_home.manifest(name)
    profile.patch_paths[0].write_text(original)

    assert set(states(bundle_up(home, profile)).values()) == {PresetState.BUNDLE}
    profile.patch_paths[0].write_text(edit)
    assert deploy.rollback(home.root, profile)

    assert (dsh_home.dump(name).stdout, dsh_home.manifest(name)) == (before, manifest)
    assert profile.patch_paths[0].read_text() == edit
    assert not deploy.rollback(home.root, profile)


def test_a_changed_preset_is_stale_and_a_later_bundle_overrides_until_a_new_one_is_installed(dsh_home, home):
    profile = connected(dsh_home, home, "web")
    dsh_home.add_bundle("web", "team", inserted(preset("team")))
    assert states(bundle_up(home, profile, "team", "ptc"))["standard"] is PresetState.AUTOMATIC

    (profile.shared_modules / "team" / "p.yml").write_text(
        inserted(preset("team", tool(0) + tool(1) + group()))
    )
    dsh_home.add_bundle("web", "later", preset("ptc"))
    coverage = read_coverage(profile)

    by_id = {each.id: each for each in coverage.presets}
    assert (by_id["team"].state, by_id["ptc"].state, by_id["ptc"].layer) == (
        PresetState.STALE,
        PresetState.AUTOMATIC,
        "later",
    )
    changed = [
        line for line in unified_patch(*by_id["team"].drift).split("\n")[2:] if line.startswith(("+", "-"))
    ]
    assert "+      - id: tool-1" in changed
    assert all(line.startswith("+") for line in changed)

    after = states(deploy.install(home.root, profile, prepare(coverage.survey, ["minimal"]).bundle))
    assert {name for name, state in after.items() if state is PresetState.BUNDLE} == {
        "team",
        "ptc",
        "minimal",
    }


def test_the_users_own_presets_are_automatic_and_a_bundle_leaves_them_out(dsh_home, home):
    profile = connected(dsh_home, home, "web")
    rows = group(BACKEND)
    path, text = profile.patch_paths[1], preset("standard", rows) + inserted(preset("mine", rows))
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    coverage = read_coverage(profile)
    assert set(states(coverage).values()) == {PresetState.AUTOMATIC}
    assert [(each.id, each.layer) for each in coverage.presets if each.own] == [
        ("standard", str(path)),
        ("mine", str(path)),
    ]
    assert list(prepare(coverage.survey).skipped) == ["standard", "mine"]
    assert own_uses_of_backend(read_profile(profile).patch_files) == []

    path.write_text(text.replace(STOCK_BACKEND, OUR_BACKEND))

    after = states(read_coverage(profile))
    assert [name for name, state in after.items() if state is PresetState.OWN_ROW] == ["standard", "mine"]
    assert [(use.preset, use.path) for use in own_uses_of_backend(read_profile(profile).patch_files)] == [
        ("standard", path),
        ("mine", path),
    ]


@pytest.mark.parametrize("name", ["web", "sdk"])
def test_a_bundle_with_compaction_in_its_name_owns_nothing(dsh_home, home, name):
    profile = connected(dsh_home, home, name)
    dsh_home.add_bundle(name, "badge", "- insert: [{id: badge, name: dsh-compaction-badge}]")
    assert set(states(read_coverage(profile)).values()) == {PresetState.AUTOMATIC}
    assert set(states(bundle_up(home, profile)).values()) == {PresetState.BUNDLE}


def test_install_refuses_a_profile_that_is_not_the_reviewed_one(dsh_home, home):
    profile = dsh_home.profile("web")
    bundle = prepare(survey := take_survey(profile), ["minimal"]).bundle
    assert failure(deploy.plan_install, judge(bundle), survey).code == "COMPACTION_PROVIDER_MISSING"
    dsh_home.install(home, "web")

    def plan_with(patch):
        profile.patch_paths[0].write_bytes(patch)
        return deploy.plan_install(judge(bundle), take_survey(profile))

    assert plan_with(b"- {id: agent-default-model, config: {provider: a, model: b}}\n").presets == (
        "minimal",
    )
    assert failure(plan_with, bundle.original).code == "COMPACTION_OVERRIDDEN"
    profile.patch_paths[0].write_text("- {id: jobs, disabled: true}\n")
    before = dsh_home.snapshot()
    assert failure(deploy.install, home.root, profile, bundle).code == "PROFILE_CHANGED"
    assert dsh_home.snapshot() == before


def test_a_patch_that_dsh_reads_otherwise_never_reaches_the_profile(dsh_home, home):
    profile = connected(dsh_home, home, "sdk")
    bundle = prepare(take_survey(profile)).bundle
    # libyaml passes over a byte order mark at the start of any line; js-yaml does not.
    odd = bundle._replace(patch=bundle.patch + b"\xef\xbb\xbf\n")
    assert judge(odd).clean
    before = dsh_home.snapshot()
    assert "reads this bundle differently" in failure(deploy.install, home.root, profile, odd).message
    assert dsh_home.snapshot() == before


@posix_only
@pytest.mark.parametrize("had_one", [False, True])
def test_an_install_that_does_not_take_effect_undoes_itself(dsh_home, home, had_one):
    profile = connected(dsh_home, home, "web")
    if had_one:
        bundle_up(home, profile, "minimal")
    previous, bundle = installed_bundle(read_profile(profile)), prepare(take_survey(profile)).bundle
    # As if someone saved an override in the moment after the bundle arrived.
    override = dsh_home.user / "override.yml"
    override.write_text(preset("ptc"))
    script = f"""if grep -qs preset-ptc "{profile.shared_modules}/siwc-compaction-web/cordis.patch.yml"
        then cp "{override}" "$DSH_HOME/cordis.patch.yml"; fi; exec "{dsh_home.command}" "$@" """
    dsh_home.variables["SIWC_DSH"] = str(write_program(dsh_home.user / "dsh", script))
    manifest = dsh_home.manifest("web")

    error = failure(deploy.install, home.root, dsh_home.profile("web"), bundle)

    assert (error.code, "ptc" in error.message) == ("COMPACTION_NOT_EFFECTIVE", True)
    assert (installed_bundle(read_profile(profile)), dsh_home.manifest("web")) == (previous, manifest)


#: Runs `siwc`, and dies just before the rename that would create a path with this ending.
KILLED = """
import os, signal, sys
from siwc_desktop.cli.main import main

ending = sys.argv.pop(1)
sys.addaudithook(
    lambda event, arguments: event == "os.rename"
    and str(arguments[1]).endswith(ending)
    and os.path.exists(arguments[0])
    and os.kill(os.getpid(), signal.SIGKILL)
)
main()
"""


@posix_only
def test_a_kill_half_way_leaves_a_working_profile_and_running_again_finishes(dsh_home, home, tmp_path):
    profile = connected(dsh_home, home, "sdk-minimal")
    bundle, copy = (
        prepare(take_survey(profile)).bundle,
        profile.shared_modules / "siwc-compaction-sdk-minimal",
    )
    write_bundle(bundle, tmp_path / "saved", profile)
    before = compose(profile).text

    def killed(ending, *arguments):
        command = [
            sys.executable,
            "-c",
            KILLED,
            ending,
            "compaction",
            *arguments,
            "--profile",
            profile.name,
            "--yes",
        ]
        env = environment(home, **dsh_home.variables)
        assert subprocess.run(command, env=env).returncode == -signal.SIGKILL
        assert copy.is_dir()
        assert compose(profile).text == before

    killed("sdk-minimal/package.json", "install", tmp_path / "saved")
    assert states(deploy.install(home.root, profile, bundle)) == {TOP_LEVEL: PresetState.BUNDLE}
    killed(".old", "rollback")
    deploy.rollback(home.root, profile)
    assert not copy.exists()


@pytest.mark.parametrize(
    ("name", "content", "code", "words"),
    [
        ("cordis.patch.yml", b"# Mine\n[]\n- id: a\n", "YAML_INVALID", "line 3"),
        ("cordis.patch.yml", b"# Only a comment\n", "PATCH_NOT_A_LIST", "must hold []"),
        ("cordis.patch.yml", b"- id: @a/b\n", "YAML_INVALID", "needs quotes"),
        ("package.json", b'\xef\xbb\xbf{"name": "web"}', "PROFILE_HAS_BOM", "byte order mark"),
        ("cordis.patch.yml", inserted(preset("ptc")).encode(), "COMPACTION_OWNER_DUPLICATE", "dsh-web-app"),
    ],
)
def test_a_file_that_stops_dsh_is_named_with_its_fault(dsh_home, name, content, code, words):
    profile = dsh_home.profile("web")
    profile.folder.mkdir(parents=True)
    (profile.folder / name).write_bytes(content)

    error = failure(lambda: prepare(take_survey(profile), ["ptc"]))

    assert error.code == code
    assert str(profile.folder / name) in error.message
    assert words in str(error)


def test_the_users_settings_for_a_top_level_backend_are_carried_and_watched(dsh_home, home):
    profile = connected(dsh_home, home, "sdk-minimal")
    profile.patch_paths[0].write_text("- {id: compaction-basic, config: {thresholdRatio: 0.5}}\n")
    assert b"thresholdRatio: 0.5" in bundle_up(home, profile).survey.installed_bundle.bundle.patch

    profile.patch_paths[0].write_text("- {id: compaction-basic, config: {thresholdRatio: 0.6}}\n")
    assert states(read_coverage(profile)) == {TOP_LEVEL: PresetState.STALE}
    profile.patch_paths[0].write_text("- {id: compaction-basic, disabled: false}\n")
    assert states(read_coverage(profile)) == {TOP_LEVEL: PresetState.UNKNOWN}


@posix_only
def test_desktops_profile_is_read_under_another_name_and_changed_only_while_it_is_closed(dsh_home, home):
    app = DesktopApp(dsh_home)
    assert failure(take_survey, dsh_home.profile("desktop")).code == "DESKTOP_NEVER_OPENED"
    app.open_once()
    profile = connected(dsh_home, home, "desktop")
    survey = take_survey(profile)
    assert list(states(coverage_of(survey)).values()) == [PresetState.AUTOMATIC] * 4

    with app.running():
        assert failure(deploy.install, home.root, profile, prepare(survey).bundle).code == "DESKTOP_RUNNING"
    assert set(states(deploy.install(home.root, profile, prepare(survey).bundle)).values()) == {
        PresetState.BUNDLE
    }


@posix_only
def test_a_bundle_appears_whole_and_never_in_the_profile_or_over_anything(dsh_home, tmp_path, monkeypatch):
    profile = dsh_home.profile("sdk-minimal")
    bundle, folder = prepare(take_survey(profile)).bundle, tmp_path / "out"
    profile.folder.mkdir(parents=True)
    folder.mkdir()
    (folder / "link").symlink_to(profile.folder)
    (folder / "dangling").symlink_to(tmp_path / "nowhere")

    for inside in (profile.folder / "a" / "b", folder / "link" / "b", folder / "link" / ".." / "b"):
        assert failure(write_bundle, bundle, inside, profile).code == "OUTPUT_INSIDE_PROFILE"
    for taken in (folder, folder / "dangling"):
        assert failure(write_bundle, bundle, taken, profile).code == "OUTPUT_EXISTS"

    def fill_the_disk(descriptor, fsync=os.fsync):
        if list(folder.glob(".*/original.yml")):
            raise OSError(28, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fill_the_disk)
    assert failure(write_bundle, bundle, folder / "b", profile).code == "STORE_UNWRITABLE"
    assert sorted(each.name for each in folder.iterdir()) == ["dangling", "link"]
