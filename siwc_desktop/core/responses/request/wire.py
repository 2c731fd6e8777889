"""The body of a Responses request. A field that is not declared here cannot be sent."""

from typing import Literal, Self

import msgspec

NAMESPACE = "dsh"

#: A string, or its JSON.
Text = str | msgspec.Raw


class _Wire(msgspec.Struct, omit_defaults=True, gc=False):
    pass


class InputText(_Wire, tag="input_text"):
    text: msgspec.Raw

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(msgspec.Raw(msgspec.json.encode(text)))


class InputImage(_Wire, tag="input_image"):
    image_url: msgspec.Raw
    detail: Literal["auto"]


class InputFile(_Wire, tag="input_file"):
    filename: str
    file_data: msgspec.Raw


class OutputText(_Wire, tag="output_text"):
    text: str
    annotations: tuple[()]


class Refusal(_Wire, tag="refusal"):
    refusal: str


class SummaryText(_Wire, tag="summary_text"):
    text: str


InputPart = InputText | InputImage | InputFile


class InputMessage(_Wire, tag="message"):
    role: Literal["user", "developer"]
    content: list[InputPart]


class AssistantMessage(_Wire, tag="message"):
    role: Literal["assistant"]
    content: list[OutputText | Refusal]
    phase: str | None = None


class Reasoning(_Wire, tag="reasoning"):
    summary: list[SummaryText]
    encrypted_content: str
    id: str | None = None


class FunctionCall(_Wire, tag="function_call"):
    namespace: str
    call_id: str
    name: str
    arguments: Text


class FunctionOutput(_Wire, tag="function_call_output"):
    call_id: str
    output: Text | list[InputPart]


class Function(_Wire, tag="function"):
    name: str
    description: str
    parameters: msgspec.Raw
    strict: Literal[False]


class Namespace(_Wire, tag="namespace"):
    name: str
    description: str
    tools: list[Function]

    @classmethod
    def of(cls, functions: list[Function]) -> Self:
        return cls(NAMESPACE, "Tools that DeepSeek Harness runs for the user.", functions)


class AdditionalTools(_Wire, tag="additional_tools"):
    role: Literal["developer"]
    tools: list[Namespace]


#: The model's messages and reasoning are already encoded.
InputItem = InputMessage | FunctionCall | FunctionOutput | AdditionalTools | msgspec.Raw


class WebSearch(_Wire, tag="web_search"):
    pass


class ReasoningOptions(_Wire):
    effort: str | None = None
    summary: Literal["auto"] | None = None


class TextOptions(_Wire):
    verbosity: str


class Body(_Wire, kw_only=True):
    model: str
    store: Literal[False]
    stream: Literal[True]
    include: list[str]
    instructions: Text | None = None
    reasoning: ReasoningOptions | None = None
    text: TextOptions | None = None
    prompt_cache_key: str | None = None
    tools: list[Namespace | WebSearch] | None = None
    tool_choice: Literal["required", "none"] | None = None
    input: list[InputItem]
