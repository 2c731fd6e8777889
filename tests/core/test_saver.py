import json
from functools import partial

import pytest
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.catalog.context_size import compaction_budget, sibling
from siwc_desktop.core.catalog.costs import cost_label, everyday_model, relative_cost
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.catalog.saver import SaverPart, saver_state
from siwc_desktop.core.policy.rules import entries_of
from siwc_desktop.core.responses.request.projection import prepare
from siwc_desktop.core.responses.search.query import Query
from siwc_desktop.core.responses.side_calls import REFUSED_SECONDS
from siwc_desktop.core.transfer.file import parse
from siwc_desktop.simulator import Reply, WebSearch, approve, faults
from tests.core.responses.helpers import MODEL, image, request, user
from tests.support.accounts import sign_in
from tests.support.catalogs import ASTRA, LUNA, SOL, TERRA, with_rates

TITLE = {"purpose": "session-title"}
REVIEW = {"system": "REVIEW_POLICY\nDecide."}


@pytest.fixture
async def entries(signed_in, simulator):
    await signed_in.set_saver(True)
    return with_rates(simulator)


@pytest.fixture
def sent(signed_in, simulator):
    """The models that one call of DSH's was sent to."""

    async def send(*messages, model=SOL, **options):
        simulator.clear_requests()
        asked = request(*messages, model=model, **options)
        # As the bridge's cache gives them.
        asked = replace(asked, messages=[prepare(each) for each in asked.messages])
        async for _ in signed_in.stream_for_dsh(asked, None):
            pass
        return models_asked(simulator)

    return send


def models_asked(simulator):
    return [each.body["model"] for each in simulator.requests("responses")]


def refuse(simulator, fault, *slugs):
    simulator.fail_with(
        lambda each: fault if each.is_for("responses") and each.body["model"] in slugs else None
    )


def test_costs_are_relative_to_sol():
    assert [relative_cost(slug) for slug in (ASTRA, SOL, TERRA, MODEL)] == [4, 1, 0.5, None]
    # Its cached input costs ten times Sol's, and the rest five times.
    assert 5 < relative_cost("gpt-6-astra") < 10
    assert [cost_label(slug) for slug in (SOL, LUNA, MODEL)] == [
        "Standard cost",
        "About 0.07× the cost of Sol",
        "",
    ]


def test_the_everyday_model_is_the_newest_listed_sol():
    slugs = (ASTRA, "gpt-6.9-sol", "gpt-6.10-sol", "gpt-6-sol", "gpt-7-sol-preview")
    models = [Model(slug, slug) for slug in slugs]
    assert everyday_model([*models, Model("gpt-8-sol", "", added=True)]).slug == "gpt-6.10-sol"
    assert (everyday_model([models[0], models[-1]]), everyday_model([])) == (models[0], None)


def test_a_sibling_is_of_the_same_family_then_the_nearest_version_then_the_smallest():
    sizes = {"gpt-5-sol": 1, SOL: 5, ASTRA: 4, "gpt-6.2-terra": 3, "gpt-6.2-sol": None}
    models = [Model(slug, slug, context_window=size) for slug, size in sizes.items()]
    assert [sibling(slug, models).slug for slug in ("gpt-6.2.1-sol", "gpt-6.2-new")] == [SOL, "gpt-6.2-terra"]


@pytest.mark.parametrize(
    "own", [{}, {"compactAtTokens": 0}, {"compactAtTokens": 120_000}, {"compactAtTokens": 300_000}]
)
async def test_on_then_off_leaves_the_file_as_it_was(signed_in, own):
    await signed_in.edit_policy(lambda _: entries_of(own))
    model = await signed_in.set_model(MODEL, {"context": "250k", "verbosity": "high"})
    before = signed_in.home.settings_file.read_bytes()
    assert "saver" not in json.loads(before)
    for _ in range(2):
        await signed_in.set_saver(True)
    await signed_in.set_timing(True)
    await signed_in.set_timing(False)
    settings = signed_in.read_settings()
    assert (saver_state(settings), compaction_budget(model, settings)) == ("on", 120_000)
    assert [each.own_verbosity for each in signed_in.cached_catalog().models] == ["low", "high", "low", None]
    await signed_in.set_saver(False)
    assert signed_in.home.settings_file.read_bytes() == before


@pytest.mark.parametrize("by_hand", [False, True])
async def test_a_later_compaction_value_turns_that_part_off_and_stays(provider, by_hand):
    await provider.set_saver(True)
    if by_hand:
        path = provider.home.settings_file
        path.write_text(path.read_text().replace("120000", "150000"))
    else:
        await provider.edit_policy(lambda _: entries_of({"compactAtTokens": 150_000}))
    assert saver_state(provider.read_settings()) == "partly-on"
    await provider.set_saver(False)
    assert provider.read_settings().policy.compact_at_tokens == 150_000


def test_a_value_that_could_not_be_given_back_is_not_imported():
    with pytest.raises(SiwcError, match="ownCompactAtTokens"):
        parse(b'{"version": 1, "network": {}, "saver": {"ownCompactAtTokens": -1}}', "file")


