"""What we say answers a profile's searches, against what the real DSH composes."""

import json

import pytest

from siwc_desktop.base import yaml
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID, search_package
from siwc_desktop.dsh.host.manifest_edits import set_listed
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import (
    carry_out,
    carry_out_all,
    plan_install,
    plan_search,
    plan_uninstall,
    plan_uninstall_everywhere,
)
from siwc_desktop.dsh.plugin.connect import Choices, plan_connection, suggest
from siwc_desktop.dsh.plugin.web_search import read_web_search
from siwc_desktop.dsh.status import profile_status


def composed(dsh_home, name="web"):
    rows = yaml.parse(dsh_home.dump(name).stdout, "dump").plain()
    [config] = [each["config"] for each in rows if each["id"] == "web"]
    return config


def choice(**config):
    return json.dumps([{"id": "web", "config": config}])


def test_it_is_on_only_where_chosen_outlasts_an_update_and_goes_with_the_plugin(home, dsh_home):
    web, minimal, acp = map(dsh_home.profile, ("web", "sdk-minimal", "acp"))
    assert (read_web_search(read_profile(web)).state, read_web_search(read_profile(minimal))) == (
        "deepseek",
        None,
    )
    done = carry_out_all(home, plan_connection(home, Choices([web, minimal], search=True)))
    searches = [plan.descriptions[-1].detail == search_package(plan.profile.name) for plan in done.plans]
    assert (searches, done.failures) == ([True, False], [])
    assert suggest(dsh_home.find(), None).choices.search
    carry_out(home, plan_install(home, read_profile(acp)))
    assert (read_web_search(read_profile(acp)).state, read_web_search(read_profile(minimal))) == (
        "deepseek",
        None,
    )
    assert not suggest(dsh_home.find(), None).choices.search

    (web.shared_modules / PLUGIN_PACKAGE / "search.js").unlink()
    assert profile_status(home, read_profile(web)).plugin.staleness == ("plugin-differs",)
    carry_out(home, plan_search(home, read_profile(web), True))
    assert (web.shared_modules / PLUGIN_PACKAGE / "search.js").exists()
    assert composed(dsh_home) == {"searchProvider": PROVIDER_ID, "fetchProvider": "http"}
    assert (read_web_search(read_profile(web)).problem, plan_search(home, read_profile(web), True).steps) == (
        None,
        (),
    )

    set_listed(web, PLUGIN_PACKAGE, False)
    status = profile_status(home, read_profile(web))
    assert (status.search_problem.code, status.removable) == ("PLUGIN_MISSING", True)
    assert carry_out_all(home, plan_uninstall_everywhere(home, dsh_home.env)).failures == []
    assert (
        composed(dsh_home)["searchProvider"]
        == read_web_search(read_profile(web)).provider
        == "deepseek-official"
    )
    assert not list(web.shared_modules.glob("siwc*"))
    for profile, code in ((web, "PLUGIN_NOT_INSTALLED"), (minimal, "SEARCH_UNSUPPORTED")):
        with pytest.raises(SiwcError, match=code):
            plan_search(home, read_profile(profile), True)


def test_another_bundles_config_is_kept_and_the_users_own_is_neither_copied_nor_overridden(home, dsh_home):
    web = dsh_home.profile("web")
    carry_out(home, plan_install(home, read_profile(web)))
    theirs = "- {id: web, config: {searchProvider: exa, fetchProvider: !!js \"'their' + 's'\"}}"
    dsh_home.add_bundle("web", "theirs", theirs)
    assert read_web_search(read_profile(web)).summary == "Search uses the provider exa."
    own = f"\ufeff# mine\r\n{choice(searchProvider='mine', fetchProvider='mine')}\r\n".encode()
    web.patch_paths[0].write_bytes(own)

    plan = plan_search(home, read_profile(web), True)
    assert f"{web.patch_paths[0]}, line 2, sets up web search" in plan.warnings[0]
    carry_out(home, plan)
    assert web.patch_paths[0].read_bytes() == own
    assert read_web_search(read_profile(web)).provider == composed(dsh_home)["searchProvider"] == "mine"

    web.patch_paths[0].write_text("[]")
    assert composed(dsh_home) == {"searchProvider": PROVIDER_ID, "fetchProvider": yaml.Js("'their' + 's'")}
    assert (read_web_search(read_profile(web)).on_plan, read_web_search(read_profile(web)).problem) == (
        True,
        None,
    )
    set_listed(web, "theirs", False)
    assert read_web_search(read_profile(web)).problem.code == "SEARCH_OUTDATED"
    set_listed(web, "theirs", True)
    assert read_web_search(read_profile(web)).origin == "other-bundle"
    carry_out(home, plan_search(home, read_profile(web), True))
    assert dsh_home.manifest("web")["dsh"]["profile"]["bundles"][-1] == search_package("web")

    for patch, state in (
        (choice(fetchProvider="http"), "unnamed"),
        (choice(searchProvider="deepseek-search-api"), "deepseek"),
        ("- {id: web, disabled: true}", "disabled"),
        (choice(searchProvider=PROVIDER_ID), "plan"),
    ):
        web.patch_paths[1].write_text(patch)
        assert (read_web_search(read_profile(web)).state, read_web_search(read_profile(web)).locked) == (
            state,
            True,
        )
    assert "overrides this choice" in plan_search(home, read_profile(web), False).warnings[0]
    assert "chooses this plugin for web search" in plan_uninstall(home, read_profile(web)).warnings[0]
