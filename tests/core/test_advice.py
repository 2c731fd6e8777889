import time
from itertools import permutations

import pytest

from siwc_desktop.core.advice import advise, recent_use
from siwc_desktop.core.catalog.saver import SaverPart, with_saver
from siwc_desktop.core.policy.declarations import COMPACT_AT
from siwc_desktop.core.settings import Settings
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.writer import append
from tests.support.catalogs import ASTRA, LUNA, SOL, with_rates
from tests.support.usage import steps

ORDINARY, LONG = steps(100, 40_000), steps(100, 160_000)
REVIEWS = steps(100, 5000, purpose=Purpose.OTHER)


@pytest.fixture
async def advice_for(simulator, signed_in):
    def judge(entries, settings=None, default=ASTRA, account=None):
        signed_in.home.usage_file.unlink(missing_ok=True)
        append(signed_in.home.usage_file, entries)
        used = recent_use(signed_in.open_ledger(), time.time(), account)
        return advise(used, settings or Settings(), lambda: catalog, lambda: {"my web": default})

    with_rates(simulator)
    catalog = await signed_in.catalog(refresh=True)
    return judge


def test_figures_that_are_ordinary_few_old_or_mostly_unknown_give_none(advice_for):
    assert advice_for(ORDINARY * 5) is None
    assert advice_for(LONG[:20]) is None
    assert advice_for(steps(100, 160_000, at=time.time() - 8 * DAY)) is None
    assert advice_for(LONG + steps(50, 1000, "gpt-9")) is None
    assert advice_for(LONG, account="b") is None
    # Most of these credits are cached input too, but the saver would not shorten such histories.
    assert advice_for(steps(100, 80_000)) is None


def test_a_costly_default_model_comes_first_and_only_while_it_is_the_default(advice_for):
    entries = steps(100, 160_000, ASTRA) + LONG
    advice = advice_for(entries)
    assert "80% of your credits" in advice.text
    assert "GPT-6.2 Astra, which costs about 4 times as much as GPT-6.1 Sol." in advice.text
    assert advice.command == f"siwc dsh default {SOL} --profile 'my web'"
    assert advice_for(entries, default=SOL).remedy == "saver"
    assert advice_for(steps(20, 40_000, ASTRA) + ORDINARY) is None


def test_the_saver_is_advised_only_while_it_is_off_and_would_help(advice_for):
    assert "70% of your credits went to reading long histories" in advice_for(LONG).text
    assert "41% of your credits went to auto-review" in advice_for(ORDINARY + REVIEWS).text
    both = LONG * 2 + REVIEWS * 3
    for part, other in permutations([SaverPart.COMPACTION, SaverPart.REVIEWS]):
        assert advice_for(both, with_saver(Settings(), True, [part])).choice == other
    assert advice_for(both, with_saver(Settings(), True)) is None
    assert advice_for(LONG, Settings().with_policy({COMPACT_AT.key: 100_000})) is None
    assert advice_for(ORDINARY + steps(2000, 5000, LUNA, Purpose.OTHER)) is None
