import asyncio
import json
from functools import partial

import pytest

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.catalog.choices import unused_choices
from siwc_desktop.core.settings import Settings
from siwc_desktop.simulator import Pause, Reply, approve, faults
from tests.core.responses.helpers import MODEL, ask, request
from tests.support.accounts import sign_in
from tests.support.waiting import until

#: The simulator answers on it, but lists it only for a newer client.
UNLISTED = "sample-2-lyra"


def entry(simulator, slug):
    return next(each for each in simulator.catalog["models"] if each["slug"] == slug)


async def refusal(work):
    with pytest.raises(SiwcError) as raised:
        await work
    return raised.value


@pytest.fixture
def sent(signed_in, simulator):
    """The effort and verbosity of a request with these options."""

    async def send(**options):
        await ask(signed_in, request(**options))
        body = simulator.requests("responses")[-1].body
        return body.get("reasoning", {}).get("effort"), body.get("text", {}).get("verbosity")

    return send


async def test_defaults_apply_unless_dsh_chooses_and_leave_no_trace_once_cleared(signed_in, sent):
    assert await sent() == ("medium", None)
    await signed_in.set_model(MODEL, {"effort": " High", "verbosity": "low"})
    assert [await sent(), await sent(reasoningEffort="low")] == [("high", "low"), ("low", "low")]
    assert await sent(model="sample-2.1-orion") == ("low", None)
    assert await sent(purpose="compaction") == ("high", "low")
    assert await sent(purpose="session-title", reasoningEffort="low") == ("low", None)
    assert signed_in.cached_catalog() is signed_in.cached_catalog()
    await signed_in.set_model(MODEL, {"effort": "", "verbosity": ""})
    assert await sent() == ("medium", None)
    assert json.loads(signed_in.home.settings_file.read_bytes())["models"] == {}


async def test_one_value_that_the_model_lacks_saves_none(signed_in):
    for slug, values in [
        (MODEL, {"context": "200k", "effort": "max"}),
        ("sample-2.1-orion", {"effort": "ultra"}),
        (MODEL, {"effort": "low", "verbosity": "loud"}),
        ("sample-bare", {"effort": "low"}),
        ("sample-bare", {"verbosity": "low"}),
    ]:
        assert (await refusal(signed_in.set_model(slug, values))).code is Code.MODEL_CHOICE_INVALID
    assert not signed_in.home.settings_file.exists()


async def test_a_choice_that_the_catalog_withdraws_rests_until_it_returns(signed_in, simulator, sent):
    await signed_in.set_model(MODEL, {"effort": "xhigh", "verbosity": "high"})
    listed = entry(simulator, MODEL)
    before = dict(listed)
    listed |= {"support_verbosity": False, "supported_reasoning_levels": [{"effort": "medium"}]}
    model = (await signed_in.catalog(refresh=True)).find(MODEL)
    assert await sent() == ("medium", None)
    assert unused_choices(model, signed_in.read_settings()).keys() == {"effort", "verbosity"}
    listed |= before
    await signed_in.catalog(refresh=True)
    assert await sent() == ("xhigh", "high")


async def test_a_list_saved_without_verbosity_is_fetched_again_to_set_one(signed_in):
    await signed_in.catalog()
    [path] = (signed_in.home.accounts_folder / "catalogs").iterdir()
    saved = json.loads(path.read_bytes())
    for model in saved["models"]:
        del model["takesVerbosity"]
    path.write_text(json.dumps(saved))
    error = await refusal(signed_in.set_model("sample-bare", {"verbosity": "low"}))
    assert error.code is Code.MODEL_CHOICE_INVALID


