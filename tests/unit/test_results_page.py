"""docs/results.md matches the recorded runs."""

import json

import pytest

from benchmarks import tables
from spurless.project.params import read_preset


def test_results_page_matches_recorded_metrics():
    page = tables.PAGE.read_text(encoding="utf-8")
    assert "<!-- table: snli -->" in page and tables.update_tables(page) == page


@pytest.mark.parametrize("path", sorted(tables.RECORDS.iterdir()), ids=lambda path: path.stem)
def test_preset_matches_recorded_run(path):
    assert json.loads(path.read_bytes())["preset"] == read_preset(path.stem)


def test_score_table_with_missing_methods_shows_differences_and_not_run():
    estimate = {"accuracy": 0.8, "accuracy_low": 0.75, "accuracy_high": 0.85}
    gain = {"vs_baseline": {"accuracy": {"value": 0.021, "low": -0.0001, "high": 0.04}}}
    metrics = {"baseline": {"test": {"over_seeds": estimate}}, "graft": {"test": {"over_seeds": gain}}}
    _, baseline, graft, others = tables.build_score_rows(metrics, [tables.Column("In domain", "test")])
    assert (baseline[1], graft) == ("80.0 (75.0 to 85.0)", ["Graft", "+2.1 (0.0 to 4.0)"])
    assert "Human-CAD" in others[0] and others[1] == "not run"
