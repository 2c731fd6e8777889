"""Mends the tool schemas that the service would refuse. No I/O.

One such schema fails every request. A mended schema accepts all that the original accepts, and DSH still
checks the arguments against the original. The result never varies, which keeps the prompt cache.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeGuard
from urllib.parse import unquote

import msgspec

from siwc_desktop.base.json_text import UNREADABLE, decode_mended

Schema = dict[str, Any]

_ANY_OBJECT = b'{"type":"object","properties":{}}'
_REFUSED_AT_ROOT = ("oneOf", "anyOf", "allOf", "enum", "const", "not")

# Only these keywords hold schemas. `default`, `enum` and the like hold data, which is left alone.
_HOLD_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
_HOLD_NAMED_SCHEMAS = {
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "dependencies",
    "dependentSchemas",
}
#: If the schema under the key accepts more, these keywords could refuse more, so they are dropped.
_UNSAFE_TO_KEEP = {"not": ("not",), "if": ("if", "then", "else"), "contains": ("maxContains",)}

# Escapes and character classes are matched so that a "(?=" inside them is skipped.
_LOOKAROUND = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|(\(\?<?[=!])", re.DOTALL)

_decoder = msgspec.json.Decoder()


@lru_cache(maxsize=1024)
def wire_schema(original: bytes) -> bytes:
    """The very same bytes if the service accepts them, or else a mended schema."""
    with suppress(*UNREADABLE):
        schema = decode_mended(_decoder, original)
        if isinstance(schema, dict) and schema:
            if _root_is_refused(schema) or _holds_refused(schema):
                return msgspec.json.encode(_Mender(schema).mend_root())
            with suppress(msgspec.DecodeError):  # The original holds half of a surrogate pair.
                _decoder.decode(original)
                return original
            return msgspec.json.encode(schema)
    return _ANY_OBJECT


def _root_is_refused(root: Schema) -> bool:
    is_object = root.get("type") == "object" and isinstance(root.get("properties"), dict)
    return not is_object or any(keyword in root for keyword in _REFUSED_AT_ROOT)


def _holds_refused(schema: Schema) -> bool:
    patterns = [schema.get("pattern", ""), *_mapping(schema.get("patternProperties"))]
    refused = _lacks_items(schema) or not all(map(_is_accepted_pattern, patterns))
    return refused or any(map(_holds_refused, _children(schema)))


def _children(schema: Schema) -> Iterator[Schema]:
    for key, value in schema.items():
        if key in _HOLD_NAMED_SCHEMAS:
            value = list(_mapping(value).values())
        elif key not in _HOLD_SCHEMAS:
            continue
        yield from (each for each in (_items(value) or [value]) if isinstance(each, dict))


def _lacks_items(schema: Schema) -> bool:
    kind = schema.get("type")
    return "items" not in schema and (kind == "array" or (isinstance(kind, list) and "array" in kind))


def _is_accepted_pattern(pattern: object) -> bool:
    """The service compiles a pattern with Python's `re`, and refuses lookaround."""
    if not isinstance(pattern, str):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, ValueError, OverflowError, RecursionError):
        return False
    return not any(_LOOKAROUND.findall(pattern))


def _mapping(value: object) -> Schema:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _both(first: Schema, second: Schema) -> Schema:
    """Two sets of properties that must both hold."""
    return first | {
        name: schema if first.get(name, {}) in ({}, schema) else {"allOf": [first[name], schema]}
        for name, schema in second.items()
    }


