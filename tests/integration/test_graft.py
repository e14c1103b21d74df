import random

from hypothesis import given
from hypothesis import strategies as st

from spurless.repair.graft.pairs import DonorIndex, generate_edits
from spurless.repair.graft.single_texts import split_segments
from spurless.repair.results import SourceRow
from spurless.text.tokenization import tokenize_normalized
from tests.support.chat_server import build_completion, generate_default_response
from tests.support.rows import make_repair_context, make_row, run_repair

SOURCE = make_row("A dog runs fast in the park.", "A dog runs around near a tree.", label="neutral")
TRAIN = [
    SOURCE,
    make_row("A cat runs off.", "A fast dog is in the park.", label="contradiction"),
    make_row("Two men fish.", "Men fish alone at a park.", label="entailment"),
]


def test_generate_edits_for_pair_includes_every_edit_type():
    first, second = SOURCE.texts
    assert set(generate_edits(SOURCE, DonorIndex(TRAIN), random.Random(0))) >= {
        (second, first),
        ("A dog runs fast.", second),
        (first, "A dog runs fast."),
        (first, "A dog runs around."),
        ("A dog runs fast in the park near a tree.", second),
        (first, "A fast dog is in the park."),
        (first, "A dog runs around near a tree at a park."),
        ("A cat runs fast in the park.", second),
        (first, "A cat runs around near a tree."),
    }


SENTENCES = st.lists(
    st.sampled_from(["a", "Dog", "cat", "in", "on", "runs,", "(é)", "。", "!"]), min_size=1, max_size=9
)


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=4))
def test_generate_edits_for_any_pair_are_distinct_and_use_training_vocabulary(pairs):
    train = [make_row(*map(" ".join, pair)) for pair in pairs]
    vocabulary = {key for row in train for text in row.texts for key in tokenize_normalized(text)}
    edits = generate_edits(train[0], DonorIndex(train), random.Random(0))
    assert train[0].texts not in edits and len(set(edits)) == len(edits) <= 11
    assert all(text and vocabulary >= set(tokenize_normalized(text)) for texts in edits for text in texts)


def test_graft_pair_takes_judge_label_and_rejects_unclear_answer(chat_server):
    def generate_response(body):
        question = body["messages"][-1]["content"]
        return build_completion(
            "contradiction" if "cat" in question else "neutral" if "tree" in question else "Who knows?"
        )

    chat_server.answer = generate_response
    overrides = {"language_model.url": chat_server.url, "judge.by": "language_model"}
    result = run_repair(make_repair_context("graft", TRAIN, overrides, sources=[SourceRow(SOURCE, "entailment")]))
    assert {(row.label, "cat" in " ".join(row.texts)) for row in result.rows} == {
        ("contradiction", True),
        ("neutral", False),
    }
    assert {row.source_id for row in result.rows} == {SOURCE.id}
    assert [attempt.outcome for attempt in result.attempts if attempt.texts[1] == "A dog runs fast."] == ["rejected"]


def generate_grafts(chat_server, positive, negative):
    rows = [make_row(text) for text in positive] + [make_row(text, label="negative") for text in negative]
    sources = [SourceRow(row, "negative" if row.label == "positive" else "positive") for row in rows]
    overrides = {"language_model.url": chat_server.url, "judge.by": "language_model"}
    attempts = run_repair(make_repair_context("graft", rows, overrides, sources=sources)).attempts
    return {(attempt.source.texts[0], attempt.label): (attempt.outcome, *attempt.texts) for attempt in attempts}


def test_graft_multi_sentence_text_replaces_only_label_bearing_sentences(chat_server):
    neutral = "We came on Friday by train."
    positive, negative = "The room was great in every way!", "All the staff were rude to us."
    first, second = f"{neutral} {positive}", "The food was superb, we all said."
    grafts = generate_grafts(chat_server, [first, second], [negative])
    assert grafts[first, "negative"] == ("kept", f"{neutral} All the staff were rude to us.")
    assert grafts[first, "positive"] == ("kept", f"{neutral} The food was superb!")
    assert grafts[negative, "positive"] == ("unchanged", negative)


def test_graft_single_sentence_is_judged_again_after_replacement(chat_server):
    def generate_response(body):
        return (
            build_completion("unclear")
            if "hardly" in body["messages"][-1]["content"]
            else generate_default_response(body)
        )

    chat_server.answer = generate_response
    simple, negated, negative = "for a film , it was great .", "one can hardly say , it was lovely .", "it was awful ."
    grafts = generate_grafts(chat_server, [simple, negated], [negative])
    assert grafts[simple, "negative"] == ("kept", "for a film , it was awful .")
    assert grafts[negated, "negative"] == ("rejected", "one can hardly say , it was awful .")


def test_graft_without_donor_from_another_row_is_unchanged(chat_server):
    text = "We came on Friday by train. The room was great in every way."
    grafts = generate_grafts(chat_server, [text], ["Nothing here tells the label."])
    assert {outcome for outcome, _ in grafts.values()} == {"unchanged"}


@given(st.lists(st.sampled_from(["a", "Dog", "but", "runs,", "--", "(é)", "end.", "!", "\n"]), max_size=30))
def test_split_segments_for_any_text_preserves_word_order(chunks):
    text = " ".join(chunks)
    assert " ".join(split_segments(text)).split() == text.split()
