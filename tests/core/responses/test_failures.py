import logging
import time
import traceback
from email.utils import formatdate

import msgspec
import pytest

from siwc_desktop.base.codes import Code, Reaction
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.core.accounts.store import Status
from siwc_desktop.core.responses.request.body import affinity
from siwc_desktop.dsh.bridge.host_types import host_failure
from siwc_desktop.simulator import Eof, Failed, Fault, Incomplete, Raw, Reply, Text, ToolCall, faults
from siwc_desktop.simulator.faults import api_error, detail_error
from tests.core.responses.helpers import (
    READ,
    ask,
    call,
    failure,
    message,
    request,
    result,
    set_policy,
    user,
)
from tests.support.waiting import until

PLAN = "subscription_sharing_"
#: The service's code and status, then our code, then the one that DSH gets if it differs.
CODES = [
    (PLAN + "usage_limit_exceeded", 429, "USAGE_LIMIT_REACHED"),
    (PLAN + "workplace_individual_usage_limit_exceeded", 429, "USAGE_LIMIT_REACHED"),
    (PLAN + "usage_unavailable", 503, "USAGE_UNAVAILABLE", "SERVER"),
    (PLAN + "user_unavailable", 503, "ACCOUNT_UNAVAILABLE", "SERVER"),
    (PLAN + "v2_user_unavailable", 503, "ACCOUNT_UNAVAILABLE", "SERVER"),
    (PLAN + "user_not_eligible", 403, "PLAN_NOT_ELIGIBLE"),
    (PLAN + "v2_user_not_eligible", 403, "PLAN_NOT_ELIGIBLE"),
    (PLAN + "unsupported_capability", 400, "CAPABILITY_UNSUPPORTED"),
    (PLAN + "route_not_supported", 403, "ROUTE_NOT_SUPPORTED"),
    (PLAN + "v2_route_not_supported", 403, "ROUTE_NOT_SUPPORTED"),
    (PLAN + "invalid_user", 401, "ACCOUNT_NOT_ACCEPTED"),
    (PLAN + "v2_invalid_user", 401, "ACCOUNT_NOT_ACCEPTED"),
    (PLAN + "v2_client_not_enabled", 403, "CLIENT_NOT_ENABLED"),
    ("chatpass_v2_scope_not_authorized", 403, "GRANT_NOT_AUTHORIZED"),
    ("chatpass_v2_invalid_authorization_context", 403, "GRANT_NOT_AUTHORIZED"),
    ("invalid_value", 400, "REQUEST_REFUSED"),
    ("unsupported_value", 400, "REQUEST_REFUSED"),
    ("invalid_parameter", 400, "REQUEST_REFUSED"),
    ("context_length_exceeded", 400, "CONTEXT_WINDOW_EXCEEDED"),
    ("server_is_overloaded", 503, "SERVICE_UNAVAILABLE", "SERVER"),
    ("server_error", 500, "SERVICE_UNAVAILABLE", "SERVER"),
    ("rate_limit_exceeded", 429, "RATE_LIMIT"),
    ("slow_down", 429, "RATE_LIMIT"),
    ("internal_server_error", 500, "SERVICE_UNAVAILABLE", "SERVER"),
    ("request_timeout", 408, "SERVICE_UNAVAILABLE", "SERVER"),
    ("hardened_oauth_rule_missing", 401, "ROUTE_NOT_SUPPORTED"),
    ("usage_limit_reached", 429, "USAGE_LIMIT_REACHED"),
    ("insufficient_quota", 429, "USAGE_LIMIT_REACHED"),
    ("credit_balance_exhausted", 429, "USAGE_LIMIT_REACHED"),
    ("usage_not_included", 429, "USAGE_LIMIT_REACHED"),
    ("budget_exhausted", 429, "USAGE_LIMIT_REACHED"),
    ("project_spend_limit_exceeded", 429, "USAGE_LIMIT_REACHED"),
    ("organization_usage_limit_exceeded", 429, "USAGE_LIMIT_REACHED"),
    ("deactivated_workspace", 402, "WORKSPACE_DEACTIVATED"),
    ("cyber_access_program_required", 403, "ACCESS_DENIED"),
    ("inference_hook_denied", 400, "CONTENT_REFUSED"),
    ("policy_capacity_unavailable", 400, "SERVICE_UNAVAILABLE", "SERVER"),
    ("invalid_prompt", 400, "CONTENT_REFUSED"),
    ("bio_policy", 400, "CONTENT_REFUSED"),
    ("invalid_image_format", 400, "IMAGE_REFUSED"),
    ("image_service_unavailable", 503, "SERVICE_UNAVAILABLE", "SERVER"),
    ("policy_service_timeout", 408, "SERVICE_UNAVAILABLE", "SERVER"),
]
BODIES = [
    (detail_error(400, "Store must be set to false"), "REQUEST_REFUSED"),
    (detail_error(400, "Unsupported parameter: temperature"), "REQUEST_REFUSED"),
    (detail_error(401, "Unauthorized"), "ACCOUNT_NOT_ACCEPTED"),
    (detail_error(403, "Forbidden"), "ACCESS_DENIED"),
    (detail_error(403, {"error_code": "access_denied"}), "ACCESS_DENIED"),
    (detail_error(503, "Unavailable"), "SERVICE_UNAVAILABLE", "SERVER"),
    (api_error(429, None, faults.USAGE_LIMIT_MESSAGE), "USAGE_LIMIT_REACHED"),
    (api_error(429, "rate_limit_exceeded", faults.USAGE_LIMIT_MESSAGE), "USAGE_LIMIT_REACHED"),
    (faults.usage_limit_as_type(), "USAGE_LIMIT_REACHED"),
    (
        Fault(429, {"error": {"type": "usage_limit_reached", "code": "rate_limit_exceeded"}}),
        "USAGE_LIMIT_REACHED",
    ),
    (api_error(429, None), "RATE_LIMIT"),
    (api_error(502, "file_backend_error"), "SERVICE_UNAVAILABLE", "SERVER"),
    (Fault(401, "cut short", drop_mid_body=True), "TIMEOUT"),
    (faults.cloudflare(520), "SERVICE_UNAVAILABLE", "SERVER"),
    (faults.cloudflare(403), "CLOUDFLARE_CHALLENGE"),
    (faults.region_blocked(), "REGION_UNSUPPORTED"),
    (faults.redirect("/v1/responses"), "UNEXPECTED_REDIRECT"),
    (Fault(413), "REQUEST_TOO_LARGE", "CONTEXT_WINDOW_EXCEEDED"),
    (Fault(404, b"\xff\xfe"), "UNEXPECTED_STATUS"),
    (Fault(400, {"error": {"code": [1], "message": 2, "param": {}}}), "REQUEST_REFUSED"),
    (Fault(400, b"[" * 50_000), "REQUEST_REFUSED"),
    (Fault(502, b"x" * (5 << 20), gzip=True), "SERVICE_UNAVAILABLE", "SERVER"),
    (Fault(403, "cut short", drop_mid_body=True), "ACCESS_DENIED"),
]


