"""Runs every check at once. One cause is reported once, by the first check that meets it."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing
from enum import StrEnum

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.provider import Provider
from siwc_desktop.diagnostics.account import check_account, check_loopback, check_secret_store
from siwc_desktop.diagnostics.findings import Finding, Verdict, skipped
from siwc_desktop.diagnostics.harness import HarnessChecks
from siwc_desktop.diagnostics.network import ConnectionChecks
from siwc_desktop.dsh.harness import Harness


class Check(StrEnum):
    SECRET_STORE = "secret-store"
    LOOPBACK = "loopback"
    PROXY = "proxy"
    DNS = "dns"
    TLS = "tls"
    AUTH_HOST = "auth-host"
    API_HOST = "api-host"
    CLOCK = "clock"
    ACCOUNT = "account"
    DSH = "dsh"
    PLUGIN = "plugin"
    BRIDGE = "bridge"
    DEFAULT_MODEL = "default-model"
    COMPACTION = "compaction"

    @property
    def label(self) -> str:
        return tr(_LABELS[self])


_LABELS = {
    Check.SECRET_STORE: N_("Secret store"),
    Check.LOOPBACK: N_("Loopback port"),
    Check.PROXY: N_("Proxy"),
    Check.DNS: N_("DNS"),
    Check.TLS: N_("TLS"),
    Check.AUTH_HOST: N_("Sign-in host"),
    Check.API_HOST: N_("API host"),
    Check.CLOCK: N_("Clock"),
    Check.ACCOUNT: N_("Account"),
    Check.DSH: N_("DSH version"),
    Check.PLUGIN: N_("Plugin"),
    Check.BRIDGE: N_("Bridge"),
    Check.DEFAULT_MODEL: N_("Default model"),
    Check.COMPACTION: N_("Compaction"),
}


_ROUTE = (Check.SECRET_STORE, Check.PROXY, Check.DNS, Check.TLS)
#: The checks whose failure each check could merely repeat.
_CAUSES = {
    Check.PROXY: _ROUTE[:1],
    Check.DNS: _ROUTE[:2],
    Check.TLS: _ROUTE[:3],
    Check.AUTH_HOST: _ROUTE,
    Check.API_HOST: _ROUTE,
    Check.ACCOUNT: (*_ROUTE, Check.API_HOST),
    Check.PLUGIN: (Check.DSH,),
    Check.BRIDGE: (Check.DSH, Check.PLUGIN),
    Check.DEFAULT_MODEL: (Check.DSH, Check.PLUGIN),
    Check.COMPACTION: (Check.DSH, Check.PLUGIN),
}


async def examine(
    provider: Provider,
    environ: Mapping[str, str] = os.environ,
    on_finding: Callable[[Check, Finding], object] = lambda check, finding: None,
) -> dict[Check, Finding]:
    """Every check's finding, in order. `on_finding` is called with each as soon as it is known."""
    tasks: dict[Check, asyncio.Task[Finding]] = {}

    async def run(check: Check, work: Callable[[], Awaitable[Finding]]) -> Finding:
        try:
            finding = await work()
        except SiwcError as error:
            finding = Finding.of(error)
        except Exception as error:  # The other checks still count, and its message may not be safe to post.
            finding = Finding.of(SiwcError(Code.CHECK_CRASHED, kind=type(error).__name__))
        if finding.verdict is Verdict.FAILED:
            for cause in _CAUSES.get(check, ()):
                if (await tasks[cause]).code == finding.code:
                    finding = skipped(tr("Held up by the problem under “{check}”.", check=cause.label))
                    break
        on_finding(check, finding)
        return finding

    # A kept connection or a remembered setting could hide a fault that the next new process would meet.
    async with (
        aclosing(provider.open_network()) as network,
        aclosing(Harness(provider.home, environ)) as harness,
    ):
        connection, dsh = ConnectionChecks(provider, network), HarnessChecks(provider, network, harness)
        work: dict[Check, Callable[[], Awaitable[Finding]]] = {
            Check.SECRET_STORE: lambda: check_secret_store(provider),
            Check.LOOPBACK: check_loopback,
            Check.PROXY: connection.proxy,
            Check.DNS: connection.dns,
            Check.TLS: connection.tls,
            Check.AUTH_HOST: connection.auth_host,
            Check.API_HOST: connection.api_host,
            Check.CLOCK: connection.clock,
            Check.ACCOUNT: lambda: check_account(provider),
            Check.DSH: dsh.version,
            Check.PLUGIN: dsh.plugin,
            Check.BRIDGE: dsh.bridge,
            Check.DEFAULT_MODEL: dsh.default_model,
            Check.COMPACTION: dsh.compaction,
        }
        async with asyncio.TaskGroup() as group:
            for check in Check:
                tasks[check] = group.create_task(run(check, work[check]))
    return {check: task.result() for check, task in tasks.items()}
