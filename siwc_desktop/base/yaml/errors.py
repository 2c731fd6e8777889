"""Says why libyaml refused a text in terms of what the user wrote, as its own messages are unclear."""

import re

import yaml

from siwc_desktop.base.i18n import tr


def unsupported_form(error: yaml.MarkedYAMLError, text: str, offset: int) -> str | None:
    """How to rewrite something that js-yaml may well read, but libyaml cannot."""
    words, before = f"{error.problem} {error.context}", text[max(0, offset - 1000) : offset]
    if "block scalar" in words and re.search(r"[|>][-+]?[ \t]*(?:#.*)?[\r\n][ \r\n]* \Z", before):
        return tr("The block's first line starts with a tab. Write that text in double quotes instead.")
    if re.search("scanning an (?:anchor|alias)", words) and text[offset : offset + 1].strip():
        return tr("Name the anchor with ASCII letters, digits, - and _ only.")
    if "unexpected ':'" in words or ("flow node" in words and text.startswith(":", offset)):
        return tr("Between brackets, put a space after the colon, or quote the text that holds it.")
    if "Unicode character escape" in words and re.match("[dD][89abAB]", text[offset : offset + 2]):
        return tr("Write the character itself instead of its surrogate pair.")
    return None


def likely_mistake(text: str, offset: int) -> str | None:
    before = text[max(0, offset - 1000) : offset]
    lines = (before + text[offset : offset + 200].partition("\n")[0]).split("\n")
    if re.match(r"[ -]*\t", lines[-1]):
        return tr("it is indented with a tab instead of spaces")
    if text.startswith("@", offset):
        return tr("a name that starts with @ needs quotes")
    if re.search(r"(?m)^\[\][ \t\r]*(#.*)?$", before):
        return tr("rows follow a lone [], which must be deleted once there is a row")
    if re.search("[\u00a0\u3000]|^[ -]*\\w+\uff1a", "\n".join(lines[-2:]), re.MULTILINE):
        return tr("it or the line above has a no-break or full-width space, or a full-width colon")
    return None
