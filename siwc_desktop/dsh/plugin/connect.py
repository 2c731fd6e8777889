"""What Connect suggests and plans, for the window and `siwc setup`. `carry_out_all` runs the result.

A front end lets the user change the choices, shows the plan, and self-tests the commands that it used.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_
from siwc_desktop.core.catalog.costs import everyday_model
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
    #: By profile name, the model of the plan that stays its default in place of `model`.
    kept: Mapping[str, str] = MappingProxyType({})

    def with_model(self, model: str | None) -> "Choices":
        """A model that the user names is for every profile."""
        return self._replace(model=model, kept={})

    @property
    def exceptions(self) -> dict[str, str]:
        """The profiles that keep another model than `model`."""
        names = (profile.name for profile in self.profiles)
        return {name: self.kept[name] for name in names if self.kept.get(name, self.model) != self.model}


class Suggestion(NamedTuple):
    offered: list[Profile]
    choices: Choices


def suggest(dsh: Dsh, catalog: Catalog | None, only: Sequence[Profile] | None = None) -> Suggestion:
    """`only`, or else the usual profiles and any that have the plugin.

    A default on the plan stays. The other profiles get a model that is in use, or else the everyday one.
    Search is suggested only if the user has already chosen it for every connected profile.
    """
    offered = dsh.offered_profiles()
    snapshots = read_profiles(offered)
    usual = [each.profile for each in snapshots if each.profile.name in _USUAL_PROFILES or each.has_plugin]
    connected = [each for each in snapshots if each.has_plugin]
    profiles, models = usual if only is None else only, catalog.models if catalog else ()
    slugs = {model.slug for model in models}
    kept = {
        files.profile.name: default.model
        for files in snapshots
        if files.readable
        and (default := read_default_model(files))
        and default.on_plan
        and default.model in slugs
    }
    in_use = [kept[profile.name] for profile in (*profiles, *offered) if profile.name in kept]
    everyday = everyday_model(models)
    model = next(iter(in_use), everyday.slug if everyday else None)
    searches = [search.on_plan for search in filter(None, map(read_web_search, connected))]
    return Suggestion(offered, Choices(profiles, model, bool(searches) and all(searches), kept=kept))


def plan_connection(home: Home, choices: Choices) -> Changes:
    """A profile where the plugin would not work is left out: our default model would break its sessions."""
    profiles, model, search, replace, kept = choices

    def plan(files: ProfileFiles) -> Plan:
        default = kept.get(files.profile.name, model)
        planned = plan_install(home, files, replace=replace, model=default, search=search)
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
