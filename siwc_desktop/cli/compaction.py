"""siwc compaction: see what is in force, and prepare, review, install or roll back the optional bundle."""

import textwrap
from pathlib import Path

import click

from siwc_desktop.base.codes import Code
from siwc_desktop.base.diff import unified_patch
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.dsh import complete_profile, open_harness, wait
from siwc_desktop.cli.output import (
    confirm,
    json_option,
    print_json,
    print_table,
    problem_json,
    say,
    yes_option,
)
from siwc_desktop.cli.provider import open_provider
from siwc_desktop.core.catalog.budget import KnownModels, budget_note, exempt_models, set_by_saver
from siwc_desktop.core.policy.declarations import COMPACT_AT, SETTINGS, Policy
from siwc_desktop.core.policy.rules import cautions
from siwc_desktop.core.policy.values import to_typed
from siwc_desktop.core.settings import Settings
from siwc_desktop.dsh.compaction.bundle import (
    Comparison,
    check_output,
    read_bundle,
    restart_notice,
    what_a_bundle_adds,
    write_bundle,
)
from siwc_desktop.dsh.compaction.coverage import Coverage, PresetCoverage
from siwc_desktop.dsh.compaction.deploy import plan_install
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.compaction.verdict import BundleVerdict
from siwc_desktop.dsh.contract import SUMMARY_LIMITS, bundle_package, spell_presets
from siwc_desktop.dsh.host.packages import installed
from siwc_desktop.dsh.states import PresetState

_profile = click.option(
    "--profile",
    "profile_name",
    required=True,
    metavar="P",
    shell_complete=complete_profile,
    help="The DSH profile.",
)
_bundle = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))


@click.group()
def command() -> None:
    """See how long sessions are summarized, and manage the optional bundle."""


@command.command()
@click.option(
    "--profile",
    "profile_name",
    metavar="P",
    shell_complete=complete_profile,
    help="The DSH profile. By default, the first that has the plugin.",
)
@json_option
def status(profile_name: str | None, as_json: bool) -> None:
    """Show when sessions are compacted, what is in force for each preset, and with which limits."""
    harness = open_harness()
    profile = wait(harness.profile(profile_name)) if profile_name else wait(harness.choose_profile()).profile
    coverage = wait(harness.coverage(profile))
    provider = open_provider()
    settings, models = provider.read_settings(), provider.known_models
    survey, policy = coverage.survey, settings.policy
    if as_json:
        facts = {"profile": survey.profile, "dshVersion": survey.dsh_version, "bundle": survey.has_bundle}
        budget = _budget_json(settings, models)
        print_json(facts | {"budget": budget, "presets": _presets_json(coverage, policy)})
        return
    say(f"Profile {survey.profile}: {coverage.summary}")
    _say_budget(settings, models)
    if coverage.presets:
        say("")
        header = ("PRESET", "STATE", "TIMEOUT", "SIZE", "SET BY")
        print_table(header, [_preset_row(coverage, preset, policy) for preset in coverage.presets])
    notes = [str(each.fault) for each in coverage.presets if each.fault]
    notes += [f"{each.id}: {each.detail}" for each in coverage.presets if each.state is PresetState.UNKNOWN]
    notes += [_patch(each.drift) for each in coverage.presets if each.drift]
    if problem := coverage.summaries_off or coverage.stale_note:
        notes.append(problem.next_step)
    if coverage.has(PresetState.NEEDS_PLUGIN):
        notes.append(f"Next: siwc dsh install --profile {survey.profile}")
    elif coverage.can_bundle:
        options = f"--profile {survey.profile} --runtime-overlays none --output DIR"
        notes.append(f"Optional. {what_a_bundle_adds()}\nTo make one: siwc compaction prepare {options}")
    elif survey.has_bundle and survey.unsupported:
        notes.append(f"The installed bundle has no effect on DSH {survey.dsh_version}. You can roll it back.")
    for note in dict.fromkeys(notes):
        say(f"\n{note.rstrip()}")


@command.command()
@_profile
@click.option("--preset", "presets", multiple=True, metavar="ID", help="Repeatable. By default, all of them.")
@click.option(
    "--runtime-overlays",
    metavar="none",
    help="Confirm that DSH is not started with a --patch file that changes a preset or compaction.",
)
@click.option("--output", required=True, metavar="DIR", type=click.Path(path_type=Path), help="A new folder.")
@click.option(
    "--summary-timeout-ms",
    type=click.IntRange(1, SUMMARY_LIMITS["summaryTimeoutMs"].maximum),
    help="The deadline for one summary. By default, the app's setting.",
)
@click.option(
    "--max-summary-bytes",
    type=click.IntRange(1, SUMMARY_LIMITS["maxSummaryBytes"].maximum),
    help="The largest summary accepted. By default, the app's setting.",
)
@json_option
def prepare(
    profile_name: str,
    presets: tuple[str, ...],
    runtime_overlays: str | None,
    output: Path,
    summary_timeout_ms: int | None,
    max_summary_bytes: int | None,
    as_json: bool,
) -> None:
    """Write a bundle to review. Nothing is installed."""
    if runtime_overlays != "none":
        raise SiwcError(Code.OVERLAYS_UNCONFIRMED)
    harness = open_harness()
    profile, output = wait(harness.profile(profile_name)), output.absolute()
    check_output(output, profile)
    coverage = wait(harness.coverage(profile))
    given = {"summaryTimeoutMs": summary_timeout_ms, "maxSummaryBytes": max_summary_bytes}
    limits = {key: value for key, value in given.items() if value}
    prepared = wait(harness.prepare_bundle(coverage, presets, limits))
    wait(harness.run(write_bundle, prepared.bundle, output, profile))
    if as_json:
        skipped = {name: problem_json(problem) for name, problem in prepared.skipped.items()}
        print_json(
            {"output": output, "profile": profile.name, "presets": prepared.presets, "skipped": skipped}
        )
        return
    for name, problem in prepared.skipped.items():
        say(f"Left out {name}. {problem.in_full}", err=True)
    say(f"Wrote {output}, for {spell_presets(prepared.presets)}. Nothing is installed yet.")
    say(f'Review it with: siwc compaction diff "{output}"')


