"""Errors that come from the service's answers, or from what the session holds."""

import json
from functools import partial

from siwc_desktop.simulator import (
    Drop,
    Eof,
    Event,
    Failed,
    Fault,
    Incomplete,
    Pause,
    Raw,
    Reasoning,
    Reply,
    Text,
    ToolCall,
    faults,
)
from siwc_desktop.simulator.faults import api_error
from tests.harness.advice.user import case
from tests.support.hosts import MODEL, is_summary

PLAN = "subscription_sharing_"
AGAIN = "Send the request again"
LONG = "Old words. " * 4000

#: These pass, or only OpenAI, an administrator or an update can cure them.
PASSING = {
    "ACCESS_DENIED": ("Ask your workspace's administrator", api_error(403, "access_denied")),
    "ACCOUNT_NOT_ACCEPTED": ("Try again later", api_error(401, PLAN + "invalid_user")),
    "ACCOUNT_UNAVAILABLE": ("Try again", api_error(503, PLAN + "user_unavailable")),
    "CLOUDFLARE_CHALLENGE": ("Wait", faults.cloudflare(403)),
    "RATE_LIMIT": ("Try again in 15 min", faults.rate_limit(900)),
    "REGION_UNSUPPORTED": ("The route may differ", faults.region_blocked()),
    "ROUTE_NOT_SUPPORTED": ("Update SIWC Desktop", api_error(403, PLAN + "route_not_supported")),
    "SERVICE_UNAVAILABLE": ("Try again", faults.cloudflare(520)),
    "UNEXPECTED_REDIRECT": ("login page", faults.redirect("/login")),
    "UNEXPECTED_STATUS": ("Try again", Fault(404)),
    "USAGE_LIMIT_REACHED": ("when the limit resets", faults.usage_limit()),
    "USAGE_UNAVAILABLE": ("Try again", api_error(503, PLAN + "usage_unavailable")),
}
ONCE = {
    "CONNECTION_LOST": ("Try again", Text(["Half", Drop()])),
    "EMPTY_RESPONSE": (AGAIN, Eof()),
    "OUTPUT_ITEM_MISSING": (
        AGAIN,
        Event({"type": "response.output_item.added", "output_index": 3, "item": {"type": "message"}}),
    ),
    "RESPONSE_FAILED": (AGAIN, Failed("never_seen_before")),
    "RESPONSE_INCOMPLETE": ("reword the request", Text(["Half", Incomplete("content_filter")])),
    "STREAM_INTERRUPTED": (AGAIN, Text(["Half", Eof()])),
    "STREAM_MALFORMED": (AGAIN, Raw(b"data: {\n\n")),
    "TOOL_ARGUMENTS_MALFORMED": (AGAIN, ToolCall("read", "{")),
    "TOOL_NAMESPACE_WRONG": (AGAIN, ToolCall("read", namespace="other")),
    "TOOL_UNDECLARED": (AGAIN, ToolCall("parallel")),
}
REFUSED_ON_ONE_MODEL = {
    "CAPABILITY_UNSUPPORTED": api_error(400, PLAN + "unsupported_capability"),
    "MODEL_NOT_AVAILABLE": api_error(400, "model_not_found"),
    "REPLAY_REFUSED": api_error(400, "invalid_encrypted_content"),
    "REQUEST_REFUSED": api_error(400, "invalid_value"),
}
BAD_ON_ONE_MODEL = {
    "REASONING_STATE_MISSING": Reply(Reasoning("Hm.", encrypted=False), "Answer."),
    "UNSUPPORTED_OUTPUT": Reply(
        Event(
            {
                "type": "response.output_item.added",
                "output_index": 0,
                "item": {"type": "image_generation_call"},
            }
        )
    ),
}
#: The setting, a value that is too low, and a reply that passes that value only.
PAST_A_LIMIT = {
    "EVENT_TOO_LARGE": ("maxEventBytes", 65_536, Reply(Text(["x" * 100_000]))),
    "OUTPUT_TOO_LARGE": ("maxOutputBytes", 65_536, Reply(Text(["x" * 1000] * 100))),
    "STREAM_IDLE_TIMEOUT": ("streamIdleTimeoutMs", 1000, Reply(Text(["Half", Pause(2), " and half."]))),
    "SIWC_STREAM_TOTAL_TIMEOUT_FROM_HEADERS": (
        "streamTotalTimeoutMs",
        300,
        Reply(Text(["Half", Pause(1), " and half."])),
    ),
}


def until_it_passes(fault, user):
    user.refuse(fault)
    yield
    user.service.clear_faults()


def once(step, user):
    user.service.script(Reply(step))
    yield


def refused_on_one_model(fault, user):
    user.refuse_here(fault, lambda record: record.body["model"])
    yield
    user.choose_another_model()


def bad_on_one_model(reply, user):
    user.answer_on_this_model(reply)
    yield
    user.choose_another_model()


def past_a_limit(setting, low, reply, user):
    user.set_policy(**{setting: low})
    user.answer_on_this_model(reply)
    yield
    user.siwc("policy", "set", f"{setting}={low * 100}")


for code, (advice, fault) in PASSING.items():
    case(code, advice)(partial(until_it_passes, fault))
for code, (advice, step) in ONCE.items():
    case(code, advice, lasts=False)(partial(once, step))
for code, fault in REFUSED_ON_ONE_MODEL.items():
    case(code, "another model")(partial(refused_on_one_model, fault))
