"""siwc network: the route that the window, the command line and DSH all take."""

import sys
from dataclasses import replace
from typing import Any

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import json_option, print_json, say
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.core.network.draft import RouteDraft, RouteTestError
from siwc_desktop.core.network.proxies import authority
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import RouteMode, TransportMode

_MAX_LINE = 4096

_route_argument = click.argument("route", required=False)
_user_option = click.option("--user", metavar="NAME", help="Log in to the proxy. The password is asked for.")
_stdin_option = click.option("--password-stdin", is_flag=True, help="Read that password from standard input.")
_ca_option = click.option("--ca-file", metavar="FILE", help="Also trust the certificates in this file.")
_no_ca_option = click.option("--no-ca-file", is_flag=True, help="Trust only the system's authorities.")


@click.group("network", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show, test or set the proxy, the CA file and the transport."""
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@command.command()
@json_option
def show(as_json: bool) -> None:
    """Show the saved setting, and the route that is in use now."""
    saved = open_provider().read_settings().network
    manual = saved.route.is_manual
    facts = {
        "route": saved.route,
        "proxy": authority(saved.proxy_host, saved.proxy_port) if manual else None,
        "user": saved.proxy_user or None if manual else None,
        "passwordSaved": manual and bool(saved.password_stamp),
        "caFile": saved.ca_file or None,
        "transport": saved.transport,
        "inUse": run(_in_use),
    }
    if as_json:
        print_json(facts)
        return
    labels = ("Route", "Proxy", "User", "Password", "CA file", "Transport", "In use")
    for label, value in zip(labels, facts.values(), strict=True):
        if value:
            say(f"{label:<9} {'saved' if value is True else value}")


@command.command("set")
@_route_argument
@_user_option
@_stdin_option
@_ca_option
@_no_ca_option
@click.option(
    "--transport",
    type=click.Choice([mode.value for mode in TransportMode]),
    help="How replies are asked for. “siwc check --transports” compares the two.",
)
@click.option("--no-test", is_flag=True, help="Save without trying the route first.")
@json_option
@click.pass_context
def set_route(
    context: click.Context, /, transport: str | None, no_test: bool, as_json: bool, **options: Any
) -> None:
    """Try ROUTE, and save it if it works.

    ROUTE is system, direct, http://HOST:PORT or socks5://HOST:PORT. Leave it out to change only the
    user, the CA file or the transport.
    """
    if any(value not in (None, False) for value in options.values()):
        _save_route(_draft(**options), no_test)
    elif transport is None:
        raise click.UsageError("Give a ROUTE or an option to change.")
    if transport is not None:
        run(lambda provider: provider.set_transport(TransportMode(transport)))
    context.invoke(show, as_json=as_json)


def _save_route(draft: RouteDraft, no_test: bool) -> None:
    try:
        run(lambda provider: provider.save_route(draft, test=not no_test))
    except RouteTestError as error:
        hint = "Nothing was saved. --no-test saves it anyway."
        raise error.replace(next_step=f"{error.next_step} {hint}") from None


@command.command("test")
@_route_argument
@_user_option
@_stdin_option
@_ca_option
@_no_ca_option
@json_option
def try_route(as_json: bool, **options: Any) -> None:
    """Try ROUTE, or the saved one, without saving. No token is sent."""
    draft = _draft(**options)
    route = run(lambda provider: provider.test_route(draft)).describe()
    if as_json:
        print_json({"ok": True, "route": route})
    else:
        say(f"Both hosts answer. {route}.")


async def _in_use(provider: Provider) -> str:
    try:
        return (await provider.route()).describe()
    except SiwcError as error:
        return str(error)


def _draft(
    route: str | None, user: str | None, password_stdin: bool, ca_file: str | None, no_ca_file: bool
) -> RouteDraft:
    if ca_file and no_ca_file:
        raise click.UsageError("Give --ca-file or --no-ca-file, not both.")
    draft = saved = RouteDraft.of(open_provider().read_settings().network)
    if route is not None:
        draft = _with_route(saved, route)
    if user is not None or password_stdin:
        draft = replace(draft, user=draft.user if user is None else user)
        if not draft.route.is_manual or (password_stdin and not draft.user):
            raise click.UsageError("--user and --password-stdin go with an http:// or socks5:// route.")
        draft = replace(draft, password=_read_password(password_stdin) if draft.user else "")
    draft = replace(draft, ca_file="" if no_ca_file else saved.ca_file if ca_file is None else ca_file)
    if problems := draft.problems():
        raise click.UsageError(" ".join(problems.values()))
    return draft


def _with_route(saved: RouteDraft, route: str) -> RouteDraft:
    if route in list(RouteMode):
        return replace(saved, route=RouteMode(route))
    if "@" in route:
        raise click.UsageError("Other programs can read a command line. Give the user with --user instead.")
    if ":" not in route:
        raise click.UsageError("ROUTE is system, direct, http://HOST:PORT or socks5://HOST:PORT.")
    try:
        draft = RouteDraft.from_address(route, "ROUTE")
    except SiwcError as error:
        raise click.UsageError(error.message) from None
    return replace(draft, user=saved.user) if draft.host == saved.host else draft


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.buffer.readline(_MAX_LINE).decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
    return str(click.prompt("Proxy password", default="", show_default=False, hide_input=True, err=True))
