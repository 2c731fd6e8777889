"""The pages behind a search's answer. All of it comes from the web, so none is trusted. No I/O."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from urllib.parse import urlsplit

from siwc_desktop.base.text import printable
from siwc_desktop.core.responses.reply.chunks import WebSource

MAX_URL_LENGTH = 2048
MAX_TITLE_LENGTH = 300

#: A URL and a title, as the service gave them.
Mention = tuple[object, object]

_TRACKING = ("utm_source=openai", "utm_source=chatgpt.com")
_LINK = re.compile(r"\[([^\[\]\n]{0,1000}+)\]\((https?://(?:[^\s()\[\]]|\([^\s()\[\]]*+\))++)\)")
_MARK = re.compile("\ue200[^\ue200\ue201]*+\ue201|[\ue200-\ue206]")
# DSH writes each source as a Markdown link, which these characters could end early.
_IN_A_URL = str.maketrans({" ": "%20", "<": "%3C", ">": "%3E", '"': "%22"})
_IN_A_TITLE = str.maketrans("[]", "()")
_NESTED_PARENTHESES = re.compile(r"(?:[^()]|\([^()]*+\))*+")


def choose_sources(
    answer: str, cited: Iterable[Mention], consulted: Sequence[object], limit: int
) -> tuple[list[WebSource], bool]:
    """Each page once, the cited ones first, and whether more were left out."""
    found: dict[str, WebSource] = {}
    for address, name in chain(cited, _linked(answer, consulted), ((url, None) for url in consulted)):
        if (url := clean_url(address)) is None:
            continue
        if url not in found and len(found) == limit:
            return list(found.values()), True
        if url not in found or found[url].title is None:
            found[url] = WebSource(url, _title(name))
    return list(found.values()), False


def clean_url(address: object) -> str | None:
    """One spelling for a web page's address, without the service's tracking. None for anything else."""
    if not (isinstance(address, str) and len(address) <= MAX_URL_LENGTH and address.isprintable()):
        return None
    url = _untracked(address.strip(" "))
    try:
        parts = urlsplit(url)
        _ = parts.port  # It raises for one that is no number.
    except ValueError:
        return None
    # A user name or a backslash can make an address seem to be on another host.
    if parts.scheme not in ("http", "https") or not parts.hostname or set(parts.netloc) & set('@\\ <>"()'):
        return None
    rest = url[len(f"{parts.scheme}://{parts.netloc}") :].translate(_IN_A_URL)
    if not _NESTED_PARENTHESES.fullmatch(rest):
        rest = rest.replace("(", "%28").replace(")", "%29")
    return f"{parts.scheme}://{parts.netloc.lower()}/{rest.removeprefix('/')}"


def clean_answer(answer: str) -> str:
    """Without the service's citation marks. The agent copies the links, so they lose their tracking too."""
    return _LINK.sub(lambda link: f"[{link[1]}]({_untracked(link[2])})", _MARK.sub("", answer))


def _linked(answer: str, consulted: Sequence[object]) -> Iterator[Mention]:
    """An answer can link to pages and cite none. A link that the search did not find may be invented."""
    if links := _LINK.findall(answer):
        known = {_untracked(url) for url in consulted if isinstance(url, str)}
        yield from ((url, title) for title, url in links if _untracked(url) in known)


def _untracked(url: str) -> str:
    if "utm_source=" not in url:
        return url
    page, mark, fragment = url.partition("#")
    path, _, query = page.partition("?")
    kept = "&".join(pair for pair in query.split("&") if pair not in _TRACKING)
    return f"{path}{'?' if kept else ''}{kept}{mark}{fragment}"


def _title(name: object) -> str | None:
    return printable(name, MAX_TITLE_LENGTH).translate(_IN_A_TITLE) or None if isinstance(name, str) else None
