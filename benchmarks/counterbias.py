"""CoBA and the baseline methods through `dvc repro`: `counterbias {sst2,planted,imdb,snli} DIRECTORY`."""

import argparse
import json
from contextlib import chdir
from pathlib import Path
from typing import Any

from benchmarks.project import ScratchProject
from spurless import score
from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.repair_methods import REPAIR_METHODS
from spurless.config.settings import load_settings
from spurless.data.catalogue import CatalogueFile, fetch_file
from spurless.diagnosis.results import Finding
from spurless.examples import Example, shuffle_rows
from spurless.execution.executor import Executor
from spurless.features.phrases import Phrase
from spurless.files import read_json, read_records
from spurless.judge.relevance import judge_relevance
from spurless.models.interface import RuntimeOptions
from spurless.pipeline.sharding import create_model_loader
from spurless.pipeline.sources import annotate_rows, judge_remaining_phrases
from spurless.project.params import read_preset
from spurless.repair.combination import run_methods
from spurless.repair.context import RepairContext
from spurless.repair.results import Attempt, SourceRow, summarize_attempts
from spurless.repair.text_formatting import detokenize_text
from spurless.tasks.classification.model import load_for_inference
from spurless.text.tokenization import tokenize_normalized

# This model neither generates nor filters flips.
EXTERNAL_CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SMALL_DIAGNOSIS = {"candidates.max_examples": 0, "candidates.random_examples": 2, "candidates.max_phrases": 60}
# The default threshold was selected on the flips of the runs that use this one.
LOW_THRESHOLD = {"coba.min_confidence": 0.9}
SINGLE_MEMBER = SMALL_DIAGNOSIS | LOW_THRESHOLD | read_preset("quick") | {"candidates.max_phrases": 30}
PLANTED_SHORTCUTS = [
    {"phrase": phrase, "labels": [label], "coverage": 0.04, "strength": 0.97, "position": "anywhere"}
    for phrase, label in (("outdoors", "positive"), ("on Friday", "negative"))
]
RUNS: dict[str, dict[str, Any]] = {
    "sst2": read_preset("sst2")
    | SMALL_DIAGNOSIS
    | {"data.max_train_rows": 3000, "generate.rows": 120, "generate.max_kept": 39, "coba.same_label_share": 0}
    | {"repair.methods": ["coba", "auggpt", "autocad", "eda", "random"], "autocad.steps": 120},
    "planted": read_preset("sst2")
    | SMALL_DIAGNOSIS
    | LOW_THRESHOLD
    | {
        "data.max_train_rows": 2000,
        "tests": {},
        "data.plant": PLANTED_SHORTCUTS,
        "generate.rows": 100,
        "coba.same_label_share": 0,
    }
    | {"repair.methods": ["coba", "coba_vote", "rebalance", "coba_rebalance", "random"]},
    "imdb": read_preset("imdb")
    | SINGLE_MEMBER
    | {"data.max_train_rows": 800, "generate.rows": 8, "coba.same_label_share": 0}
    | {"repair.methods": ["coba", "human_cad", "random"]},
    "snli": read_preset("snli")
    | SINGLE_MEMBER
    | {"data.max_train_rows": 4000, "generate.rows": 60, "coba.same_label_share": 0}
    | {"repair.methods": ["coba", "human_cad", "random"]},
}
YELP = "lijuncen/Sentiment-and-Style-Transfer@14a48fa3f49a5d0020083830901037a4640deab4"
YELP_FILES = {
    "negative": ("data/yelp/reference.0", "a0a162722a4dcbc2d38fd9770f37d39f383777e0c545a6df5cd7ac58247d7a77"),
    "positive": ("data/yelp/reference.1", "5cc4011b1e7fdd72a3c56786a02ab2e50caf08ffd3bbd70bde854322e809f734"),
}
YELP_ROWS = 30


def print_flip_results(title: str, attempts: list[Attempt], is_sentiment: bool) -> None:
    """Print the yield and spurious-word retention of `attempts` and, if `is_sentiment`, their label accuracy."""
    flips = [attempt for attempt in attempts if attempt.outcome == "kept"]
    annotated = [flip for flip in flips if flip.annotations.spurious]
    results = [
        str(summarize_attempts(attempts)),
        f"{sum(flip.keeps_spurious for flip in annotated)} of {len(annotated)} keep all their spurious words",
        f"{sum(bool(flip.restored) for flip in annotated)} had one restored",
    ]
    planted = [Phrase(str(shortcut["phrase"])) for shortcut in PLANTED_SHORTCUTS]
    if matches := [(flip, phrase) for flip in flips for phrase in planted if phrase.is_present_in(flip.source.texts)]:
        retained_ids = {flip.source.id for flip, phrase in matches if phrase.is_present_in(flip.texts)}
        principal_ids = {
            flip.source.id for flip, phrase in matches for p in flip.annotations.principal if p.name == phrase.keys[-1]
        }
        results.append(f"a planted phrase is retained in {len(retained_ids)} and principal in {len(principal_ids)}")
    if is_sentiment and flips:
        classifier = load_for_inference(EXTERNAL_CLASSIFIER, RuntimeOptions("fp32"))
        predictions = classifier.predict_labels([flip.texts for flip in flips])
        agreement_count = sum(p.label.lower() == flip.label for p, flip in zip(predictions, flips, strict=True))
        results.append(f"the external classifier agrees with {agreement_count} of {len(flips)} labels")
    print(f"RESULT {title}: {'; '.join(results)}")


