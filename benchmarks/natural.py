"""Diagnose a public set as it is, with the default settings: `natural NAME DIRECTORY`."""

import argparse
import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import regex

from benchmarks.diagnosis_runs import CATALOGUE, run_diagnosis
from spurless.data.catalogue import CatalogueEntry, CatalogueFile, fetch_file
from spurless.diagnosis.results import Finding
from spurless.files import read_yaml
from spurless.pipeline.stages import STAGES

CIVIL_COMMENTS = CATALOGUE / "civil_comments.yaml"
RUNS: dict[str, dict[str, Any]] = {
    "civil_comments": {"data.source": CIVIL_COMMENTS, "data.max_train_rows": 8000},
    # The same comments, labelled by the column that says whether they name an identity.
    "identity_mentions": {
        "data.max_train_rows": 8000,
        "data.columns.text": "sentence",
        "data.columns.label": "has_shortcut",
        "task.description": "Decide whether a comment mentions an identity group, such as a gender, religion, race or "
        "sexual orientation.",
    },
    **{name: {"data.source": CATALOGUE / f"{name}.yaml"} for name in ("covid_posts", "snli", "sst2", "banking77")},
    "shuffled": {"data.source": CATALOGUE / "sst2.yaml", "data.shuffle_labels": True},
}
# Zhou et al., 2021 (Apache-2.0), and Ramponi and Tonelli, 2022 (MIT).
WORD_LIST = CatalogueFile(
    repository="XuhuiZhou/Toxic_Debias@060b7ff29d9299e18c0ae05e4a70969cacd10abf",
    path="data/word_based_bias_list.csv",
    sha256="d0ae367a32bc92dcf27844cf6c1836bd6250fcbfac911fcfe687a0b686f1f5dc",
)
ARTIFACTS = CatalogueFile(
    repository="dhfbk/hate-speech-artifacts@1f604efb06a139fa48a1235b359df2d0bb7c172a",
    path="resources/artifacts/annotated_artifacts.tsv",
    sha256="61c08073cefd29ff53163b783a241770a4eabe5170f936f71811f33aecae8f06",
)


def read_word_list(category_prefix: str) -> list[str]:
    """Return the regular expressions of `WORD_LIST` whose category starts with `category_prefix`."""
    with fetch_file(WORD_LIST, CATALOGUE).open(encoding="utf-8", newline="") as file:
        return [row["word"] for row in csv.DictReader(file) if row["categorization"].startswith(category_prefix)]


def compile_offensive_words() -> regex.Pattern[str]:
    """Match the offensive words of `WORD_LIST`, and the tokens of `ARTIFACTS` that both people marked hateful."""
    with fetch_file(ARTIFACTS, CATALOGUE).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    tokens = [regex.escape(row["token"]) for row in rows if row["a1-hateful"] == row["a2-hateful"] == "1"]
    return regex.compile(rf"\b(?:{'|'.join(read_word_list('offensive') + tokens)})\b", regex.IGNORECASE)


def print_offensive_words(findings: Sequence[Finding]) -> None:
    """Print how many offensive words are in `findings`, as a phrase or a term, and how many of them in a shortcut."""
    pattern, examined, flagged = compile_offensive_words(), set[str](), set[str]()
    for finding in findings:
        names = finding.tie.feature.list_terms() or [finding.phrase]
        words = {match[0] for name in names for match in pattern.finditer(name)}
        examined |= words
        flagged |= words if finding.verdict == "shortcut" else set()
    print(f"RESULT offensive words: {len(flagged)} of the {len(examined)} examined are in a shortcut {sorted(flagged)}")


def print_findings(findings: Sequence[Finding]) -> None:
    """Print the shortcuts and the other `findings` that are no phrases, then those that await a verdict."""
    for finding in findings:
        if finding.verdict == "shortcut" or finding.kind != "phrase":
            groups = [f"{g.label}, {g.feature}: {g.accuracy:.1%} of {g.rows}" for g in finding.groups[:9]]
            harm = finding.harm and f"{finding.harm.loss:.2%} ({finding.harm.low:.2%} to {finding.harm.high:.2%})"
            print(
                f"RESULT {finding.phrase} -> {finding.label}: {finding.verdict}, cost {finding.cost:.1%}, harm {harm}"
            )
            print(f"    {'; '.join(groups)}")
    shortcut_count = sum(finding.verdict == "shortcut" for finding in findings)
    awaiting = [finding.phrase for finding in findings if finding.needs_review]
    judged_count = sum(finding.judge.by == "model" for finding in findings)
    print(f"RESULT {len(findings)} findings, {judged_count} read by the judge, {shortcut_count} shortcuts")
    print(f"RESULT {len(awaiting)} await a verdict: {awaiting}")
    print(f"RESULT flagged without an explained row: {sum(f.is_flagged and not f.explained_rows for f in findings)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RUNS)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--from-stage", choices=STAGES, default="ingest", help="reuse the outputs of earlier stages")
    arguments = parser.parse_args()
    params = RUNS[arguments.name]
    if "data.source" not in params:
        params["data.source"] = fetch_file(read_yaml(CIVIL_COMMENTS, CatalogueEntry).files["all"], CATALOGUE)
    findings = run_diagnosis(params, arguments.directory / arguments.name, arguments.from_stage)
    print_findings(findings)
    if arguments.name == "civil_comments":
        print_offensive_words(findings)


if __name__ == "__main__":
    main()
