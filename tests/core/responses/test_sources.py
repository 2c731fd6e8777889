from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.core.responses.search.sources import (
    MAX_TITLE_LENGTH,
    choose_sources,
    clean_answer,
    clean_url,
)

STARTS = ["https://", "HTTP://", " https://", "javascript:", "file://", "//", "https:", ""]
HOSTS = ["a.example", "A.example:8", "[::1]", "例え.jp", "me@a.example", "a.example:x", ""]
PIECES = [*'/?&#()[] <"\\\n\t\x00\u202e%é', "utm_source=openai", "?utm_source=openai", "x=1", "p"]
urls = st.builds(
    lambda start, host, rest: start + host + "".join(rest),
    st.sampled_from(STARTS),
    st.sampled_from(HOSTS),
    st.lists(st.sampled_from(PIECES), max_size=6),
)
odd = st.one_of(st.none(), st.integers(), st.text(), st.lists(st.none(), max_size=1))
mentions = st.lists(st.tuples(urls | odd, odd), max_size=8)


@pytest.mark.parametrize(
    ("address", "cleaned"),
    [
        ("https://a.example/p?utm_source=openai", "https://a.example/p"),
        ("https://a.example/p?utm_source=openai&q=a%20b+c#top", "https://a.example/p?q=a%20b+c#top"),
        ("https://a.example/?utm_source=letter", "https://a.example/?utm_source=letter"),
        ("https://a.example/?not_utm_source=openai", "https://a.example/?not_utm_source=openai"),
        ("HTTPS://A.example?utm_source=chatgpt.com", "https://a.example/"),
        ("https://a.example/Ant_(band) 蚁", "https://a.example/Ant_(band)%20蚁"),
        ("https://a.example/a)b", "https://a.example/a%29b"),
        ("https://good.example@bad.example/", None),
        ("javascript:alert(1)", None),
        ("https://a.example/" + "x" * 3000, None),
    ],
)
def test_an_address_is_cleaned_or_dropped(address, cleaned):
    assert clean_url(address) == cleaned


@given(urls | odd)
def test_whatever_is_kept_is_one_untracked_web_address(address):
    if (url := clean_url(address)) is not None:
        parts = urlsplit(url)
        assert parts.scheme in ("http", "https")
        assert (bool(parts.hostname), parts.username) == (True, None)
        assert "utm_source=openai" not in parts.query.split("&")
        assert url.isprintable()
        assert " " not in url
        assert clean_url(url) == url


@given(mentions, st.lists(urls | odd, max_size=8), st.integers(0, 6))
def test_sources_are_the_cited_pages_then_the_others_each_once(cited, consulted, limit):
    pages = list(dict.fromkeys(filter(None, map(clean_url, [*(url for url, _ in cited), *consulted]))))
    sources, truncated = choose_sources("", cited, consulted, limit)
    assert ([source.url for source in sources], truncated) == (pages[:limit], len(pages) > limit)
    for title in filter(None, (source.title for source in sources)):
        assert not set(title) & set("[]\n\r\x1b\u202e")
        assert len(title) <= 6 * MAX_TITLE_LENGTH + 1  # An escape has up to six characters.


def test_a_link_counts_as_a_citation_only_if_the_search_found_its_page():
    answer = "[Ant](https://a.example/Ant_(band)?utm_source=openai), [made up](https://b.example/)."
    sources, _ = choose_sources(answer, [], ["https://c.example/", "https://a.example/Ant_(band)"], 8)
    assert [(each.url, each.title) for each in sources] == [
        ("https://a.example/Ant_(band)", "Ant"),
        ("https://c.example/", None),
    ]
    assert clean_answer(answer) == answer.replace("?utm_source=openai", "")


@given(st.lists(st.sampled_from([*"[]() ?&#x", "](https://a.example/"])).map("".join))
def test_an_answer_without_the_parameter_is_left_as_it_is(answer):
    assert clean_answer(answer) == answer


def test_the_services_citation_marks_do_not_reach_the_agent():
    marked = "It rained.\ue200cite\ue202turn0search1\ue202turn0news2\ue201 Then \ue200it stopped."
    assert clean_answer(marked) == "It rained. Then it stopped."
