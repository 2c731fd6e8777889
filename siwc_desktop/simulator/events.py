"""Turns a scripted reply into the frames of an event stream. No I/O."""

import random
import re
import time
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass

import msgspec

from siwc_desktop.simulator import script
from siwc_desktop.simulator.counting import BYTES_PER_TOKEN
from siwc_desktop.simulator.records import Record
from siwc_desktop.simulator.seal import Seal
from siwc_desktop.simulator.wire import Json, error_body, new_id

_WORD = re.compile(r"\s*\S{1,12}|\s+")

#: What the sender acts on: a chunk to write, or something to do to the connection.
Action = bytes | script.Pause | script.Drop
_Played = Iterator[bytes | script.Control]


@dataclass
class Turn:
    """An accepted request, with what its reply needs to know."""

    record: Record
    seal: Seal
    namespaces: Mapping[str, str | None]
    input_tokens: int
    cached_tokens: int


class EventStream:
    def __init__(self, turn: Turn, reply: script.Reply) -> None:
        self.pace = reply.pace
        self._turn = turn
        self._request: Json = turn.record.body
        self._reply = reply
        self.id = new_id("resp")
        self._sequence = -1
        self.output: list[Json] = []
        self._visible_bytes = 0
        self._reasoning_tokens = 0

    def actions(self) -> Iterator[Action]:
        for step in self._play():
            match step:
                case bytes() | script.Pause():
                    yield step
                case script.Raw():
                    yield from step.chunks
                case script.Event():
                    yield self._frame(step.data)
                case _:
                    yield from self._end(step)
                    return

    def keepalive(self) -> bytes:
        return self._frame({"type": "keepalive"})

    def _play(self) -> _Played:
        if self._reply.opening:
            yield self._event("created", response=self._response("in_progress"))
            yield self._event("in_progress", response=self._response("in_progress"))
        for step in self._reply.steps:
            match step:
                case script.Text():
                    yield from self._message("output_text", step)
                case script.Refusal():
                    yield from self._message("refusal", script.Text(step.content))
                case script.Reasoning():
                    yield from self._reasoning(step)
                case script.ToolCall() if self._request.get("tool_choice") == "none":
                    pass
                case script.ToolCall():
                    yield from self._call(step)
                case script.WebSearch():
                    yield from self._search(step)
                case _:
                    yield step
        yield script.Completed()

    def _end(self, ending: script.Control) -> Iterator[Action]:
        match ending:
            case script.Completed():
                usage = self._turn.record.usage = self._usage()
                repeated = ending.filled_output
                output = self.output[
                    repeated if isinstance(repeated, slice) else slice(None if repeated else 0)
                ]
                yield self._event("metadata", response_id=self.id, metadata={"region": "local"})
                ends = {} if ending.end_turn is None else {"end_turn": ending.end_turn}
                response = self._response("completed", usage=usage, output=output, **ends)
                yield self._event("completed", response=response)
            case script.Failed():
                nested = error_body(ending.code, ending.message, ending.param, kind=ending.kind)
                if ending.error_event:
                    fields = nested["error"] if ending.error_event == "flat" else nested
                    yield self._frame({**fields, "type": "error"})
                error = {"code": ending.code, "message": ending.message}
                yield self._event("failed", response=self._response("failed", error=error))
            case script.Incomplete():
                details = {"reason": ending.reason}
                usage = self._turn.record.usage = self._usage()
                response = self._response("incomplete", incomplete_details=details, usage=usage)
                yield self._event("incomplete", response=response)
            case script.Drop():
                yield ending

    def _message(self, kind: str, step: script.Text) -> _Played:
        item: Json = {"id": new_id("msg"), "type": "message", "role": "assistant"}
        if step.phase:
            item["phase"] = step.phase
        place = self._place(item, content_index=0)
        field = "text" if kind == "output_text" else "refusal"
        part: Json = {"type": kind, field: ""}
        if kind == "output_text":
            part |= {"annotations": [], "logprobs": []}
        yield self._added({**item, "status": "in_progress", "content": []})
        yield self._event("content_part.added", **place, part=part)
        part[field] = yield from self._deltas(kind, place, step.content, send=step.deltas)
        for index, (url, title) in enumerate(step.citations.items()):
            citation = _citation(url, title, part[field])
            part["annotations"].append(citation)
            yield self._event(
                "output_text.annotation.added", **place, annotation_index=index, annotation=citation
            )
        yield self._event(f"{kind}.done", **place, **{field: part[field]})
        yield self._event("content_part.done", **place, part=part)
        yield self._done({**item, "status": "completed", "content": [part]})

    def _reasoning(self, step: script.Reasoning) -> _Played:
        item: Json = {"id": new_id("rs"), "type": "reasoning", "summary": []}
        sealed = step.encrypted and "reasoning.encrypted_content" in self._request.get("include", ())
        state = {"encrypted_content": self._turn.seal.issue(step.tokens)} if sealed else {}
        # The copy in `added` is partial, so replaying it is refused.
        yield self._added(item | {name: value[:64] for name, value in state.items()})
        wanted = self._request.get("reasoning", {}).get("summary")
        for index, content in enumerate(step.summary if wanted else ()):
            place = self._place(item, summary_index=index)
            part = {"type": "summary_text", "text": ""}
            yield self._event("reasoning_summary_part.added", **place, part=part)
            part["text"] = yield from self._deltas("reasoning_summary_text", place, content)
            yield self._event("reasoning_summary_text.done", **place, text=part["text"])
            yield self._event("reasoning_summary_part.done", **place, part=part)
            item["summary"].append(part)
        self._reasoning_tokens += step.tokens
        yield self._done(item | state)

    def _call(self, step: script.ToolCall) -> _Played:
        item: Json = {
            "id": new_id("fc"),
            "type": "function_call",
            "call_id": new_id("call", 24) if step.call_id is None else step.call_id,
            "name": step.name,
        }
        if namespace := self._turn.namespaces.get(step.name) if step.namespace is None else step.namespace:
            item["namespace"] = namespace
        content = step.arguments
        if isinstance(content, dict):
            content = msgspec.json.encode(content).decode()
        place = self._place(item)
        yield self._added({**item, "status": "in_progress", "arguments": ""})
        arguments = yield from self._deltas("function_call_arguments", place, content)
        yield self._event("function_call_arguments.done", **place, arguments=arguments)
        yield self._done({**item, "status": "completed", "arguments": arguments})

    def _search(self, step: script.WebSearch) -> _Played:
        item: Json = {"id": new_id("ws"), "type": "web_search_call"}
        place = self._place(item)
        yield self._added({**item, "status": "in_progress"})
        for stage in ("in_progress", "searching", "completed")[: 3 if step.status == "completed" else 2]:
            yield self._event(f"web_search_call.{stage}", **place)
        action: Json = {"type": "search", "query": step.query, "queries": [step.query]}
        if "web_search_call.action.sources" in self._request.get("include", ()):
            action["sources"] = [{"type": "url", "url": url} for url in step.sources]
        yield self._done({**item, "status": step.status, "action": action})

    def _deltas(
        self, kind: str, place: Json, content: script.Content, *, send: bool = True
    ) -> Generator[bytes | script.Control, None, str]:
        pieces = _WORD.findall(content) if isinstance(content, str) else content
        text = ""
        for piece in pieces:
            if not isinstance(piece, str):
                yield piece
                continue
            text += piece
            self._visible_bytes += len(piece.encode())
            if send:
                padding = random.randbytes(random.randint(1, 8)).hex()
                yield self._event(f"{kind}.delta", **place, delta=piece, obfuscation=padding)
        return text

    def _place(self, item: Json, **indexes: int) -> Json:
        return {"item_id": item["id"], "output_index": len(self.output), **indexes}

    def _added(self, item: Json) -> bytes:
        return self._event("output_item.added", output_index=len(self.output), item=item)

    def _done(self, item: Json) -> bytes:
        self.output.append(item)
        return self._event("output_item.done", output_index=len(self.output) - 1, item=item)

    def _usage(self) -> Json:
        def chosen(scripted: int | None, estimated: int) -> int:
            return estimated if scripted is None else scripted

        given = self._reply.usage
        estimated_output = -(-self._visible_bytes // BYTES_PER_TOKEN) + self._reasoning_tokens
        read = chosen(given.input_tokens, self._turn.input_tokens)
        written = chosen(given.output_tokens, estimated_output)
        cached = chosen(given.cached_tokens, min(read, self._turn.cached_tokens))
        reasoning = chosen(given.reasoning_tokens, min(written, self._reasoning_tokens))
        return {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": reasoning},
            "total_tokens": read + written,
            "attribution": {"items": {item["id"]: {"type": item["type"]} for item in self.output}},
        }

    def _response(self, status: str, **fields: object) -> Json:
        reasoning = self._request.get("reasoning", {})
        summary = reasoning.get("summary")
        return {
            "id": self.id,
            "object": "response",
            "created_at": int(time.time()),
            "status": status,
            "model": self._request["model"],
            "output": [],
            "error": None,
            "incomplete_details": None,
            "usage": None,
            "instructions": self._request.get("instructions"),
            "tools": self._request.get("tools", []),
            "tool_choice": self._request.get("tool_choice", "auto"),
            "parallel_tool_calls": self._request.get("parallel_tool_calls", True),
            "reasoning": {
                "effort": reasoning.get("effort") or "medium",
                "summary": "detailed" if summary == "auto" else summary,
            },
            # The service echoes a different key from the one that it was sent.
            "prompt_cache_key": self.id[-32:],
            "service_tier": "default",
            "store": False,
            "temperature": 1.0,
            "max_output_tokens": None,
            **fields,
        }

    def _event(self, name: str, /, **fields: object) -> bytes:
        return self._frame({"type": f"response.{name}", **fields})

    def _frame(self, event: Json) -> bytes:
        self._sequence += 1
        data = msgspec.json.encode({**event, "sequence_number": self._sequence})
        return b"event: %s\ndata: %s\n\n" % (event["type"].encode(), data)


def _citation(url: str, title: str, text: str) -> Json:
    """The service adds its tracking parameter to each URL that it cites."""
    page, mark, fragment = url.partition("#")
    tracked = f"{page}{'&' if '?' in page else '?'}utm_source=openai{mark}{fragment}"
    return {"type": "url_citation", "url": tracked, "title": title, "start_index": 0, "end_index": len(text)}
