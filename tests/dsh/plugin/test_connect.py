"""Connect, as the window and `siwc setup` share it, and the plans that it carries out."""

import shutil

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID, default_model_package
from siwc_desktop.dsh.host.manifest_edits import create_profile, set_listed
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, carry_out_all, plan_install, plan_uninstall
from siwc_desktop.dsh.plugin.connect import Choices, plan_connection, suggest
from siwc_desktop.dsh.plugin.plans import Changes
from tests.support.catalogs import ASTRA, LUNA, SOL


def bundles(dsh_home, name):
    return dsh_home.manifest(name)["dsh"]["profile"]["bundles"][2:]


def add_rival(dsh_home, name):
    create_profile(dsh_home.profile(name))
    dsh_home.add_bundle(name, "rival", "- insert: [{name: rival}]", f"registerAdapter(['{PROVIDER_ID}'])")


def test_an_update_beside_a_new_install_asks_for_one_restart(home, dsh_home):
    dsh_home.install(home._replace(sandbox_url=None), "web")
    update, install = (plan_install(home, read_profile(dsh_home.profile(name))) for name in ("web", "acp"))
    for plans in ([update, install], [install, update]):
        assert Changes(plans, []).afterwards == "If DSH is running, restart it for the change to apply."


def test_the_result_has_the_profiles_that_were_left_out_and_those_that_failed(home, dsh_home):
    add_rival(dsh_home, "web")
    changes = plan_connection(home, suggest(dsh_home.find(), None).choices)
    create_profile(dsh_home.profile("acp"))
    done = carry_out_all(home, changes)
    assert done.outcome == "DSH is connected in headless."
    assert [(error.message.partition(":")[0], error.code) for error in done.failures] == [
        ("Profile web", "ROUTE_TAKEN"),
        ("Profile acp", "PLAN_OUTDATED"),
    ]
    assert bundles(dsh_home, "web") == ["rival"]


def test_a_default_on_the_plan_stays_unless_it_is_retired_or_the_user_names_another(home, dsh_home):
    def changed(choices):
        return {
            plan.profile.name
            for plan in plan_connection(home, choices).plans
            if "Start new" in str(plan.descriptions)
        }

    catalog = Catalog(models=tuple(Model(slug, slug) for slug in (ASTRA, SOL, LUNA)))
    create_profile(broken := dsh_home.profile("sdk"))
    broken.manifest_path.write_text("{oops")
    assert suggest(dsh_home.find(), catalog).choices.model == SOL
    for name, model in (("web", "retired"), ("headless", ASTRA), ("acp", LUNA)):
        carry_out(home, plan_install(home, read_profile(dsh_home.profile(name)), model=model))

    choices = suggest(dsh_home.find(), catalog).choices
    assert (choices.model, choices.exceptions, changed(choices)) == (ASTRA, {"acp": LUNA}, {"web"})
    assert changed(choices.with_model(ASTRA)) == {"web", "acp"}
    assert suggest(dsh_home.find(), catalog, [dsh_home.profile("acp")]).choices.model == LUNA


def test_each_step_does_what_it_says_and_in_that_order(home, dsh_home):
    add_rival(dsh_home, "web")
    web, default = dsh_home.profile("web"), default_model_package("web")
    [plan] = plan_connection(home, Choices([web], "a", replace_rivals=True)).plans
    seen = []
    for step in plan.steps:
        step.run(home.root)
        seen.append((step.descriptions[0].text, bundles(dsh_home, "web")))
    assert seen == [
        ("Copy the plugin to DSH's shared folder.", ["rival", PLUGIN_PACKAGE]),
        ("Switch off rival. Its files and its sign-in stay.", [PLUGIN_PACKAGE]),
        ("Start new sessions on a, with a small bundle.", [PLUGIN_PACKAGE, default]),
    ]


def test_a_rival_that_came_after_the_plan_is_not_switched_off_unseen(home, dsh_home):
    create_profile(web := dsh_home.profile("web"))
    [plan] = plan_connection(home, Choices([web], replace_rivals=True)).plans
    add_rival(dsh_home, "web")
    with pytest.raises(SiwcError, match="PLAN_OUTDATED"):
        carry_out(home, plan)
    assert bundles(dsh_home, "web") == ["rival"]


def test_a_shared_copy_that_is_right_is_not_written_again(home, dsh_home):
    dsh_home.install(home, "web")
    script = dsh_home.profile("web").shared_modules / PLUGIN_PACKAGE / "index.js"
    before = script.stat()
    carry_out(home, plan_install(home, read_profile(dsh_home.profile("acp"))))
    assert bundles(dsh_home, "acp") == [PLUGIN_PACKAGE]
    assert (script.stat().st_ino, script.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_uninstalling_clears_the_copy_that_a_killed_removal_left(home, dsh_home):
    web = dsh_home.profile("web")
    carry_out(home, plan_install(home, read_profile(web), model="a"))
    set_listed(web, default_model_package("web"), False)
    carry_out(home, plan_uninstall(home, read_profile(web)))
    assert list(web.shared_modules.iterdir()) == []


def test_with_no_plan_nothing_is_written(home):
    shutil.rmtree(home.root, ignore_errors=True)
    assert carry_out_all(home, Changes([])).outcome == ""
    assert not home.root.exists()
