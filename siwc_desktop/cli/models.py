"""siwc models"""

from typing import Any

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import json_option, print_json, print_table, say
from siwc_desktop.cli.running import run
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.core.provider import Provider


@click.command()
@click.option("--cached", is_flag=True, help="Use the saved list, if there is one, without asking ChatGPT.")
@json_option
def command(cached: bool, as_json: bool) -> None:
    """List the active account's models, in ChatGPT's order."""

    async def list_models(provider: Provider) -> None:
        catalog = (provider.cached_catalog() if cached else None) or await _fresh_or_saved(provider)
        reports = [_report(provider, model) for model in catalog.models]
        if as_json:
            print_json(reports)
        else:
            print_table(("Slug", "Name", "Context", "Inputs", "Efforts (* default)"), map(_row, reports))

    run(list_models)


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
