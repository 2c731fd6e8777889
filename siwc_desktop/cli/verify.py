"""siwc dsh verify: the self-test."""

from contextlib import aclosing

import click
import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import json_option, print_json, say
from siwc_desktop.cli.provider import run
from siwc_desktop.core.home import Home
from siwc_desktop.diagnostics.findings import Finding, Verdict
from siwc_desktop.diagnostics.selftest import SelfTestStep, self_test
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.host.profiles import Cli


@click.command("verify")
@click.option("--profile", "name", metavar="NAME", help="Test the dsh command that runs this profile.")
@json_option
def verify(name: str | None, as_json: bool) -> None:
    """Test your DSH with the plugin, on a simulator.

    It runs in a temporary folder, and uses neither your plan nor your DSH home.
    """

    async def find_and_test(home: Home) -> None:
        async with aclosing(Harness(home)) as harness:
            cli = (await harness.profile(name) if name else await harness.find()).cli
        await print_self_test(home, cli, as_json=as_json)

    run(lambda provider: find_and_test(provider.home))


async def print_self_test(home: Home, cli: Cli, *, as_json: bool = False) -> None:
    """Print each step as it ends, then raise the first failure."""

    def show(step: SelfTestStep, finding: Finding) -> None:
        if not as_json:
            say(finding.as_text(step.label))

    if not as_json:
        say(f"Testing {cli.path} on a simulator. Your plan is not used.", err=True)
    findings = await self_test(home, cli, show)
    if as_json:
        print_json([{"name": step, **msgspec.to_builtins(finding)} for step, finding in findings.items()])
    for finding in findings.values():
        if finding.verdict is Verdict.FAILED and finding.code:
            raise SiwcError(finding.code, finding.message.partition("\n")[0], finding.next_step)
