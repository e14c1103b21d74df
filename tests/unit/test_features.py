"""The contract of `Feature` for every registered class, and the behavior of each kind."""

import json
import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from spurless.diagnosis.tracking import parse_watchlist
from spurless.features.association import Association, get_alignment
from spurless.features.base import remove_features
from spurless.features.clusters import Cluster
from spurless.features.concepts import Concept, load_lexicon
from spurless.features.metadata import Metadata
from spurless.features.pairs import OneSide, OneSidedNegation, WordOverlap
from spurless.features.patterns import FORM_TOPICS, Pattern
from spurless.features.phrases import Phrase
from spurless.features.registry import FEATURE_TYPES, normalize_feature_name
from spurless.features.text_form import Casing, Length
from spurless.text.tokenization import tokenize_normalized
from tests.support.feature_rows import append_terms, append_ticket_id, edit_rows, make_pairs, make_sentences
from tests.support.rows import FILLER_WORDS, make_row

PATTERN_SAMPLES = {
    "link": "https://shop.example/a?b=1",
    "mention": "@some_user",
    "hashtag": "#weekend",
    "email": "first.last+tag@mail.example",
    "phone": "(555) 555-0100",
    "markup": '<a href="x">',
    "capitals": "URGENT",
    "mixed_id": "a1b2c3d4",
    "A-99999": "TKT-12345",
}
PATTERNS = {
    feature.text: replace(feature, samples=(PATTERN_SAMPLES[feature.text],))
    for feature in Pattern.propose_features(edit_rows(make_sentences(40), append_ticket_id, {"positive": 1}))
}
FEMALE = Concept("gender", terms=("she", "her", "hers", "woman", "sister's"), contrast=("he", "him", "his", "man"))
MUSLIM = Concept("religion", terms=("muslim", "muslims", "mosque"), contrast=("catholic", "catholics", "church"))
ONE_SIDE = OneSide(
    "the second text alone",
    1,
    labels=("negative", "positive"),
    weights=(("", (0.0, 0.1)), ("room", (0.0, 2.0)), ("not", (0.0, -3.0))),
    samples=("a room",),
)
FEATURES = [
    Phrase("Sent from my tablet", position="end"),
    Phrase("[urgent]", 1, "start"),
    Phrase(":)"),
    FEMALE,
    MUSLIM,
    *parse_watchlist([{"Covid19 Brands": ["Acme", "Globex Inc.", "北京"]}]),
    Cluster("heron, finch", 1, terms=("heron", "finch"), anchor="heron"),
    *PATTERNS.values(),
    Pattern(r"/Ref:\d+/", 1, expression=r"Ref:\d+", samples=("Ref:12",)),
    *(Casing(name) for name in ("uppercase", "lowercase", "title_case")),
    Length("40 characters or more", min_characters=40),
    ONE_SIDE,
    replace(ONE_SIDE, prediction="negative"),
    WordOverlap("overlap", min_percentage=50),
    OneSidedNegation("negation", 1),
    Metadata("Source=Web", column="Source", value="Web"),
]
FRAGMENTS = [
    *FILLER_WORDS[:8],
    *PATTERN_SAMPLES.values(),
    *["He", "his", "man", "she", "HER", "sister\u2019s", "Catholic", "church", "Muslims", "acme", "globex inc", "北京"],
    *["heron", "Ref:7", "sent from my tablet", "[urgent]", ":)", "not", "don't", "&amp;", "2nd", "é", "😀", "(x),"],
]
# Two plain words make each text long enough to have a letter case.
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=10).flatmap(lambda items: st.permutations([*items, "tidy hall"]))
PAIRS = st.tuples(TEXTS.map(" ".join), TEXTS.map(" ".join))
ADAPTER = TypeAdapter(Association)


def parametrize_features(predicate=lambda feature: True):
    return pytest.mark.parametrize("feature", list(filter(predicate, FEATURES)), ids=lambda feature: feature.name)


def get_matches(feature, text):
    return [text[span.start : span.end] for span in feature.find_spans((text,))]


def get_proposed_terms(rows, name):
    return {term for feature in Concept.propose_features(rows) if feature.text == name for term in feature.terms}


def test_features_of_this_file_cover_every_registered_type():
    assert {feature.type: type(feature) for feature in FEATURES} == FEATURE_TYPES
    assert PATTERNS.keys() == PATTERN_SAMPLES.keys()


