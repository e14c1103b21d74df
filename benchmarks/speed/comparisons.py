"""Run spurless and a peer in turn, each as a separate process, including imports and model loading."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median

from benchmarks.project import ROOT
from benchmarks.speed.cases import MEMBER, Case, read_scores
from benchmarks.timing import ResourceUsage, measure_process
from spurless.attribution.results import rank_words
from spurless.config import paths
from spurless.files import write_records

PEER_STEPS, REFERENCE_STEPS, REFERENCE_SAMPLES, TOP_K = 50, 300, 20_000, 5
SCORED_ROWS = 400
Scores = list[list[float]]


@dataclass(frozen=True)
class Entry:
    name: str
    usage: ResourceUsage
    quality: str = ""


Result = tuple[str, list[Entry]]
"""A title and the entries, with spurless's last."""


def compare_training(case: Case, precision: str) -> Iterator[Result]:
    """Compare the `train` stage with transformers' Trainer on `case`."""
    case.create_project(precision).run_dvc("repro", "--quiet", "ingest")
    entries, log = [], case.directory / "training.log"
    for peer_precision in _list_peer_precisions(precision):
        model_directory = case.directory / f"peer-{peer_precision}"
        usage = measure_process(
            case.directory, "benchmarks.speed.peer_training", model_directory, peer_precision, output=log
        )
        entries.append(Entry(f"Trainer {peer_precision}", usage, _describe_accuracy(case, model_directory)))
    usage = _run_stage(case, "train")
    yield "training", [*entries, Entry(f"spurless {precision}", usage, _describe_accuracy(case, case.model_directory))]


def compare_ig(case: Case, precision: str) -> Iterator[Result]:
    """Compare Integrated Gradients with Captum's on `case`."""
    count = case.scale_count(case.dataset.ig_texts)
    reference = _load_reference_scores(case, math.ceil(count / 3), "--steps", REFERENCE_STEPS)
    yield (
        f"IG, {count} texts",
        _compare_explainers(case, precision, count, reference, ("--steps", PEER_STEPS), ("--method", "ig")),
    )


def compare_lime(case: Case, precision: str) -> Iterator[Result]:
    """Compare LIME with the lime package on `case`, at 1,000 and 5,000 samples."""
    count = case.scale_count(case.dataset.lime_texts)
    reference_count = math.ceil(count / 4)
    reference = _load_reference_scores(case, reference_count, "--samples", REFERENCE_SAMPLES)
    for samples, texts in ((1000, count), (5000, reference_count)):
        option = ("--samples", samples)
        entries = _compare_explainers(case, precision, texts, reference, option, ("--method", "lime", *option))
        yield f"LIME at {samples:,}, {texts} texts", entries


def compare_attribute_stage(case: Case, precision: str) -> Iterator[Result]:
    """Compare `dvc repro attribute`, which runs both methods and measures faithfulness, with both peers."""
    case.create_project(precision)
    count = case.scale_count(case.dataset.lime_texts)
    labels = _predict_labels(case, case.model_directory, count)
    rows = [replace(row, label=label) for row, label in zip(case.sample_test_rows(count), labels, strict=True)]
    write_records(case.directory / paths.EXPLAINED_ROWS, rows)
    run_peer = partial(_run_peer, case, count, "--steps", PEER_STEPS, "--samples", 1000, "--precision")
    entries = [Entry(f"peer {name}", run_peer(name)[0]) for name in _list_peer_precisions(precision)]
    yield f"attribute stage, {count} texts", [*entries, Entry(f"spurless {precision}", _run_stage(case, "attribute"))]


COMPARISONS: dict[str, Callable[[Case, str], Iterator[Result]]] = {
    "training": compare_training,
    "ig": compare_ig,
    "lime": compare_lime,
    "stage": compare_attribute_stage,
}


def _list_peer_precisions(precision: str) -> list[str]:
    return list(dict.fromkeys(["fp32", precision]))


def _run_stage(case: Case, name: str) -> ResourceUsage:
    arguments = ("repro", "--force", "--single-item", f"{name}@{MEMBER}")
    return measure_process(case.directory, "dvc", *arguments, output=case.directory / f"{name}.log")


def _run_spurless(case: Case, command: str, model: Path, count: int, *options: object) -> tuple[ResourceUsage, Path]:
    output, pairs = case.directory / "spurless.jsonl", ["--pairs"] * case.name.endswith("pairs")
    arguments = (command, "--model", model, "--file", case.write_texts(count), "--json", *pairs, *options)
    return measure_process(ROOT, "spurless", *arguments, output=output), output


def _run_peer(case: Case, count: int, *options: object) -> tuple[ResourceUsage, Path]:
    output, arguments = case.directory / "peer.jsonl", (case.model_directory, case.write_texts(count), *options)
    return measure_process(ROOT, "benchmarks.speed.peer_attribution", *arguments, output=output), output


def _load_reference_scores(case: Case, count: int, *options: object) -> Scores:
    """Return high-precision scores of the first `count` texts, cached until the model is retrained."""
    cache_path = case.directory / f"reference-{count}-{options[-1]}.jsonl"
    if not cache_path.exists() or cache_path.stat().st_mtime < (case.model_directory / "config.json").stat().st_mtime:
        _run_peer(case, count, *options, "--reference")[1].replace(cache_path)
    return read_scores(cache_path)


def _compare_explainers(
    case: Case,
    precision: str,
    count: int,
    reference: Scores,
    peer_options: tuple[object, ...],
    spurless_options: tuple[object, ...],
) -> list[Entry]:
    runs = {
        f"peer {peer_precision}": partial(_run_peer, case, count, *peer_options, "--precision", peer_precision)
        for peer_precision in _list_peer_precisions(precision)
    }
    runs[f"spurless {precision}"] = partial(
        _run_spurless, case, "explain", case.model_directory, count, *spurless_options, "--precision", precision
    )
    entries = []
    for name, run in runs.items():
        usage, output = run()
        entries.append(Entry(name, usage, describe_agreement(read_scores(output)[: len(reference)], reference)))
    return entries


def describe_agreement(scores: Scores, reference: Scores) -> str:
    """Describe the median relative error and the top-word overlap of `scores` against `reference`."""
    pairs = list(zip(scores, reference, strict=True))
    error = median(math.dist(actual, expected) / math.hypot(*expected) for actual, expected in pairs)
    overlap = fmean(
        len({*rank_words(actual)[:TOP_K]} & {*rank_words(expected)[:TOP_K]}) / min(TOP_K, len(expected))
        for actual, expected in pairs
    )
    return f"error {error:.3f}, top-{TOP_K} overlap {overlap:.3f} on {len(pairs)}"


def _predict_labels(case: Case, model: Path, count: int) -> list[str]:
    lines = _run_spurless(case, "predict", model, count)[1].read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["label"] for line in lines]


def _describe_accuracy(case: Case, model: Path) -> str:
    pairs = zip(_predict_labels(case, model, SCORED_ROWS), case.sample_test_rows(SCORED_ROWS), strict=True)
    return f"accuracy {fmean(label == row.label for label, row in pairs):.1%}"
