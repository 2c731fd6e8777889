"""The rules that a Responses request must keep, refused in the service's own error shapes."""

import re
import warnings
from collections.abc import Iterator
from typing import Any, TypeVar

from siwc_desktop.simulator.limits import Limits
from siwc_desktop.simulator.pdfs import MAX_FILE_BYTES, check_file
from siwc_desktop.simulator.seal import Seal
from siwc_desktop.simulator.wire import Json, RefusedError, error_body

T = TypeVar("T")

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
#: Any other field is refused, which covers all that the service documents as forbidden.
_FIELDS = frozenset(
    {
        "model",
        "store",
        "stream",
        "input",
        "instructions",
        "reasoning",
        "include",
        "prompt_cache_key",
        "tools",
        "tool_choice",
        "parallel_tool_calls",
        "text",
        "service_tier",
    }
)
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_IMAGE_URL = re.compile(r"data:image/(png|jpeg|webp|gif);base64,[A-Za-z0-9+/]+=*|https://.+")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies")
_UNSUPPORTED = "subscription_sharing_unsupported_capability"


def _detail(text: str) -> RefusedError:
    return RefusedError(400, {"detail": text})


def _invalid(param: str, message: str, code: str | None = "invalid_value") -> RefusedError:
    return RefusedError(400, error_body(code, message, param))


def _typed(value: object, kind: type[T], param: str) -> T:
    if not isinstance(value, kind):
        raise _invalid(param, f"Missing or invalid type for '{param}'.", "invalid_type")
    return value


def _one_of(value: object, allowed: tuple[str | None, ...], param: str) -> None:
    if value not in allowed:
        raise _invalid(param, f"Invalid value: {value!r}.")


def _name(value: object, param: str) -> str:
    name = _typed(value, str, param)
    if not _NAME.fullmatch(name):
        raise _invalid(param, f"Invalid '{param}': it must match {_NAME.pattern}.")
    return name


def check_schema(root: Any, tool: str, param: str) -> None:
    def refused(reason: str) -> RefusedError:
        return _invalid(
            param, f"Invalid schema for function '{tool}': {reason}.", "invalid_function_parameters"
        )

    if _typed(root, dict, param).get("type") != "object":
        raise refused("schema must be a JSON Schema of type object")
    if root.keys() & {"oneOf", "anyOf", "allOf", "enum", "const", "not"}:
        raise refused("schema must not have a combination at the top level")
    if "properties" not in root:
        raise refused("object schema missing properties")
    for schema in _subschemas(root):
        kind = schema.get("type")
        if "array" in (kind if isinstance(kind, list) else [kind]) and "items" not in schema:
            raise refused("array schema missing items")
        for pattern in (schema.get("pattern", ""), *schema.get("patternProperties", ())):
            try:
                with warnings.catch_warnings(action="ignore"):
                    re.compile(pattern)
            except (re.error, TypeError, ValueError):
                raise refused(f"{pattern!r} is not a 'regex'") from None
            if re.search(r"\(\?<?[=!]", re.sub(r"\[.*?\]", "", re.sub(r"\\.", "x", pattern))):
                raise _invalid(
                    "tools", "Invalid JSON schema: regex lookaround is not supported.", "invalid_json_schema"
                )


def _subschemas(value: object) -> Iterator[Json]:
    if isinstance(value, list):
        for each in value:
            yield from _subschemas(each)
    elif isinstance(value, dict):
        yield value
        for key, child in value.items():
            if key in _SCHEMA_MAPS and isinstance(child, dict):
                yield from _subschemas(list(child.values()))
            elif key not in ("default", "enum", "const", "examples") and not key.startswith("x-"):
                yield from _subschemas(child)


def find_model(body: object, catalog: Json) -> Json:
    slug = _typed(body, dict, "body").get("model")
    for model in catalog["models"]:
        if isinstance(model, dict) and model.get("slug") == slug:
            return model
    raise _detail(f"The '{slug}' model is not supported when using Codex with a ChatGPT account.")


