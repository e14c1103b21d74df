"""Perturbed copies of test rows that show which parts of the input a classifier depends on."""

import random
from collections.abc import Callable, Sequence

from spurless.config.schema import MemberSettings
from spurless.examples import Example
from spurless.models.attention import AttendedWord
from spurless.models.interface import TaskModel
from spurless.models.windows import Encoder, find_windows
from spurless.seeding import create_rng
from spurless.tasks.challenge_sets import build_counter_rows as build_counter_rows
from spurless.text.gender import swap_gender
from spurless.text.tokenization import find_word_spans, replace_spans


def build_probe_sets(rows: list[Example], seed: int, encode: Encoder) -> dict[str, list[Example]]:
    """Return perturbed copies of `rows` by probe name. Words that `encode` truncates are not shuffled or swapped."""
    probes: dict[str, list[Example]] = {"shuffled": [], "gender_swapped": []}
    for row, window in zip(rows, find_windows(encode, [row.texts for row in rows]), strict=True):
        shuffled = tuple(_shuffle_words(text, create_rng(seed, row.id)) for text in window.texts)
        probes["shuffled"].append(row.derive_example(window.replace_texts(shuffled), "word order shuffled"))
        if (swapped := tuple(map(swap_gender, window.texts))) != window.texts:
            probes["gender_swapped"].append(row.derive_example(window.replace_texts(swapped), "gender swapped"))
    if rows[0].is_pair:
        probes["first_only"] = [row.derive_example((row.texts[0], ""), "second text removed") for row in rows]
        probes["second_only"] = [row.derive_example(("", row.texts[1]), "first text removed") for row in rows]
    return probes


def find_attended_words(
    member: MemberSettings, load_model: Callable[[], TaskModel], rows: Sequence[Example]
) -> list[AttendedWord]:
    """Return no words: a transformer's attention is spread over layers and heads, and is not an explanation."""
    return []


def _shuffle_words(text: str, rng: random.Random) -> str:
    spans = find_word_spans((text,))
    words = [text[span.start : span.end] for span in rng.sample(spans, len(spans))]
    return replace_spans(text, dict(zip(spans, words, strict=True)))
