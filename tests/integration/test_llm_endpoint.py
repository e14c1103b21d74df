"""The reply and error shapes of OpenAI-compatible servers, and what is cached or judged from them."""

import os
import sqlite3
from contextlib import closing

import pytest

from spurless import SpurlessError
from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions
from spurless.execution.executor import Executor
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.judge import prompts
from spurless.judge.relevance import judge_relevance
from spurless.llm.cached import CACHE_VARIABLE, LanguageModel, use_reply_cache
from spurless.llm.prompts import FewShotTemplate, Prompt
from tests.support.chat_server import build_completion, generate_default_response
from tests.support.rows import make_reviews, make_settings

PROMPTS = [Prompt(FewShotTemplate("Repeat.", (("a", "a"),)), f"text {index}", 10) for index in range(6)]
QUESTIONS = [prompt.question for prompt in PROMPTS]


def create_error(message, status=400, **fields):
    return status, {"error": {"message": message, **fields}}


def build_echo_response(body):
    return build_completion(body["messages"][-1]["content"])


def read_cached_texts():
    with closing(sqlite3.connect(os.environ[CACHE_VARIABLE])) as cache:
        return sorted(text for (text,) in cache.execute("SELECT text FROM replies"))


@pytest.fixture
def settings(chat_server):
    return make_settings({"language_model.url": chat_server.url, "judge.by": "language_model", "endpoint.retries": 0})


@pytest.fixture
def model(settings):
    return LanguageModel(settings)


@pytest.mark.parametrize(
    "answer",
    [
        *(
            build_completion("yes", reason)
            for reason in ("eos", "eos_token", "stop_sequence", "end_turn", "STOP", None)
        ),
        build_completion("<think>Perhaps no.</think>\n\nyes"),
        build_completion("Perhaps no.\n</think>\nyes"),
        build_completion("yes", reasoning_content="Perhaps no."),
        build_completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": "yes"}]),
    ],
)
def test_reply_complete_shape_returns_answer(chat_server, model, answer):
    chat_server.answer = lambda _: answer
    assert model.generate_texts(PROMPTS[:1], "") == ["yes"] and len(chat_server.requests) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (build_completion(None), "empty"),
        (build_completion(" "), "empty"),
        (build_completion("half", "length"), "reached the token limit"),
        (build_completion("", "length"), "reasoning"),
        (build_completion("half", "content_filter"), "content filter"),
        (build_completion(None, refusal="I cannot."), "refusal"),
        (build_completion("half", "abort"), "finish_reason 'abort'"),
        (create_error("Filtered.", code="content_filter"), "content filter"),
        (create_error("too long", code="context_length_exceeded"), "context length"),
        *((create_error("", s, code=s, type="exceed_context_size_error"), "context length") for s in (200, 400, 500)),
        ((400, {"object": "error", "message": "This model's maximum context length is 64 tokens."}), "context length"),
        ((422, {"error": "`inputs` tokens + `max_new_tokens` must be <= 64"}), "context length"),
    ],
)
def test_reply_failure_is_named_and_not_cached(chat_server, model, caplog, answer, cause):
    chat_server.answer = lambda body: (
        answer if body["messages"][-1]["content"] == "text 0" else build_echo_response(body)
    )
    assert model.generate_texts(PROMPTS[:2], "judging") == ["", "text 1"]
    (warning,) = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert "1 of 2 prompts while judging" in warning and cause in warning
    assert read_cached_texts() == ["text 1"]


def test_reply_all_prompts_fail_raises_and_rerun_recovers(chat_server, model):
    chat_server.answer = lambda _: build_completion(None, "length")
    with pytest.raises(SpurlessError, match=r"6 of 6 prompts.*reasoning"):
        model.generate_texts(PROMPTS, "")
    chat_server.answer = build_echo_response
    assert model.generate_texts(PROMPTS, "") == QUESTIONS


def test_use_reply_cache_sets_default_path_within_block_and_yields_to_variable(
    chat_server, settings, tmp_path, monkeypatch
):
    chat_server.answer, cache_path = build_echo_response, tmp_path / "project" / "replies.sqlite"
    monkeypatch.chdir(tmp_path)
    with use_reply_cache(cache_path):
        LanguageModel(settings).generate_texts(PROMPTS[:1], "")
        assert read_cached_texts() == QUESTIONS[:1] and not cache_path.exists()
        monkeypatch.delenv(CACHE_VARIABLE)
        LanguageModel(settings).generate_texts(PROMPTS[:1], "")
    assert cache_path.exists() and not paths.REPLIES.exists()
    LanguageModel(settings).generate_texts(PROMPTS[:1], "")
    assert paths.REPLIES.exists()


