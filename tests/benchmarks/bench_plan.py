"""What the same work draws from a plan, on DSH's own adapter and on ours. See docs/dev/plan.md."""

import argparse
import statistics
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from tests.benchmarks import inputs
from tests.benchmarks.plan.runs import OURS, SAVER, THEIRS, Side, run
from tests.benchmarks.plan.service import RULES
from tests.benchmarks.plan.work import MEDIAN_STEPS, Work


class Case(NamedTuple):
    title: str
    plan: Callable[[Work], Work]
    #: For each of our sides, the least work that it must get from the peer's credits: strict, loose.
    targets: dict
    #: Whether our defaults must also make no more checkpoints than the peer.
    counts_checkpoints: bool = False
    #: False where the peer cannot do the work: it sends only a PDF's path.
    has_peer: bool = True


_NONE = (None, None)
CASES = {
    "short": Case("A short session", lambda work: work.steps(MEDIAN_STEPS), {OURS: (1, 1)}),
    "long": Case("450 steps", lambda work: work.steps(450), {OURS: (1.3, 1.3), SAVER: (1.5, 1.5)}, True),
    "pauses": Case("450 steps with pauses", lambda work: work.steps(450).with_pauses(), {OURS: _NONE}),
    "forks": Case(
        "Four forks at 80,000", lambda work: work.history(80_000).forks(4, 10), {OURS: (1.45, 1.45)}
    ),
    "screenshots": Case("100 screenshots", lambda work: work.looks(inputs.web_pages, 100), {OURS: (5, 5)}),
    "tool": Case(
        "A new tool at 80,000", lambda work: work.history(80_000).late_tool().steps(18), {OURS: (1, 1)}
    ),
    "review": Case(
        "90 steps with auto-review",
        lambda work: work.steps(90).with_review(),
        {OURS: (None, 1.8), SAVER: (2.2, 2.2)},
    ),
    "pdfs": Case("12 PDFs", lambda work: work.pdfs(12), {OURS: _NONE}, has_peer=False),
}
HEADINGS = (
    *("Work", "Side", "Cache", "Credits", "Uncached", "Cached", "Output"),
    *("Checkpoints", "Work from one plan", "Target"),
)


def measure(case, sides, seeds):
    """Each side's bills, one for each seed. The first side is the one that the others are compared with."""
    bills = {side: [] for side in sides}
    for seed in seeds:
        work = case.plan(Work(seed))
        for side in sides:
            bills[side].append(run(work, side))
            bills[side][-1].require_same_work(bills[sides[0]][-1])
    return bills


def rows(case, bills):
    base = next(iter(bills.values()))
    for side, own in bills.items():
        for rule, target in zip(RULES, case.targets.get(side, _NONE), strict=True):
            pairs = list(zip(base, own, strict=True))
            gains = [theirs.credits(rule) / ours.credits(rule) for theirs, ours in pairs]
            tokens = zip(*(bill.tokens(rule) for bill in own), strict=True)
            # A target is judged on the worst seed, as it is printed.
            verdicts = [_verdict(f"{target:g}x", round(min(gains), 2) >= target)] if target else []
            if case.counts_checkpoints and side == OURS:
                is_met = all(ours.checkpoints <= theirs.checkpoints for theirs, ours in pairs)
                verdicts.append(_verdict("no more checkpoints", is_met))
            yield [
                *(case.title, side.name, rule, f"{statistics.mean(bill.credits(rule) for bill in own):.1f}"),
                *(f"{statistics.mean(column) / 1000:,.0f}k" for column in tokens),
                ", ".join(str(bill.checkpoints) for bill in own),
                ""
                if own is base
                else f"{statistics.mean(gains):.2f}x ({min(gains):.2f} to {max(gains):.2f})",
                "; ".join(verdicts),
            ]


def _verdict(target, is_met):
    return f"{target}: {'met' if is_met else '**missed**'}"


def profiles(case, bills):
    for side, own in bills.items():
        for rule in RULES:
            spent = sum((bill.profile(rule) for bill in own), Counter())
            shares = ", ".join(f"{name} {total / len(own):.2f}" for name, total in spent.most_common())
            yield f"- {case.title}, {side.name}, {rule}: {shares}"


def main(arguments):
    parser = argparse.ArgumentParser(prog="scripts/bench plan", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--budgets", type=int, nargs="+", default=[], help="other values of compactAtTokens")
    parser.add_argument("--before", metavar="PYTHON", help="of another installation, to measure that too")
    options = parser.parse_args(arguments)
    if unknown := set(options.rows) - set(CASES):
        parser.error(f"no row is called {', '.join(sorted(unknown))}")
    before = [Side("before", options.before)] if options.before else []
    budgets = [
        Side(f"ours at {budget:,}", commands=(("policy", "set", f"compactAtTokens={budget}"),))
        for budget in options.budgets
    ]
    print(f"Means of the seeds {', '.join(map(str, options.seeds))}. Credits stand in for the plan.\n")
    print(f"| {' | '.join(HEADINGS)} |\n|---|---|---|--:|--:|--:|--:|---|---|---|", flush=True)
    notes = []
    for case in map(CASES.get, options.rows or CASES):
        bills = measure(case, [THEIRS] * case.has_peer + [*before, *case.targets, *budgets], options.seeds)
        for cells in rows(case, bills):
            print(f"| {' | '.join(cells)} |", flush=True)
        notes += profiles(case, bills)
    print("\nWhere the credits went:\n", *notes, sep="\n")
