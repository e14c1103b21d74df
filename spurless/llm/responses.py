"""Parse the response bodies of OpenAI-compatible servers, whose replies and errors differ in shape."""

import json
import re
from enum import Enum
from typing import Any

from spurless.llm.prompts import Completion, Failure

# Besides OpenAI's: Together's `eos`, TGI's `eos_token` and `stop_sequence`, and those that gateways pass through.
_COMPLETE_REASONS = frozenset({"stop", "eos", "eos_token", "stop_sequence", "end_turn", "complete", "completed", ""})
_TRUNCATED_REASONS = frozenset({"length", "max_tokens", "model_length"})
_REFUSED_REASONS = frozenset({"content_filter", "refusal", "safety", "recitation"})
_REASONING_START, _REASONING_END = "<think>", "</think>"

# Errors that concern one prompt. Only some servers give them a code, so the message is searched too.
_PROMPT_ERRORS = {
    Failure.TOO_LONG: re.compile(
        r"context[ _](length|size|window|limit)|maximum (model|input) length|(prompt|input).{0,30} too long"
        r"|tokens'? is too large|tokens`? must be (less|<=)|exceeds the maximum number of tokens",
        re.IGNORECASE,
    ),
    Failure.REFUSED: re.compile(r"content_filter|content_policy_violation|invalid_prompt"),
    Failure.REASONING: re.compile(r"output limit was reached"),
}


class Workaround(Enum):
    """A change to the request. Its value matches the errors that call for it."""

    MAX_COMPLETION_TOKENS = re.compile(r"\bmax_tokens\b")
    DEFAULT_TEMPERATURE = re.compile(r"\btemperature\b", re.IGNORECASE)
    NO_SYSTEM_ROLE = re.compile(
        r"\b(system|developer)\W+(role|message|prompt|instruction)|\brole\b.{0,40}\bsystem\b"
        r"|roles must alternate|only user and assistant",
        re.IGNORECASE,
    )


def find_prompt_failure(error_body: object) -> Failure | None:
    """Return the failure that `error_body` reports for one prompt, or None if it would affect every prompt."""
    return next((failure for failure, regex in _PROMPT_ERRORS.items() if regex.search(json.dumps(error_body))), None)


def find_workarounds(error_body: object) -> list[Workaround]:
    """Return the workarounds whose patterns match `error_body`."""
    return [workaround for workaround in Workaround if workaround.value.search(json.dumps(error_body))]


def parse_completion(body: Any, question: str, max_tokens: int | None) -> Completion:
    """Return the answer to `question` in the response `body`, without the model's reasoning."""
    choice, usage = body["choices"][0], body.get("usage") or {}
    message, finish_reason = choice["message"], (choice.get("finish_reason") or "").lower()
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    text = content.strip()
    if _REASONING_START not in question and _REASONING_END not in question:
        # A chat template may open the block itself, so that the reply holds only the closing tag.
        text = text.rpartition(_REASONING_END)[2].partition(_REASONING_START)[0].strip()
    if message.get("refusal") or finish_reason in _REFUSED_REASONS:
        return Completion(text, Failure.REFUSED)
    reached_limit = max_tokens is not None and (usage.get("completion_tokens") or 0) >= max_tokens
    if finish_reason in _TRUNCATED_REASONS or (reached_limit and not finish_reason):
        has_reasoning = (
            not text
            or text != content.strip()
            or message.get("reasoning_content")
            or message.get("reasoning")
            or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        )
        return Completion(text, Failure.REASONING if has_reasoning else Failure.TRUNCATED)
    if finish_reason not in _COMPLETE_REASONS:
        return Completion(text, f"ended with finish_reason {finish_reason[:40]!r}")
    return Completion(text, None if text else Failure.EMPTY)
