"""What we say the default is, against what the real DSH composes."""

import json
import shutil

import pytest

from siwc_desktop.base import yaml
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.dsh.compaction.deploy import install
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.manifest_edits import create_profile, set_listed
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin import saved_default
from siwc_desktop.dsh.plugin.changes import (
    carry_out,
    carry_out_all,
    plan_default,
    plan_install,
    plan_uninstall,
)
from siwc_desktop.dsh.plugin.connect import Choices, plan_connection, plan_default_everywhere, suggest
from siwc_desktop.dsh.plugin.default_model import read_default_model
from siwc_desktop.dsh.plugin.plans import Changes
from siwc_desktop.dsh.plugin.row_bundles import Origin
from siwc_desktop.dsh.status import profile_status

CATALOG = Catalog(fetched_at=1, models=(Model("a", "A"), Model("b", "B")))
ODD = '!!js "数据" 😀: #'


def composed(dsh_home, name, row="agent-default-model"):
    rows = yaml.parse(dsh_home.dump(name).stdout, "dump").plain()
    [config] = [each["config"] for each in rows if each["id"] == row]
    return config["provider"], config["model"]


def choice(provider, model):
    return json.dumps([{"id": "agent-default-model", "config": {"provider": provider, "model": model}}])


@pytest.mark.parametrize("pnpm", [False, True])
def test_each_profile_has_its_own_default_until_it_is_uninstalled(home, dsh_home, pnpm):
    dsh_home.use_pnpm(pnpm)
    web, acp = dsh_home.profile("web"), dsh_home.profile("acp")
    done = carry_out_all(home, plan_connection(home, Choices([web, acp], "a")))
    assert (len(done.plans), done.failures) == (2, [])
    own_patch = web.patch_paths[0].read_bytes()

    shutil.rmtree(home.root / "dsh" / "archives", ignore_errors=True)
    carry_out(home, plan_default(home, read_profile(web), ODD))
    assert composed(dsh_home, "web") == (PROVIDER_ID, ODD)
    assert composed(dsh_home, "acp", "acp") == (PROVIDER_ID, "a")
    assert [read_default_model(read_profile(each)).model for each in (web, acp)] == [ODD, "a"]
    assert plan_default(home, read_profile(web), ODD).steps == ()
    assert web.patch_paths[0].read_bytes() == own_patch

    carry_out(home, plan_uninstall(home, read_profile(acp)))
    assert composed(dsh_home, "acp", "acp")[0] == "deepseek-official"
    carry_out(home, plan_default(home, read_profile(web), None))
    assert read_default_model(read_profile(web)).origin is Origin.DSH
    assert dsh_home.manifest("web")["dsh"]["profile"]["bundles"][2:] == [PLUGIN_PACKAGE]


def test_the_users_own_choice_wins_and_another_bundles_does_not(home, dsh_home):
    web = dsh_home.profile("web")
    carry_out(home, plan_install(home, read_profile(web), model="a"))
    dsh_home.add_bundle("web", "theirs", choice("other", "x"))
    assert read_default_model(read_profile(web))[:3] == (Origin.OTHER_BUNDLE, "other", "x")
    carry_out(home, plan_default(home, read_profile(web), "a"))
    assert composed(dsh_home, "web") == (PROVIDER_ID, "a")

    web.patch_paths[0].write_text(f"\ufeff# mine\r\n{choice('other', 'y')}\r\n", encoding="utf-8", newline="")
    default = read_default_model(read_profile(web))
    assert (default.provider, default.model) == composed(dsh_home, "web") == ("other", "y")
    assert default.problem(CATALOG).code == "DEFAULT_MODEL_OVERRIDDEN"
    with pytest.raises(SiwcError, match="DEFAULT_MODEL_SAVED"):
        plan_default(home, read_profile(web), "b")

    web.patch_paths[1].write_text(choice(PROVIDER_ID, "b"))
    assert read_default_model(read_profile(web)).problem(CATALOG) is None
    assert suggest(dsh_home.find(), CATALOG).choices.model == "b"


@pytest.mark.parametrize(
    ("name", "layer", "row"),
    [
        ("web", 1, choice("other", "y")),
        ("web", 0, "- {id: agent-default-model, config: {provider: other, model: !!js process.env.M}}"),
        ("headless", 0, choice("other", "y")),
    ],
    ids=["home", "expression", "no picker"],
)
def test_a_row_that_dsh_did_not_write_is_named(home, dsh_home, name, layer, row):
    dsh_home.install(home, name)
    profile = dsh_home.profile(name)
    profile.patch_paths[layer].write_text(row)
    changes = plan_default_everywhere(home, dsh_home.find(), "a")
    [error] = changes.failures
    assert (changes.plans, error.code) == ([], "DEFAULT_MODEL_OVERRIDDEN")
    assert f"{profile.patch_paths[layer]}, line 1" in error.message


