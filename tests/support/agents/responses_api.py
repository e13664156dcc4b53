"""OpenAI's Responses API, as far as Codex uses it, in the terms of the Messages API that `model_server` speaks."""

import json
import re
import uuid

# Codex tells the model about its surroundings in messages that carry the user's role.
_INJECTED = re.compile(r"\s*(# AGENTS\.md instructions|<(\w+)[^>]*>.*</\2>\s*$)", re.DOTALL)
_FAILED = re.compile(r"exited with code [1-9]|Exit code: [1-9]|rejected|failed|unsupported call|^aborted")


def messages(request):
    for item in request["input"]:
        if item.get("role") == "user":
            texts = [text for text in _texts(item["content"]) if not _INJECTED.match(text)]
            yield {"role": "user", "content": "\n".join(texts)}
        elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
            text = "\n".join(_texts(item["output"]))
            failed = bool(_FAILED.search(text.partition("Output:")[0]))
            yield {"role": "user", "content": [{"type": "tool_result", "content": text, "is_error": failed}]}


def tools(request):
    """Newer models get theirs as part of the input."""
    return request.get("tools") or [tool for item in request["input"] for tool in item.get("tools", ())]


def events(model, parts, usage):
    """A part is a text or a call. `namespace.tool` names a tool in a namespace, and a lone `input` is free-form."""
    response = {"id": f"resp_{uuid.uuid4().hex}", "model": model}
    yield {"type": "response.created", "response": response}
    for part in parts:
        yield {"type": "response.output_item.done", "item": _item(part)}
    cached, written = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    read = usage["input_tokens"] + cached + written
    counts = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
        "output_tokens": usage["output_tokens"],
        "total_tokens": read + usage["output_tokens"],
    }
    yield {"type": "response.completed", "response": {**response, "usage": counts}}


def _item(part):
    key = uuid.uuid4().hex
    if isinstance(part, str):
        content = [{"type": "output_text", "text": part}]
        return {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": content}
    namespace, _, name = part.tool.rpartition(".")
    call = {"call_id": f"call_{key}", "name": name, **({"namespace": namespace} if namespace else {})}
    if list(part.arguments) == ["input"]:
        return {"type": "custom_tool_call", **call, **part.arguments}
    return {"type": "function_call", **call, "arguments": json.dumps(part.arguments)}


def _texts(content):
    return [content] if isinstance(content, str) else [block["text"] for block in content if "text" in block]
