"""Planning a change to the plugin or its small bundles, and carrying a plan out."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import (
    PLUGIN_PACKAGE,
    PROVIDER_ID,
    default_model_package,
    search_package,
)
from siwc_desktop.dsh.host.packages import exclusively, install_method
from siwc_desktop.dsh.host.process import begin_writing
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profile, read_profiles
from siwc_desktop.dsh.host.profiles import Cli, Profile, dsh_home, find_dsh, profile_names
from siwc_desktop.dsh.plugin import plan_steps, saved_default
from siwc_desktop.dsh.plugin.conflicts import Rival, find_conflicts, uninstall_warnings
from siwc_desktop.dsh.plugin.default_model import read_default_model
from siwc_desktop.dsh.plugin.launcher import Launcher, current_launcher
from siwc_desktop.dsh.plugin.plans import Changes, Operation, Plan, Step, about
from siwc_desktop.dsh.plugin.row_bundles import Origin
from siwc_desktop.dsh.plugin.state import plugin_status, require_supported
from siwc_desktop.dsh.plugin.web_search import read_web_search
from siwc_desktop.dsh.states import PluginState


def plan_install(
    home: Home,
    files: ProfileFiles,
    *,
    replace: bool = False,
    trial: bool = True,
    model: str | None = None,
    search: bool = False,
) -> Plan:
    """Install or bring up to date. With `replace`, a rival bundle is switched off rather than an obstacle.

    Without `trial`, a pnpm on PATH is taken to work. `model` becomes the default, and `search` puts web
    search on the plan, if the profile has these.
    """
    profile, method = files.profile, install_method(files, PLUGIN_PACKAGE, trial=trial)
    launcher = current_launcher(home)
    _require_permanent_path(launcher)
    require_supported(profile.cli.version)
    status, conflicts = plugin_status(home, files), find_conflicts(files)
    action = Operation.INSTALL if status.state is PluginState.NOT_INSTALLED else Operation.UPDATE
    replaced = [rival for rival in conflicts.rivals if replace and _can_switch_off(profile, rival)]
    obstacles = [provider_id_taken(profile, rival) for rival in conflicts.rivals if rival not in replaced]
    if obstacles and action is Operation.INSTALL:
        raise obstacles[0]
    steps: list[Step] = []
    if status.state is not PluginState.INSTALLED:
        steps.append(plan_steps.add_plugin(files, method, launcher, status.launcher))
    # After the install, so that a failed one leaves the user with the plugin that they had.
    steps += [
        plan_steps.switch_off(profile, name) for name in dict.fromkeys(rival.name for rival in replaced)
    ]
    blockers = [*obstacles, *conflicts.patch_problems]
    again = partial(plan_install, home, replace=replace, model=model, search=search)
    warnings = tuple(error.in_full for error in blockers)
    plan = Plan(action, profile, tuple(steps), again, warnings, next(iter(blockers), None), bool(replaced))
    try:
        plan = _with_default(home, plan, files, model) if model else plan
    except SiwcError as error:
        plan = plan.falling_short(about(profile, error))
    return _with_search(plan, files) if search else plan


def plan_default(home: Home, files: ProfileFiles, model: str | None) -> Plan:
    """Make `model` the default. None takes ours away. Raises if nothing of that can be done now."""
    profile, again = files.profile, partial(plan_default, home, model=model)
    package, default = default_model_package(profile.name), read_default_model(files)
    if model is None:
        plan = Plan(Operation.CLEAR_DEFAULT, profile, _removals(files, package), again)
        if not (default and default.saved and default.on_plan):
            return plan
        if not (error := saved_default.obstacle(home, profile, default)):
            return plan._replace(steps=(plan_steps.clear_default_in_dsh(home, profile, default), *plan.steps))
        if not plan.steps:
            raise error
        return plan.falling_short(error)
    if default is None:
        raise SiwcError(Code.DEFAULT_MODEL_UNSUPPORTED, profile=profile.name, id=PROVIDER_ID)
    _require_plugin(files)
    plan = _with_default(home, Plan(Operation.SET_DEFAULT, profile, (), again), files, model)
    if plan.without_dsh.steps:
        install_method(files, package)
    return plan


def plan_search(home: Home, files: ProfileFiles, on: bool) -> Plan:
    profile, again = files.profile, partial(plan_search, home, on=on)
    package, search = search_package(profile.name), read_web_search(files)
    if not on:
        override = search.override_of(False) if search else None
        warnings = (override.in_full,) if override else ()
        return Plan(Operation.SEARCH_OFF, profile, _removals(files, package), again, warnings)
    if search is None:
        raise SiwcError(Code.SEARCH_UNSUPPORTED, profile=profile.name)
    _require_plugin(files)
    plugin = plugin_status(home, files)
    # Another version's plugin may not be able to search.
    update = plan_install(home, files).steps if plugin.works and plugin.differs else ()
    plan = _with_search(Plan(Operation.SEARCH_ON, profile, update, again), files)
    if plan.steps:
        install_method(files, package)
    return plan


def plan_uninstall(home: Home, files: ProfileFiles) -> Plan:
    """The bundles go before the plugin: without it, they would make sessions fail."""
    bundles = dict.fromkeys(
        name for name in (*files.own_bundles, *files.our_packages) if name != PLUGIN_PACKAGE
    )
    steps = _removals(files, *bundles)
    if files.has_plugin:
        steps += (plan_steps.remove_plugin(files),)
    warnings = uninstall_warnings(files) if steps else ()
    profile, default = files.profile, read_default_model(files)
    plan = Plan(Operation.UNINSTALL, profile, steps, partial(plan_uninstall, home), warnings)
    if not (steps and default and (left := saved_default.left_behind(files))):
        return plan
    if saved_default.obstacle(home, profile, default):
        return plan.falling_short(left)
    return plan._replace(steps=(plan_steps.clear_default_in_dsh(home, profile, default), *steps))


def plan_uninstall_everywhere(home: Home, environ: Mapping[str, str]) -> Changes:
    """A plan for each profile that holds anything of ours, and an error for each that cannot be changed."""
    folder, plans, failures = dsh_home(environ), [], []
    # By the manifests, so that a profile whose DSH cannot be found is a failure, and not passed over.
    for name in profile_names(folder):
        try:
            if read_profile(Profile(name, Cli(Path(), folder, environ))).our_packages:
                plans.append(plan_uninstall(home, read_profile(find_dsh(environ).profile(name))))
        except SiwcError as error:
            failures.append(error)
    return Changes(plans, failures)


def carry_out(home: Home, plan: Plan) -> None:
    """Do what was shown. If the profile has changed since, do nothing."""
    with exclusively(home.root):
        _run(home, _still_to_do(plan, read_profile(plan.profile)))


def carry_out_all(home: Home, changes: Changes) -> Changes:
    """What was done, and what was left out or failed. One profile's failure does not stop the others."""
    if not changes.plans:
        return changes  # Taking the lock would create the data folder.
    checked, done, failures = [], [], list(changes.failures)
    with exclusively(home.root):
        # All are checked first, as a change to the shared folder alters what the later ones would say.
        snapshots = read_profiles(plan.profile for plan in changes.plans)
        for plan, files in zip(changes.plans, snapshots, strict=True):
            try:
                checked.append((plan, _still_to_do(plan, files)))
            except SiwcError as error:
                failures.append(about(plan.profile, error))
        for plan, now in checked:
            try:
                done.append(plan._replace(shortfall=_run(home, now)))
            except SiwcError as error:
                failures.append(about(plan.profile, error))
    return changes._replace(plans=done, failures=failures)


