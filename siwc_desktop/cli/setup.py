"""siwc setup"""

import sys
from functools import partial

import click

from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.cli.dsh import complete_profile, open_harness, say_steps, wait
from siwc_desktop.cli.login import login
from siwc_desktop.cli.output import confirm, print_table, report_failure, say, yes_option
from siwc_desktop.cli.provider import open_provider, probed_provider, run
from siwc_desktop.cli.verify import print_self_test
from siwc_desktop.core.accounts.status import PlanState, Remedy, usable
from siwc_desktop.core.catalog.costs import cost_factor
from siwc_desktop.core.catalog.models import Catalog
from siwc_desktop.core.catalog.picker import costs_explained
from siwc_desktop.core.catalog.saver import SaverState, review_risk, saver_state, saver_summary
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.host.profiles import Cli
from siwc_desktop.dsh.plugin.connect import Choices
from siwc_desktop.dsh.plugin.plans import Changes, Description


@click.command()
@click.option(
    "--profile",
    "names",
    multiple=True,
    shell_complete=complete_profile,
    help="Connect this profile. Repeat it for more.  [default: desktop, web, headless, acp]",
)
@click.option(
    "--model",
    "slug",
    metavar="SLUG",
    help="The model that new sessions start on.  [default: the one in use, or the newest Sol]",
)
@click.option("--keep-default", is_flag=True, help="Leave DSH's default model as it is.")
@click.option("--search", is_flag=True, help="Use your plan for DSH's web search too.")
@click.option(
    "--saver", is_flag=True, help="Turn on the saver, which uses less of your plan but may cost quality."
)
@click.option("--no-browser", is_flag=True, help="Only print the sign-in link.")
@yes_option
@click.pass_context
def setup(
    context: click.Context,
    names: tuple[str, ...],
    slug: str | None,
    keep_default: bool,
    search: bool,
    saver: bool,
    no_browser: bool,
    yes: bool,
) -> None:
    """Sign in, connect DSH, make a model of your plan its default, and test it."""
    if keep_default and slug is not None:
        raise click.UsageError("--model and --keep-default exclude each other.")
    harness = open_harness()
    # Before the browser opens, so that a missing DSH or a mistyped profile costs no sign-in.
    dsh = wait(harness.find())
    named = [dsh.profile(name) for name in dict.fromkeys(names)]
    _sign_in_if_needed(context, no_browser)

    if slug is not None:
        run(lambda provider: provider.model(slug))
    catalog = None if keep_default else run(lambda provider: provider.catalog())
    choices = wait(harness.suggest(catalog, named or None)).choices
    choices = (choices.with_model(slug) if slug else choices)._replace(search=search or choices.search)
    if choices.model is None and not keep_default:
        say("Warning: ChatGPT lists no models for this account, so DSH's default stays.", err=True)
    elif catalog:
        _show_models(catalog, choices)
    # A script's input holds only the answer to the last question.
    may_ask = not yes and sys.stdin.isatty()
    if may_ask and not choices.search:
        say("DSH's own web search needs a DeepSeek key. On your plan, each search counts in its usage.")
        choices = choices._replace(search=click.confirm("Use your plan for web search too?"))
    state = saver_state(open_provider().read_settings())
    if may_ask and not saver and state is SaverState.OFF:
        say(f"{saver_summary()} {review_risk()}")
        saver = click.confirm("Turn on the saver?")

    changes = wait(harness.plan_connection(choices))
    saver = saver and state is not SaverState.ON and bool(changes.plans)
    _show_and_confirm(changes, yes, saver=saver)
    done = wait(harness.apply_all(changes))
    for failure in done.failures:
        if failure not in changes.failures:  # Those were printed with the plan.
            report_failure(failure)
    if done.plans:
        say(f"{done.outcome} {done.afterwards}".rstrip())
        # After the outcome too, as the first message would go to another model.
        if changes.descriptions:
            say_steps((), (each.in_full for each in done.shortfalls))
        say(f"Eligible requests from DSH use your ChatGPT plan. Manage usage: {USAGE_URL}")
        if not (choices.search or may_ask):
            say("To use your plan for DSH's web search too, run: siwc dsh search --profile NAME on")
        if saver:
            run(lambda provider: provider.set_saver(True))
            say(f"The saver is on. {review_risk()} To turn it off, run: siwc models saver off")
        elif state is SaverState.OFF and not may_ask:
            say(f"{saver_summary()} To turn it on, run: siwc models saver on")
    for cli in done.commands:
        run(partial(_self_test, cli))
    if done.failures:
        context.exit(1)


def _show_models(catalog: Catalog, choices: Choices) -> None:
    if note := costs_explained(catalog.models):
        rows = (
            ("*" if model.slug == choices.model else "", model.slug, cost_factor(model.slug) or "-")
            for model in catalog.models
        )
        print_table(("", "MODEL", "COST"), rows, figures=1)
        say(f"{note}\nNew sessions start on the model with the *. To choose another, use --model.\n")
    for name, slug in choices.exceptions.items():
        say(f"Profile {name} keeps {slug} as its default model.")


def _show_and_confirm(changes: Changes, yes: bool, *, saver: bool) -> None:
    steps = changes.descriptions + ([Description("Turn on the saver, for every profile.")] if saver else [])
    if steps:
        say(f"In {changes.names}, this will:")
    say_steps(steps, changes.warnings)
    for failure in changes.failures:
        report_failure(failure)
    if steps:
        if not yes:
            confirm("Go ahead?", err=False)
        say("Connecting DSH...")


async def _self_test(cli: Cli, provider: Provider) -> None:
    await print_self_test(provider.home, cli)


def _sign_in_if_needed(context: click.Context, no_browser: bool) -> None:
    plan = probed_provider().plan_status()
    if not plan.is_signed_in and plan.state is not PlanState.UNREADABLE:
        context.invoke(login, enable_plan=plan.remedy is Remedy.ENABLE_PLAN, no_browser=no_browser)
    usable(open_provider().read_accounts())
