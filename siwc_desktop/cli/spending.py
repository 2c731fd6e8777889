"""The part of `siwc usage` that says where the plan went, and how to make it last."""

import os
from contextlib import suppress

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.text import escape_controls
from siwc_desktop.cli.output import print_table, say
from siwc_desktop.core.advice import Advice, advise, recent_use
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage.cache_health import keeps_missing
from siwc_desktop.core.usage.notices import Notice, NoticeKind
from siwc_desktop.core.usage.spending import Spending, miss_note


def credits_text(amount: float | None) -> str:
    return "-" if amount is None else f"{amount:,.2f}"


def credits_json(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 8)


def print_spending(spending: Spending, period: str = "") -> None:
    """`period` is added to each title."""
    if spending.parts:
        say()
        rows = (
            (each.kind.label, f"{each.tokens:,}", credits_text(each.credits), f"{each.share:.0%}")
            for each in spending.parts
        )
        print_table((f"Where the credits went{period}", "Tokens", "Credits", "Share"), rows, figures=3)
    if spending.left_out:
        say(spending.left_out)
    if spending.misses:
        say()
        header = (f"Cache misses{period}", "Steps", "Tokens", "Extra credits")[: 3 + spending.prices_misses]
        lines = (
            (each.cause.label, f"{each.steps:,}", f"{each.tokens:,}", credits_text(each.extra_credits))
            for each in spending.misses
        )
        print_table(header, (line[: len(header)] for line in lines), figures=len(header) - 1)
        say(miss_note(spending))


def print_next_steps(provider: Provider, account: str | None) -> None:
    if warning := _warning(provider):
        say(f"\n{warning.title}. {warning.text}")
    if advice := _advice(provider, account):
        say(f"\n{advice.text}\nTo change that, run: {escape_controls(advice.command)}")


def spending_json(provider: Provider, since: float, account: str | None) -> dict[str, object]:
    spending = provider.open_ledger().spending(since, account)
    warning, advice = _warning(provider), _advice(provider, account)
    return {
        "spending": [
            {"kind": each.kind, "tokens": each.tokens, "credits": credits_json(each.credits)}
            for each in spending.parts
        ],
        "unratedModels": spending.unrated,
        "misses": [
            {
                "cause": each.cause,
                "label": each.cause.label,
                "steps": each.steps,
                "tokens": each.tokens,
                "extraCredits": credits_json(each.extra_credits),
            }
            for each in spending.misses
        ],
        "cacheWarning": warning and f"{warning.title}. {warning.text}",
        "advice": advice and advice._asdict(),
    }


def _warning(provider: Provider) -> Notice | None:
    is_due = keeps_missing(provider.home.cache_steps_file, provider.clock())
    return Notice(NoticeKind.CACHE_MISSING) if is_due else None


def _advice(provider: Provider, account: str | None) -> Advice | None:
    used = recent_use(provider.open_ledger(), provider.clock(), account)
    with suppress(SiwcError):  # The figures still hold, and the status reports the file.
        return advise(used, provider.read_settings(), provider.cached_catalog, _default_models)
    return None


def _default_models() -> dict[str, str]:
    """By profile. Only DSH's files are read, as running it would take too long."""
    from siwc_desktop.dsh.host.profile_files import read_profiles
    from siwc_desktop.dsh.host.profiles import find_dsh
    from siwc_desktop.dsh.plugin.default_model import read_default_model

    found = {}
    with suppress(SiwcError):  # `siwc dsh status` says what is wrong with DSH.
        for files in read_profiles(find_dsh(os.environ).offered_profiles()):
            if files.has_plugin and (default := read_default_model(files)) and default.on_plan:
                found[files.profile.name] = default.name
    return found