def check(error, *codes):
    reaction = host_failure(error)
    assert (error.code, reaction.code) == (codes[0], codes[-1])
    assert error.next_step
    assert error.next_step in reaction.message
    assert reaction.request_id


async def test_every_code_means_the_same_in_every_shape(signed_in, simulator):
    for code, status, *expected in CODES:
        simulator.fail("responses", api_error(status, code))
        error = await failure(signed_in)
        check(error, *expected)
        assert error.status == status
        for shape in ("nested", "flat", None):
            simulator.script(Reply(Failed(code, error_event=shape)))
            check(await failure(signed_in), *expected)
    assert len(simulator.requests("responses")) == 4 * len(CODES)
    assert simulator.requests("refresh") == []
    assert signed_in.read_accounts().active.status is Status.SIGNED_IN


async def test_bodies_without_a_code(signed_in, simulator):
    for fault, *expected in BODIES:
        simulator.fail("responses", fault)
        error = await failure(signed_in)
        check(error, *expected)
        assert error.status == fault.status
    assert len(simulator.requests("responses")) == len(BODIES)


async def test_a_refusal_names_the_field_but_only_in_our_own_words(signed_in, simulator):
    simulator.fail("responses", api_error(400, "invalid_value", param="tools[0].tools[3].parameters.secret"))
    assert (await failure(signed_in)).message.endswith(" tools[0].tools[3].parameters.")


