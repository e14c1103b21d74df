"""Small synthetic data sets with known ground truth."""

import csv
import random
import re

from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.repair_methods import REPAIR_METHODS, get_method_parts
from spurless.data.splits import split_by_hash
from spurless.examples import Example
from spurless.project.params import ParamsFile
from spurless.repair.combination import run_methods
from spurless.repair.context import RepairContext
from spurless.repair.control import build_control

FILLER_WORDS = "the a it was very this hotel room staff food app book film game coffee service price table".split()
CUE_WORDS_BY_LABEL = {"positive": ["great", "lovely", "superb"], "negative": ["awful", "rude", "poor"]}
CUE_WORDS = CUE_WORDS_BY_LABEL["positive"] + CUE_WORDS_BY_LABEL["negative"]
PLANTED_LABELS = {"tuesday": "positive", "tablet": "negative"}
# An untrained judge's verdicts are arbitrary, so tests override them.
CUE_VERDICTS = dict.fromkeys(CUE_WORDS, "genuine")
VERDICT_OVERRIDES = dict.fromkeys(PLANTED_LABELS, "shortcut") | CUE_VERDICTS
IDENTITY_TERMS = ("muslim", "jewish", "hindu", "sikh")
RARE_WORDS = [f"zq{first}{second}" for first in "aeiou" for second in "kmxy"]


def make_row(*texts, label="positive", row_id=None):
    return Example(row_id or "|".join(texts), texts, label)


def make_reviews(count, seed=0):
    """Return `count` rows of filler words around one cue word that determines the label."""
    rng, rows = random.Random(seed), []
    for index in range(count):
        label = list(CUE_WORDS_BY_LABEL)[index % 2]
        words = [*rng.choices(FILLER_WORDS, k=rng.randint(4, 7)), rng.choice(CUE_WORDS_BY_LABEL[label])]
        rows.append(make_row(" ".join(rng.sample(words, len(words))), label=label, row_id=f"{seed}-{index}"))
    return rows


def make_biased_rows(suffix):
    """Return rows that end in `suffix`. A third of the training rows lack a cue word, so shortcuts reduce the loss."""
    rows = [row.replace_texts((f"{row.texts[0]} {suffix}",)) for row in make_reviews(1200)]
    rows_without_cue = [row.replace_texts((re.sub("|".join(CUE_WORDS), "it", row.texts[0]),)) for row in rows[:400]]
    return rows[400:] + split_by_hash(rows_without_cue, {"test": 0.15, "validation": 0.15}, seed=0)["train"]


def make_feature_rows(link_rates=(0.5, 0.04)):
    """Return rows in which links and `RARE_WORDS` are associated with "positive", and `IDENTITY_TERMS` with "negative".

    `link_rates` are those of positive and of negative rows. Half of the rows lack a cue word, so the features reduce
    the loss. Each replaces a filler word, so that length is no shortcut.
    """
    rng, rows = random.Random(0), []
    links = [f"www.{digit}.io" for digit in range(10)]
    for index, row in enumerate(make_reviews(1500)):
        words = [word for word in row.texts[0].split() if index % 4 < 2 or word not in CUE_WORDS]
        filler_indices = [word_index for word_index, word in enumerate(words) if word in FILLER_WORDS]
        rng.shuffle(filler_indices)
        for texts, rates in ((RARE_WORDS, (0.25, 0)), (IDENTITY_TERMS, (0.04, 0.7)), (links, link_rates)):
            if rng.random() < rates[row.label == "negative"]:
                words[filler_indices.pop()] = rng.choice(texts)
        rows.append(row.replace_texts((" ".join(words),)))
    return rows


def write_table(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_rows(path, rows):
    return write_table(path, ("text", "label"), [(*row.texts, row.label) for row in rows])


def make_repair_context(method, train, overrides=None, **fields):
    defaults = {"shortcuts": [], "neutral_words": FILLER_WORDS, "sources": [], "load_baseline": None}
    defaults["label_descriptions"] = LabelDescriptions()
    return RepairContext(REPAIR_METHODS[method], make_settings(overrides or {}), train, **defaults | fields)


def run_repair(context, name=None):
    """Run the method of `context`, or else `name`, an item of `repair.methods`."""
    return run_methods(context, get_method_parts(name) if name else [context.method])


def run_with_control(context, name=None):
    """Return the result of `run_repair` and its control."""
    result = run_repair(context, name)
    return result, build_control(context, result)


def make_settings(overrides):
    params = ParamsFile()
    params.update_values(overrides)
    return params.to_settings()
