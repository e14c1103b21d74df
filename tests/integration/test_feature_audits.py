"""Whole in-process audits whose shortcuts are not phrases: a link, an identity concept, and one text of a pair."""

import json
import shutil
from statistics import fmean

import pytest

from spurless import gate, init
from spurless.config import paths
from spurless.evaluation.history import read_previous_snapshot
from spurless.examples import Example, group_by_label
from spurless.files import read_records
from spurless.project.audit_history import read_latest_snapshot
from tests.support.rows import (
    CUE_VERDICTS,
    CUE_WORDS,
    IDENTITY_TERMS,
    RARE_WORDS,
    make_feature_rows,
    make_reviews,
    write_rows,
    write_table,
)
from tests.support.workspace import audit_in_process, read_specs

LINK, RELIGION, SECOND_TEXT = "pattern:link", "concept:religion", "pair:second_text"
REBALANCE = {"repair.methods": ["rebalance"], "repair.strengths": [1]}
# Independent of the features' own detection.
DETECTORS = {
    LINK: lambda row: "www." in row.texts[0],
    RELIGION: lambda row: not set(IDENTITY_TERMS).isdisjoint(row.texts[0].lower().split()),
}


def create_project(directory):
    (init(directory) / paths.VERDICTS).write_text(json.dumps(CUE_VERDICTS))
    return directory


def index_shortcuts(result):
    """Omit clusters, whose verdict comes from the untrained judge."""
    return {f.phrase: f for f in result.findings if f.verdict == "shortcut" and f.kind != "cluster"}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return create_project(tmp_path_factory.mktemp("features") / "project")


@pytest.fixture(scope="module")
def first_audit(directory, tiny_params):
    file = write_rows(directory.parent / "week1.csv", make_feature_rows())
    return audit_in_process(file, directory, settings=tiny_params | REBALANCE)[0]


def test_audit_finds_link_and_concept_without_verdicts(first_audit):
    shortcuts = index_shortcuts(first_audit)
    assert {name: finding.label for name, finding in shortcuts.items()} == {LINK: "positive", RELIGION: "negative"}
    assert set(IDENTITY_TERMS) == {term for term, evidence in shortcuts[RELIGION].terms.items() if evidence.rows}
    assert {finding.phrase for finding in first_audit.findings}.isdisjoint([*IDENTITY_TERMS, "www"])
    for finding in shortcuts.values():
        assert (finding.decided_by, finding.judge.by, finding.evidence) == ("evidence", "default", "edits")
        assert finding.relied_on and finding.explained_rows and finding.importance_share > 0


def test_audit_groups_partition_validation_rows(first_audit, directory):
    validation = read_records(directory / paths.VALIDATION, Example)
    for name, finding in index_shortcuts(first_audit).items():
        misleading_count = sum(DETECTORS[name](row) and row.label != finding.label for row in validation)
        assert sum(group.rows for group in finding.groups) == len(validation)
        assert finding.harm.rows == misleading_count > 0


def test_audit_proposes_cluster_of_rare_words(first_audit):
    [cluster] = [finding for finding in first_audit.findings if finding.kind == "cluster"]
    assert cluster.label == "positive" and cluster.relied_on
    assert len(cluster.terms) > len(RARE_WORDS) / 2 and set(cluster.terms) <= set(RARE_WORDS)


@pytest.mark.parametrize("name", DETECTORS)
def test_rebalance_equalizes_feature_rate_and_control_does_not(first_audit, directory, name):
    def compute_rate_gap(spec):
        rows = read_records(directory / paths.TRAIN, Example) + spec.rows
        first, second = (fmean(map(DETECTORS[name], group)) for group in group_by_label(rows).values())
        return abs(first - second)

    repair, control = read_specs(directory, "rebalance")
    assert len(repair.rows) == len(control.rows) > 0
    assert compute_rate_gap(repair) < 0.1 < 0.3 < compute_rate_gap(control)


def test_counter_rows_have_feature_of_other_label_and_repair_gains(first_audit, directory):
    rows, opposing = read_records(directory / paths.COUNTER_ROWS, Example), {"positive": RELIGION, "negative": LINK}
    rows = [row for row in rows if "cluster:" not in row.reason]
    assert {row.label for row in rows} == opposing.keys() and all(DETECTORS[opposing[row.label]](row) for row in rows)
    for reference in ("vs_baseline", "vs_random"):
        assert first_audit.metrics["rebalance"]["counter"][reference]["accuracy"]["low"] > 0


def test_report_and_snapshot_name_both_features(first_audit, directory):
    page = first_audit.report.read_text(encoding="utf-8")
    stored = {entry.phrase: entry.get_association() for entry in read_latest_snapshot(directory).flagged}
    for name, finding in index_shortcuts(first_audit).items():
        assert name in page and stored[name] == finding.tie


def test_second_audit_with_links_in_both_classes_resolves_only_link(first_audit, directory, tmp_path):
    project = shutil.copytree(directory, tmp_path / "project")
    file = write_rows(tmp_path / "week2.csv", make_feature_rows(link_rates=(0.3, 0.3)))
    result, output = audit_in_process(file, project)
    assert {LINK, RELIGION} <= {entry.phrase for entry in read_previous_snapshot(project).flagged}
    [link] = [finding for finding in result.findings if finding.phrase == LINK]
    assert link.evidence == "edits" and not link.relied_on
    assert list(index_shortcuts(result)) == [RELIGION] and f"Gone (1): '{LINK}'" in output
    assert LINK not in {entry.phrase for entry in read_latest_snapshot(project).flagged}
    assert {check.name: check.status for check in gate(project).checks}["new shortcuts"] == "pass"


def test_audit_pairs_labelled_by_second_text_finds_only_that_side(tiny_params, tmp_path):
    """Every tenth label is flipped, so some rows contradict their second text."""
    labels, rows = ("entailment", "contradiction"), []
    for index, (first, second) in enumerate(zip(make_reviews(800, seed=1), make_reviews(800), strict=True)):
        premise = " ".join(word for word in first.texts[0].split() if word not in CUE_WORDS)
        rows.append((premise, second.texts[0], labels[(index + (index % 20 < 2)) % 2]))
    file = write_table(tmp_path / "pairs.csv", ["premise", "hypothesis", "label"], rows)
    directory = create_project(tmp_path / "project")
    result, _ = audit_in_process(file, directory, task="Does the first text entail the second?", settings=tiny_params)

    assert list(shortcuts := index_shortcuts(result)) == [SECOND_TEXT]
    assert set(CUE_WORDS) <= set(shortcuts[SECOND_TEXT].terms) and shortcuts[SECOND_TEXT].harm.low > 0
    train_ids = {row.id for row in read_records(directory / paths.TRAIN, Example)}
    for spec in read_specs(directory, "auto"):  # An edit may change a pair's relation, so only the loss changes.
        assert not spec.rows and spec.logit_offsets.keys() == train_ids
    assert result.metrics["auto"]["strength"] > 0 and "auto" in result.metrics["controls"]
    assert "counter" not in result.metrics["baseline"] and SECOND_TEXT in result.report.read_text(encoding="utf-8")
    assert [entry.get_association() for entry in read_latest_snapshot(directory).flagged if entry.is_shortcut] == [
        shortcuts[SECOND_TEXT].tie
    ]
    assert {check.name: check.status for check in gate(directory).checks}["counter accuracy"] == "not applicable"
