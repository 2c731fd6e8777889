import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from siwc_desktop.core.responses.request.body import build_body, encode_body
from siwc_desktop.core.responses.request.conversation import decode_request
from siwc_desktop.core.responses.request.schemas import wire_schema
from siwc_desktop.simulator.faults import api_error
from siwc_desktop.simulator.validation import check_schema
from siwc_desktop.simulator.wire import RefusedError
from tests.core.responses.helpers import MODEL, ORIGIN, READ, VEGA, ask, failure, request

TEXT = {"type": "string"}


def an_object(**properties):
    return {"type": "object", "properties": properties}


def mended(schema):
    return json.loads(wire_schema(json.dumps(schema).encode()))


REFUSED = [
    (
        an_object(number=TEXT) | {"anyOf": [{"required": ["number"]}, {"required": ["email"]}]},
        an_object(number=TEXT),
    ),
    (an_object(title=TEXT | {"pattern": r"^\p{L}+$"}), an_object(title=TEXT)),
    (an_object(title=TEXT | {"pattern": "(?a)(?u)x"}), an_object(title=TEXT)),
    (an_object(a=TEXT | {"pattern": "(?<n>a)"}, b={"pattern": r"[\w-.]"}), an_object(a=TEXT, b={})),
    (
        an_object(email=TEXT | {"pattern": r"^(?!\.)[a-z.]+$"}, tags={"type": ["array", "null"]}),
        an_object(email=TEXT, tags={"type": ["array", "null"], "items": {}}),
    ),
    ({"properties": {"a": TEXT}}, an_object(a=TEXT)),
    ({"type": "object"}, an_object()),
    (
        {"allOf": [an_object(a=TEXT) | {"required": ["a"]}, an_object(b=TEXT)], "required": ["b"]},
        an_object(a=TEXT, b=TEXT) | {"required": ["b", "a"]},
    ),
    (
        {"anyOf": [{"allOf": [an_object(a=TEXT), {"required": ["a", name]}]} for name in "bc"]},
        an_object(a=TEXT) | {"required": ["a"]},
    ),
    ({"anyOf": [{"$ref": "#"}, an_object(a=TEXT)]}, an_object(a={"anyOf": [{}, TEXT]})),
    (
        {"oneOf": [an_object(kind={"const": "a"}, size=TEXT), {"$ref": "#/$defs/b"}]}
        | {"$defs": {"b": an_object(kind={"const": "b"})}},
        an_object(kind={"anyOf": [{"const": "a"}, {"const": "b"}]}, size={"anyOf": [TEXT, {}]})
        | {"$defs": {"b": an_object(kind={"const": "b"})}},
    ),
    (
        an_object(rows={"type": "array", "items": {"anyOf": [an_object(cells={"type": "array"})]}}),
        an_object(
            rows={"type": "array", "items": {"anyOf": [an_object(cells={"type": "array", "items": {}})]}}
        ),
    ),
    (
        {"type": "object", "patternProperties": {r"\p{L}": TEXT, "^x": TEXT}, "additionalProperties": False},
        an_object() | {"patternProperties": {"^x": TEXT}},
    ),
    (
        {"allOf": [an_object(a=TEXT, b={"$ref": "#/allOf/0/properties/a", "description": "B"})]},
        an_object(a=TEXT, b={"description": "B"}),
    ),
]


@pytest.mark.parametrize(("original", "expected"), REFUSED)
def test_a_refused_schema_is_mended(original, expected):
    with pytest.raises(RefusedError):
        check_schema(original, "tool", "parameters")
    assert mended(original) == expected


async def test_the_service_accepts_the_mended_tools(signed_in, simulator):
    tools = [{"name": f"tool{n}", "parameters": original} for n, (original, _) in enumerate(REFUSED)]
    await ask(signed_in, request(tools=tools))
    assert simulator.requests("responses")[0].status == 200


def test_a_sound_schema_is_sent_byte_for_byte():
    schema = (
        rb'{ "properties":{"pattern":{"type":"string","pattern":"^\\(?=[(?!]","default":"\u00e9"},'
        rb'"data":{"default":{"type":"array","pattern":"\\p{L}"},"enum":[{"pattern":"(?=a)"}],"maximum":1e+21}},'
        rb'"unevaluatedProperties":false,"type":"object"}'
    )
    start = (
        b'{"model":"%s","messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]}]' % MODEL.encode()
    )
    asked = decode_request(start + b',"tools":[{"name":"a","parameters":' + schema + b"}]}")
    assert schema in encode_body(build_body(asked, VEGA, None, ORIGIN), 1 << 20)