@command.command()
@_bundle
@json_option
def diff(folder: Path, as_json: bool) -> None:
    """Show what a bundle changes. Exits with 1 if that is more than the backend."""
    harness = open_harness()
    reviewed = wait(harness.review_bundle(wait(harness.judge_bundle(read_bundle(folder)))))
    verdict, compared = reviewed.verdict, reviewed.profile is not None
    if as_json:
        print_json(
            {
                "profile": verdict.provenance.profile,
                "presets": verdict.presets,
                "limits": verdict.limits,
                "clean": verdict.clean,
                "verdict": verdict.headline,
                "findings": [finding._asdict() for finding in verdict.findings],
                "comparedWithProfile": compared,
                "diff": _patch(verdict.bundle.comparison),
            }
        )
    else:
        _show_review(verdict)
        if not compared:
            say("The saved original was not compared with DSH, whose profile could not be read.")
    verdict.require_clean()


@command.command()
@_bundle
@_profile
@yes_option
@json_option
def install(folder: Path, profile_name: str, yes: bool, as_json: bool) -> None:
    """Install a reviewed bundle, check that it took effect, and undo it if not."""
    harness = open_harness()
    profile, bundle = wait(harness.profile(profile_name)), read_bundle(folder)
    verdict = wait(harness.judge_bundle(bundle))
    plan, policy = plan_install(verdict, wait(harness.run(take_survey, profile))), _policy()
    if plan.dropped:
        say(f"It replaces the installed bundle, and leaves out {spell_presets(plan.dropped)}.", err=True)
    if not yes:
        _show_review(verdict, err=as_json)
        confirm(f"Install it in profile {profile.name}?")
    coverage = wait(harness.install_bundle(profile, bundle))
    if as_json:
        print_json({"profile": profile.name, "presets": _presets_json(coverage, policy)})
    else:
        say(f"Installed in profile {profile.name}, for {spell_presets(plan.presets)}.")
        say(restart_notice(profile))


@command.command()
@_profile
@yes_option
@json_option
def rollback(profile_name: str, yes: bool, as_json: bool) -> None:
    """Remove the bundle. Your own patch files and sessions stay as they are."""
    harness = open_harness()
    profile = wait(harness.profile(profile_name))
    if not yes and installed(profile, bundle_package(profile.name)):
        confirm(f"Remove the compaction bundle from profile {profile.name}?")
    removed = wait(harness.roll_back(profile))
    if as_json:
        print_json({"profile": profile.name, "removed": removed})
    elif removed:
        say(f"Removed the bundle from profile {profile.name}.\n{restart_notice(profile)}")
    else:
        say(f"Profile {profile.name} has no compaction bundle.")


def _patch(comparison: Comparison) -> str:
    return unified_patch(*comparison)


def _show_review(verdict: BundleVerdict, *, err: bool = False) -> None:
    lines = [_patch(verdict.bundle.comparison), f"{verdict.headline}."]
    lines += [f"  {each.file}:{each.line or 1}: {each.message}" for each in verdict.findings]
    lines += [f"  {key} is set to {value}." for key, value in verdict.limits.items()]
    say("\n".join(lines), err=err)


def _budget_json(settings: Settings, models: KnownModels) -> dict[str, object]:
    is_set = COMPACT_AT.key in settings.policy_values
    return {
        "tokens": settings.policy.compact_at_tokens,
        "source": "saver" if set_by_saver(settings) else "set" if is_set else "default",
        "exemptModels": [model.slug for model in exempt_models(settings, models)],
    }


def _say_budget(settings: Settings, models: KnownModels) -> None:
    tokens = settings.policy.compact_at_tokens
    default = "" if COMPACT_AT.key in settings.policy_values else " (the default)"
    say(f"\nCompact at: {tokens:,} tokens{default}" if tokens else "\nCompact at: left to DSH")
    warnings = [each.rule for each in cautions(settings.policy_values) if each.key == COMPACT_AT.key]
    for text in filter(None, (budget_note(settings, models), *warnings, COMPACT_AT.help)):
        say(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  "))
    say(f"  To change it: siwc policy set {COMPACT_AT.key}=N")


def _policy() -> Policy:
    return open_provider().read_settings().policy


def _preset_row(coverage: Coverage, preset: PresetCoverage, policy: Policy) -> tuple[str, ...]:
    limits = preset.limits(policy)
    cells = (to_typed(SETTINGS[key], value) if (value := limits.get(key)) else "-" for key in SUMMARY_LIMITS)
    return preset.id, coverage.label if coverage.off_in(preset) else preset.label, *cells, preset.layer


def _presets_json(coverage: Coverage, policy: Policy) -> list[dict[str, object]]:
    return [
        {
            "id": preset.id,
            "state": preset.state,
            "layer": preset.layer,
            "limits": preset.limits(policy),
            "repairable": preset.can_bundle,
            "refusal": problem_json(preset.refusal),
            "problem": problem_json(preset.fault or coverage.off_in(preset)),
            "diff": preset.drift and _patch(preset.drift),
        }
        for preset in coverage.presets
    ]
