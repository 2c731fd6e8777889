"""The simulator's sample models have no rates, so tests of cost list real slugs beside them."""

from copy import deepcopy

ASTRA, SOL, TERRA, LUNA = "gpt-6.2-astra", "gpt-6.1-sol", "gpt-6.1-terra", "gpt-6-luna"


def with_rates(simulator):
    """Lists them first, each a copy of the first sample model. Gives their entries by slug."""
    models = simulator.catalog["models"]
    entries = {
        slug: deepcopy(models[0])
        | {"slug": slug, "display_name": "GPT-" + slug[4:].replace("-", " ").title()}
        for slug in (ASTRA, SOL, TERRA, LUNA)
    }
    models[:0] = entries.values()
    return entries