@pytest.mark.parametrize(
    "odd", [b"", b"null", b"true", b"{}", b"[]", b'{"not":' * 500_000 + b"{}" + b"}" * 500_000]
)
def test_what_is_no_usable_schema_becomes_any_object(odd):
    assert json.loads(wire_schema(odd)) == an_object()


def test_half_of_a_surrogate_pair_is_not_sent():
    assert mended({"type": "object", "description": "cut \ud83d"})["description"] == "cut \ufffd"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (
            api_error(400, "invalid_function_parameters", param="tools[0].tools[1].parameters"),
            "the tool find_order, from the MCP server shop.",
        ),
        (api_error(400, None, "Invalid schema for function 'read': SECRET"), "the tool read."),
        (api_error(400, None, "Invalid schema for function 'SECRET': no"), "one of the tools."),
        (api_error(400, "invalid_json_schema", param="tools[0].tools[7]"), "one of the tools."),
    ],
)
async def test_a_refusal_names_the_tool_and_its_server(signed_in, simulator, fault, words):
    simulator.fail("responses", fault)
    error = await failure(signed_in, request(tools=[READ, READ | {"name": "mcp__shop__find_order"}]))
    assert (error.code, error.message.endswith(words)) == ("TOOL_SCHEMA_REFUSED", True), error


# Python's re must be able to judge the original, so the refused patterns here are lookarounds.
NAMES = st.sampled_from("ab")
PATTERNS = st.sampled_from(["^a", "^(?!a)", "(?<=a)b", "^(?=b)"])
REFERENCES = st.sampled_from(["#/$defs/shared", "#/$defs/shared/not", "#/$defs/shared/oneOf/0"])
RULES = st.one_of(
    st.fixed_dictionaries({"pattern": PATTERNS}),
    st.fixed_dictionaries({"type": st.sampled_from(["string", "array", "object", ["array", "string"]])}),
    st.fixed_dictionaries({"required": st.lists(NAMES, max_size=1)}),
    st.sampled_from([{"additionalProperties": False}, {"unevaluatedProperties": False}, {"const": "a"}]),
)


def merged(parts):
    return {key: value for part in parts for key, value in part.items()}


def schemas(leaves):
    def around(inner):
        keywords = st.one_of(
            leaves,
            st.dictionaries(st.sampled_from(["not", "if", "items", "propertyNames"]), inner, max_size=1),
            st.fixed_dictionaries({"if": inner, "then": inner, "else": inner}),
            st.fixed_dictionaries({"contains": inner, "minContains": st.just(0), "maxContains": st.just(0)}),
            st.fixed_dictionaries({"properties": st.dictionaries(NAMES, inner, min_size=1)}),
            st.fixed_dictionaries({"patternProperties": st.dictionaries(PATTERNS, inner, min_size=1)}),
            st.dictionaries(
                st.sampled_from(["oneOf", "anyOf", "allOf"]),
                st.lists(inner, min_size=1, max_size=2),
                max_size=1,
            ),
        )
        return st.lists(keywords, min_size=1, max_size=3).map(merged)

    return st.recursive(leaves, around, max_leaves=6)


STRINGS = ["a", "b", "ab"]
VALUES = [1, *STRINGS, *([each] for each in STRINGS), {}, *({key: each} for key in "ab" for each in STRINGS)]
ARGUMENTS = [{}, *({key: value} for key in "ab" for value in VALUES), {"a": "a", "b": "b"}]
SHARED = {"not": {"pattern": "^(?=b)"}, "oneOf": [{"pattern": "^(?!a)"}, {"pattern": "^a"}]}
LEAVES = RULES | st.fixed_dictionaries({"$ref": REFERENCES})


@settings(max_examples=150)
@given(schemas(LEAVES), schemas(LEAVES) | st.just({"$ref": "#"}))
@example({}, {"not": {"$ref": "#/$defs/shared/not"}})
def test_whatever_the_original_accepts_the_mended_one_accepts(root, first):
    original = {"properties": {"a": first}, "$defs": {"shared": SHARED}} | root
    result = mended(original)
    check_schema(result, "tool", "parameters")
    assert mended(result) == result
    before, after = Draft202012Validator(original), Draft202012Validator(result)
    assert [each for each in ARGUMENTS if before.is_valid(each) and not after.is_valid(each)] == []


def test_a_property_that_two_branches_describe_keeps_both_descriptions():
    schema = {"allOf": [an_object(a=TEXT), an_object(a={"description": "A"})], "properties": None}
    mended = json.loads(wire_schema(json.dumps(schema).encode()))
    assert mended["properties"] == {"a": {"allOf": [TEXT, {"description": "A"}]}}
    assert json.loads(wire_schema(b'{"type": "object", "properties": null}'))["properties"] == {}
