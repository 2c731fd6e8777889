import json
import time
from contextlib import aclosing
from functools import partial

import pytest

from siwc_desktop.core.catalog.context_size import context_warning
from siwc_desktop.core.catalog.download import MAX_CATALOG_BYTES
from siwc_desktop.core.catalog.models import Model, parse_models
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import Settings
from siwc_desktop.simulator import Fault, approve, faults
from tests.support.accounts import sign_in
from tests.support.failures import fails
from tests.support.waiting import until


def parsed(*entries):
    return parse_models(json.dumps({"models": [{"visibility": "list", **each} for each in entries]}).encode())


def levels(*efforts):
    return [{"effort": effort} for effort in efforts]


def test_only_listed_entries_are_offered_once_each_in_server_order():
    models = parsed(
        {"slug": "z"}, {"slug": "h", "visibility": "hide"}, {"slug": "a"}, {"slug": "z"}, {"slug": 1}
    )
    assert models == (
        Model("z", "z", takes_verbosity=False, searches=False),
        Model("a", "a", takes_verbosity=False, searches=False),
    )


def test_efforts_are_those_that_the_api_accepts_lowest_first():
    (model,) = parsed(
        {
            "slug": "m",
            "supported_reasoning_levels": levels("high", "ultra", "low"),
            "default_reasoning_level": "ultra",
        }
    )
    assert ([effort.id for effort in model.efforts], model.default_effort) == (["low", "high"], None)


@pytest.mark.parametrize("odd", [None, True, -1, 1.5, "", [[], {"effort": []}], {"a": 1}])
def test_odd_optional_fields_are_ignored_not_guessed(odd):
    fields = ("display_name", "context_window", "input_modalities", "supported_reasoning_levels")
    assert parsed({"slug": "m", **dict.fromkeys(fields, odd)}) == (
        Model("m", "m", takes_verbosity=False, searches=False),
    )


def test_one_odd_entry_does_not_hide_the_others():
    body = rb'{"models": [null, 1, "x", {"slug": "m", "visibility": "list", "base_instructions": "\ud83d"}]}'
    assert parse_models(body) == (Model("m", "m", takes_verbosity=False, searches=False),)


def test_a_standard_api_list_is_not_a_catalog():
    with fails("CATALOG_INVALID"):
        parse_models(b'{"data": [{"id": "m"}]}')


def test_a_missing_or_small_context_size_is_warned_of():
    models = [Model("m", "M", context_window=size) for size in (None, 65_536, 99_999, 100_000)]
    assert [bool(context_warning(model, Settings())) for model in models] == [
        True,
        True,
        True,
        False,
    ]


async def test_each_account_keeps_its_own_copy_across_restarts(signed_in, simulator):
    first, catalog = signed_in.read_accounts().active, await signed_in._parts.catalogs.get()
    assert catalog.models[0].slug == "sample-2.1-orion"
    second = await sign_in(signed_in, partial(approve, account="pro"), new=True)
    await signed_in.select_account(second.id)
    assert signed_in._parts.catalogs.cached() is None

    await signed_in.select_account(first.id)
    async with aclosing(Provider(signed_in.home)) as later:
        assert await later._parts.catalogs.get() == catalog
    assert len(simulator.requests("models")) == 1


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (Fault(200, "<html>"), "CATALOG_INVALID"),
        (Fault(200, {"models": []}), "CATALOG_INVALID"),
        (Fault(200, b" " * (MAX_CATALOG_BYTES + 1), gzip=True), "RESPONSE_TOO_LARGE"),
        (faults.region_blocked(), "REGION_UNSUPPORTED"),
    ],
)
async def test_a_failed_refresh_keeps_the_last_good_copy(signed_in, simulator, fault, code):
    good = await signed_in._parts.catalogs.get()
    simulator.fail("models", fault)
    with fails(code):
        await signed_in._parts.catalogs.refresh()
    assert signed_in._parts.catalogs.cached() == good


@pytest.mark.parametrize("fault", [Fault(hang=True), Fault(hang_mid_body=True)])
async def test_the_deadline_covers_headers_and_body(signed_in, simulator, fault):
    await signed_in._parts.settings.update(lambda settings: settings.with_policy({"catalogTimeoutMs": 100}))
    simulator.fail("models", fault)
    with fails("TIMEOUT") as failure:
        await signed_in._parts.catalogs.refresh()
    assert failure.value.deadline == "SIWC_CATALOG_TIMEOUT"


async def test_an_old_copy_is_served_at_once_and_renewed_behind(signed_in):
    old = await signed_in._parts.catalogs.get()
    async with aclosing(Provider(signed_in.home, clock=lambda: time.time() + 86_400)) as tomorrow:
        assert await tomorrow._parts.catalogs.get() == old
        await until(lambda: tomorrow._parts.catalogs.cached().fetched_at > old.fetched_at + 80_000)


async def test_an_unknown_model_reloads_the_catalog_once(signed_in, simulator):
    await signed_in._parts.catalogs.get()
    async with aclosing(Provider(signed_in.home)) as later:
        for _ in range(3):
            with fails("MODEL_UNKNOWN"):
                await later._parts.catalogs.model("absent")
    assert len(simulator.requests("models")) == 2


async def test_a_damaged_copy_is_fetched_again(signed_in):
    good = await signed_in._parts.catalogs.get()
    next(signed_in.home.root.rglob("catalogs/*.json")).write_text("{")
    assert (await signed_in._parts.catalogs.get()).models == good.models


async def test_an_override_replaces_the_context_size_until_removed(signed_in):
    model = await signed_in._parts.catalogs.model("sample-2.1-orion")
    await signed_in.set_model(model.slug, {"context": "123_456"})
    assert Provider(signed_in.home).context_size(model) == 123_456
    with fails("CONTEXT_SIZE_INVALID"):
        await signed_in.set_model(model.slug, {"context": "0"})
    await signed_in.set_model(model.slug, {"context": ""})
    assert signed_in.context_size(model) == 500_000