def _still_to_do(plan: Plan, files: ProfileFiles) -> Plan:
    """With the approved steps, or none if they are done already. Raises if other steps are needed now."""
    now = plan.again(files)
    # The user may have quit DSH while the plan was shown.
    if now.steps and now.descriptions not in (plan.descriptions, plan.without_dsh.descriptions):
        raise SiwcError(Code.PLAN_OUTDATED, profile=plan.profile.name)
    return now


def _run(home: Home, plan: Plan) -> SiwcError | None:
    """Gives the shortfall. A DSH that does not change its default model stops no install or uninstall."""
    shortfall = plan.shortfall
    for step in plan.steps:
        begin_writing()
        try:
            step.run(home.root)
        except SiwcError as error:
            if not step.in_dsh or plan.action in (Operation.SET_DEFAULT, Operation.CLEAR_DEFAULT):
                raise
            shortfall = about(plan.profile, error)
            if plan.action is Operation.UNINSTALL:
                shortfall = saved_default.left_behind(read_profile(plan.profile))
    return shortfall


def _with_default(home: Home, plan: Plan, files: ProfileFiles, model: str) -> Plan:
    """Raises if the default cannot become `model` now."""
    profile, default = plan.profile, read_default_model(files)
    if default is None or (default.is_on(model) and default.origin is not Origin.OTHER_BUNDLE):
        return plan
    if not default.in_patch_file:
        return plan.with_step(plan_steps.set_default_model(profile, model, default.origin))
    # A running DSH loads a new plugin by itself. Desktop is closed for an install.
    new = bool(default.saved) and plan.action is Operation.INSTALL and not profile.is_desktop
    if not new and (error := saved_default.obstacle(home, profile, default)):
        raise error
    return plan.with_step(plan_steps.save_default_in_dsh(home, profile, default, model, just_installed=new))


def _with_search(plan: Plan, files: ProfileFiles) -> Plan:
    search = read_web_search(files)
    if search is None:
        return plan
    if override := search.override_of(True):
        plan = plan._replace(warnings=(*plan.warnings, override.in_full))
    if search.chosen and (search.locked or search.on_plan) and not search.problem:
        return plan
    return plan.with_step(plan_steps.search_on_plan(plan.profile, search.origin))


def _removals(files: ProfileFiles, *bundles: str) -> tuple[Step, ...]:
    return tuple(plan_steps.remove_bundle(files, name) for name in bundles if files.installed(name))


def _require_plugin(files: ProfileFiles) -> None:
    profile, plugin = files.profile.name, files.installed(PLUGIN_PACKAGE)
    if not (plugin and plugin.listed and plugin.folder):
        raise SiwcError(
            Code.PLUGIN_NOT_INSTALLED,
            tr("Profile {profile} does not load the plugin.", profile=profile),
            advice(Code.COMPACTION_PROVIDER_MISSING.next_step, profile=profile),
        )


def _can_switch_off(profile: Profile, rival: Rival) -> bool:
    return rival.bundle is not None and not profile.is_desktop


def provider_id_taken(profile: Profile, rival: Rival) -> SiwcError:
    in_file = tr("Disable or delete its entry in {path}, line {line}.", path=rival.path, line=rival.line)
    return SiwcError(
        Code.ROUTE_TAKEN,
        next_step=None if rival.bundle else in_file,
        name=rival.name,
        id=PROVIDER_ID,
        profile=profile.name,
    )


def _require_permanent_path(launcher: Launcher) -> None:
    # macOS runs a downloaded app from a random, temporary path until the user moves it.
    if "/AppTranslocation/" in launcher.command[0]:
        raise SiwcError(Code.APP_NOT_MOVED)
