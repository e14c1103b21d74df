"""A backend for any OpenAI-compatible chat endpoint."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event
from typing import Any

import openai

from spurless.config.schema import EndpointSettings
from spurless.errors import SpurlessError
from spurless.llm.prompts import Completion, Failure, Prompt
from spurless.llm.responses import Workaround, find_prompt_failure, find_workarounds, parse_completion

# Not OPENAI_API_KEY, which would be sent to any URL that a params.yaml specifies.
API_KEY_VARIABLE = "SPURLESS_API_KEY"
# Servers read `<|im_end|>` and similar strings in a message as control tokens.
_CONTROL_TOKEN = re.compile(r"<(?=\|[^\s<>]+\|>)")
_RETRY_TOKEN_FACTOR, _REASONING_TOKENS = 4, 8192
# llama.cpp reports some invalid requests with status 500, and gateways report errors with status 200.
_INVALID_REQUEST_STATUSES = (200, 400, 413, 422, 500)
_MAX_ERROR_LENGTH = 300


class EndpointBackend:
    def __init__(self, model: str, url: str, settings: EndpointSettings) -> None:
        self._model, self._url, self._settings = model, url, settings
        self._workarounds: set[Workaround] = set()
        self._model_uses_reasoning = False
        self._key = os.environ.get(API_KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SpurlessError(f"{API_KEY_VARIABLE} has a line break or another non-printable or non-ASCII character.")
        # The client retries timeouts, lost connections and the statuses 408, 409, 429 and 5xx, with back-off.
        # It would also send the account and headers in OPENAI_* variables, so those are hidden while it is created.
        hidden_variables = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
        try:
            self._client = openai.OpenAI(
                base_url=url, api_key=self._key or "none", timeout=settings.timeout, max_retries=settings.retries
            )
        finally:
            os.environ.update(hidden_variables)

    def generate_completions(self, prompts: Sequence[Prompt]) -> Iterator[tuple[Prompt, Completion]]:
        """Request `prompts` concurrently. After an error, yield the completions in flight and then raise it."""
        stop_event, errors = Event(), []

        def try_prompt(prompt: Prompt) -> Completion | None:
            try:
                return None if stop_event.is_set() else self._generate_completion(prompt)
            except SpurlessError as error:
                stop_event.set()
                errors.append(error)
                return None

        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            try:
                futures = {pool.submit(try_prompt, prompt): prompt for prompt in prompts}
                yield from ((futures[future], reply) for future in as_completed(futures) if (reply := future.result()))
            finally:
                stop_event.set()
        if errors:
            raise errors[0]

    def _generate_completion(self, prompt: Prompt) -> Completion:
        """Request a reply, raising the token limit if needed: tokenizers differ, and reasoning counts against it."""
        retry_tokens = _RETRY_TOKEN_FACTOR * prompt.max_tokens
        if not self._model_uses_reasoning:
            reply = self._send_request(prompt, prompt.max_tokens)
            if reply.failure in (Failure.EMPTY, Failure.TRUNCATED):
                reply = self._send_request(prompt, retry_tokens)
            if reply.failure != Failure.REASONING:
                return reply
            self._model_uses_reasoning = True
        return self._send_request(prompt, retry_tokens + _REASONING_TOKENS)

    def _send_request(self, prompt: Prompt, max_tokens: int | None) -> Completion:
        """Send `prompt`, and resend it without any parameter or role that the server rejects."""
        workarounds = self._workarounds.copy()  # Other threads add to the set while this request is in flight.
        try:
            return parse_completion(self._post_prompt(prompt, max_tokens, workarounds), prompt.question, max_tokens)
        except openai.OpenAIError as error:
            if isinstance(error, openai.APIStatusError) and error.status_code in _INVALID_REQUEST_STATUSES:
                if failure := find_prompt_failure(error.body):
                    # The prompt alone may fit. Without a limit, the server allows the rest of its context.
                    can_retry = failure == Failure.TOO_LONG and max_tokens is not None
                    return self._send_request(prompt, None) if can_retry else Completion("", failure)
                if untried := [item for item in find_workarounds(error.body) if item not in workarounds]:
                    self._workarounds.add(untried[0])
                    return self._send_request(prompt, max_tokens)
            raise self._convert_error(error) from None  # Its cause may quote the key.
        except AttributeError, LookupError, TypeError, ValueError:
            raise SpurlessError(f"{self._url} does not answer with chat completions. Should it end in /v1?") from None

    def _post_prompt(self, prompt: Prompt, max_tokens: int | None, workarounds: set[Workaround]) -> Any:
        """Return the JSON body of the response. Raise `APIStatusError` if it holds an error, whatever its status."""
        question = _CONTROL_TOKEN.sub("< ", prompt.question)
        messages = prompt.template.build_messages(question, system_role=Workaround.NO_SYSTEM_ROLE not in workarounds)
        parameters: dict[str, Any] = {"model": self._model, "messages": messages}
        if max_tokens is not None:
            is_renamed = Workaround.MAX_COMPLETION_TOKENS in workarounds
            parameters["max_completion_tokens" if is_renamed else "max_tokens"] = max_tokens
        if Workaround.DEFAULT_TEMPERATURE not in workarounds:
            parameters["temperature"] = 0
        response = self._client.chat.completions.with_raw_response.create(**parameters).http_response
        body = response.json()
        if error_body := body.get("error"):
            raise openai.APIStatusError(str(error_body), response=response, body=error_body)
        return body

    def _convert_error(self, error: openai.OpenAIError) -> SpurlessError:
        if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            cause = f"it refused {'the key in' if self._key else 'a request without a key; set'} {API_KEY_VARIABLE}."
        elif isinstance(error, openai.APITimeoutError):
            cause = f"no answer within {self._settings.timeout:g} s (endpoint.timeout)."
        else:
            cause = (str(error).replace(self._key, "<key>") if self._key else str(error))[:_MAX_ERROR_LENGTH]
        return SpurlessError(f"The language model at {self._url} failed: {cause} Completed replies are cached.")