def test_reply_empty_cache_entry_is_requested_again(chat_server, model):
    chat_server.answer = build_echo_response
    model.generate_texts(PROMPTS[:2], "")
    with closing(sqlite3.connect(os.environ[CACHE_VARIABLE])) as cache, cache:
        cache.execute("UPDATE replies SET text = '' WHERE text = 'text 0'")
    assert model.generate_texts(PROMPTS[:2], "") == QUESTIONS[:2] == read_cached_texts()
    assert len(chat_server.requests) == 3


@pytest.mark.parametrize(
    "unfinished",
    [
        build_completion("", "length"),
        build_completion("<think>Let me", "length"),
        build_completion("te", "length", reasoning="Let me see."),
        create_error("Could not finish the message because max_tokens or model output limit was reached."),
    ],
)
def test_reply_reasoning_model_gets_higher_token_limit(chat_server, model, unfinished):
    chat_server.answer = lambda body: build_echo_response(body) if body["max_tokens"] > 2000 else unfinished
    assert model.generate_texts(PROMPTS, "") == QUESTIONS


def test_reply_token_limit_beyond_context_is_omitted(chat_server, model):
    def generate_response(body):
        if "max_tokens" not in body:
            return build_echo_response(body)
        too_large = create_error("'max_tokens' or 'max_completion_tokens' is too large: maximum context length is 4096")
        return too_large if body["max_tokens"] > 4096 else build_completion("", "length")

    chat_server.answer = generate_response
    assert model.generate_texts(PROMPTS, "") == QUESTIONS


@pytest.mark.parametrize(
    "role_error",
    [
        create_error("Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        create_error("System role not supported", 500),
        create_error("Conversation roles must alternate user/assistant/user/assistant/..."),
        create_error("Developer instruction is not enabled for this model"),
    ],
)
def test_reply_rejected_parameters_are_replaced(chat_server, model, role_error):
    def generate_response(body):
        if "max_tokens" in body:
            return create_error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return create_error("Unsupported value: 'temperature' does not support 0 with this model.")
        return role_error if body["messages"][0]["role"] == "system" else build_echo_response(body)

    chat_server.answer = generate_response
    assert model.generate_texts(PROMPTS, "") == QUESTIONS
    last_request = chat_server.requests[-1]
    assert last_request["max_completion_tokens"] == 10
    assert last_request["messages"][0] == {"role": "user", "content": "Repeat.\n\na"}


@pytest.mark.parametrize("status", [200, 400])
def test_reply_error_that_outlasts_workaround_is_raised(chat_server, model, status):
    chat_server.answer = lambda _: create_error("temperature sensor offline", status)
    with pytest.raises(SpurlessError, match="sensor offline"):
        model.generate_texts(PROMPTS[:1], "")
    assert len(chat_server.requests) == 2


def test_judge_relevance_failed_replies_are_not_counted(chat_server, settings):
    failed_questions = []

    def generate_response(body):
        question = body["messages"][-1]["content"]
        if question.endswith("great") and not failed_questions:
            failed_questions.append(question)
        is_failure = question in failed_questions or question.endswith("lovely")
        return build_completion(None) if is_failure else generate_default_response(body)

    chat_server.answer = generate_response
    associations = [Association(Phrase(word), ("positive",)) for word in ("great", "lovely")]
    partly_answered, unanswered = judge_relevance(
        associations, make_reviews(60), LabelDescriptions(), settings, Executor()
    )
    assert partly_answered.relevance == "relevant"
    assert unanswered.abstained and "no usable reply" in unanswered.reason


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("**Positive!**", ("negative", "positive"), "positive"),
        ("C#.", ("C++", "C#"), "C#"),
        (":)", (":(", ":)"), ":)"),
        ("...", (":)", "other"), prompts.UNCLEAR),
        ("", (":(", ":)"), None),
    ],
)
def test_query_labels_reply_with_punctuation_matches_one_option(chat_server, model, reply, options, expected):
    chat_server.answer = lambda _: build_completion(reply)
    assert prompts.query_labels(model, None, [("text",)], [options]) == [expected]