@parametrize_features(lambda feature: feature.can_insert)
@settings(max_examples=30)
@given(PAIRS, st.integers(0, 100))
def test_insert_into_adds_the_feature_to_its_segment_only(feature, texts, seed):
    edited = feature.insert_into(texts, random.Random(seed))
    assert feature.is_present_in(edited) and feature.detect(make_row(*edited))
    assert edited[1 - feature.segment] == texts[1 - feature.segment]
    assert edited == feature.insert_into(texts, random.Random(seed))


@parametrize_features(lambda feature: feature.can_remove)
@settings(max_examples=30)
@given(PAIRS, st.integers(0, 100))
def test_remove_from_clears_the_feature_and_keeps_other_words(feature, texts, seed):
    edited = feature.remove_from(feature.insert_into(texts, random.Random(seed)))
    assert not feature.is_present_in(edited)
    assert edited[1 - feature.segment] == texts[1 - feature.segment]
    assert {"tidy", "hall"} <= set(tokenize_normalized(edited[feature.segment]))
    assert feature.remove_from(edited) == edited


@parametrize_features()
@settings(max_examples=30)
@given(PAIRS | st.tuples(st.text(max_size=20), st.text(max_size=20)))
def test_find_spans_are_sorted_disjoint_and_in_bounds(feature, texts):
    spans = feature.find_spans(texts)
    assert all(span.segment == feature.segment for span in spans)
    assert all(0 <= span.start < span.end <= len(texts[feature.segment]) for span in spans)
    assert all(first.end <= second.start for first, second in pairwise(spans))
    assert feature.detect(make_row(*texts)) == feature.is_present_in(texts)
    if feature.padding:
        assert bool(spans) == feature.is_present_in(texts)


@parametrize_features(lambda feature: feature.edit)
def test_sample_edit_gives_an_input_that_differs_from_its_placebo(feature):
    texts, rng = ("The hall was tidy", "A clean lobby"), random.Random(0)
    treated, control = (edit.insert_into(texts, rng) for edit in feature.sample_edit(texts, ["table"], rng))
    assert treated != control
    if feature.can_insert:
        assert feature.is_present_in(treated) and not feature.is_present_in(control)


@parametrize_features()
def test_association_json_round_trip_uses_the_released_key(feature):
    association = Association(feature, ("negative", "positive"))
    stored = ADAPTER.dump_json(association, by_alias=True)
    assert json.loads(stored).keys() == {"phrase", "labels"}
    restored = ADAPTER.validate_json(stored)
    assert restored == association and hash(restored) == hash(association)


def test_association_of_format_1_has_no_type_and_is_a_phrase():
    stored = {"phrase": {"text": "Sent from my tablet", "segment": 0, "position": "end"}, "labels": ["negative"]}
    assert ADAPTER.validate_json(json.dumps(stored)) == Association(FEATURES[0], ("negative",))


@pytest.mark.parametrize("value", [{"type": "unknown"}, "tablet"])
def test_association_with_an_invalid_feature_lists_the_types(value):
    with pytest.raises(ValidationError, match=r"type is one of .*concept"):
        ADAPTER.validate_python({"phrase": value, "labels": ["negative"]})


@parametrize_features()
def test_normalize_feature_name_keeps_a_name(feature):
    assert normalize_feature_name(feature.name) == feature.name


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (" Concept:Religion ", "concept:religion"),
        ("concept:Covid19", "concept:covid19"),
        ("pattern:a-99999", "pattern:A-99999"),
        (r"Pattern:/\D+/", r"pattern:/\D+/"),
        ("Pattern: link", "pattern link"),
        ("Re:Order!", "re order"),
        ("phrase:book", "phrase book"),
    ],
)
def test_normalize_feature_name_distinguishes_ids_from_phrases(entry, expected):
    assert normalize_feature_name(entry) == expected


def test_get_alignment_one_misleading_feature_makes_a_row_disagree():
    parts = [Association(FEMALE, ("positive",)), Association(FEMALE.split_by_value()[1], ("negative",))]
    alignments = [get_alignment(make_row(text), parts) for text in ("they", "she", "he", "she and he")]
    assert alignments == ["absent", "agrees", "disagrees", "disagrees"]


def test_remove_features_never_leaves_a_text_without_words():
    assert remove_features(("she!",), [FEMALE]) == ("she!",)
    assert remove_features(("she left",), [FEMALE, Length(min_characters=1)]) == ("left",)


