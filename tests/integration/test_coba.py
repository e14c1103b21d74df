from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spurless import SpurlessError
from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.schema import FileSettings, MemberSettings
from spurless.data.catalogue import open_source
from spurless.execution.executor import Executor
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.judge.labels import LabelQuery, create_label_judge
from spurless.judge.relevance import judge_relevance
from spurless.models.interface import RuntimeOptions
from spurless.repair import source_selection, text_formatting
from spurless.repair.coba import annotation, rewriter
from spurless.repair.preconditions import check_method_preconditions
from spurless.repair.results import SourceRow, Triple, WordAnnotations, summarize_attempts
from spurless.tasks.classification.model import create_model
from spurless.tasks.classification.reading import write_training_set
from spurless.text.tokenization import tokenize_normalized
from tests.support.chat_server import build_completion, generate_default_response
from tests.support.rows import (
    CUE_WORDS,
    CUE_WORDS_BY_LABEL,
    make_repair_context,
    make_reviews,
    make_row,
    make_settings,
    run_repair,
    write_table,
)

OPPOSITE_LABELS = {"positive": "negative", "negative": "positive"}
CUE_PHRASES = [Phrase(word) for word in CUE_WORDS]


@pytest.fixture
def run_coba(chat_server):
    def run_method(rows, overrides=None, spurious=(), principal=CUE_PHRASES, method="coba", **arguments):
        annotations = dict.fromkeys(("diagnosis", "vote"), WordAnnotations(list(principal), list(spurious)))
        sources = [SourceRow(source, OPPOSITE_LABELS[source.label], annotations) for source in rows]
        defaults = {"language_model.url": chat_server.url, "judge.by": "language_model", "coba.same_label_share": 0}
        arguments["shortcuts"] = [Association(phrase, ("positive",)) for phrase in arguments.get("shortcuts", [])]
        train, overrides = rows + make_reviews(2, seed=9), defaults | (overrides or {})
        return run_repair(make_repair_context("coba", train, overrides, sources=sources, **arguments), method)

    return run_method


def make_step_override(step, reply):
    return lambda body: (
        build_completion(reply) if body["messages"][0]["content"].startswith(step) else generate_default_response(body)
    )


@pytest.mark.parametrize("method", ["coba", "coba_vote", "coba_llm"])
def test_coba_with_any_word_source_changes_only_principal_triples(run_coba, method):
    result = run_coba(make_reviews(30), method=method)
    assert summarize_attempts(result.attempts).kept_fraction == 1 and len(result.rows) == 30
    for attempt in result.attempts:
        assert (
            attempt.label == OPPOSITE_LABELS[attempt.source.label]
            and CUE_WORDS_BY_LABEL[attempt.label][0] in attempt.texts[0]
        )
        assert len(set(attempt.before) - set(attempt.after)) == 1
        assert "invented" not in [phrase.name for phrase in attempt.annotations.principal]
    assert any(attempt.before[0] in attempt.after[1:] for attempt in result.attempts), "the triples are shuffled"


@pytest.mark.parametrize(
    ("step", "reply", "outcome"),
    [
        ("Break", "I cannot help with that.", "unparseable"),
        ("Rewrite", "", "unparseable"),
        ("Rewrite", "(hotel; was; great)", "unchanged"),
        ("Rewrite", "(hotel; was; lovely)", "rejected"),
        ("Rewrite", "(it; was; awful)", "lost_spurious"),
        ("Answer", "negative, or perhaps positive", "rejected"),
    ],
)
def test_coba_failed_flip_is_counted_and_yields_no_row(run_coba, chat_server, step, reply, outcome):
    chat_server.answer = make_step_override(step, reply)
    result = run_coba([make_row("hotel was great")], spurious=[Phrase("hotel")])
    assert result.rows == [] and summarize_attempts(result.attempts).outcome_counts[outcome] == 1


def test_coba_omitted_shortcuts_are_restored_at_their_positions(run_coba, chat_server):
    shortcuts = [Phrase("Tuesday"), Phrase("Sent from my tablet", position="end")]
    chat_server.answer = make_step_override("Rewrite", "(it; was; awful)")
    result = run_coba([make_row("Tuesday was great. Sent from my tablet")], spurious=shortcuts, shortcuts=shortcuts)
    assert "Tuesday" in result.rows[0].texts[0] and result.rows[0].texts[0].endswith("Sent from my tablet")


def test_coba_unfaithful_reconstruction_falls_back_to_one_sentence_per_triple(run_coba, chat_server):
    chat_server.answer = make_step_override("Join", "An awful tale of dragons, wizards and enchanted castles.")
    (row,) = run_coba([make_row("Food was great staff came early")]).rows
    assert sorted(row.texts[0].removesuffix(".").split(". ")) == ["Food was awful", "Staff came early"]


