"""siwc models"""

import sys
from typing import Any

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import json_option, print_json, print_table, say
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.core.catalog.choices import KEYS, added_size, checked_slug, unused_choices
from siwc_desktop.core.catalog.context_size import context_size, context_warning, sibling
from siwc_desktop.core.catalog.costs import cost_factor, cost_note, relative_cost
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.core.catalog.saver import SaverPart, describe_part, part_model, saver_state, saver_summary
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import Settings

_COLUMNS = ("Slug", "Name", "Context", "Inputs", "Efforts (* default)", "Verbosity", "Cost")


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
            if any(report["relativeCost"] for report in reports):
                say(f"Cost compares each model with Sol. {cost_note()}", err=True)
        settings = provider.current_settings()
        for model in catalog.models:
            for warning in _warnings(model, settings, of_size=model.added):
                say(f"Warning: {model.slug}: {warning}", err=True)

    run(list_models)


@command.command("set")
@click.argument("slug")
@click.argument("assignments", metavar="KEY=VALUE...", nargs=-1, required=True)
@json_option
def set_values(slug: str, assignments: tuple[str, ...], as_json: bool) -> None:
    """Set a model's context size, default effort or verbosity.

    For example: context=200k effort=high verbosity=low. An empty VALUE restores the default.
    """
    values: dict[str, str] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        key = name.strip()
        if key not in KEYS or not equals:
            raise click.UsageError("Give each value as context=SIZE, effort=LEVEL or verbosity=LEVEL.")
        if key in values:
            raise click.UsageError(f"Give {key} only once.")
        values[key] = text

    async def save(provider: Provider) -> None:
        _show(provider, await provider.set_model(slug, values), as_json)

    run(save)


@command.command("add")
@click.argument("slug")
@click.option("--context", "size", metavar="SIZE", help="The model's context size in tokens, such as 272k.")
@json_option
def add(slug: str, size: str | None, as_json: bool) -> None:
    """Add a model that the catalog omits. One short request on your plan confirms it."""
    catalog = run(lambda provider: provider.catalog())
    slug = checked_slug(slug, catalog)
    say(f"One short test request to {slug} will use your ChatGPT plan. Press Ctrl-C to cancel.", err=True)
    if not (size or added_size(open_provider().read_settings(), slug)):
        size = _ask_size(slug, catalog)

    async def confirm_and_save(provider: Provider) -> None:
        _show(provider, await provider.add_model(slug, size or ""), as_json)

    run(confirm_and_save)


@command.command("remove")
@click.argument("slug")
@json_option
def remove(slug: str, as_json: bool) -> None:
    """Remove a model that you added."""

    async def forget(provider: Provider) -> None:
        await provider.remove_model(slug)
        catalog = provider.cached_catalog()
        listed = bool(catalog and catalog.find(slug))
        if as_json:
            print_json({"slug": slug, "listed": listed})
        elif listed:
            say(f"The catalog now lists {slug}, so it stays available.")
        else:
            say(f"Removed {slug}. DSH sessions that use it need another model.")

    run(forget)


@command.command("saver")
@click.argument("switch", metavar="[on|off]", type=click.Choice(["on", "off"]), required=False)
@click.argument("parts", metavar="[PART]...", type=click.Choice([part.value for part in SaverPart]), nargs=-1)
@json_option
def saver(switch: str | None, parts: tuple[str, ...], as_json: bool) -> None:
    """Show the saver, or turn it on or off. It uses less of your plan, and may cost quality.

    Name parts to set only those: compaction, verbosity, titles, searches or reviews.
    """
    if switch:
        run(lambda provider: provider.set_saver(switch == "on", [*map(SaverPart, parts)] or SaverPart))
    provider = open_provider()
    settings, catalog = provider.read_settings(), provider.cached_catalog()
    models, state = catalog.models if catalog else (), saver_state(settings)
    reports = {
        part.value: {
            "on": part.is_on(settings),
            "model": model.slug if (model := part_model(part, models, settings)) else None,
            "description": describe_part(part, models, settings),
        }
        for part in SaverPart
    }
    if as_json:
        print_json({"state": state, "parts": reports})
        return
    say(f"The saver is {state.label.lower()}.\n{saver_summary()}\n")
    rows = ((name, "on" if each["on"] else "off", each["description"]) for name, each in reports.items())
    print_table(("Part", "State", "While it is on"), rows)


def _show(provider: Provider, model: Model, as_json: bool) -> None:
    for warning in _warnings(model, provider.current_settings()):
        say(f"Warning: {warning}", err=True)
    if as_json:
        print_json(_report(provider, model))
    else:
        print_table(_COLUMNS, [_row(_report(provider, model))])


def _warnings(model: Model, settings: Settings, *, of_size: bool = True) -> list[str]:
    size = context_warning(model, settings) if of_size else None
    if size and context_size(model, settings) is None:
        size += f" Run “siwc models set {model.slug} context=SIZE”."
    return [*filter(None, [size]), *unused_choices(model, settings).values()]


def _ask_size(slug: str, catalog: Catalog) -> str:
    """A script cannot answer, so it gets the suggested size, and is told so."""
    like = sibling(slug, catalog.models)
    size = f"{like.context_window:,}" if like else None
    guess = like and f"{size} is the context size of {like.slug}, and only a guess for {slug}."
    if sys.stdin.isatty():
        if guess:
            say(guess, err=True)
        return str(click.prompt("Its context size in tokens, such as 272k", default=size, err=True))
    if size is None:
        raise click.UsageError("Give the model's context size, such as --context 272k.")
    say(f"Warning: {guess} It is used because there is no --context.", err=True)
    return size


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
        "efforts": model.effort_ids,
        "defaultEffort": model.effort,
        "catalogDefaultEffort": model.default_effort,
        "verbosities": model.verbosities,
        "verbosity": model.own_verbosity,
        "contextWindow": provider.context_size(model),
        "catalogContextWindow": None if model.added else model.context_window,
        "inputs": model.inputs,
        "added": model.added,
        "relativeCost": (cost := relative_cost(model.slug)) and round(cost, 3),
    }


def _row(report: dict[str, Any]) -> tuple[str, ...]:
    efforts = (effort + "*" * (effort == report["defaultEffort"]) for effort in report["efforts"])
    context = f"{report['contextWindow']:,}" if report["contextWindow"] else "unknown"
    name = "(added by you)" if report["added"] else report["name"]
    verbosity = report["verbosity"] or ("default" if report["verbosities"] else "")
    inputs, cost = ", ".join(report["inputs"]), cost_factor(report["slug"])
    return report["slug"], name, context, inputs, " ".join(efforts), verbosity, cost