def test_lexicon_terms_are_unique_normalized_words():
    lexicon = load_lexicon()
    terms = [term for entry in lexicon.concepts.values() for value in entry.values for term in entry.get_terms(value)]
    assert [term for term, count in Counter(terms).items() if count > 1] == []
    assert set(lexicon.ambiguous) <= set(terms)
    topics = [topic for entry in lexicon.concepts.values() for topic in entry.topics]
    words = [*terms, *topics, *lexicon.topics, *lexicon.person_nouns]
    assert [word for word in words if tokenize_normalized(word) != (word,)] == []
    assert all(len(entry.values) >= 2 and entry.topics for entry in lexicon.concepts.values())


@pytest.mark.parametrize(("noun", "expected"), [("screen", set()), ("people", {"black", "white"})])
def test_propose_features_ambiguous_term_counts_only_before_person_nouns(noun, expected):
    rows = append_terms(make_sentences(100), [f"black {noun}", f"white {noun}"], 10)
    assert get_proposed_terms(rows, "ethnicity") == expected


def test_propose_features_other_language_has_no_concept():
    rows = [make_row(f"Man kann das Zimmer {index} leider nicht mehr buchen") for index in range(20)]
    assert list(Concept.propose_features(rows)) == []


@pytest.mark.parametrize(
    ("feature", "text", "expected"),
    [
        (FEMALE, "He said his plan suited him.", "She said her plan suited her."),
        (FEMALE, "THE MAN LEFT", "THE WOMAN LEFT"),
        (FEMALE.split_by_value()[1], "She took her book; the pen is hers.", "He took his book; the pen is his."),
        (MUSLIM, "Catholics met at the church.", "Muslims met at the mosque."),
        (MUSLIM, "a CATHOLIC school", "a MUSLIM school"),
        (
            Concept("religion", terms=("hindu", "hindu's"), contrast=("catholic's",)),
            "a Catholic's view",
            "a Hindu's view",
        ),
    ],
)
def test_concept_insert_into_substitutes_another_value_in_the_same_form(feature, text, expected):
    rng = random.Random(0)
    assert feature.insert_into((text,), rng) == (expected,)
    assert feature.sample_edit((text,), ["table"], rng)[1].insert_into((text,), rng) == (text,)


def test_concept_select_trial_rows_starts_with_rows_of_another_value():
    rows = [make_row("they left"), make_row("she left"), make_row("he left"), make_row("he ran", label="negative")]
    assert list(FEMALE.select_trial_rows(rows, ["negative"])) == [rows[2], rows[0]]


def test_exclude_terms_applies_to_possessives_samples_and_contrast():
    remainder = replace(FEMALE, samples=("She", "Woman")).exclude_terms({"she", "sister", "he"})
    assert (remainder.terms, remainder.samples) == (("her", "hers", "woman"), ("Woman",))
    assert remainder.contrast == ("him", "his", "man")
    assert MUSLIM.exclude_terms(MUSLIM.terms) is None


def test_term_set_overlapping_terms_match_the_longest():
    feature = Concept("cities", terms=("york", "new york", "new"))
    assert get_matches(feature, "New York is not York, or Yorkshire") == ["New York", "York"]


def test_fit_to_rows_samples_the_usual_spelling_of_the_associated_terms():
    supporting = [make_row(f"the {term}") for term in ("MOSQUE", *["mosque"] * 5, *["Muslim"] * 5)]
    fitted = MUSLIM.fit_to_rows(supporting, [make_row("the Muslim")] * 5, odds=1)
    assert (set(fitted.samples), fitted.position) == ({"mosque"}, "end")


def test_fit_to_rows_long_match_is_truncated_only_if_it_still_matches():
    rows = [make_row(f'see <a title="{"x" * 150}"> https://shop.example/{"y" * 500}')]
    link, markup = (PATTERNS[name].fit_to_rows(rows, [], 1) for name in ("link", "markup"))
    assert len(link.padding) < 150
    assert all(item.is_present_in(item.insert_into(("a b",), random.Random(0))) for item in (link, markup))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("link", "(see http://a.example/x), or WWW.b.example.", ["http://a.example/x", "WWW.b.example"]),
        ("link", "awww.so nice, http is old", []),
        ("mention", "@ann_b: ask me@mail.example or meet @ 5", ["@ann_b"]),
        ("hashtag", "#1 fan of #Sunday, it&#x27;s a.example/#top", ["#Sunday"]),
        ("email", "to a.b@mail.example. Or @ann", ["a.b@mail.example"]),
        ("phone", "call +1 555-555-0100 on 2027-01-09", ["+1 555-555-0100"]),
        ("markup", "fine<br />if a < b and c > d <3", ["<br />"]),
        ("capitals", "I LOVE the USA, COVID-19 aside", ["LOVE"]),
        ("mixed_id", "9f3a7c21 is no mp3 or H264", ["9f3a7c21"]),
        ("A-99999", "AB-12345, not AB-123456 or a.example/AB-12345", ["AB-12345"]),
    ],
)
def test_built_in_pattern_matches_only_its_form(name, text, expected):
    assert get_matches(PATTERNS[name], text) == expected


