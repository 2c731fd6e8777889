import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.policy.formats import Format, read_bytes, read_file, read_text, write_text
from siwc_desktop.core.policy.rules import entries_of, review
from tests.core.policy.strategies import policies

MEANT = {"responseHeadersTimeoutMs": 180_000, "maxRetries": 1}
TEXTS = [
    '{"responseHeadersTimeoutMs":180000,"maxRetries":1}',
    '\t{\n\t"requestPolicy": {\n\t\t"responseHeadersTimeoutMs":\t180000,\n\t\t"maxRetries": 1,\n\t}\n}\n',
    '// 超时 "long"\n{ /* a\nb */ "responseHeadersTimeoutMs": "3 min", // it\'s\n"maxRetries": 1 }',
    "responseHeadersTimeoutMs:\u00a03min\nmaxRetries: 1",
    "# /* and //\n---\nrequestPolicy:\n\tresponseHeadersTimeoutMs:\t180s # */\n\tmaxRetries: 1\n",
    '{"version": 1, "language": "en", "requestPolicy": {"responseHeadersTimeoutMs": 1.8e5, "maxRetries": 1}}',
]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize(("bom", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_file_reads_the_same_however_it_was_saved(text, bom, ending):
    data = (bom + text.replace("\n", ending)).encode()
    assert review(read_bytes(data, "policy").entries).accepted() == MEANT


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("maxRetries: 1".encode("utf-16"), "not UTF-8"),
        ("# 超时\nmaxRetries: 1".encode("gbk"), "not UTF-8"),
        (b'{"maxRetries": 1,\n"maxRetries": 2}', "line 2.*repeated"),
        (b'{"maxRetries": 1', "line"),
        (b"requestPolicy:\n\tmaxRetries: 1\n  timing: true", "line 3.*tabs or with spaces"),
        (b"maxRetries=1", "line 1.*key: value"),
        (b"requestPolicy: [1]", "key: value"),
        (b" \r\n# nothing", "is empty"),
        (b"version: 2\nmaxRetries: 1", "version"),
        (b"[" * 500, "100 levels"),
        (b"maxRetries: 1\n" + b"#" * 2**20, "larger than 1 MiB"),
        (b"maxRetries: !!js 1+1", "Must be a number"),
        (b"requestPolicy: {}\nmaxRetries: 1", "belongs under requestPolicy"),
        (b"requestPolcy:\n  maxRetries: 1", "Did you mean requestPolicy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(SiwcError, match=cause):
        review(read_bytes(data, "policy").entries).accepted()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SiwcError, match=r"absent\.yml does not exist"):
        read_file(tmp_path / "absent.yml")


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("timing: true", {"timing": True, "maxEventBytes": 9}),
        ("{}", {"maxEventBytes": 9}),
        ("limits: {}", {"maxRetries": 2}),
        ("requestPolicy:\nlimits:", {}),
    ],
)
def test_an_import_replaces_only_the_sections_that_it_has(text, result):
    saved = entries_of({"maxRetries": 2, "maxEventBytes": 9})
    assert review(read_text(text, "policy").over(saved)).accepted() == result


@given(policies, st.sampled_from(Format), st.booleans())
def test_what_is_written_reads_back(policy, form, versioned):
    entries = entries_of(policy)
    again = read_text(write_text(entries, form, versioned=versioned), "policy").entries
    assert review(again).values == review(entries).values
    assert again.keys() == entries.keys()


@given(st.lists(st.sampled_from([*'{}[]:,"#\t\n -&*/1', "maxRetries", "limits", "requestPolicy", "version"])))
def test_any_text_is_read_or_refused_in_our_words(pieces):
    try:
        entries = read_text("".join(pieces), "policy").entries
    except SiwcError:
        return
    for form in Format:
        assert review(read_text(write_text(entries, form), "policy").entries).values == review(entries).values
