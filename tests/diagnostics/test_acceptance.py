import asyncio
import base64
import json
import re

import pytest
from PySide6.QtGui import QImage

from siwc_desktop import RESOURCES
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.diagnostics.acceptance import (
    CACHE,
    FULL,
    SUMMARY,
    LiveStep,
    plan_acceptance,
    run_acceptance,
)
from siwc_desktop.diagnostics.findings import Verdict
from siwc_desktop.simulator import Eof, Pause, Reasoning, Reply, Text, ToolCall, approve, faults
from tests.support.accounts import sign_in
from tests.support.waiting import until


def attentive_model(record):
    said = json.dumps(record.body["input"])
    if code := re.search(r"heron\d+", said):
        return f"It is {code[0]}."
    if asked := re.search(r"Call the (\w+)", said):
        return Reply(Reasoning("The tool has it."), ToolCall(asked[1]))
    return Reply(Text(["1\n", Pause()])) if "Count from" in said else "Hello."


async def accept(provider, steps):
    return await run_acceptance(provider, await plan_acceptance(provider, steps, None))


def verdicts(outcome):
    return [finding.verdict for finding in outcome.findings.values()]


async def test_the_full_check_makes_exactly_the_requests_that_it_states(signed_in, simulator):
    simulator.respond_with(attentive_model)
    plan = await plan_acceptance(signed_in, FULL, None)
    assert "10 small requests" in plan.describe()
    assert simulator.requests("responses") == []

    outcome = await run_acceptance(signed_in, plan)
    assert verdicts(outcome) == [Verdict.PASSED] * 7
    _, _, with_result, cancelled, large, *_ = simulator.requests("responses")
    assert outcome.requests == len(simulator.requests("responses")) == 10
    assert large.sent_size > 1 << 20
    image = base64.b64decode(large.body["input"][0]["content"][0]["image_url"].partition(",")[2])
    assert QImage.fromData(image).width() > 600
    assert outcome.tokens > 0
    kinds = [item.get("type") for item in with_result.body["input"]]
    assert kinds[-3:] == ["reasoning", "function_call", "function_call_output"]
    await until(lambda: cancelled.disconnected)


async def test_the_large_request_needs_a_model_that_takes_images(signed_in, simulator):
    for model in simulator.catalog["models"]:
        model["input_modalities"] = ["text"]
    plan = await plan_acceptance(signed_in, (LiveStep.TEXT, LiveStep.LARGE), None)
    outcome = await run_acceptance(signed_in, plan)
    assert (plan.requests, outcome.requests, verdicts(outcome)) == (1, 1, [Verdict.PASSED, Verdict.SKIPPED])


async def test_the_summary_uses_the_plugins_instruction_and_replaces_the_history(signed_in, simulator):
    simulator.respond_with(attentive_model)
    assert verdicts(await accept(signed_in, SUMMARY)) == [Verdict.PASSED] * 2
    summary, follow_up = simulator.requests("responses")
    instruction = (RESOURCES / "dsh-plugin" / "checkpoint.txt").read_text(encoding="utf-8")
    assert json.dumps(instruction) in json.dumps(summary.body["input"][-1])
    assert "parser.py" not in json.dumps(follow_up.body)


@pytest.mark.parametrize(
    ("trouble", "code"),
    [
        (lambda sim: sim.fail("responses", faults.usage_limit()), "USAGE_LIMIT_REACHED"),
        (lambda sim: sim.script(Reply(Eof())), "EMPTY_RESPONSE"),
    ],
)
async def test_the_first_failure_ends_it_and_is_not_retried(signed_in, simulator, trouble, code):
    trouble(simulator)
    outcome = await accept(signed_in, FULL + SUMMARY)
    assert outcome.findings[LiveStep.TEXT].code == code
    assert verdicts(outcome) == [Verdict.FAILED, *[Verdict.SKIPPED] * 8]
    assert len(simulator.requests("responses")) == outcome.requests == 1