def test_without_a_running_dsh_the_rest_is_done_and_the_saved_model_is_named(home, dsh_home, monkeypatch):
    monkeypatch.setattr(saved_default, "LOAD_SECONDS", 0)
    web, headless = dsh_home.profile("web"), dsh_home.profile("headless")
    create_profile(web)
    web.patch_paths[0].write_text(choice("other", "y"))
    done = carry_out_all(home, plan_connection(home, Choices([web, headless], "a")))
    assert (done.names, done.failures) == ("web, headless", [])
    assert [error.message.partition(" as ")[0] for error in done.shortfalls] == [
        "Profile web: DSH has saved y"
    ]
    assert "send a message" not in done.afterwards
    again = plan_connection(home, Choices([web, headless], "a"))
    assert (again.descriptions, again.warnings) == ([], [done.shortfalls[0].in_full])
    everywhere = plan_default_everywhere(home, dsh_home.find(), "a")
    assert (everywhere.plans, [error.code for error in everywhere.failures]) == ([], ["DEFAULT_MODEL_SAVED"])


def test_clearing_without_a_running_dsh_removes_only_our_bundle(home, dsh_home):
    web = dsh_home.profile("web")
    carry_out(home, plan_install(home, read_profile(web), model="a"))
    web.patch_paths[0].write_text(choice(PROVIDER_ID, "b"))
    done = carry_out_all(home, Changes([plan_default(home, read_profile(web), None)]))
    assert [error.code for error in done.shortfalls] == ["DEFAULT_MODEL_SAVED"]
    default = read_default_model(read_profile(web))
    assert (default.model, default.ours) == ("b", None)
    with pytest.raises(SiwcError, match="DEFAULT_MODEL_SAVED"):
        plan_default(home, read_profile(web), None)


def test_a_default_that_cannot_work_is_reported_or_refused(home, dsh_home):
    web = dsh_home.profile("web")
    for name, code in (("web", "PLUGIN_NOT_INSTALLED"), ("sdk", "DEFAULT_MODEL_UNSUPPORTED")):
        with pytest.raises(SiwcError, match=code):
            plan_default(home, read_profile(dsh_home.profile(name)), "a")
    carry_out(home, plan_install(home, read_profile(web)))
    assert read_default_model(read_profile(web)).problem(CATALOG).code == "DEFAULT_MODEL_OTHER"
    carry_out(home, plan_default(home, read_profile(web), "gone"))
    assert read_default_model(read_profile(web)).problem(CATALOG).code == "DEFAULT_MODEL_RETIRED"
    assert read_default_model(read_profile(web)).problem(None) is None

    set_listed(web, PLUGIN_PACKAGE, False)
    status = profile_status(home, read_profile(web))
    assert (status.blocker.code, status.removable) == ("PLUGIN_MISSING", True)


@pytest.mark.parametrize("name", ["headless", "acp"])
def test_a_compaction_bundle_is_not_upset(home, dsh_home, name):
    profile = dsh_home.profile(name)
    carry_out(home, plan_install(home, read_profile(profile)))
    bundle = prepare(take_survey(profile)).bundle
    carry_out(home, plan_default(home, read_profile(profile), "a"))
    install(home.root, profile, bundle)
    carry_out(home, plan_default(home, read_profile(profile), None))
    carry_out(home, plan_default(home, read_profile(profile), "b"))
    status = profile_status(home, read_profile(profile))
    assert (status.bundle_in_force, status.compaction, status.default.model) == (True, None, "b")


def test_one_profiles_failure_leaves_the_others_connected(home, dsh_home):
    profiles = [dsh_home.profile(name) for name in ("web", "headless", "sdk")]
    changes = plan_connection(home, Choices(profiles, "a"))
    profiles[1].folder.mkdir(parents=True)
    profiles[1].manifest_path.write_text("\ufeff{}", encoding="utf-8")
    done = carry_out_all(home, changes)
    assert [plan.profile.name for plan in done.plans] == ["web", "sdk"]
    assert [(error.code, "headless" in error.message) for error in done.failures] == [
        ("PROFILE_HAS_BOM", True)
    ]


def test_a_profile_that_switches_the_plugin_off_is_not_connected(home, dsh_home):
    web, acp = dsh_home.profile("web"), dsh_home.profile("acp")
    create_profile(web)
    web.patch_paths[0].write_text(f"- {{id: {PLUGIN_PACKAGE}, disabled: true}}\n")
    changes = plan_connection(home, Choices([web, acp], "a", replace_rivals=True))
    assert changes.names == "acp"
    assert [error.code for error in changes.failures] == ["PLUGIN_OVERRIDDEN"]


def test_the_shared_copy_is_one_step_however_many_profiles_load_it(home, dsh_home):
    profiles = [dsh_home.profile(name) for name in ("web", "headless")]
    carry_out_all(home, plan_connection(home, Choices(profiles, None)))
    shared = profiles[0].shared_modules / PLUGIN_PACKAGE
    (shared / "old.js").touch()
    steps = plan_connection(home, Choices(profiles, None)).descriptions
    assert [step.detail for step in steps] == [
        str(shared),
        "\n".join(str(each.manifest_path) for each in profiles),
    ]
