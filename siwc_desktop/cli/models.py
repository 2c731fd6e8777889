"""siwc models"""

from typing import Any

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import json_option, print_json, print_table, say
from siwc_desktop.cli.running import run
from siwc_desktop.core.catalog.context import context_warning, parse_override
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.core.provider import Provider

_COLUMNS = ("Slug", "Name", "Context", "Inputs", "Efforts (* default)")


@click.group(invoke_without_command=True)
@click.option("--cached", is_flag=True, help="Use the saved list, if there is one, without asking ChatGPT.")
@json_option
@click.pass_context
def command(context: click.Context, cached: bool, as_json: bool) -> None:
    """List the active account's models, in ChatGPT's order."""
    if context.invoked_subcommand:
        return

    async def list_models(provider: Provider) -> None:
        catalog = (provider.cached_catalog() if cached else None) or await _fresh_or_saved(provider)
        reports = [_report(provider, model) for model in catalog.models]
        if as_json:
            print_json(reports)
        else:
            print_table(_COLUMNS, map(_row, reports))

    run(list_models)


@command.command("set")
@click.argument("slug")
@click.argument("assignment", metavar="context=SIZE")
@json_option
def set_value(slug: str, assignment: str, as_json: bool) -> None:
    """Set a model's context size, such as context=200k. An empty SIZE restores the catalog's."""
    key, equals, text = assignment.partition("=")
    if (key.strip(), equals) != ("context", "="):
        raise click.UsageError("Give the size as context=SIZE.")

    async def save(provider: Provider) -> None:
        model = await provider.model(slug)
        await provider.set_context_size(slug, parse_override(text))
        if warning := context_warning(model, provider.settings.current()):
            say(f"Warning: {warning}", err=True)
        if as_json:
            print_json(_report(provider, model))
        else:
            print_table(_COLUMNS, [_row(_report(provider, model))])

    run(save)


async def _fresh_or_saved(provider: Provider) -> Catalog:
    try:
        return await provider.catalog(refresh=True)
    except SiwcError as error:
        saved = provider.cached_catalog()
        if saved is None:
            raise
        minutes = max(0, provider.clock() - saved.fetched_at) / 60
        say(f"{error}\nShowing the list saved {minutes:,.0f} min ago.", err=True)
        return saved


def _report(provider: Provider, model: Model) -> dict[str, Any]:
    return {
        "slug": model.slug,
        "name": model.name,
        "description": model.description,
        "efforts": [effort.id for effort in model.efforts],
        "defaultEffort": model.default_effort,
        "contextWindow": provider.context_size(model),
        "catalogContextWindow": model.context_window,
        "inputs": model.inputs,
    }


def _row(report: dict[str, Any]) -> tuple[str, ...]:
    efforts = (effort + "*" * (effort == report["defaultEffort"]) for effort in report["efforts"])
    context = f"{report['contextWindow']:,}" if report["contextWindow"] else "unknown"
    return report["slug"], report["name"], context, ", ".join(report["inputs"]), " ".join(efforts)
