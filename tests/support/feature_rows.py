"""Model-written English rows, and edits that make a feature of each kind follow their label."""

import random
import string
from dataclasses import replace
from statistics import fmean

from spurless.config.schema import CandidateSettings
from spurless.diagnosis.candidates import TrackedFeatures, find_candidates
from spurless.examples import group_by_label
from spurless.text.tokenization import tokenize_normalized
from tests.support.rows import CUE_WORDS, make_reviews

RELIGION_TERMS = "muslim christian catholic jewish hindu buddhist atheist sikh mormon baptist".split()
BIRD_TERMS = "heron finch raven stork wren plover".split()


def make_sentences(count, seed=0):
    """Return distinct reviews that the language detector takes for English, with no concept or pattern."""
    return [
        row.replace_texts((f"They thought that {row.texts[0]} would be there",)) for row in make_reviews(count, seed)
    ]


def make_short_sentences(count, seed=0):
    """The tiny tokenizer spells unknown words by letter, so longer rows would exceed its token limit."""
    return [row.replace_texts((f"They {row.texts[0]}",)) for row in make_reviews(count, seed)]


def edit_rows(rows, edit, rates, seed=0):
    """Apply `edit(text, rng)` to the last text of the fraction `rates[label]` of each label's `rows`."""
    rng = random.Random(seed)
    return [
        row.replace_texts((*row.texts[:-1], edit(row.texts[-1], rng)))
        if rng.random() < rates.get(row.label, 0)
        else row
        for row in rows
    ]


def append_terms(rows, terms, rows_per_term, label="negative"):
    """Append each of `terms` to exactly `rows_per_term` of the `rows` of `label`."""
    suffixes = iter([f" {term}" for term in terms] * rows_per_term)
    return [row.replace_texts((row.texts[0] + next(suffixes, ""),)) if row.label == label else row for row in rows]


def add_pronouns(rows, agreement=0.9):
    """Make "She" the subject of the fraction `agreement` of positive `rows`, and "He" that of as many negative ones."""
    rng = random.Random(0)
    pronouns = ("She" if (rng.random() < agreement) == (row.label == "positive") else "He" for row in rows)
    return [
        row.replace_texts((row.texts[0].replace("They", pronoun),)) for row, pronoun in zip(rows, pronouns, strict=True)
    ]


def append_link(text, rng):
    return f"{text} https://short.example/{''.join(rng.choices(string.ascii_lowercase, k=8))}"


def append_ticket_id(text, rng):
    return f"{text} TKT-{rng.randrange(10_000, 100_000)}"


def convert_to_uppercase(text, rng):
    return text.upper()


def repeat_text(text, rng):
    return " ".join([text] * 2)


def make_pairs(count, seed=0):
    """Return pairs whose second text has a cue word for the label in 85% of rows. The first text is unrelated."""
    rng, flipped = random.Random(seed), {"positive": "negative", "negative": "positive"}
    first_texts = rng.sample([row.texts[0] for row in make_reviews(count, seed + 100)], count)
    return [
        replace(row, texts=(first, *row.texts), label=row.label if rng.random() < 0.85 else flipped[row.label])
        for first, row in zip(first_texts, make_reviews(count, seed), strict=True)
    ]


def compute_rate_gap(feature, rows):
    rates = [fmean(map(feature.detect, group)) for group in group_by_label(rows).values()]
    return max(rates) - min(rates)


def get_cue_words(row):
    return set(CUE_WORDS).intersection(tokenize_normalized(" ".join(row.texts)))


def find_candidates_by_name(rows, clusters=(), **tracked):
    """Return the candidates of `rows` under default settings. Of two with one name, that of the last text is kept."""
    items = find_candidates(rows, CandidateSettings(), TrackedFeatures(**tracked), clusters).items
    return {item.feature.name: item for item in sorted(items, key=lambda item: item.feature.segment)}
