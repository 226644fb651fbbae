"""Spells a reply in each wire's events. Pauses and holds pass through, in their place."""

from .replies import Call, Pause, Text, Think, sse


def halves(string):
    middle = len(string) // 2
    return [half for half in (string[:middle], string[middle:]) if half]


def deltas(part, event):
    for delta in part.deltas:
        yield event(delta)
        if part.delay:
            yield Pause(part.delay)


def argument_deltas(call, event):
    rest = call.arguments
    for marker, wait in call.stops.items():
        at = rest.index(marker)
        yield from (event(rest[:at]), wait)
        rest = rest[at:]
    yield from map(event, halves(rest))


def chat_chunk(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [choice]}


def chat_call(call, index):
    def piece(**fields):
        return sse(chat_chunk({"tool_calls": [{"index": index, **fields}]}))

    yield piece(id=call.id, type="function", function={"name": call.name, "arguments": ""})
    yield from argument_deltas(call, lambda text: piece(function={"arguments": text}))


def chat(parts, usage, reason):
    yield sse(chat_chunk({"role": "assistant"}))
    calls = 0
    for part in parts:
        match part:
            case Text():
                yield from deltas(part, lambda delta: sse(chat_chunk({"content": delta})))
            case Think():
                yield sse(chat_chunk({"reasoning_content": part.text}))
            case Call():
                yield from chat_call(part, calls)
                calls += 1
            case _:
                yield part
    finish = {"refusal": "content_filter"}.get(reason, reason) or ("tool_calls" if calls else "stop")
    counts = {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
    }
    yield sse(chat_chunk({}, finish), {"choices": [], "usage": counts}, "[DONE]")


def anthropic_block(part, index):
    def delta(kind, **fields):
        return sse({"type": "content_block_delta", "index": index, "delta": {"type": kind, **fields}})

    match part:
        case Text():
            block = {"type": "text", "text": ""}
            middle = deltas(part, lambda text: delta("text_delta", text=text))
        case Think():
            block = {"type": "thinking", "thinking": "", "signature": ""}
            middle = [delta("thinking_delta", thinking=half) for half in halves(part.text)]
            middle.append(delta("signature_delta", signature=part.signature))
        case _:
            block = {"type": "tool_use", "id": part.id, "name": part.name, "input": {}}
            middle = argument_deltas(part, lambda text: delta("input_json_delta", partial_json=text))
    yield sse({"type": "content_block_start", "index": index, "content_block": block})
    yield from middle
    yield sse({"type": "content_block_stop", "index": index})


def responses_item(part, index):
    def event(kind, **fields):
        return sse({"type": f"response.{kind}", "output_index": index, **fields})

    match part:
        case Text():
            item = {"type": "message", "id": f"msg_{index}", "role": "assistant", "content": []}
            middle = deltas(part, lambda text: event("output_text.delta", item_id=item["id"], delta=text))
            done = {"content": [{"type": "output_text", "text": "".join(part.deltas), "annotations": []}]}
        case Think():
            item = {"type": "reasoning", "id": f"rs_{part.signature}", "summary": []}
            kind = "reasoning_summary_text.delta"
            middle = [event(kind, item_id=item["id"], summary_index=0, delta=h) for h in halves(part.text)]
            summary = [{"type": "summary_text", "text": part.text}]
            done = {"summary": summary, "encrypted_content": part.signature}
        case _:
            item = {"type": "function_call", "id": f"fc_{part.id}", "call_id": part.id, "name": part.name}
            item["arguments"] = ""
            kind = "function_call_arguments.delta"
            middle = argument_deltas(part, lambda text: event(kind, item_id=item["id"], delta=text))
            done = {"arguments": part.arguments}
    yield event("output_item.added", item=item)
    yield from middle
    yield event("output_item.done", item=item | done)


def numbered(parts, spell):
    index = 0
    for part in parts:
        if isinstance(part, Text | Think | Call):
            yield from spell(part, index)
            index += 1
        else:
            yield part


def anthropic(parts, usage, reason):
    counts = {"input_tokens": usage.input - usage.cached, "cache_read_input_tokens": usage.cached}
    message = {"id": "msg_1", "role": "assistant", "content": [], "usage": counts | {"output_tokens": 1}}
    yield sse({"type": "message_start", "message": message}, {"type": "ping"})
    yield from numbered(parts, anthropic_block)
    natural = "tool_use" if any(isinstance(part, Call) for part in parts) else "end_turn"
    delta = {"stop_reason": {"length": "max_tokens"}.get(reason, reason) or natural}
    yield sse({"type": "message_delta", "delta": delta, "usage": {"output_tokens": usage.output}})
    yield sse({"type": "message_stop"})


def responses(parts, usage, reason):
    yield sse({"type": "response.created", "response": {"id": "resp_1", "status": "in_progress"}})
    yield from numbered(parts, responses_item)
    counts = {
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "input_tokens_details": {"cached_tokens": usage.cached},
    }
    cut = {"length": "max_output_tokens", "refusal": "content_filter"}.get(reason)
    status = "incomplete" if cut else "completed"
    response = {"id": "resp_1", "status": status, "usage": counts}
    if cut:
        response["incomplete_details"] = {"reason": cut}
    yield sse({"type": f"response.{status}", "response": response})


SPELL = {"openai": chat, "anthropic": anthropic, "responses": responses}