def test_coba_long_review_flips_every_label_bearing_sentence_and_keeps_plot(run_coba):
    plot = "The ship sails from Lisbon to Goa in 1540."
    review = make_row(
        f"I found the film really great. {plot} The music in it was simply superb. I give it a solid 9/10."
    )
    (row,) = run_coba([review], principal=[Phrase("great")]).rows
    assert plot in row.texts[0] and "2/10" in row.texts[0]
    assert Counter(tokenize_normalized(row.texts[0]))["awful"] == 2


def test_coba_sentence_with_ungrounded_triples_is_dropped(run_coba, chat_server):
    def generate_response(body):
        question = body["messages"][-1]["content"]
        if body["messages"][0]["content"].startswith("Break") and "music" in question:
            return build_completion("(the story; is; warm and clever)")
        return generate_default_response(body)

    chat_server.answer = generate_response
    (row,) = run_coba([make_row("I found the film really great. The music in it was simply superb.")]).rows
    assert set(tokenize_normalized(row.texts[0])) == set(tokenize_normalized("I found the film really awful"))


def test_coba_pair_rewrites_segment_without_shortcut(run_coba, chat_server):
    chat_server.answer = lambda body: (
        build_completion("negative")
        if "Options" in body["messages"][-1]["content"]
        else generate_default_response(body)
    )
    shortcut = [Phrase("nobody", segment=1)]
    (row,) = run_coba([make_row("it was great", "nobody came")], spurious=shortcut, shortcuts=shortcut).rows
    assert row.texts == ("it was awful.", "nobody came")


def test_coba_gender_swap_is_independent_of_flip_and_covers_both_segments(run_coba):
    pairs = [row.replace_texts(("a man sang", f"he said {row.texts[0]}")) for row in make_reviews(120)]
    attempts = run_coba(pairs, {"coba.same_label_share": 1}, principal=[]).attempts
    assert all(
        (attempt.texts[0] == "a woman sang") == ("she" in tokenize_normalized(attempt.texts[1])) for attempt in attempts
    )
    for flips in (True, False):
        assert (
            0.35
            < fmean(
                "she" in tokenize_normalized(attempt.texts[1]) for attempt in attempts if attempt.flips_label == flips
            )
            < 0.65
        )


def test_coba_rebalance_with_few_flips_removes_remaining_association(run_coba, train_model):
    train = [
        row.replace_texts((f"{row.texts[0]} tuesday",)) if index % 4 == 0 else row
        for index, row in enumerate(make_reviews(80))
    ]
    arguments = {
        "shortcuts": [Phrase("tuesday")],
        "method": "coba_rebalance",
        "validation_rows": make_reviews(40, seed=1),
    }
    arguments["load_baseline"] = lambda: train_model(make_reviews(400))
    new_rows = run_coba(train, {"generate.max_kept": 20}, **arguments).rows
    assert sum(f" to {row.label!r}" in row.reason for row in new_rows) == 20
    assert {row.source_id for row in new_rows} <= {row.id for row in train + make_reviews(2, seed=9)}
    assert fmean(row.label == "positive" for row in train + new_rows if "tuesday" in row.texts[0]) == pytest.approx(
        0.5, abs=0.1
    )


def test_annotate_by_vote_marks_majority_shortcut_principal():
    members = [[0.9, 0.5, 0.1, 0.0], [0.9, 0.5, 0.0, 0.1], [0.9, 0.1, 0.5, 0.0]]
    annotations = annotation.annotate_by_vote(make_row("tuesday great food here"), members, top_words=2)
    assert [phrase.name for phrase in annotations.principal] == ["tuesday", "great"]
    assert [phrase.name for phrase in annotations.spurious] == ["food"]


def test_select_source_rows_balances_labels_and_prefers_shortcut_rows():
    train = [
        row.replace_texts((f"{row.texts[0]} tuesday",)) if index % 20 == 0 else row
        for index, row in enumerate(make_reviews(200))
    ]
    settings = make_settings({"generate.rows": 30}).generate
    selected = source_selection.select_source_rows(
        [make_row("word " * 999), make_row("tuesday abuse"), *train],
        [[Association(Phrase("tuesday"), ("positive",))]],
        settings,
        seed=0,
    )
    assert Counter(row.label for row in selected) == {"positive": 15, "negative": 15}
    assert sum("tuesday" in row.texts[0] for row in selected) == 10


def test_select_target_labels_with_many_labels_returns_most_probable_other(tiny_model_factory):
    rows = [replace(row, label=f"c{index % 6}") for index, row in enumerate(make_reviews(12))]
    model = create_model(MemberSettings(model=str(tiny_model_factory("bert"))), rows, 32, 0, RuntimeOptions("fp32"))
    for source, target in zip(
        rows, source_selection.select_target_labels(rows, model.labels, lambda: model, seed=0), strict=True
    ):
        other_labels = [label for label in model.labels if label != source.label]
        probabilities = model.predict_label_probabilities([source.texts] * 5, other_labels)
        assert target == other_labels[probabilities.index(max(probabilities))]