async def test_an_empty_stream_and_a_lost_connection_are_left_for_the_host_to_retry(signed_in, simulator):
    simulator.script(Reply(Eof()))
    assert host_failure(await failure(signed_in)).code == "EMPTY_RESPONSE"
    simulator.fail("responses", Fault(drop=True))
    assert host_failure(await failure(signed_in)).code == "TRANSPORT"
    assert len(simulator.requests("responses")) == 2


def test_a_route_that_needs_mending_is_not_retried_and_nothing_is_null():
    reaction = host_failure(NetworkError(Code.CERTIFICATE_UNTRUSTED, "Cause.", "Step.", status=999))
    assert msgspec.to_builtins(reaction) == {
        "code": "CERTIFICATE_UNTRUSTED",
        "message": "CERTIFICATE_UNTRUSTED: Cause. Step.",
    }


async def test_a_refresh_that_may_work_later_is_left_for_the_host_to_retry(signed_in, simulator):
    await signed_in._parts.catalogs.get()
    simulator.expire_access_tokens()
    simulator.fail("refresh", Fault(503), times=None)
    assert host_failure(await failure(signed_in)).code == "SERVER"
    assert signed_in.read_accounts().active.status is Status.SIGNED_IN


async def test_retry_after_is_passed_on(signed_in, simulator):
    async def delay_for(value):
        simulator.fail("responses", api_error(429, "rate_limit_exceeded", headers={"Retry-After": value}))
        return host_failure(await failure(signed_in)).provider_retry_after_ms

    assert await delay_for("2") == 2000
    assert 3_000_000 < await delay_for(formatdate(time.time() + 3600, usegmt=True)) <= 3_600_000
    assert await delay_for("1e999") == 7 * 24 * 3_600_000
    for useless in ("0", "-1", "nan", "soon", formatdate(0, usegmt=True)):
        assert await delay_for(useless) is None


@pytest.mark.parametrize("in_stream", [False, True])
async def test_a_usage_limit_is_noted_until_the_next_success(signed_in, simulator, in_stream):
    if in_stream:
        simulator.script(Reply("Partly", Failed(faults.USAGE_LIMIT_CODE)))
    else:
        simulator.fail("responses", faults.usage_limit())
    assert USAGE_URL in host_failure(await failure(signed_in)).message
    assert signed_in.read_accounts().active.limit_reached_at
    await ask(signed_in)
    assert signed_in.read_accounts().active.limit_reached_at is None


@pytest.mark.parametrize(
    "refusal",
    [
        api_error(401, "token_expired"),
        api_error(401, "invalid_jwt"),
        detail_error(401, {"error_code": "invalid_token"}),
    ],
)
async def test_an_expired_token_gets_one_refresh_and_one_resend_and_then_is_waited_for(
    signed_in, simulator, refusal
):
    simulator.fail("responses", refusal, times=None)
    assert host_failure(await failure(signed_in)).hold
    first, second = simulator.requests("responses")
    assert first.headers["authorization"] != second.headers["authorization"]
    assert len(simulator.requests("refresh")) == 1


@pytest.mark.parametrize("code", ["token_expired", "invalid_token"])
async def test_a_token_refused_inside_a_reply_is_renewed_and_only_dsh_sends_again(signed_in, simulator, code):
    simulator.script(Reply("Partly", Failed(code)))
    assert (await failure(signed_in)).code.reaction is not Reaction.STOP
    assert (len(simulator.requests("responses")), len(simulator.requests("refresh"))) == (1, 1)
    await ask(signed_in)
    first, second = simulator.requests("responses")
    assert first.headers["authorization"] != second.headers["authorization"]