async def test_what_was_not_shown_does_not_pass(signed_in, simulator):
    simulator.script("Hello.", "I would rather not.")
    assert (await accept(signed_in, FULL)).findings[LiveStep.TOOL].code == "ACCEPTANCE_FAILED"
    simulator.script(Reply(ToolCall("get_check_code")), "No idea.", "A checkpoint.", "No idea.")
    outcome = await accept(signed_in, (LiveStep.TOOL, *SUMMARY))
    assert verdicts(outcome) == [Verdict.WARNING, Verdict.PASSED, Verdict.WARNING]


async def test_a_long_reply_that_arrives_at_once_names_a_buffering_proxy(signed_in, simulator):
    numbers = "".join(f"{number}\n" for number in range(1, 401))
    simulator.script(Reply(Text([numbers])), "No.")
    outcomes = [await accept(signed_in, (LiveStep.CANCELLATION,)) for _ in range(3)]
    codes = [each.findings[LiveStep.CANCELLATION].code for each in outcomes]
    assert codes == ["REPLY_BUFFERED", "ACCEPTANCE_INCONCLUSIVE", None]


async def test_a_yes_holds_for_one_account_only(signed_in, simulator):
    plan = await plan_acceptance(signed_in, FULL, None)
    other = await sign_in(signed_in, lambda url: approve(url, "pro"), new=True)
    await signed_in.select_account(other.id)
    assert (await run_acceptance(signed_in, plan)).findings[LiveStep.TEXT].code == "ACCOUNT_CHANGED"
    assert simulator.requests("responses") == []


async def test_stopping_the_run_is_not_taken_for_the_cancellation_step(signed_in, simulator):
    simulator.script(Reply(Pause()))
    running = asyncio.ensure_future(accept(signed_in, (LiveStep.CANCELLATION, LiveStep.TEXT)))
    (record,) = await until(lambda: simulator.requests("responses"))
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: record.disconnected)
    assert len(simulator.requests("responses")) == 1


async def test_a_cache_that_does_not_work_is_a_warning_for_each_use(signed_in, simulator):
    simulator.respond_with(lambda record: simulator.cache.expire() or attentive_model(record))
    outcome = await accept(signed_in, CACHE)
    assert {(each.verdict, each.code) for each in outcome.findings.values()} == {
        (Verdict.WARNING, "CACHE_MISSED")
    }


async def test_the_fork_is_another_session_with_its_parents_key(signed_in, simulator):
    assert verdicts(await accept(signed_in, CACHE)) == [Verdict.PASSED] * 3
    assert len({each.headers["session_id"] for each in simulator.requests("responses")}) == 1


async def test_an_added_tool_that_is_refused_or_unused_does_not_pass(signed_in, simulator):
    simulator.respond_with(lambda _: "OK")
    assert (await accept(signed_in, CACHE)).findings[LiveStep.ADDED_TOOL].code == "ACCEPTANCE_INCONCLUSIVE"
    simulator.limits.additional_tools = False
    outcome = await accept(signed_in, CACHE)
    assert verdicts(outcome) == [Verdict.PASSED, Verdict.PASSED, Verdict.WARNING]
    assert "refused an added tool" in outcome.findings[LiveStep.ADDED_TOOL].message
    assert outcome.requests == 4


async def test_an_addition_that_hides_the_earlier_tools_does_not_pass(signed_in, simulator):
    simulator.respond_with(lambda record: "I cannot." if "Call the get_time" in str(record.body) else None)
    assert "an earlier one" in (await accept(signed_in, CACHE)).findings[LiveStep.ADDED_TOOL].message


async def test_a_fork_that_misses_on_websocket_is_cured_as_advised(signed_in):
    await signed_in.set_transport(TransportMode.WEBSOCKET)
    assert "Choose HTTP" in (await accept(signed_in, CACHE)).findings[LiveStep.FORK].next_step
    await signed_in.set_transport(TransportMode.HTTP)
    assert verdicts(await accept(signed_in, CACHE)) == [Verdict.PASSED] * 3