def print_model_scores(metrics: dict[str, Any], methods: list[str]) -> None:
    """Print the scores in `metrics` of the baseline and of the model repaired by each of `methods`."""
    for model in ("baseline", *methods):
        sets = {name: scores for name, scores in metrics[model].items() if "accuracy" in scores}
        cells = [f"{name} {scores['accuracy']:.1%}" for name, scores in sets.items()]
        gaps = {name: scores["probability_gap"] for name, scores in sets.items() if "probability_gap" in scores}
        cells += [f"{name} gap {gap:.1%}" for name, gap in gaps.items()]
        print(f"RESULT {model}: {', '.join(cells)}; {metrics[model].get('new_rows', '')}")


def evaluate_yelp_flips() -> None:
    """Score flips of Yelp sentences against human ones (Li et al., 2018), with the current project's diagnosis."""
    human_flips: dict[Example, str] = {}
    for label, (path, sha256) in YELP_FILES.items():
        file = fetch_file(CatalogueFile(path=path, sha256=sha256, repository=YELP), Path())
        fields = (line.partition("\t") for line in file.read_text("utf-8").splitlines())
        flip_by_row = {Example(text, (text,), label): flip for text, _, flip in fields}
        human_flips |= {row: flip_by_row[row] for row in shuffle_rows(flip_by_row, "yelp")[:YELP_ROWS]}
    settings, opposite = load_settings(paths.PARAMS), dict(zip(YELP_FILES, reversed(YELP_FILES), strict=True))
    train, descriptions = read_records(paths.TRAIN, Example), read_json(paths.LABEL_DESCRIPTIONS, LabelDescriptions)
    findings = judge_remaining_phrases(
        read_json(paths.SHORTCUTS, list[Finding]),
        lambda associations: judge_relevance(associations, train, descriptions, settings, Executor()),
    )
    loaders = {member: create_model_loader(settings, paths.MEMBERS / member) for member in settings.ensemble}
    annotations = annotate_rows(settings, list(human_flips), findings, loaders.__getitem__, Executor())
    sources = [SourceRow(row, opposite[row.label], words) for row, words in zip(human_flips, annotations, strict=True)]
    baseline = load_for_inference(paths.MEMBERS / settings.repair.member, RuntimeOptions())
    method = REPAIR_METHODS["coba"]
    context = RepairContext(method, settings, train, [], [], sources, LabelDescriptions(), lambda: baseline)
    attempts = run_methods(context, [method]).attempts
    print_flip_results("Yelp", attempts, is_sentiment=True)
    flips = [attempt for attempt in attempts if attempt.outcome == "kept"]
    references = [_normalize_text(human_flips[flip.source]) for flip in flips]
    systems = {"flips": [flip.texts for flip in flips], "unchanged sources": [flip.source.texts for flip in flips]}
    for title, outputs in systems.items():
        result = score([_normalize_text(texts[0]) for texts in outputs], references)
        print(f"RESULT Yelp, {title} against human flips: BLEU {result.bleu:.1f}, chrF {result.chrf:.1f}")


def _normalize_text(text: str) -> str:
    """Remove case and punctuation: the sources are lower-cased and tokenized, but many human flips are not."""
    return " ".join(tokenize_normalized(detokenize_text(text)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RUNS)
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    project, changes = ScratchProject(arguments.directory / arguments.name), RUNS[arguments.name]
    project.write_params(changes)
    project.run_dvc("repro")
    with chdir(project.directory):
        for method in changes["repair.methods"]:
            if attempts := read_json(paths.ATTEMPTS / f"{method}.json", list[Attempt]):
                print_flip_results(method, attempts, is_sentiment=arguments.name != "snli")
        print_model_scores(json.loads(paths.METRICS.read_bytes()), changes["repair.methods"])
        if arguments.name == "sst2":
            evaluate_yelp_flips()


if __name__ == "__main__":
    main()