async def test_only_titles_and_reviews_move_each_by_its_own_part(signed_in, entries, sent):
    assert [await sent(**TITLE), await sent(**REVIEW)] == [[LUNA], [LUNA]]
    for others in ({}, {"sessionId": "s", **REVIEW}, {"purpose": "compaction"}):
        assert await sent(**others) == [SOL]
    await signed_in.set_saver(False, [SaverPart.REVIEWS])
    assert [await sent(**TITLE), await sent(**REVIEW)] == [[LUNA], [SOL]]


async def test_a_model_with_no_rate_keeps_its_calls(entries, sent):
    assert await sent(model=MODEL, **TITLE) == [MODEL]


async def test_a_model_that_you_added_is_never_chosen(signed_in, entries, sent):
    entries[LUNA]["visibility"] = "hide"
    await signed_in.add_model(LUNA, "272k")
    assert await sent(**TITLE) == [TERRA]


async def test_the_cheapest_that_fits_is_chosen(entries, sent):
    entries[LUNA] |= {"context_window": 20_000, "input_modalities": ["text"]}
    entries[TERRA]["context_window"] = 60_000
    assert await sent(user("Hi"), **REVIEW) == [LUNA]
    assert await sent(user("Look", image()), **REVIEW) == [TERRA]
    assert await sent(user("word " * 20_000), **REVIEW) == [TERRA]
    assert await sent(user("word " * 60_000), **REVIEW) == [SOL]


@pytest.mark.parametrize(("asked", "effort"), [("low", "medium"), ("medium", "medium"), ("max", "high")])
async def test_it_gets_the_nearest_effort_that_it_offers(entries, sent, simulator, asked, effort):
    entries[LUNA]["supported_reasoning_levels"] = [{"effort": "medium"}, {"effort": "high"}]
    assert await sent(reasoningEffort=asked, **REVIEW) == [LUNA]
    assert simulator.requests("responses")[0].body["reasoning"]["effort"] == effort


async def test_a_search_needs_a_model_that_searches_and_survives_a_refusal(signed_in, entries, simulator):
    del entries[LUNA]["web_search_tool_type"]
    simulator.respond_with(lambda _: Reply(WebSearch("cats", ["https://example.com/"]), "They purr."))
    refuse(simulator, faults.search_forbidden(), TERRA)
    assert (await signed_in.search(Query("cats", model=SOL))).content == "They purr."
    assert models_asked(simulator) == [TERRA, SOL]


async def test_a_refused_model_is_left_alone_for_a_while(signed_in, entries, sent, simulator, monkeypatch):
    refuse(simulator, faults.api_error(404, "model_not_found"), LUNA)
    assert [await sent(**REVIEW), await sent(**REVIEW)] == [[LUNA, SOL], [TERRA]]
    later = signed_in.clock() + REFUSED_SECONDS + 1
    monkeypatch.setattr(signed_in._parts.side_calls, "_clock", lambda: later)
    simulator.clear_faults()
    assert await sent(**REVIEW) == [LUNA]


async def test_a_model_is_not_blamed_for_a_bad_request_or_an_overload(entries, sent, simulator):
    refuse(simulator, faults.api_error(400, "invalid_value"), LUNA, SOL)
    with pytest.raises(SiwcError, match="REQUEST_REFUSED"):
        await sent(**REVIEW)
    simulator.clear_faults()
    refuse(simulator, faults.api_error(503, "server_is_overloaded"), LUNA)
    assert [await sent(**REVIEW), await sent(**REVIEW)] == [[LUNA, SOL]] * 2


@pytest.mark.parametrize(
    "fault", [faults.usage_limit(), faults.api_error(400, "invalid_prompt"), faults.rate_limit(5)]
)
async def test_a_limit_or_a_policy_refusal_is_not_tried_on_another_model(entries, sent, simulator, fault):
    refuse(simulator, fault, LUNA)
    with pytest.raises(SiwcError):
        await sent(**REVIEW)
    assert models_asked(simulator) == [LUNA]


async def test_the_catalog_is_that_of_the_sessions_account(signed_in, entries, sent):
    assert await sent(root={"id": "old"}, **REVIEW) == [LUNA]
    entries[LUNA]["visibility"] = "hide"
    other = await sign_in(signed_in, partial(approve, account="pro"), new=True)
    await signed_in.select_account(other.id)
    assert await sent(root={"id": "new"}, **REVIEW) == [TERRA]
    assert await sent(root={"id": "old"}, **REVIEW) == [LUNA]


async def test_a_request_that_names_no_model_goes_to_the_everyday_one(signed_in, entries, simulator):
    await signed_in.set_saver(False)
    await signed_in.probe(None)
    await signed_in.search(Query("cats"))
    assert models_asked(simulator) == [SOL, SOL]


async def test_the_saver_never_compacts_later_than_your_own_value(provider):
    await provider.edit_policy(lambda _: entries_of({"compactAtTokens": 90_000}))
    for on in (True, False):
        await provider.set_saver(on)
        settings = provider.read_settings()
        assert (saver_state(settings), settings.policy.compact_at_tokens) == ("on" if on else "off", 90_000)
