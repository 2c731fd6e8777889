"""`siwc timing`: what the recorded attempts show."""

import time
from pathlib import Path

import click

from siwc_desktop.cli.output import json_option, print_json, print_table, say
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.core.policy.quantities import DURATIONS
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.timing.advice import Advice, advise
from siwc_desktop.core.timing.reader import export
from siwc_desktop.core.timing.record import describe_outcome, outcome_code
from siwc_desktop.core.timing.summary import Summary, summarize
from siwc_desktop.core.usage.periods import parse_since


def _moment(context: click.Context, _: click.Parameter, text: str | None) -> float:
    if text is None:
        return float(context.parent.params.get("since", 0)) if context.parent else 0
    if (moment := parse_since(text, time.time())) is None:
        raise click.BadParameter(
            "Give a span such as 5h or 7d, today, week, all, or a past date (YYYY-MM-DD)."
        )
    return moment


_since_option = click.option(
    "--since", metavar="WHEN", callback=_moment, help="Only from then on: 5h, 7d, today, week or a date."
)


@click.group(invoke_without_command=True)
@_since_option
@json_option
@click.pass_context
def command(context: click.Context, since: float, as_json: bool) -> None:
    """Sum up the recorded attempts.

    Recording is off until you run: siwc policy set timing=true
    """
    if since and context.invoked_subcommand == "clear":
        raise click.UsageError("clear deletes every record, so it takes no --since.")
    if context.invoked_subcommand:
        return
    provider = open_provider()
    policy = provider.read_settings().policy
    summary = summarize(provider.home.timing_folder, since)
    advice = advise(summary.recent, policy)
    if as_json:
        print_json({"enabled": policy.timing, **_described(summary, advice)})
        return
    if summary.attempts:
        _print(summary, advice)
    else:
        say("No attempts are recorded in that period." if since else "No attempts are recorded.")
    if summary.skipped:
        say(f"Lines skipped as damaged or from a newer version: {summary.skipped:,}.")
    if not policy.timing:
        say("Recording is off. Turn it on with: siwc policy set timing=true")


@command.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_since_option
@json_option
def export_records(file: Path, since: float, as_json: bool) -> None:
    """Write the records: CSV for a .csv FILE, otherwise JSON Lines."""
    if str(file) == "-":
        raise click.UsageError("Name a file. For the summary as JSON, run: siwc timing --json")
    count = export(open_provider().home.timing_folder, file, since)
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
        "outcomeMeanings": {code: describe_outcome(code) for code in summary.outcomes},
        "stages": {
            stage.key: {"count": spread.attempts, "medianMs": round(spread.median, 2), "p95Ms": spread.p95}
            for stage, spread in summary.stages.items()
        },
        "inputTokens": summary.input_tokens,
        "cachedTokens": summary.cached_tokens,
        "outputTokens": summary.output_tokens,
        "cacheHitRate": summary.cache_hit_rate,
        "advice": advice and advice.sentence,
        "suggestedPolicy": advice and advice.proposal and advice.proposal.values,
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
        ("Outcome", "Attempts", "Share", "Meaning"),
        (
            (outcome_code(code), f"{count:,}", f"{count / total:.1%}", describe_outcome(code))
            for code, count in summary.outcomes.items()
        ),
    )
    if (rate := summary.cache_hit_rate) is not None:
        say(f"\nCache hit rate: {rate:.0%} of {summary.input_tokens:,} input tokens.")
    if advice:
        say(f"\n{advice.sentence}")
    if advice and advice.proposal:
        say(f"{advice.proposal.describe()}\nTo raise the limit, run: {advice.proposal.command}")
