"""What Connect suggests and plans, for the window and `siwc setup`. `carry_out_all` runs the result.

A front end lets the user change the choices, shows the plan, and self-tests the commands that it used.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_
from siwc_desktop.core.catalog.models import Catalog
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profiles
from siwc_desktop.dsh.host.profiles import DESKTOP_PROFILE, Dsh, Profile
from siwc_desktop.dsh.plugin.changes import plan_default, plan_install
from siwc_desktop.dsh.plugin.default_model import read_default_model
from siwc_desktop.dsh.plugin.plans import Changes, Plan, about
from siwc_desktop.dsh.plugin.web_search import read_web_search

#: Those in which a person starts sessions. In the others, a program names its own provider.
_USUAL_PROFILES = (DESKTOP_PROFILE, "web", "headless", "acp")


class Choices(NamedTuple):
    profiles: Sequence[Profile]
    #: The new default. With None, each profile keeps its own.
    model: str | None = None
    #: Put web search on the plan. Otherwise each profile keeps its own setting.
    search: bool = False
    #: Switch off a bundle that uses our provider ID. Otherwise its profile is left out.
    replace_rivals: bool = False


class Suggestion(NamedTuple):
    offered: list[Profile]
    choices: Choices


def suggest(dsh: Dsh, catalog: Catalog | None, only: Sequence[Profile] | None = None) -> Suggestion:
    """`only`, or else the usual profiles and any that have the plugin. The plan's model in use, or its first.

    Search is suggested only if the user has already chosen it for every connected profile.
    """
    offered = dsh.offered_profiles()
    snapshots = read_profiles(offered)
    usual = [each.profile for each in snapshots if each.profile.name in _USUAL_PROFILES or each.has_plugin]
    connected = [each for each in snapshots if each.has_plugin]
    slugs = [model.slug for model in catalog.models] if catalog else []
    defaults = filter(None, map(read_default_model, connected))
    in_use = [default.model for default in defaults if default.on_plan and default.model in slugs]
    searches = [search.on_plan for search in filter(None, map(read_web_search, connected))]
    model, search = next(iter([*in_use, *slugs]), None), bool(searches) and all(searches)
    return Suggestion(offered, Choices(usual if only is None else only, model, search))


def plan_connection(home: Home, choices: Choices) -> Changes:
    """A profile where the plugin would not work is left out: our default model would break its sessions."""
    profiles, model, search, replace = choices

    def plan(files: ProfileFiles) -> Plan:
        planned = plan_install(home, files, replace=replace, model=model, search=search)
        if planned.blocker:
            raise planned.blocker
        return planned

    return _plan_each(read_profiles(profiles), plan)._replace(success=N_("DSH is connected in {profiles}."))


def plan_default_everywhere(home: Home, dsh: Dsh, model: str) -> Changes:
    """For each profile that has the plugin and another default model."""
    snapshots = (
        each for each in read_profiles(dsh.profiles()) if each.has_plugin and read_default_model(each)
    )
    changes = _plan_each(snapshots, lambda files: plan_default(home, files, model))
    plans = [plan for plan in changes.plans if plan.steps]
    return changes._replace(plans=plans, success=N_("The default model is set in {profiles}."))


def _plan_each(snapshots: Iterable[ProfileFiles], plan: Callable[[ProfileFiles], Plan]) -> Changes:
    plans, failures = [], []
    for files in snapshots:
        try:
            plans.append(plan(files))
        except SiwcError as error:
            failures.append(about(files.profile, error))
    return Changes(plans, failures)
