"""`siwc status`: the account, each running DSH, and each request in flight."""

from contextlib import suppress

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.text import printable
from siwc_desktop.cli.accounts import account_report, status_text
from siwc_desktop.cli.output import json_option, print_json, print_table, problem_json, say
from siwc_desktop.cli.provider import probed_provider
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage.live import LiveRequest, Process
from siwc_desktop.diagnostics.attention import needing_attention
from siwc_desktop.dsh.restarts import restart_reasons


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Show the account, each running DSH, and each request in flight."""
    provider = probed_provider()
    stored, processes, now = provider.read_accounts(), provider.running(), provider.clock()
    hosts = [process for process in processes if process.host]
    own = [request for process in processes if not process.host for request in process.requests]
    problem = provider.plan_status().problem
    if as_json:
        print_json(
            {
                "account": stored.active and account_report(provider, stored.active),
                "problem": problem_json(problem),
                "hosts": [_host_json(process, now) for process in hosts],
                "otherRequests": [_request_json(request, now) for request in own],
            }
        )
        return
    if account := stored.active:
        say(f"Account: {account.label} ({status_text(account, provider.account_status(account))})")
    if problem:
        say(problem.in_full)
    if count := _tasks_needing_attention(provider):
        say(f"Tasks that need attention: {count:,}. To see them, run: siwc tasks")
    for process in hosts:
        _print_host(process, now)
    if not hosts:
        say("\nNo connected DSH is running. Start DSH, or restart it if it is running.")
        say("If it is not connected yet, run: siwc setup")
    if own:
        say("\nFrom the window or a command:")
        _print_requests(own, now)


def _tasks_needing_attention(provider: Provider) -> int:
    with suppress(SiwcError):  # `siwc tasks` reports the file.
        if provider.home.tasks_file.exists():
            return len(needing_attention(provider.tasks.read(0), provider.clock()))
    return 0


def _host_json(process: Process, now: float) -> dict[str, object]:
    assert process.host
    reasons = restart_reasons(process)
    return {
        "profile": process.host.profile,
        "dshVersion": process.host.dsh_version,
        "dshHome": process.host.dsh_home,
        "bridgePid": process.pid,
        "ageMs": _ms_between(process.started_at, now),
        "needsRestart": bool(reasons),
        "restartReasons": reasons,
        "requests": [_request_json(request, now) for request in process.requests],
    }


def _request_json(request: LiveRequest, now: float) -> dict[str, object]:
    return {
        "model": request.model,
        "purpose": request.purpose,
        "stage": request.stage,
        "ageMs": _ms_between(request.started_at, now),
        "stageAgeMs": _ms_between(request.stage_at, now),
        "attempt": request.attempt,
        "lastFailure": request.last_failure,
        "retryInMs": None if request.retry_at is None else _ms_between(now, request.retry_at),
    }


def _print_host(process: Process, now: float) -> None:
    assert process.host
    name = printable(f"DSH {process.host.dsh_version or ''}", 40)
    where = f"profile {printable(process.host.profile, 100)}" if process.host.profile else "profile not known"
    idle = "" if process.requests else ", no request now"
    say(f"\n{name}, {where}: running for {_span(now - process.started_at)}{idle}")
    if reasons := restart_reasons(process):
        say(" ".join(reason.explanation for reason in reasons) + " Restart it once its tasks finish.")
    if process.requests:
        _print_requests(list(process.requests), now)


def _print_requests(requests: list[LiveRequest], now: float) -> None:
    print_table(
        ("Model", "Purpose", "Stage", "Age", "Attempt"),
        (
            (each.model, each.purpose.label, _stage(each, now), _span(now - each.started_at), _attempt(each))
            for each in requests
        ),
    )


def _stage(request: LiveRequest, now: float) -> str:
    label = request.stage.label
    return label if request.retry_at is None else f"{label} in {_span(request.retry_at - now)}"


def _attempt(request: LiveRequest) -> str:
    if request.last_failure is None:
        return str(request.attempt)
    return (
        f"{request.attempt}, {'after' if request.retry_at is None else 'failed with'} {request.last_failure}"
    )


def _ms_between(start: float, end: float) -> int:
    return max(0, round((end - start) * 1000))


def _span(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
