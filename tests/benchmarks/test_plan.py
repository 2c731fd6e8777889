"""The meter of `scripts/bench plan` must count both sides alike, and notice other work."""

import statistics
from dataclasses import replace

import httpx
import pytest

from tests.benchmarks.plan.runs import OURS, THEIRS, DifferentWorkError, run
from tests.benchmarks.plan.service import MODEL, RULES, Service
from tests.benchmarks.plan.work import MEAN_OUTPUT, MEDIAN_OUTPUT, STEPS_IN_A_TURN, Step, Turn, Work


def test_the_agent_has_the_published_shape_and_follows_its_seed():
    turns = Work(1).steps(3000).turns
    outputs = [step.hidden + len(step.text) // 4 for turn in turns for step in turn.steps]
    shape = statistics.median(outputs), statistics.mean(outputs), len(outputs) / len(turns)
    assert shape == pytest.approx((MEDIAN_OUTPUT, MEAN_OUTPUT, STEPS_IN_A_TURN), rel=0.12)
    assert Work(1).steps(9).turns == Work(1).steps(9).turns != Work(2).steps(9).turns


def test_the_same_work_costs_the_same_until_a_fork_misses_the_cache():
    work = Work(1).steps(4).forks(1, 2)
    theirs, ours = run(work, THEIRS), run(work, OURS)
    ours.require_same_work(theirs)
    for rule in RULES:
        spent = theirs.profile(rule)
        assert spent.total() == pytest.approx(theirs.credits(rule))
        assert spent.pop("miss: fork") > 0.1 * theirs.credits(rule)
        assert spent.keys() == ours.profile(rule).keys() == {"new input", "cached input", "output", "titles"}
    sizes = [[call.input for call in bill.calls if call.kind == "steps"] for bill in (theirs, ours)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.01)
    with pytest.raises(DifferentWorkError):
        ours.require_same_work(replace(theirs, trail=theirs.trail[:-1]))


def test_an_adapter_that_leaves_things_out_is_caught():
    work = Work(1)
    work.files["a.txt"] = b"The content."
    items = [{"role": "user", "content": "Other."}, {"type": "function_call_output", "output": "Less."}]
    body = {"model": MODEL, "tools": [{"name": "write"}], "input": items}
    with Service(work) as service, httpx.Client(trust_env=False) as client:
        service.begin(Turn("The prompt.", [Step(9, "Look.", "read", "a.txt"), Step(9, "Done.")]))
        for _ in range(3):
            client.post(f"{service.url}/v1/responses", json=body)
    assert service.faults == [
        "A prompt did not arrive.",
        "The tool read was not offered.",
        "Hidden reasoning was not replayed.",
        "A result did not arrive: Less.",
        "A step came that the agent did not plan.",
    ]
