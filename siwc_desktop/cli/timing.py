"""`siwc timing`: what the recorded attempts show."""

from pathlib import Path

import click

from siwc_desktop.cli.output import json_option, print_json, print_table, say
from siwc_desktop.cli.running import open_provider, run
from siwc_desktop.core.policy.quantities import DURATIONS
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.timing.advice import Advice, advise
from siwc_desktop.core.timing.reader import export
from siwc_desktop.core.timing.summary import Summary, summarize


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Sum up the recorded attempts.

    Recording is off until you run: siwc policy set timing=true
    """
    if context.invoked_subcommand:
        return
    provider = open_provider()
    policy = provider.settings.read().policy
    summary = summarize(provider.home.timing_folder)
    advice = advise(summary.recent, policy)
    if as_json:
        print_json({"enabled": policy.timing, **_described(summary, advice)})
        return
    if summary.attempts:
        _print(summary, advice)
    else:
        say("No attempts are recorded.")
    if summary.skipped:
        say(f"Lines skipped as damaged or from a newer version: {summary.skipped:,}.")
    if not policy.timing:
        say("Recording is off. Turn it on with: siwc policy set timing=true")


@command.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def export_records(file: Path, as_json: bool) -> None:
    """Write every record: CSV for a .csv FILE, otherwise JSON Lines."""
    if str(file) == "-":
        raise click.UsageError("Name a file. For the summary as JSON, run: siwc timing --json")
    count = export(open_provider().home.timing_folder, file)
    if as_json:
        print_json({"file": file, "records": count})
    else:
        say(f"Records written to {file}: {count:,}.")


@command.command()
@click.confirmation_option(prompt="Delete every timing record?")
def clear() -> None:
    """Delete every record."""
    run(Provider.clear_timing)
    say("The timing records are deleted.")


def _described(summary: Summary, advice: Advice | None) -> dict[str, object]:
    return {
        "attempts": summary.attempts,
        "outcomes": summary.outcomes,
        "stages": {
            stage.key: {"count": spread.attempts, "medianMs": round(spread.median, 2), "p95Ms": spread.p95}
            for stage, spread in summary.stages.items()
        },
        "inputTokens": summary.input_tokens,
        "cachedTokens": summary.cached_tokens,
        "outputTokens": summary.output_tokens,
        "cacheHitRate": summary.cache_hit_rate,
        "advice": advice and advice.sentence,
        "skippedLines": summary.skipped,
    }


def _print(summary: Summary, advice: Advice | None) -> None:
    print_table(
        ("From the start to", "Median", "p95", "Attempts"),
        (
            (stage.title, DURATIONS.about(spread.median), DURATIONS.about(spread.p95), f"{spread.attempts:,}")
            for stage, spread in summary.stages.items()
        ),
    )
    say()
    total = summary.attempts
    print_table(
        ("Outcome", "Attempts", "Share"),
        ((code, f"{count:,}", f"{count / total:.1%}") for code, count in summary.outcomes.items()),
    )
    if (rate := summary.cache_hit_rate) is not None:
        say(f"\nCache hit rate: {rate:.0%} of {summary.input_tokens:,} input tokens.")
    if advice:
        say(f"\n{advice.sentence}")
