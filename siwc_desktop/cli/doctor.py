"""siwc doctor: what is wrong, and what to do about it."""

import click

from siwc_desktop.cli.findings import as_rows, exit_on_failure
from siwc_desktop.cli.output import json_option, print_json, say
from siwc_desktop.cli.running import run
from siwc_desktop.core.home import Home


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Check the network, the account and DSH.

    It spends no quota and rotates no token, and what it prints is safe to post.
    """
    from siwc_desktop.diagnostics.doctor import examine
    from siwc_desktop.diagnostics.report import for_posting, write_report

    home = Home.from_environment()
    findings = run(examine)
    anonymous = for_posting(findings, home)
    if as_json:
        print_json(as_rows(anonymous))
    else:
        say(write_report(findings, home))
    exit_on_failure(anonymous.values())