for code, reply in BAD_ON_ONE_MODEL.items():
    case(code, "another model")(partial(bad_on_one_model, reply))
for code, (setting, *rest) in PAST_A_LIMIT.items():
    case(code, f"raise {setting}")(partial(past_a_limit, setting, *rest))


@case("SIWC_RESPONSE_HEADERS_TIMEOUT", "raise responseHeadersTimeoutMs")
def slow_headers(user):
    user.set_policy(responseHeadersTimeoutMs=300)
    user.refuse(Fault(delay=1))
    yield
    user.siwc("policy", "set", "responseHeadersTimeoutMs=30000")


@case("SIWC_ERROR_BODY_TIMEOUT", "Try again")
def slow_refusal(user):
    user.set_policy(catalogTimeoutMs=300)
    yield from until_it_passes(Fault(400, "half of it", hang_mid_body=True), user)


@case("RESPONSE_UNDECODABLE", "A proxy may be changing it")
def undecodable(user):
    yield from until_it_passes(Fault(200, b"not gzip", {"Content-Encoding": "gzip"}), user)


@case("TOOL_CALLS_INVALID", "choose another model", lasts=False)
def invalid_calls(user):
    user.answer_on_this_model(Reply(ToolCall("parallel")))
    user.set_retries(5)
    yield
    user.choose_another_model()


@case("CONTENT_REFUSED", "Send a reworded message", lasts=False)
def declined_message(user):
    user.change(user.service.limits, refused_words=["forbidden"])
    yield lambda: user.session.run("A forbidden subject.")


@case("MESSAGE_TOO_LARGE", "Send a shorter one", lasts=False)
def oversized_message(user):
    yield lambda: user.session.run("A pasted log. " * 100_000)


@case("CONTEXT_WINDOW_EXCEEDED", "Run /compact")
def overflow_without_automatic_compaction(user):
    user.session = user.host.session("manual")
    for _ in range(3):
        assert user.session.run(LONG).text
    user.change(user.service.limits, context_tokens=25_000)
    yield
    assert user.session.compact().summaries == [None]


@case("REQUEST_TOO_LARGE", "Run /compact")
def large_request_without_automatic_compaction(user):
    user.session = user.host.session("manual")
    for _ in range(3):
        assert user.session.run(LONG).text
    user.set_policy(maxRequestBytes=100_000)
    yield
    assert user.session.compact().summaries == [None]


@case("SIWC_COMPACTION_REQUIRED", "choose another model")
def no_summary_on_one_model(user):
    for _ in range(3):
        assert user.session.run(LONG).text
    user.change(user.service.limits, context_tokens=25_000)
    user.service.respond_with(
        lambda record: Reply(Text(" ")) if is_summary(record) and record.body["model"] == MODEL else "Answer."
    )
    yield
    user.choose_another_model()


@case("IMAGE_REFUSED", "Start a new session")
def image_refusal_that_no_omission_cures(user):
    user.refuse_here(api_error(400, "invalid_image"), lambda record: record.headers["session_id"])
    yield
    user.start_a_new_session()


@case("FILE_REFUSED", "Start a new session")
def file_refusal_that_no_omission_cures(user):
    user.refuse_here(api_error(400, "invalid_file"), lambda record: record.headers["session_id"])
    yield
    user.start_a_new_session()


@case("TOOL_SCHEMA_REFUSED", "Turn off the MCP server or plugin")
def more_refused_tools_than_sends(user):
    names = [f"odd{number}" for number in range(30)]
    user.session.command(f"/set-tools {json.dumps(names)}")
    user.change(user.service.limits, refused_tools=names)
    yield
    user.session.command("/set-tools []")


@case("MODEL_UNKNOWN", "Choose another model")
def retired_model(user):
    models = user.service.catalog["models"]
    user.change(user.service, catalog={"models": [each for each in models if each["slug"] != MODEL]})
    user.siwc("models")
    user.restart_bridge()
    yield
    user.choose_another_model()
    yield
    user.service.catalog = {"models": models}
    user.siwc("models")


@case("UNSUPPORTED_REASONING_EFFORT", "reasoning effort")
def retired_effort(user):
    """DSH may find this first, and then says it in its own words."""
    user.session.select(MODEL, reasoningEffort="high")
    (model,) = (each for each in user.service.catalog["models"] if each["slug"] == MODEL)
    levels = model["supported_reasoning_levels"]
    model["supported_reasoning_levels"] = [each for each in levels if each["effort"] != "high"]
    user.siwc("models")
    yield
    user.session.select(MODEL, reasoningEffort="low")
    yield
    model["supported_reasoning_levels"] = levels
    user.siwc("models")


@case("UNSUPPORTED_CONTENT", "Start a new session")
def image_from_another_providers_model(user):
    user.session.select("draws", "other")
    assert user.session.run("Draw.").outcome == "completed"
    user.session.select(MODEL)
    yield
    user.start_a_new_session()


def control_from_a_plugin(control, user):
    user.session.command(f"/add-controls {control}")
    yield
    user.session.command("/add-controls {}")
    user.start_a_new_session()


for code, control in {
    "UNSUPPORTED_MAX_TOKENS": '{"maxTokens": 100}',
    "UNSUPPORTED_TEMPERATURE": '{"temperature": 0.5}',
    "UNSUPPORTED_STOP": '{"stop": ["END"]}',
}.items():
    case(code, "Remove it from that plugin's row")(partial(control_from_a_plugin, control))
