"""siwc doctor, which spends no quota, and siwc check, which sends real requests."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import TypeVar

import click
import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import confirm, json_option, print_json, print_table, say, yes_option
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.core.home import Home
from siwc_desktop.diagnostics import acceptance, transports
from siwc_desktop.diagnostics.acceptance import LiveStep
from siwc_desktop.diagnostics.doctor import examine
from siwc_desktop.diagnostics.findings import Finding, Verdict
from siwc_desktop.diagnostics.report import for_posting, write_report


@click.command("check")
@click.option("--model", "slug", metavar="SLUG", help="The model to ask. By default, the newest Sol.")
@click.option("--account", "name", metavar="ACCOUNT", help="The account to test. By default, the active one.")
@click.option("--full", is_flag=True, help="Try text, tools, a cancel, an upload and the cache: 10 requests.")
@click.option("--summary", is_flag=True, help="Try a compaction summary and a follow-up: 2 requests.")
@click.option("--transports", "comparing", is_flag=True, help="Compare HTTP with WebSocket: 10 requests.")
@yes_option
@json_option
def check(
    slug: str | None, name: str | None, full: bool, summary: bool, comparing: bool, yes: bool, as_json: bool
) -> None:
    """Send one small request on your plan. Nothing is retried."""
    if comparing and (full or summary):
        raise click.UsageError("Give --transports without --full or --summary.")
    if name is not None and (comparing or full or summary):
        raise click.UsageError("Give --account without --full, --summary or --transports.")
    if comparing:
        _compare(slug, yes, as_json)
    elif full or summary:
        _accept(slug, full, summary, yes, as_json)
    else:
        _probe(slug, name, as_json)


def _probe(slug: str | None, name: str | None, as_json: bool) -> None:
    account_id = None if name is None else open_provider().read_accounts().named(name).id
    text, usage = run(lambda provider: provider.probe(slug, account_id=account_id))
    if as_json:
        print_json({"text": text, "usage": usage})
        return
    say(text)
    if usage:
        say(f"({usage.all_input_tokens:,} tokens in, {usage.output_tokens:,} out)", err=True)


def _accept(slug: str | None, full: bool, summary: bool, yes: bool, as_json: bool) -> None:
    def show(step: LiveStep, finding: Finding) -> None:
        if not as_json:
            say(finding.as_text(step.label))

    steps = (*(acceptance.FULL if full else ()), *(acceptance.SUMMARY if summary else ()))
    plan = run(lambda provider: acceptance.plan_acceptance(provider, steps, slug))
    say(plan.describe(), err=True)
    if not yes:
        confirm("Send them?")
    findings, requests, tokens = run(lambda provider: acceptance.run_acceptance(provider, plan, show))
    if as_json:
        print_json(
            {"model": plan.model.slug, "requests": requests, "tokens": tokens, "checks": _as_rows(findings)}
        )
    else:
        say(f"\nRequests: {requests} of {plan.requests}. Tokens reported: {tokens:,}.")
    _exit_on_failure(findings.values())


def _compare(slug: str | None, yes: bool, as_json: bool) -> None:
    plan = run(lambda provider: transports.plan_comparison(provider, slug))
    say(plan.describe(), err=True)
    if not yes:
        confirm("Send them?")
    comparison = run(lambda provider: transports.compare(provider, plan))
    best, saved = comparison.recommended, open_provider().current_settings().network.transport
    if as_json:
        print_json(
            {
                "model": plan.live.model.slug,
                "requests": plan.requests,
                "tokens": comparison.tokens,
                "transports": {mode.value: result for mode, result in comparison.results.items()},
                "recommended": best,
                "inUse": saved,
            }
        )
        return
    header = ["", *(transports.NAMES[mode] for mode in comparison.results)]
    print_table(header, ([name, *values] for name, values in comparison.rows()))
    say(f"\n{comparison.verdict()}")
    if best in (None, saved):
        say(f"{transports.NAMES[saved]} is in use.")
    else:
        say(f"To switch, run: siwc network set --transport {best}")


Name = TypeVar("Name", bound=StrEnum)


def _as_rows(findings: Mapping[Name, Finding]) -> list[dict[str, object]]:
    return [{"name": name, **msgspec.to_builtins(finding)} for name, finding in findings.items()]


def _exit_on_failure(findings: Iterable[Finding]) -> None:
    """Raise the first failure, which is the likeliest cause of the rest."""
    for each in findings:
        if each.verdict is Verdict.FAILED and each.code:
            raise SiwcError(
                each.code, each.message, each.next_step, status=each.status, request_id=each.request_id
            )


@click.command("doctor")
@json_option
def doctor(as_json: bool) -> None:
    """Check the network, the account and DSH.

    It spends no quota and rotates no token, and what it prints is safe to post.
    """
    home = Home.from_environment()
    findings = run(examine)
    anonymous = for_posting(findings, home)
    if as_json:
        print_json(_as_rows(anonymous))
    else:
        say(write_report(findings, home))
    _exit_on_failure(anonymous.values())
