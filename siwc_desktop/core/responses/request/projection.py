"""What one message becomes on the wire, whatever comes before and after it. No I/O.

A message is projected and encoded once. Each request that holds it only copies those bytes.
"""

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.request import wire
from siwc_desktop.core.responses.request.conversation import (
    AttachedFile,
    Block,
    ImageBlock,
    Message,
    ReasoningBlock,
    TextBlock,
    ToolAdditionBlock,
    ToolCallBlock,
)
from siwc_desktop.core.responses.request.images import base64_of, placeholder
from siwc_desktop.core.responses.request.omissions import Item, Kind, Reason, key_of, record_in
from siwc_desktop.core.responses.request.replay import (
    SUMMARY_SEPARATOR,
    ReplayBlock,
    StateLabel,
    intact_state,
    label_of,
    split_parts,
)

_NO_STATE = ReplayBlock("")
#: About what the objects around one piece of text take.
_OBJECT_BYTES = 256


class PreparedCall(msgspec.Struct, frozen=True, gc=False):
    """No wire item yet, because its ID depends on the calls before it."""

    id: str
    name: str
    arguments: msgspec.Raw


Output = msgspec.Raw | PreparedCall


class PreparedInput(Message, frozen=True, kw_only=True):
    """Stands for a message to the model, whose content it does not keep."""

    #: About how many bytes of memory it takes.
    size: int
    #: Tells its content from another's, within this process.
    digest: int
    parts: list[wire.InputPart]
    #: By the index of each one's part.
    images: dict[int, Item]
    #: The attached files, by the index of the part that names each.
    files: dict[int, AttachedFile]
    #: If it is one of our notices: what it says is left out.
    left_out: dict[str, Reason]
    #: DSH's names of the tools that it adds.
    additions: tuple[str, ...]
    is_checkpoint: bool


class PreparedOutput(Message, frozen=True, kw_only=True):
    """Stands for a message from the model. Each request decides whether its state may be replayed."""

    size: int
    digest: int
    visible: list[Output]
    replayed: list[Output]
    state: StateLabel | None


Prepared = PreparedInput | PreparedOutput


def prepare(message: Message) -> Prepared:
    """A message that is already prepared, as in the bridge's cache, stays as it is."""
    if isinstance(message, Prepared):
        return message
    return _prepare_output(message) if message.role == "assistant" else _prepare_input(message)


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

    @property
    def digest(self) -> int:
        return hash(tuple(self._encoded))


def _prepare_input(message: Message) -> PreparedInput:
    encode = _Encoder()
    parts: list[wire.InputPart] = []
    images, files, additions = {}, {}, []
    for block in message.content:
        if isinstance(block, ImageBlock):
            if block.offloaded:
                parts.append(wire.InputText(encode(placeholder(block))))
            else:
                image, data = block.attachment, base64_of(block)
                key = key_of(message.id, image.attachment_id)
                images[len(parts)] = Item(Kind.IMAGE, key, image.name or "…", len(data))
                parts.append(wire.InputImage(encode(f"data:{block.media_type};base64,{data}"), "auto"))
        elif isinstance(block, ToolAdditionBlock) and message.role == "developer":
            additions.append(block.tool_name)
        elif not isinstance(block, TextBlock):
            raise SiwcError(Code.UNSUPPORTED_CONTENT)
        elif block.text:
            # The service is not known to take a file in a tool's result.
            if block.file and message.role == "user":
                files[len(parts)] = block.file
            parts.append(wire.InputText(encode(block.text)))
    return PreparedInput(
        message.role,
        [],
        tool_call_id=message.tool_call_id,
        size=encode.size,
        digest=encode.digest,
        parts=parts,
        images=images,
        files=files,
        left_out=record_in(message),
        additions=tuple(additions),
        is_checkpoint=bool(message.source and message.source.compaction_id),
    )


def _prepare_output(message: Message) -> PreparedOutput:
    encode, blocks, state = _Encoder(), message.content, intact_state(message)
    visible = _outputs(blocks, [_NO_STATE] * len(blocks), encode)
    replayed = _outputs(blocks, state.blocks, encode) if state else []
    label = label_of(state) if state else None
    return PreparedOutput(
        "assistant",
        [],
        size=encode.size,
        digest=encode.digest,
        visible=visible,
        replayed=replayed,
        state=label,
    )


def _outputs(blocks: list[Block], entries: list[ReplayBlock], encode: _Encoder) -> list[Output]:
    items: list[PreparedCall | wire.Reasoning | wire.AssistantMessage] = []
    for block, entry in zip(blocks, entries, strict=True):
        if isinstance(block, ToolCallBlock):
            items.append(PreparedCall(block.id, block.name, encode(block.arguments)))
        elif isinstance(block, ImageBlock | ToolAdditionBlock):
            raise SiwcError(Code.UNSUPPORTED_CONTENT)
        elif isinstance(block, TextBlock) and block.text:
            items.append(wire.AssistantMessage("assistant", _text_parts(block.text, entry), entry.phase))
        elif isinstance(block, ReasoningBlock) and entry.encrypted:
            texts = split_parts(block.text, entry.parts, SUMMARY_SEPARATOR)
            items.append(wire.Reasoning(list(map(wire.SummaryText, texts)), entry.encrypted, entry.id))
    # The service refuses reasoning that leads to nothing, which pruning can leave behind.
    while items and isinstance(items[-1], wire.Reasoning):
        items.pop()
    return [item if isinstance(item, PreparedCall) else encode(item) for item in items]


def _text_parts(text: str, entry: ReplayBlock) -> list[wire.OutputText | wire.Refusal]:
    refusals = set(entry.refusals or ())
    return [
        wire.Refusal(part) if index in refusals else wire.OutputText(part, ())
        for index, part in enumerate(split_parts(text, entry.parts))
    ]
