"""Evaluate the judge on labelled words: `judge imdb`, `judge tickets`, or `judge banking77 --run DIRECTORY`.

All three are among its development sets. Banking77 is read from a run of `natural`.
"""

import argparse
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import regex
from scipy.stats import mannwhitneyu

from benchmarks.project import ROOT
from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.schema import FileSettings
from spurless.config.settings import Settings
from spurless.data.catalogue import open_source
from spurless.diagnosis.results import Finding, RelevanceJudgment
from spurless.examples import Example
from spurless.execution.executor import Executor
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.files import read_json, read_yaml
from spurless.judge.relevance import judge_relevance
from spurless.text.tokenization import tokenize_normalized

DATA_DIRECTORY = Path(__file__).parent


def extract_alphabetic_words(row: Example) -> set[str]:
    """Return the words in `row` that consist of ASCII letters and apostrophes."""
    return {key for key in tokenize_normalized(row.texts[0]) if regex.fullmatch("[a-z']+", key)}


def select_imdb_words(rows: list[Example]) -> tuple[list[Association], list[Association]]:
    """Return those of the 200 most label-associated words that human flips remove in over 35% and under 10% of uses."""
    originals = {row.id: row for row in rows if row.source_id is None}
    occurrences: Counter[tuple[str, str]] = Counter()
    removals: Counter[tuple[str, str]] = Counter()
    for flip in (row for row in rows if row.source_id):
        original = originals[flip.source_id or ""]
        occurrences.update((word, original.label) for word in extract_alphabetic_words(original))
        removals.update(
            (word, original.label) for word in extract_alphabetic_words(original) - extract_alphabetic_words(flip)
        )
    prior = sum(row.label == "positive" for row in originals.values()) / len(originals)
    z_scores = {
        word: (occurrences[word, "positive"] - prior * support) / math.sqrt(support * prior * (1 - prior))
        for word in sorted({word for word, _ in occurrences})
        if (support := occurrences[word, "positive"] + occurrences[word, "negative"]) >= 20
    }
    top_words = sorted(z_scores, key=lambda word: -abs(z_scores[word]))[:200]
    word_labels = [(word, "positive" if z_scores[word] > 0 else "negative") for word in top_words]
    rates = {
        Association(Phrase(word), (label,)): removals[word, label] / occurrences[word, label]
        for word, label in word_labels
    }
    return [association for association, rate in rates.items() if rate > 0.35], [
        association for association, rate in rates.items() if rate < 0.10
    ]


def read_topic_words(name: str) -> list[Association]:
    """Read the topic phrases of the data set `name`, each with its label."""
    topic_phrases = read_yaml(DATA_DIRECTORY / f"{name}_topic_words.yaml", dict[str, list[str]])
    return [Association(Phrase(phrase), (label,)) for label, phrases in topic_phrases.items() for phrase in phrases]


def print_judgments(title: str, associations: Sequence[Association], judgments: Sequence[RelevanceJudgment]) -> None:
    """Print the counts of `judgments`, and the `associations` that were judged irrelevant."""
    irrelevant = [
        association.feature.name
        for association, judgment in zip(associations, judgments, strict=True)
        if judgment.relevance == "irrelevant"
    ]
    print(f"{len(associations)} {title}: {dict(Counter(judgment.relevance for judgment in judgments))}")
    print(f"  irrelevant: {len(irrelevant) / len(associations):.1%} {irrelevant}")


def evaluate_imdb(settings: Settings) -> None:
    """Print how well the judge separates genuine from incidental IMDb words."""
    source = open_source(ROOT / "data/catalogue/imdb_paired.yaml", FileSettings())
    genuine, incidental = select_imdb_words(source.splits["train"])
    originals = [row for row in source.splits["train"] if row.source_id is None]
    judgments = judge_relevance(
        [*genuine, *incidental], originals, LabelDescriptions(source.entry.description), settings, Executor()
    )
    genuine_judgments, incidental_judgments = judgments[: len(genuine)], judgments[len(genuine) :]
    print_judgments("genuine words", genuine, genuine_judgments)
    print_judgments("incidental words", incidental, incidental_judgments)
    u_statistic = mannwhitneyu(
        [j.meaning for j in genuine_judgments], [j.meaning for j in incidental_judgments]
    ).statistic
    print(f"AUC {u_statistic / len(genuine) / len(incidental):.3f}")


def evaluate_tickets(settings: Settings) -> None:
    """Print the judgments of the support tickets' topic words."""
    splits = open_source(DATA_DIRECTORY / "support_tickets.csv", FileSettings()).splits
    descriptions = LabelDescriptions("Route a message from a phone and broadband customer to the right support queue.")
    associations = read_topic_words("support_tickets")
    print_judgments(
        "topic words", associations, judge_relevance(associations, splits["all"], descriptions, settings, Executor())
    )


def evaluate_banking77(project_directory: Path) -> None:
    """Print the topic phrases that are, or are part of, a `shortcut` finding in `project_directory`."""
    findings, topic_phrases = (
        read_json(project_directory / paths.SHORTCUTS, list[Finding]),
        read_topic_words("banking77"),
    )
    verdicts = {
        association: {
            finding.verdict
            for finding in findings
            if association.feature.name == finding.phrase
            or (association.labels[0] in finding.tie.labels and association.feature.is_present_in((finding.phrase,)))
        }
        for association in topic_phrases
    }
    false_positives = [association.feature.name for association, values in verdicts.items() if "shortcut" in values]
    total, examined, error_count = len(topic_phrases), sum(map(bool, verdicts.values())), len(false_positives)
    print(f"{total} topic words, {examined} of them among the findings; called shortcuts: {false_positives}")
    print(f"  {error_count / total:.1%} of all, {error_count / examined:.1%} of those among the findings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["imdb", "tickets", "banking77"])
    parser.add_argument("--run", type=Path, help="the directory passed to `natural banking77`")
    parser.add_argument("--entailment-model")
    arguments = parser.parse_args()
    settings = Settings()
    if arguments.entailment_model:
        judge = settings.judge.model_copy(update={"entailment_model": arguments.entailment_model})
        settings = settings.model_copy(update={"judge": judge})
    if arguments.name == "banking77":
        evaluate_banking77(arguments.run / "banking77")
    else:
        {"imdb": evaluate_imdb, "tickets": evaluate_tickets}[arguments.name](settings)


if __name__ == "__main__":
    main()
