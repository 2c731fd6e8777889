"""What one message becomes on the wire, whatever comes before and after it. No I/O.

A message that will be sent again can be prepared: it is then projected and encoded once, and each request
only copies its bytes.
"""

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.responses import wire
from siwc_desktop.core.responses.chunks import ReplayBlock
from siwc_desktop.core.responses.conversation import (
    AttachedFile,
    Block,
    ImageBlock,
    Message,
    ReasoningBlock,
    TextBlock,
    ToolCallBlock,
)
from siwc_desktop.core.responses.images import Images
from siwc_desktop.core.responses.replay import (
    SUMMARY_SEPARATOR,
    StateLabel,
    intact_state,
    label_of,
    split_parts,
)

_NO_STATE = ReplayBlock("")
#: About what the objects around one piece of text take.
_OBJECT_BYTES = 256


class PreparedCall(msgspec.Struct, frozen=True, gc=False):
    id: str
    name: str
    arguments: msgspec.Raw


#: A call is no wire item yet, because its ID depends on the calls before it.
Output = wire.AssistantMessage | wire.Reasoning | msgspec.Raw | ToolCallBlock | PreparedCall


class PreparedInput(Message, frozen=True, kw_only=True):
    """Stands for a message to the model, whose content it does not keep."""

    parts: list[wire.InputPart]
    image_sizes: list[int]
    #: The attached files, by the index of the part that names each.
    files: dict[int, AttachedFile]


class PreparedOutput(Message, frozen=True, kw_only=True):
    """Stands for a message from the model. Each request decides whether its state may be replayed."""

    visible: list[Output]
    replayed: list[Output]
    state: StateLabel | None


def input_parts(blocks: list[Block], images: Images) -> list[wire.InputPart]:
    parts: list[wire.InputPart] = []
    for block in blocks:
        if isinstance(block, ImageBlock):
            parts.append(images.part(block))
        elif text := text_of(block):
            parts.append(wire.InputText(text))
    return parts


def outputs(blocks: list[Block], entries: list[ReplayBlock] | None) -> list[Output]:
    items: list[Output] = []
    for block, entry in zip(blocks, entries or [_NO_STATE] * len(blocks), strict=True):
        if isinstance(block, ToolCallBlock):
            items.append(block)
        elif isinstance(block, ReasoningBlock):
            if entry.encrypted:
                texts = split_parts(block.text, entry.parts, SUMMARY_SEPARATOR)
                items.append(wire.Reasoning(list(map(wire.SummaryText, texts)), entry.encrypted, entry.id))
        elif text := text_of(block):
            items.append(wire.AssistantMessage("assistant", _output_parts(text, entry), entry.phase))
    # The service refuses reasoning that leads to nothing, which pruning can leave behind.
    while items and isinstance(items[-1], wire.Reasoning):
        items.pop()
    return items


def _output_parts(text: str, entry: ReplayBlock) -> list[wire.OutputText | wire.Refusal]:
    if not (entry.parts or entry.refusals):
        return [wire.OutputText(text, ())]
    refusals = set(entry.refusals or ())
    return [
        wire.Refusal(part) if index in refusals else wire.OutputText(part, ())
        for index, part in enumerate(split_parts(text, entry.parts))
    ]


def text_of(block: Block) -> str:
    if isinstance(block, TextBlock):
        return block.text
    raise SiwcError(
        Code.UNSUPPORTED_CONTENT,
        tr("A message holds a kind of content that ChatGPT does not take from its sender."),
        tr("Start a new session, or continue this one with another provider."),
    )


def join_lines(texts: list[wire.Text]) -> wire.Text:
    """The texts of one message, which are all encoded or all plain."""
    if len(texts) == 1:
        return texts[0]
    if encoded := [memoryview(text)[1:-1] for text in texts if isinstance(text, msgspec.Raw)]:
        return msgspec.Raw(b'"%b"' % b"\\n".join(encoded))
    return "\n".join(map(str, texts))


def prepare(message: Message) -> tuple[Message, int]:
    """A stand-in that gives the same request as `message`, and about how many bytes of memory it takes."""
    if message.role == "system":  # It may become part of the instructions, which are plain text.
        size = sum(4 * len(text_of(block)) + _OBJECT_BYTES for block in message.content)
        return Message("system", message.content), size + _OBJECT_BYTES
    encoder = _Encoder()
    prepared = (_prepare_output if message.role == "assistant" else _prepare_input)(message, encoder)
    return prepared, encoder.size


class _Encoder:
    """Equal values share their bytes."""

    def __init__(self) -> None:
        self._encoded: dict[bytes, msgspec.Raw] = {}
        self.size = 2 * _OBJECT_BYTES

    def __call__(self, value: object) -> msgspec.Raw:
        # Copied, because msgspec's result keeps the spare room of its buffer.
        data = memoryview(msgspec.json.encode(value)).tobytes()
        self.size += _OBJECT_BYTES + (0 if data in self._encoded else len(data))
        return self._encoded.setdefault(data, msgspec.Raw(data))


def _prepare_input(message: Message, encode: _Encoder) -> PreparedInput:
    images = Images(accepted=True)
    parts: list[wire.InputPart] = []
    files = {}
    for block in message.content:
        for part in input_parts([block], images):
            if isinstance(block, TextBlock) and block.file:
                files[len(parts)] = block.file
            if isinstance(part, wire.InputImage):
                parts.append(wire.InputImage(encode(part.image_url), part.detail))
            elif isinstance(part, wire.InputText):
                parts.append(wire.InputText(encode(part.text)))
    return PreparedInput(
        message.role, [], None, message.tool_call_id, parts=parts, image_sizes=images.sizes, files=files
    )


def _prepare_output(message: Message, encode: _Encoder) -> PreparedOutput:
    def encoded(entries: list[ReplayBlock] | None) -> list[Output]:
        return [
            PreparedCall(item.id, item.name, encode(item.arguments))
            if isinstance(item, ToolCallBlock)
            else encode(item)
            for item in outputs(message.content, entries)
        ]

    if state := intact_state(message):
        replayed, label = encoded(state.blocks), label_of(state)
    else:
        replayed, label = [], None
    return PreparedOutput("assistant", [], visible=encoded(None), replayed=replayed, state=label)
