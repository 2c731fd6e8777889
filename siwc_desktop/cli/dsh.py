"""`siwc dsh`: the provider plugin in DSH's profiles."""

from contextlib import suppress

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import (
    json_option,
    print_json,
    print_table,
    problem_json,
    report_failure,
    say,
    yes_option,
)
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.host.profiles import SHIPPED_PROFILES, find_dsh
from siwc_desktop.dsh.plugin.changes import (
    Plan,
    carry_out,
    plan_install,
    plan_uninstall,
    plan_uninstall_everywhere,
)
from siwc_desktop.dsh.status import ProfileStatus, profile_status, reports_on


def complete_profile(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    names = list(SHIPPED_PROFILES)
    with suppress(SiwcError):
        names += [profile.name for profile in find_dsh().profiles()]
    return sorted({name for name in names if name.startswith(typed)})


@click.group("dsh")
def command() -> None:
    """Connect DeepSeek Harness to your plan."""


@command.command()
@click.option("--profile", "name", shell_complete=complete_profile, help="Only this profile.")
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show DSH, and the plugin's state in each profile."""
    home, dsh = Home.from_environment(), find_dsh()
    reports = reports_on(home, dsh.profiles() if name is None else [dsh.profile(name)])
    version = dsh.cli.version
    if as_json:
        profiles = [_as_json(report) for report in reports]
        print_json({"command": dsh.cli.path, "version": version, "home": dsh.home, "profiles": profiles})
        return
    say(f"DSH {version}\nCommand: {dsh.cli.path}\nHome:    {dsh.home}\n")
    print_table(("PROFILE", "DSH", "PLUGIN", "COMPACTION"), map(_as_row, reports))
    for report in reports:
        if notes := _notes(report):
            say("\n  ".join([f"\n{report.profile.name}:", *notes]))


@command.command()
@click.option(
    "--profile", "name", required=True, shell_complete=complete_profile, help="Such as web or desktop."
)
@click.option("--replace", is_flag=True, help="Switch off another bundle that serves the same route.")
@yes_option
@json_option
def install(name: str, replace: bool, yes: bool, as_json: bool) -> None:
    """Install the plugin, or bring it up to date."""
    home = Home.from_environment()
    plan = plan_install(home, find_dsh().profile(name), replace=replace)
    _show(plan, as_json)
    if plan.steps:
        if not yes:
            click.confirm("Go ahead?", abort=True, err=as_json)
        carry_out(home, plan)
    if as_json:
        print_json(_as_json(profile_status(home, plan.profile)))
    elif plan.steps:
        _say_done(plan)
        for note in _compaction_notes(profile_status(home, plan.profile)):
            say(note)
    else:
        say(plan.outcome)


@command.command()
@click.option("--profile", "name", shell_complete=complete_profile, help="Such as web or desktop.")
@click.option("--all", "everywhere", is_flag=True, help="Every profile, as before deleting SIWC Desktop.")
@click.option("--quiet", "-q", is_flag=True, help="With --yes, print only warnings and failures.")
@yes_option
@json_option
def uninstall(name: str | None, everywhere: bool, quiet: bool, yes: bool, as_json: bool) -> None:
    """Remove the compaction repair, then the plugin. Accounts and settings stay."""
    if everywhere == (name is not None):
        raise click.UsageError("Give either --profile or --all.")
    if quiet and not yes:
        raise click.UsageError("--quiet needs --yes.")
    home = Home.from_environment()
    if name is None:
        plans, failures = plan_uninstall_everywhere()
    else:
        plans, failures = [plan_uninstall(find_dsh().profile(name))], []
    plans = [plan for plan in plans if plan.steps]
    for plan in plans:
        _show(plan._replace(steps=()) if quiet else plan, as_json)
    if plans and not yes:
        click.confirm("Go ahead?", abort=True, err=as_json)
    for plan in plans:
        try:
            carry_out(home, plan)
            if not quiet and not as_json:
                _say_done(plan)
        except SiwcError as error:
            failures.append(error)
    for failure in failures:
        report_failure(failure)
    if failures:
        raise click.exceptions.Exit(1)
    if as_json:
        print_json([_as_json(profile_status(home, plan.profile)) for plan in plans])
    elif not plans and not quiet:
        say("There is nothing to remove.")


def _show(plan: Plan, as_json: bool) -> None:
    if plan.steps:
        say(f"In profile {plan.profile.name}, this will:", err=as_json)
    for step in plan.steps:
        say(f"  - {step.text}" + (f"\n      {step.detail}" if step.detail else ""), err=as_json)
    for warning in plan.warnings:
        say(f"Warning: {warning}", err=True)


def _say_done(plan: Plan) -> None:
    say(f"{plan.outcome} {plan.afterwards}")


def _as_row(report: ProfileStatus) -> tuple[str, ...]:
    state = report.plugin.state.replace("-", " ") if report.plugin else "unknown"
    compaction = "not repaired" if report.compaction else "repaired" if report.compaction_repaired else "-"
    return report.profile.name, report.version or "unknown", state, compaction


def _notes(report: ProfileStatus) -> list[str]:
    notes = [str(error) for error in (report.obstacle, *report.problems) if error]
    if report.plugin:
        notes += map(report.plugin.explain, report.plugin.staleness)
    if report.plan and (report.in_use or report.plan.switch_off):
        replace = " --replace" if report.plan.switch_off else ""
        notes.append(f"To put that right, run: siwc dsh install --profile {report.profile.name}{replace}")
    return notes + _compaction_notes(report)


def _compaction_notes(report: ProfileStatus) -> list[str]:
    notes = [str(report.compaction)] if report.compaction else []
    if report.compaction_reviewable:
        notes.append(
            f"Run siwc-desktop --page compaction, or siwc compaction status --profile {report.profile.name}"
        )
    return notes


def _as_json(report: ProfileStatus) -> dict[str, object]:
    plugin = report.plugin
    return {
        "name": report.profile.name,
        "dshVersion": report.version,
        "state": plugin.state if plugin else "unknown",
        "route": plugin.installed.route if plugin and plugin.installed else None,
        "recorded": plugin.launcher if plugin else None,
        "stale": plugin.staleness if plugin else [],
        "obstacle": problem_json(report.obstacle),
        "problems": [problem_json(problem) for problem in report.problems],
        "compactionRepaired": report.compaction_repaired,
        "compaction": problem_json(report.compaction),
    }