async def test_invalid_calls_are_retried_twice_in_each_step(signed_in, simulator):
    simulator.respond_with(lambda _: Reply(ToolCall("parallel")))

    async def codes(count, *messages, session="one"):
        asked = request(*messages, tools=[READ], sessionId=session)
        return [(await failure(signed_in, asked)).code for _ in range(count)]

    twice = ["TOOL_UNDECLARED"] * 2
    assert await codes(2, user("a")) == await codes(2, user("a"), session="two") == twice
    assert await codes(4, user("a"), user("b")) == [*twice, "TOOL_CALLS_INVALID", "TOOL_UNDECLARED"]

    # After a compaction, a later step can have as many messages as one that has succeeded.
    simulator.script(Reply("Done."))
    await ask(signed_in, request(user("a"), user("b"), tools=[READ], sessionId="one"))
    assert await codes(2, user("c"), user("d")) == twice


async def test_a_revoked_token_ends_the_grant(signed_in, simulator):
    simulator.fail("responses", api_error(401, "token_revoked"))
    assert host_failure(await failure(signed_in)).code == "SIGN_IN_REQUIRED"
    assert signed_in.read_accounts().active.status is Status.SIGN_IN_REQUIRED


async def test_a_withdrawn_model_reloads_the_catalog(signed_in, simulator):
    slug = request().model
    await signed_in._parts.catalogs.get()
    simulator.catalog["models"] = [each for each in simulator.catalog["models"] if each["slug"] != slug]
    assert (await failure(signed_in)).code == "MODEL_NOT_AVAILABLE"
    await until(lambda: signed_in._parts.catalogs.cached().find(slug) is None)


async def test_no_secret_reaches_a_log_an_error_or_a_file(signed_in, simulator, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    await set_policy(signed_in, timing=True)
    canary = "CANARY"
    history = [user(canary), message("assistant", call()), result("call_1", canary)]
    asked = request(*history, system=canary, sessionId=canary, tools=[READ])
    http = [api_error(400, canary, canary, canary), detail_error(403, canary), Fault(520, canary)]
    streamed = [
        Failed(canary, canary, canary),
        Incomplete(canary),
        ToolCall(canary),
        ToolCall("read", canary),
        ToolCall("read", namespace=canary),
        Raw(b'data: {"type":"response.completed","response":"CANARY"}\n\n'),
        Raw(b"data: CANARY\xff\n\n"),
        Text([canary, Eof()]),
    ]
    for fault in http:
        simulator.fail("responses", fault)
    simulator.script(*map(Reply, streamed), canary)
    errors = [await failure(signed_in, asked) for _ in [*http, *streamed]]
    await ask(signed_in, asked)
    await signed_in.aclose()

    assert all(isinstance(error, SiwcError) for error in errors)
    said = [
        f"{error!r} {vars(error)} {host_failure(error)} {traceback.format_exception(error)}"
        for error in errors
    ]
    timing = "".join(path.read_text("utf-8") for path in signed_in._parts.timing.folder.glob("*.jsonl"))
    assert timing.count("SIWC_TIMING") == len(errors) + 1
    evidence = "".join([*said, timing, caplog.text, *capfd.readouterr()])
    account = signed_in.read_accounts().active_id
    for secret in [canary, account, affinity(account, canary), *simulator.issued_tokens]:
        assert secret not in evidence


@pytest.mark.parametrize(
    ("words", "delay_ms", "step"),
    [
        ("Please try again in 30s.", 30_000, "Try again in a moment."),
        ("Try again in 1.5 seconds", 1500, "Try again in a moment."),
        ("Please retry after 30 seconds.", 30_000, "Try again in a moment."),
        ("Try again in 1 hour and 30 minutes.", 5_400_000, "Try again in 90 min."),
        ("try again in 28ms. See the docs", 28, "Try again in a moment."),
        ("Try again in 14m30s", 870_000, "Try again in 14.5 min."),
        ("Try again in a while", None, "Try again in a moment."),
    ],
)
async def test_a_delay_that_only_the_text_states_is_honoured(signed_in, simulator, words, delay_ms, step):
    simulator.script(Reply(Failed("rate_limit_exceeded", words)))
    error = await failure(signed_in)
    assert (error.retry_after_ms, error.next_step) == (delay_ms, step)