class RequestCheck:
    """Checks one request on construction, and remembers the namespace of each declared tool."""

    def __init__(self, body: Json, model: Json, seal: Seal, limits: Limits) -> None:
        self.namespaces: dict[str, str | None] = {}
        self._model = model
        self._seal = seal
        self._limits = limits
        self._images = 0
        self._file_bytes = 0
        self._effort: str | None = None
        self._settings(body)
        self._reasoning(_typed(body.get("reasoning", {}), dict, "reasoning"))
        self._text(_typed(body.get("text", {}), dict, "text"))
        self._tools(body.get("tools", []), "tools", namespace=None)
        self._input(body.get("input"))

    def _settings(self, body: Json) -> None:
        for name in body:
            if name not in _FIELDS:
                raise _detail(f"Unsupported parameter: {name}")
        if body.get("store") is not False:
            raise _detail("Store must be set to false")
        if body.get("stream") is not True:
            raise _detail("Stream must be set to true")
        _typed(body.get("instructions", ""), str, "instructions")
        if len(_typed(body.get("prompt_cache_key", ""), str, "prompt_cache_key")) > 64:
            raise _invalid("prompt_cache_key", "String too long.", "string_above_max_length")
        for name in _typed(body.get("include", []), list, "include"):
            _one_of(name, ("reasoning.encrypted_content", "web_search_call.action.sources"), "include")
        _one_of(body.get("service_tier"), (None, "auto", "default", "priority"), "service_tier")
        _one_of(body.get("tool_choice"), (None, "auto", "none", "required"), "tool_choice")

    def _reasoning(self, reasoning: Json) -> None:
        effort, summary = reasoning.get("effort"), reasoning.get("summary")
        _one_of(effort, (None, *EFFORTS), "reasoning.effort")
        self._effort = effort
        _one_of(summary, (None, "auto", "concise", "detailed"), "reasoning.summary")
        levels = self._model.get("supported_reasoning_levels") or []
        if effort and effort not in [level["effort"] for level in levels]:
            message = f"Unsupported value: '{effort}' is not supported with this model."
            raise _invalid("reasoning.effort", message, "unsupported_value")
        if summary and self._model.get("supports_reasoning_summary_parameter") is False:
            message = "Reasoning summaries are not supported with this model."
            raise _invalid("reasoning.summary", message, "invalid_parameter")

    def _text(self, text: Json) -> None:
        for name in text.keys() - {"verbosity", "format"}:
            raise _invalid(f"text.{name}", f"Unknown parameter: 'text.{name}'.", "unknown_parameter")
        verbosity = text.get("verbosity")
        _one_of(verbosity, (None, "low", "medium", "high"), "text.verbosity")
        if verbosity not in (None, "medium") and not self._model.get("support_verbosity"):
            message = f"Unsupported value: '{verbosity}' is not supported with this model."
            raise _invalid("text.verbosity", message, "unsupported_value")

    def _tools(self, tools: object, param: str, namespace: str | None) -> None:
        for index, tool in enumerate(_typed(tools, list, param)):
            where = f"{param}[{index}]"
            kind = _typed(tool, dict, where).get("type")
            if kind == "namespace" and namespace is None:
                _typed(tool.get("description"), str, f"{where}.description")
                if not tool.get("tools"):
                    raise _invalid(f"{where}.tools", "A namespace needs tools.", "empty_array")
                self._tools(tool["tools"], f"{where}.tools", _name(tool.get("name"), where))
            elif kind in ("function", "custom"):
                name = _name(tool.get("name"), f"{where}.name")
                if (name, namespace) in self.namespaces.items():
                    raise _invalid(f"{where}.name", f"Duplicate tool name '{name}'.")
                if name in self._limits.refused_tools:
                    message = f"Invalid schema for function '{name}'."
                    raise _invalid(f"{where}.parameters", message, "invalid_function_parameters")
                if "parameters" in tool:
                    check_schema(tool["parameters"], name, f"{where}.parameters")
                self.namespaces[name] = namespace
            elif kind == "web_search" and param == "tools" and self._model.get("web_search_tool_type"):
                if self._effort == "minimal":
                    message = "The tool web_search cannot be used with reasoning.effort 'minimal'."
                    raise _invalid("tools", message, None)
            else:
                raise _invalid("tools", f"Tool type '{kind}' is not supported.", _UNSUPPORTED)

    def _input(self, items: object) -> None:
        if not isinstance(items, list) or not items:
            raise _detail("Input must be a non-empty list")
        unanswered: set[str] = set()
        for index, item in enumerate(items):
            where = f"input[{index}]"
            match _typed(item, dict, where).get("type", "message"):
                case "message":
                    self._message(item, where)
                case "reasoning":
                    self._replayed_reasoning(item, where)
                case "function_call":
                    call_id = self._call(item, where)
                    if call_id in unanswered:
                        raise _invalid("input", f"Duplicate call_id {call_id}.", None)
                    unanswered.add(call_id)
                case "function_call_output":
                    call_id = _name(item.get("call_id"), f"{where}.call_id")
                    if call_id not in unanswered:
                        message = f"No tool call found for function call output {call_id}."
                        raise _invalid("input", message, None)
                    unanswered.remove(call_id)
                    self._content(item.get("output"), f"{where}.output", assistant=False)
                case "additional_tools" if self._limits.additional_tools:
                    _one_of(item.get("role"), ("developer",), f"{where}.role")
                    self._tools(item.get("tools"), f"{where}.tools", namespace=None)
                case kind:
                    raise _invalid("input", f"Item type '{kind}' is not supported.", _UNSUPPORTED)
        if unanswered:
            message = f"No tool output found for function call {min(unanswered)}."
            raise _invalid("input", message, None)

    def _message(self, item: Json, where: str) -> None:
        role = item.get("role")
        if role == "system":
            raise _detail("System messages are not allowed")
        _one_of(role, ("user", "developer", "assistant"), f"{where}.role")
        phases = ("commentary", "final_answer") if role == "assistant" else ()
        _one_of(item.get("phase"), (None, *phases), f"{where}.phase")
        self._content(item.get("content"), f"{where}.content", assistant=role == "assistant")

    def _content(self, content: Any, where: str, *, assistant: bool) -> None:
        if isinstance(content, str):
            self._screen(content)
            return
        kinds = ("output_text", "refusal") if assistant else ("input_text", "input_image", "input_file")
        for index, part in enumerate(_typed(content, list, where)):
            kind = _typed(part, dict, where).get("type")
            _one_of(kind, kinds, where)
            if kind == "input_image":
                if "image" not in (self._model.get("input_modalities") or []):
                    raise _invalid("input", "This model does not take images.", _UNSUPPORTED)
                if not _IMAGE_URL.fullmatch(_typed(part.get("image_url"), str, where)):
                    raise _invalid(f"{where}.image_url", "Invalid image URL.")
                self._images += 1
                if self._images > self._limits.images:
                    raise _invalid("input", "Exceeded the maximum number of images in a request.", None)
            elif kind == "input_file":
                self._file(part, f"{where}[{index}]")
            else:
                field = "refusal" if kind == "refusal" else "text"
                self._screen(_typed(part.get(field), str, f"{where}.{field}"))

    def _screen(self, text: str) -> None:
        if any(words in text for words in self._limits.refused_words):
            raise _invalid("input", "Your prompt was flagged by our usage policy.", "invalid_prompt")

    def _file(self, part: Json, where: str) -> None:
        if not self._limits.files or "image" not in (self._model.get("input_modalities") or []):
            raise _invalid("input", "Files are not supported.", _UNSUPPORTED)
        self._file_bytes += check_file(part, where)
        if self._file_bytes > MAX_FILE_BYTES:
            raise _invalid("input", "The files are too large.", "file_above_max_size")

    def _replayed_reasoning(self, item: Json, where: str) -> None:
        _typed(item.get("summary"), list, f"{where}.summary")
        content = item.get("encrypted_content")
        if content is None:
            message = f"Item with id '{item.get('id')}' not found. Items are not persisted."
            raise RefusedError(404, error_body(None, message, "input"))
        if self._seal.tokens_in(_typed(content, str, f"{where}.encrypted_content")) is None:
            message = "The encrypted content could not be verified."
            raise RefusedError(400, error_body("invalid_encrypted_content", message))

    def _call(self, item: Json, where: str) -> str:
        name = _name(item.get("name"), f"{where}.name")
        _typed(item.get("arguments"), str, f"{where}.arguments")
        if self.namespaces.get(name) not in (None, item.get("namespace")):
            message = f"Missing namespace for function_call '{name}'."
            raise _invalid(f"{where}.namespace", message, None)
        return _name(item.get("call_id"), f"{where}.call_id")
