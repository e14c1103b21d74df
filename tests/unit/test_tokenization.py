import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.features.base import remove_features
from spurless.features.phrases import Phrase
from spurless.tasks.classification.probes import build_probe_sets
from spurless.text.gender import swap_gender
from spurless.text.tokenization import find_tokens, find_word_spans, remove_spans, split_token_keys, tokenize_normalized
from tests.support.rows import make_row

sentences = st.lists(st.sampled_from(["a", "Big", "don't", "café,", "3.5", "(cat)", "환불", "end."]), min_size=1).map(
    " ".join
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don\u2019t rebill my GPU 🤗 café", ("don't", "rebill", "my", "gpu", "🤗", "café")),
        ("আমার টাকা ফেরত দিন", ("আমার", "টাকা", "ফেরত", "দিন")),
        ("मुझे पैसे वापस", ("मुझे", "पैसे", "वापस")),
        ("请尽快退款ok", ("请", "尽", "快", "退", "款", "ok")),
        ("환불해 주세요", ("환불해", "주세요")),
        ("top-up of 1,000.50, 'twice'", ("top", "up", "of", "1,000.50", "twice")),
        ("cafe\u0301 👩\u200d💻", ("café", "👩\u200d💻")),
        (" !!! ", ()),
    ],
)
def test_tokenize_normalized_any_script_returns_word_keys(text, expected):
    assert tokenize_normalized(text) == expected


@given(st.text())
def test_find_word_spans_any_text_gives_ordered_spans_matching_keys(text):
    spans = find_word_spans((text,))
    assert all(0 <= word.start < word.end <= len(text) for word in spans)
    assert all(first.end <= second.start for first, second in pairwise(spans))
    assert tuple(word.key for word in spans) == tokenize_normalized(text)


@given(sentences, st.randoms())
def test_remove_spans_preserves_other_words(text, rng):
    spans = find_word_spans((text,))
    removed = rng.sample(spans, rng.randint(0, len(spans)))
    assert tokenize_normalized(remove_spans((text,), removed)[0]) == tuple(
        word.key for word in spans if word not in removed
    )


@given(sentences, st.sampled_from(["start", "anywhere", "end"]), st.randoms())
def test_phrase_remove_from_inverts_insert_into(text, position, rng):
    phrase = Phrase("Sent from here", segment=1, position=position)
    edited = phrase.insert_into(("sent from here", text), rng)
    assert phrase.is_present_in(edited)
    assert phrase.remove_from(edited) == ("sent from here", text)


def test_phrase_insert_into_never_splits_protected_phrase():
    other = Phrase("top up")
    assert all(
        other.is_present_in(Phrase("x").insert_into(("top up",), random.Random(seed), [other])) for seed in range(20)
    )


def test_remove_features_only_word_leaves_text_unchanged():
    assert remove_features(("Refund!",), [Phrase("refund")]) == ("Refund!",)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He gave her the menu.", "She gave him the menu."),
        ("Her husband's plate was his.", "His wife's plate was hers."),
        ("I thanked her. Nice WAITER", "I thanked him. Nice WAITRESS"),
        ("The manager, then", "The manager, then"),
    ],
)
def test_swap_gender_preserves_case_and_grammatical_role(text, expected):
    assert swap_gender(text) == expected


def test_build_probe_sets_text_pair_edits_each_segment(untrained_model):
    source = make_row("A man was in the very poor room.", "Nobody sleeps")
    probes = {name: rows[0] for name, rows in build_probe_sets([source], 0, untrained_model.encode_inputs).items()}
    assert probes["shuffled"].texts != source.texts
    assert [sorted(tokenize_normalized(text)) for text in probes["shuffled"].texts] == [
        sorted(tokenize_normalized(text)) for text in source.texts
    ]
    assert probes["gender_swapped"].texts[0] == "A woman was in the very poor room."
    assert (probes["first_only"].texts[1], probes["second_only"].texts[0]) == ("", "")
    assert {probe.source_id for probe in probes.values()} == {source.id}


@pytest.mark.parametrize(
    ("text", "word_keys", "symbol_keys"),
    [
        ("great:) really?! :-( <3", ["great", "really"], [":)", "?!", ":-(", "<3"]),
        ("lol :D at 8:30", ["lol", "at", "8", "30"], [":d", ":"]),
        ("see http://x.y", ["see", "http", "x", "y"], [":", "//", "."]),
        ("wait&#8230; you &amp; me&nbsp;&#128514;", ["wait", "you", "me", "😂"], ["…", "&"]),
        ("don&#39;t caf&eacute;&#x200B; &amp;#8230; &lt;3 R&D;", ["don't", "café", "r", "d"], ["…", "<3", "&", ";"]),
        ("x<30 (note)", ["x", "30", "note"], ["<", "(", ")"]),
    ],
)
def test_split_token_keys_separates_words_from_symbols(text, word_keys, symbol_keys):
    assert split_token_keys(text) == (word_keys, symbol_keys)


@given(st.text() | st.text("ab3 :;-()<&#!?Dp_^/"))
def test_find_tokens_any_text_gives_ordered_spans_that_match_as_phrases(text):
    tokens = find_tokens((text,))
    assert all(first.end <= second.start for first, second in pairwise(tokens))
    assert sorted(token.key for token in tokens) == sorted([*part for part in split_token_keys(text)])
    for token in tokens:
        assert Phrase(text[token.start : token.end]).is_present_in((text,))


def test_phrase_symbol_is_inserted_and_removed_without_joining_words():
    smiley = Phrase(":)", position="end")
    assert smiley.insert_into(("fine",), random.Random(0)) == ("fine :)",)
    assert smiley.remove_from(("fine :) :( ok",)) == ("fine :( ok",)
    assert Phrase("-").remove_from(("top-up",)) == ("top up",)
    assert Phrase("thanks john").is_present_in(("Thanks, :) John",))


def test_read_verdict_overrides_distinguishes_symbols_and_ignores_punctuation(tmp_path):
    (path := tmp_path / "verdicts.yaml").write_text('":)": genuine\n":(": shortcut\n"Thanks, John!": shortcut\n')
    assert read_verdict_overrides(path) == {":)": "genuine", ":(": "shortcut", "thanks john": "shortcut"}
