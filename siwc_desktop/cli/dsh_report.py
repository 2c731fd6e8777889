"""A profile's status as `siwc dsh` prints it: a table's row, notes, or JSON."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import print_table, problem_json
from siwc_desktop.cli.provider import open_provider
from siwc_desktop.dsh.states import ProfileState

if TYPE_CHECKING:
    from siwc_desktop.dsh.status import ProfileStatus


def print_status_table(reports: list[ProfileStatus]) -> None:
    columns = {
        "PROFILE": [report.profile.name for report in reports],
        "DSH": [report.version or "unknown" for report in reports],
        "PLUGIN": list(map(_plugin_state, reports)),
        "DEFAULT MODEL": [report.default.summary if report.default else "-" for report in reports],
        "COMPACTION": [report.coverage.label.lower() if report.coverage else "-" for report in reports],
        "WEB SEARCH": [report.search.label if report.search else "-" for report in reports],
    }
    if not any(report.coverage for report in reports):
        del columns["COMPACTION"]
    print_table(list(columns), zip(*columns.values(), strict=True))


def _plugin_state(report: ProfileStatus) -> str:
    if report.connected and report.state is not ProfileState.LINKED:
        return "update available" if report.state is ProfileState.STALE else "installed"
    return report.state.replace("-", " ")


def status_notes(report: ProfileStatus) -> list[str]:
    notes = [str(error) for error in (report.obstacle, *report.problems, *report.parts_off.values()) if error]
    if report.plugin:
        notes += map(report.plugin.explain, report.plugin.staleness)
    if report.plan and (report.in_use or report.plan.replaces_rival):
        replace = " --replace" if report.plan.replaces_rival else ""
        purpose = "It still works. To update it" if report.connected else "To fix that"
        notes.append(f"{purpose}, run: siwc dsh install --profile {report.profile.name}{replace}")
    return notes + default_notes(report) + compaction_notes(report) + _search_notes(report)


def _default_problem(report: ProfileStatus) -> SiwcError | None:
    catalog = None
    with suppress(SiwcError):  # A broken accounts file is no reason to say nothing of DSH.
        catalog = open_provider().cached_catalog()
    return report.default_problem(catalog)


def default_notes(report: ProfileStatus) -> list[str]:
    return [str(problem)] if (problem := _default_problem(report)) else []


def default_json(report: ProfileStatus) -> dict[str, object] | None:
    if report.default is None:
        return None
    keys = {key: getattr(report.default, key) for key in ("provider", "model", "origin", "path", "line")}
    return {**keys, "problem": problem_json(_default_problem(report))}


def _search_notes(report: ProfileStatus) -> list[str]:
    search = report.search
    if search is None or not report.in_use:
        return []
    notes = [str(search.problem)] if search.problem else []
    if search.locked:
        notes.append(search.explanation)
    return notes


def search_advice(reports: list[ProfileStatus]) -> str | None:
    """It is the same for each profile, so it is said once."""
    searches = {
        report.profile.name: search
        for report in reports
        if report.in_use and (search := report.search) and search.needs_deepseek_key and not search.locked
    }
    if not searches:
        return None
    name, search = next(iter(searches.items()))
    turn_on = f"siwc dsh search --profile {name if len(searches) == 1 else 'NAME'} on"
    return f"{', '.join(searches)}: {search.summary} To use your plan instead, run: {turn_on}"


def search_json(report: ProfileStatus) -> dict[str, object] | None:
    if report.search is None:
        return None
    keys = {key: getattr(report.search, key) for key in ("state", "provider", "origin", "path", "line")}
    return {"onPlan": report.search.on_plan, **keys, "problem": problem_json(report.search_problem)}


def compaction_notes(report: ProfileStatus) -> list[str]:
    if report.compaction is None:
        return []
    return [
        str(report.compaction),
        f"For each preset, run: siwc compaction status --profile {report.profile.name}",
    ]


def status_json(report: ProfileStatus) -> dict[str, object]:
    plugin = report.plugin
    return {
        "name": report.profile.name,
        "dshVersion": report.version,
        "overall": report.state,
        "state": plugin.state if plugin else "unknown",
        "route": plugin.installed.method if plugin and plugin.installed else None,
        "recorded": plugin.launcher if plugin else None,
        "stale": plugin.staleness if plugin else [],
        "obstacle": problem_json(report.obstacle),
        "problems": [problem_json(problem) for problem in report.problems],
        "partsOff": list(report.parts_off),
        "connected": report.connected,
        "defaultModel": default_json(report),
        "webSearch": search_json(report),
        "compactionRepaired": report.bundle_in_force,
        "compaction": problem_json(report.compaction),
    }