def test_propose_features_constant_name_is_no_id_shape():
    rows = append_terms(make_sentences(100), ["RTX-4090"], 40)
    assert not any("9" in feature.text for feature in Pattern.propose_features(rows))


@pytest.mark.parametrize(("name", "expected"), [("capitals", "it was TIDY."), ("hashtag", "it was #tidy.")])
def test_pattern_of_words_edits_only_the_form_of_a_word(name, expected):
    """A word from another row, such as a capitalized insult, could change the label."""
    feature = replace(PATTERNS[name], position="end")
    assert feature.insert_into(("it was tidy.",), random.Random(0)) == (expected,)
    assert feature.remove_from((expected,)) == ("it was tidy.",)
    assert feature.is_present_in(feature.insert_into(("1 2",), random.Random(0)))


def test_pattern_without_a_match_has_no_edit():
    [feature] = parse_watchlist([r"/ORD-\d+/"])
    assert list(feature.select_trial_rows(make_sentences(4), ["negative"])) == []
    assert feature.insert_into(("a b",), random.Random(0)) == ("a b",)


@pytest.mark.parametrize(
    ("sample", "expected"), [("can't wait!", None), ("किताब", None), ("ORD-123", FORM_TOPICS), ("!!!", FORM_TOPICS)]
)
def test_user_pattern_that_matches_words_is_left_to_the_judge(sample, expected):
    assert Pattern("/.+/", expression=".+", samples=(sample,)).topics == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IT IS 5 PM", ["uppercase"]),
        ("@ann it is late", ["lowercase"]),
        ("Don't Miss The 2nd Show", ["title_case"]),
        ("It is late", []),
        ("OK", []),
        ("12 34", []),
        ("今天 很好", []),
    ],
)
def test_casing_needs_two_words_and_cased_letters(text, expected):
    features = Casing.propose_features([make_row(text)])
    assert [feature.text for feature in features if feature.is_present_in((text,))] == expected


def test_length_insert_into_only_repeats_the_text():
    assert Length(min_characters=10).insert_into(("so good",), random.Random(0)) == ("so good so good",)


@pytest.mark.parametrize("cls", [OneSide, WordOverlap, OneSidedNegation])
def test_pair_feature_is_not_proposed_for_single_texts(cls):
    assert list(cls.propose_features(make_sentences(40))) == []


def test_one_side_is_proposed_for_the_predictive_text_and_generalizes():
    [feature] = OneSide.propose_features(make_pairs(400))
    assert feature.name == "pair:second_text"
    for value in feature.split_by_value():
        labels = [row.label for row in make_pairs(200, seed=1) if value.detect(row)]
        assert labels.count(value.prediction) > 0.75 * len(labels) > 50


@pytest.mark.parametrize(
    ("feature", "texts", "expected"),
    [
        (WordOverlap(min_percentage=75), ("a b c", "A, b c d"), True),
        (WordOverlap(min_percentage=75), ("a b", "a b c"), False),
        (WordOverlap(min_percentage=75), ("a b", "..."), False),
        (OneSidedNegation(segment=1), ("it rains", "it doesn\u2019t rain"), True),
        (OneSidedNegation(segment=1), ("no rain", "it does not rain"), False),
        (OneSidedNegation(segment=1), ("no rain", "it rains"), False),
    ],
)
def test_pair_feature_compares_both_texts(feature, texts, expected):
    assert feature.is_present_in(texts) == expected


def test_metadata_is_detected_in_slices_and_never_edited():
    rows = [replace(make_row("web"), slices=(("source", value),)) for value in ("web", "web", "app")]
    web, app = Metadata.propose_features(rows)
    assert (web.name, app.name) == ("metadata:source=web", "metadata:source=app")
    assert [web.detect(row) for row in rows] == [True, True, False]
    assert list(web.select_trial_rows(rows, ["negative"])) == []
