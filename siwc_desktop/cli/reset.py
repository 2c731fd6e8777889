"""siwc reset"""

import click

from siwc_desktop.cli.dsh import open_harness, say_steps
from siwc_desktop.cli.output import confirm, report_failure, say, yes_option
from siwc_desktop.cli.provider import run
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.plugin.patch_edits import PatchEdit
from siwc_desktop.reset.flow import Outcome, Reset


@click.command()
@yes_option
@click.pass_context
def reset(context: click.Context, yes: bool) -> None:
    """Disconnect DSH, revoke every account, and delete this app's key and data.

    Lists what will go, and asks first. The exit status is 1 if it had to stop, if a file stays, or if ChatGPT
    did not confirm a revocation.
    """
    harness = open_harness()
    plan = run(lambda provider: Reset(provider, harness).plan())
    if plan.blockers:
        for blocker in plan.blockers:
            report_failure(blocker)
        say("Nothing was changed.", err=True)
        context.exit(1)
    say("This will:" if plan.steps else "There is nothing to remove.")
    say_steps(plan.steps, ())
    if plan.staying:
        say("This stays:")
    say_steps(plan.staying, plan.warnings)
    if not plan.steps:
        _say_edits(plan.leaving.edits)
        return
    if not yes:
        _say_edits(plan.leaving.edits)
        confirm("This cannot be undone. Go ahead?", err=False)

    async def carry_out(provider: Provider) -> Outcome:
        flow = Reset(provider, harness)
        if plan.leaving.plans:
            say("Disconnecting DSH...", err=True)
        await flow.disconnect(plan)
        await flow.revoke(plan)
        return await flow.erase(plan)

    outcome = run(carry_out)
    say("The reset has ended, but see below." if outcome.problems else "Everything listed was removed.")
    for note in outcome.notes:
        say(note)
    _say_edits(outcome.edits)
    for problem in outcome.problems:
        report_failure(problem)
    context.exit(1 if outcome.problems else 0)


def _say_edits(edits: list[PatchEdit]) -> None:
    if edits:
        say("Your own patch file chooses a ChatGPT model, and this app never edits it.")
    for edit in edits:
        say("\n    ".join([edit.instruction, *edit.listing.splitlines()]))