def test_coba_with_many_labels_rewrites_all_triples_to_new_topic(chat_server, tiny_model_factory):
    train = [
        make_row(f"the {topic} is late and it was great", label=topic)
        for topic in ("hotel", "food", "app", "book", "film")
    ]
    chat_server.answer = make_step_override("Write", "(my coffee; is; a book)")
    overrides = {"language_model.url": chat_server.url, "judge.entailment_model": tiny_model_factory("entailment")}
    source = SourceRow(train[0], "book", {"diagnosis": WordAnnotations([Phrase("hotel")])})
    attempt, *_ = run_repair(
        make_repair_context("coba", train, overrides | {"coba.retry": False}, sources=[source])
    ).attempts
    assert attempt.texts == ("my coffee is a book.",) and 0 < attempt.confidence < 1
    assert chat_server.requests[1]["messages"][-1]["content"].endswith("Old topic: hotel\nNew topic: book")


def test_label_judge_with_entailment_models_scores_texts_and_pairs(tiny_model_factory):
    settings = make_settings(
        {"judge.entailment_model": tiny_model_factory("entailment"), "judge.pair_model": tiny_model_factory("nli")}
    )
    judge = create_label_judge(settings, make_reviews(4), LabelDescriptions(), None, Executor())
    positive, negative = judge.compute_confidences(
        [LabelQuery(("great",), label, OPPOSITE_LABELS[label]) for label in OPPOSITE_LABELS]
    )
    assert 0 < positive + negative < 1 and judge.compute_confidences([]) == []
    pairs = [make_row("a", "b", label=label) for label in ("entailment", "neutral", "contradiction")]
    probabilities = create_label_judge(settings, pairs, LabelDescriptions(), None, Executor()).compute_confidences(
        [LabelQuery(row.texts, row.label, "") for row in pairs]
    )
    assert sum(probabilities) == pytest.approx(1)


def test_judge_relevance_with_language_model_classifies_phrases(chat_server):
    settings = make_settings({"language_model.url": chat_server.url, "judge.by": "language_model"})
    train = [row.replace_texts((f"{row.texts[0]} not tuesday",)) for row in make_reviews(40)]
    associations = [Association(Phrase(word), ("positive",)) for word in ("great", "tuesday", "not")]
    judgments = judge_relevance(associations, train, LabelDescriptions(), settings, Executor())
    assert [judgment.relevance for judgment in judgments] == ["relevant", "irrelevant", "unsure"]


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ([make_row("good", label="0"), make_row("bad", label="1")], "task.labels"),
        ([make_row("정말 좋은 영화"), make_row("별로였어요", label="negative")], "English only"),
        ([make_row("a", "b", label="duplicate"), make_row("a", "c", label="different")], "no such classes"),
    ],
)
def test_check_method_preconditions_with_uncheckable_labels_raises(tiny_model_factory, train, message):
    check_method_preconditions(make_settings({}), train, LabelDescriptions())
    with pytest.raises(SpurlessError, match=message):
        check_method_preconditions(
            make_settings({"repair.methods": ["coba"], "judge.pair_model": tiny_model_factory("nli")}),
            train,
            LabelDescriptions(),
        )


@given(st.lists(st.builds(Triple, *[st.from_regex(r"[a-z(]{0,3}[a-z]( [a-z)|]+)?", fullmatch=True)] * 3), unique=True))
def test_parse_triples_after_format_triples_returns_input(expected):
    assert rewriter.parse_triples(f"Here they are:\n{rewriter.format_triples(expected)}") == expected


@given(st.text("(); a1.-\n"))
def test_parse_triples_for_any_reply_returns_only_triples_with_words(reply):
    assert all(tokenize_normalized(rewriter.format_sentences([triple])) for triple in rewriter.parse_triples(reply))


@given(st.lists(st.sampled_from(["word", "Mr.", "end.", "so,", "what?!", "...", "3.5"]), max_size=200))
def test_split_passages_for_any_text_preserves_words_and_bounds_length(chunks):
    parts = text_formatting.split_passages(" ".join(chunks))
    assert " ".join(parts).split() == chunks and all(0 < len(part.split()) <= 60 for part in parts)


def test_match_source_style_with_tokenized_source_inverts_detokenization():
    source = "mr. lee 's film -lrb- his first -rrb- does n't work , sadly . it drags ."
    assert text_formatting.detokenize_text(source) == "mr. lee's film (his first) doesn't work, sadly. it drags."
    assert text_formatting.match_source_style(source, text_formatting.detokenize_text(source).capitalize()) == source
    assert text_formatting.match_source_style("It drags, sadly.", "It doesn't drag.") == "It doesn't drag."


def test_write_training_set_with_flipped_label_uses_source_label_encoding(tmp_path):
    path = write_table(tmp_path / "data.csv", ["text", "label"], [("so great", "1"), ("so poor", "0")])
    source = open_source(path, FileSettings())
    train = [replace(row, label=name) for row, name in zip(source.splits["all"], ("positive", "negative"), strict=True)]
    write_training_set(
        tmp_path, source, train, [replace(train[0].derive_example(("so awful",), "flip"), label="negative")]
    )
    assert (tmp_path / "train.csv").read_text(encoding="utf-8").splitlines()[-1].startswith("so awful,0,true")