class _Mender:
    def __init__(self, root: Schema) -> None:
        self._root = root
        #: How many rules have been loosened so far. A reference counts too, as its target may have been.
        self._loosened = 0
        self._parameters_of: dict[int, tuple[Schema, list[str]]] = {}

    def mend_root(self) -> Schema:
        root = {key: value for key, value in self._root.items() if key not in _REFUSED_AT_ROOT}
        root["properties"], required = self._parameters(self._root)
        if required:
            root["required"] = required
        mended: Schema = self._mend(root | {"type": "object"})
        self._drop_broken_references(mended, mended)
        return mended

    def _parameters(self, schema: Schema) -> tuple[Schema, list[str]]:
        """The properties and required names, the branches' too, so that the model learns of them."""
        if id(schema) in self._parameters_of:
            return self._parameters_of[id(schema)]
        self._parameters_of[id(schema)] = {}, []  # For a branch that refers to itself.
        found: Schema = {}
        required = [name for name in _items(schema.get("required")) if isinstance(name, str)]
        for keyword in ("oneOf", "anyOf"):
            branches = self._of_each(_items(schema.get(keyword)))
            for name in dict.fromkeys(name for properties, _ in branches for name in properties):
                # A branch that does not name the property allows any value for it.
                values = (properties.get(name, {}) for properties, _ in branches)
                options = list({msgspec.json.encode(each): each for each in values}.values())
                found[name] = {"anyOf": options} if len(options) > 1 else options[0]
            required += [
                name for _, names in branches[:1] for name in names if all(name in b[1] for b in branches)
            ]
        target = _resolve(self._root, schema.get("$ref"))
        for properties, names in self._of_each([*_items(schema.get("allOf")), target]):
            found = _both(found, properties)
            required += names
        result = _both(found, _mapping(schema.get("properties"))), list(dict.fromkeys(required))
        self._parameters_of[id(schema)] = result
        return result

    def _of_each(self, branches: list[Any]) -> list[tuple[Schema, list[str]]]:
        return [self._parameters(each) if isinstance(each, dict) else ({}, []) for each in branches]

    def _mend(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return [self._mend(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        mended, dropped = {}, {"unevaluatedItems", "unevaluatedProperties"}
        for key, value in schema.items():
            before = self._loosened
            if key in _HOLD_SCHEMAS:
                value = self._mend(value)
            elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
                value = {name: self._mend(child) for name, child in value.items()}
            mended[key] = value
            if self._loosened > before:
                dropped.update(_UNSAFE_TO_KEEP.get(key, ()))
                if key == "oneOf":  # Two branches may now match.
                    dropped.add(key)
        if "oneOf" in dropped:
            mended.setdefault("anyOf", mended["oneOf"])
        if not _is_accepted_pattern(mended.get("pattern", "")):
            dropped.add("pattern")
        by_pattern = _mapping(mended.get("patternProperties"))
        if not all(map(_is_accepted_pattern, by_pattern)):
            mended["patternProperties"] = {k: v for k, v in by_pattern.items() if _is_accepted_pattern(k)}
            self._loosened += 1
            dropped.add("additionalProperties")
        if _lacks_items(mended):
            mended["items"] = {}
        self._loosened += "$ref" in mended or not dropped.isdisjoint(mended)
        return {key: value for key, value in mended.items() if key not in dropped}

    def _drop_broken_references(self, schema: Schema, root: Schema) -> None:
        """Drop each local reference whose target is gone, or is a root that now refuses other types."""
        target = _resolve(root, schema.get("$ref"))
        narrowed = target is root and self._root.get("type") != "object"
        if _is_pointer(schema.get("$ref")) and (target is None or narrowed):
            del schema["$ref"]
        for child in _children(schema):
            self._drop_broken_references(child, root)


def _is_pointer(reference: object) -> TypeGuard[str]:
    return isinstance(reference, str) and reference.partition("/")[0] == "#"


def _resolve(root: Schema, reference: object) -> object:
    """The target of a local JSON pointer, or None."""
    if not _is_pointer(reference):
        return None
    target: object = root
    for step in reference.split("/")[1:]:
        steps = (
            {str(n): each for n, each in enumerate(target)} if isinstance(target, list) else _mapping(target)
        )
        target = steps.get(unquote(step).replace("~1", "/").replace("~0", "~"))
    return target
