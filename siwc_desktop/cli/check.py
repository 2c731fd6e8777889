"""siwc check: real requests on the plan."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from siwc_desktop.cli.findings import as_rows, exit_on_failure
from siwc_desktop.cli.output import json_option, print_json, say, yes_option
from siwc_desktop.cli.running import run
from siwc_desktop.diagnostics.findings import Finding

if TYPE_CHECKING:
    from siwc_desktop.diagnostics.live import LiveStep


@click.command("check")
@click.option("--model", "slug", metavar="SLUG", help="The model to ask. By default, the catalog's first.")
@click.option("--full", is_flag=True, help="Try text, a tool round trip and cancellation: 4 requests.")
@click.option("--summary", is_flag=True, help="Try a compaction summary and a follow-up: 2 requests.")
@yes_option
@json_option
def command(slug: str | None, full: bool, summary: bool, yes: bool, as_json: bool) -> None:
    """Send one small request on your plan. Nothing is retried."""
    if full or summary:
        _accept(slug, full, summary, yes, as_json)
    else:
        _probe(slug, as_json)


def _probe(slug: str | None, as_json: bool) -> None:
    from siwc_desktop.diagnostics.live import probe

    text, usage = run(lambda provider: probe(provider, slug))
    if as_json:
        print_json({"text": text, "usage": usage})
        return
    say(text)
    if usage:
        say(f"({usage.all_input_tokens:,} tokens in, {usage.output_tokens:,} out)", err=True)


def _accept(slug: str | None, full: bool, summary: bool, yes: bool, as_json: bool) -> None:
    from siwc_desktop.diagnostics import live

    def show(step: LiveStep, finding: Finding) -> None:
        if not as_json:
            say(finding.as_text(step.label))

    steps = (*(live.FULL if full else ()), *(live.SUMMARY if summary else ()))
    plan = run(lambda provider: live.plan_acceptance(provider, steps, slug))
    say(plan.describe(), err=True)
    if not yes:
        click.confirm("Send them?", abort=True, err=True)
    findings, requests, tokens = run(lambda provider: live.run_acceptance(provider, plan, show))
    if as_json:
        print_json(
            {"model": plan.model.slug, "requests": requests, "tokens": tokens, "checks": as_rows(findings)}
        )
    else:
        say(f"\nRequests: {requests} of {plan.requests}. Tokens reported: {tokens:,}.")
    exit_on_failure(findings.values())