async def test_an_added_model_works_until_removed(signed_in, simulator, sent):
    model = await signed_in.add_model(f" {UNLISTED} ", "300k")
    assert len(simulator.requests("responses")) == 1
    assert model == signed_in.cached_catalog().models[-1]
    assert (model.added, model.context_window, model.inputs) == (True, 300_000, ("text", "image"))
    model = await signed_in.set_model(UNLISTED, {"effort": "high", "verbosity": "high", "context": "250k"})
    assert (await sent(model=UNLISTED), signed_in.context_size(model)) == (("high", "high"), 250_000)
    assert await signed_in.add_model(UNLISTED, "") == model
    await signed_in.remove_model(UNLISTED)
    assert (await refusal(sent(model=UNLISTED))).code is Code.MODEL_UNKNOWN
    assert signed_in.read_settings() == Settings()
    assert (await refusal(signed_in.remove_model(MODEL))).code is Code.MODEL_NOT_ADDED


@pytest.mark.parametrize(
    ("lacks", "offered"),
    [
        ({"input_modalities": ["text"]}, (False, True, True)),
        ({"support_verbosity": False}, (True, True, False)),
        ({"input_modalities": [], "support_verbosity": None, "supported_reasoning_levels": []}, (False,) * 3),
    ],
)
async def test_an_added_model_offers_only_what_its_test_confirmed(signed_in, simulator, lacks, offered):
    entry(simulator, UNLISTED).update(lacks)
    model = await signed_in.add_model(UNLISTED, "200k")
    assert ("image" in model.inputs, bool(model.efforts), bool(model.verbosities)) == offered
    assert [each.status for each in simulator.requests("responses")].count(200) == 1


async def test_once_the_catalog_lists_an_added_model_its_facts_win(signed_in, simulator, sent):
    await signed_in.add_model(UNLISTED, "100k")
    await signed_in.set_model(UNLISTED, {"effort": "high"})
    del entry(simulator, UNLISTED)["minimal_client_version"]
    [model] = [each for each in (await signed_in.catalog(refresh=True)).models if each.slug == UNLISTED]
    assert (model.added, signed_in.context_size(model), model.name) == (False, 272_000, "Sample-2-Lyra")
    await signed_in.remove_model(UNLISTED)
    assert await sent(model=UNLISTED) == ("high", None)


async def test_an_added_model_stays_listed_for_an_account_that_may_not_use_it(signed_in, simulator, sent):
    model = await signed_in.add_model(UNLISTED, "300k")
    other = await sign_in(signed_in, partial(approve, account="pro"), new=True)
    await signed_in.select_account(other.id)
    simulator.fail("responses", faults.api_error(404, "model_not_found"))
    assert (await refusal(sent(model=UNLISTED))).code is Code.MODEL_NOT_AVAILABLE
    assert (await signed_in.catalog(refresh=True)).find(UNLISTED) == model
    saved = (signed_in.home.accounts_folder / "catalogs").iterdir()
    assert [UNLISTED in path.read_text("utf-8") for path in saved] == [False, False]


async def test_a_refused_or_cancelled_test_saves_nothing(signed_in, simulator):
    for slug, size, code in [
        (MODEL, "200k", Code.MODEL_ALREADY_LISTED),
        ("two words", "200k", Code.MODEL_CHOICE_INVALID),
        ("", "200k", Code.MODEL_CHOICE_INVALID),
        (UNLISTED, "0", Code.CONTEXT_SIZE_INVALID),
    ]:
        assert (await refusal(signed_in.add_model(slug, size))).code is code
    assert simulator.requests("responses") == []
    assert "does not offer “mistyped”" in (await refusal(signed_in.add_model("mistyped", "200k"))).message
    simulator.fail("responses", faults.usage_limit())
    assert (await refusal(signed_in.add_model(UNLISTED, "200k"))).code is Code.USAGE_LIMIT_REACHED
    assert len(simulator.requests("responses")) == 2

    simulator.script(Reply(Pause()))
    adding = asyncio.ensure_future(signed_in.add_model(UNLISTED, "200k"))
    await until(lambda: len(simulator.requests("responses")) == 3)
    adding.cancel()
    await until(lambda: simulator.requests("responses")[-1].disconnected)
    assert not signed_in.home.settings_file.exists()
    assert (await refusal(signed_in.model(UNLISTED))).code is Code.MODEL_UNKNOWN
