"""What must not be copied into a bundle: a credential would leak, and a relative module would move."""

import re
from collections.abc import Iterator

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.yaml import Js, Node
from siwc_desktop.dsh.host.config_rows import Layer, Trail, plugins, walk

_SECRET_NAME = (
    r"(?:(?:api|access|private|secret)[-_]?key|secret|passw(?:or)?d|passphrase|token|authorization|cookie"
    r"|credentials?)"
)
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)
_SECRET_VALUE = re.compile(
    r"\b(?:sk-|gh[pousr]_|github_pat_|xox[abp]-|AKIA)[\w-]{16}"
    r"|\beyJ[\w-]{8,400}\.eyJ"
    r"|\bBearer (?=[\w.~+/-]{0,80}\d)[\w.~+/-]{12}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
    r"|://[^/\s:@]{0,200}:[^/\s@$]{1,400}@"
    rf"|[?&_-](?i:{_SECRET_NAME})=[\w%-]{{6}}"
)
_PLACEHOLDER = re.compile(r"(?:Bearer )?\$\{?\w+\}?")
_STRING_LITERAL = re.compile(r"""\s*(['"])[^'"]+\1\s*""")
_RELATIVE = re.compile(r"\.\.?(?:[/\\]|$)")


def check_portable(row: Node, name: str, source: Layer) -> None:
    """Refuse to copy `row`, the preset or backend called `name`, into a bundle."""
    for plugin in walk(plugins(row)):
        if _RELATIVE.match(plugin.module or ""):
            raise SiwcError(
                Code.COMPACTION_MODULE_RELATIVE, place=source.place(plugin.node, (name, *plugin.trail))
            )
    for node, trail in _credentials(row, (name,)):
        raise SiwcError(Code.COMPACTION_CREDENTIAL_EMBEDDED, place=source.place(node, trail))


def has_credential(row: Node) -> bool:
    return any(_credentials(row, ()))


def _credentials(node: Node, trail: Trail, named_secret: bool = False) -> Iterator[tuple[Node, Trail]]:
    value = node.value
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _credentials(child, (*trail, key), bool(_SECRET_KEY.search(key)))
    elif isinstance(value, list):
        after_flag = False
        for number, child in enumerate(value, 1):
            yield from _credentials(child, (*trail, child.text("id") or str(number)), after_flag)
            word = child.value if isinstance(child.value, str) else ""
            after_flag = word.startswith("--") and bool(_SECRET_KEY.search(word))
    elif _is_credential(value, named_secret):
        yield node, trail


def _is_credential(value: object, named_secret: bool) -> bool:
    if isinstance(value, Js):
        return bool(
            (named_secret and _STRING_LITERAL.fullmatch(value.source)) or _SECRET_VALUE.search(value.source)
        )
    if isinstance(value, str):
        literal = named_secret and value and not _PLACEHOLDER.fullmatch(value)
        return bool(literal or _SECRET_VALUE.search(value))
    return named_secret and type(value) is int and value > 999
