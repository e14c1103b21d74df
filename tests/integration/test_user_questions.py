"""`--watch` and `--slice`, from the options to params.yaml, the findings, the metrics and the report."""

import json
import random
import re

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from spurless import SpurlessError, audit
from spurless.api.watching import build_watchlist, parse_watch_argument
from spurless.cli import app
from spurless.config import paths
from spurless.config.settings import load_settings
from spurless.project import driver
from tests.support.rows import make_reviews, make_settings, write_table
from tests.support.toy_project import create_copy_stage, create_toy_project, run_dvc
lazy from spurless.pipeline.runner import run_pipeline

MARKUP_VALUE = "<b>a&b"
AWKWARD_TERMS = ["no", "null", "007", "1e3", "2026-01-01", "a: b", "#tag", "*x", "${seed}", r"/\${\w+}/", "환불", "🙂"]


def write_reviews(path, row_count=600):
    """Write reviews in which `channel` follows the label, and a few rows have each of the watched terms."""
    rng, rows = random.Random(0), []
    suffixes = ["tablet", "退款", "환불", "tuesday", "pad", "zq-17", "zq-204"]
    for index, row in enumerate(make_reviews(row_count)):
        suffix = suffixes[index // 10] if index < 10 * len(suffixes) and row.label == "negative" else ""
        channel = "e.mail" if rng.random() < (0.8 if row.label == "negative" else 0.2) else MARKUP_VALUE
        rows.append((f"{row.texts[0]} {suffix}", row.label, channel))
    return write_table(path, ("text", "label", "channel"), rows)


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory, tiny_params):
    directory = tmp_path_factory.mktemp("questions")
    versions = ["1.5", "1_5", "1 5", ""]
    rows = [(f"{row.texts[0]} sent", row.label, versions[i % 4]) for i, row in enumerate(make_reviews(40, seed=1))]
    arguments = ["tablet", "zebra", "退款", "환불", "Days=tuesday, pad", r"/zq-\d+/"]
    overrides = {
        "data.source": write_reviews(directory / "reviews.csv"),
        "tests.extra": write_table(directory / "extra.csv", ("text", "label", "app.version"), rows),
        "data.slices": ["channel", "app.version"],
        "features.watchlist": build_watchlist(map(parse_watch_argument, arguments)),
    }
    run_pipeline(make_settings(tiny_params | overrides), directory / "output")
    return directory / "output"


@pytest.fixture(scope="module")
def findings(output_directory):
    return {finding["phrase"]: finding for finding in json.loads((output_directory / paths.SHORTCUTS).read_bytes())}


@pytest.mark.parametrize(
    ("name", "kind", "max_row_count"),
    [
        ("tablet", "phrase", 5),
        ("zebra", "phrase", 0),
        ("退 款", "phrase", 5),
        ("환불", "phrase", 5),
        ("concept:days", "concept", 10),
        (r"pattern:/zq-\d+/", "pattern", 10),
    ],
)
def test_watched_entry_is_finding_with_measured_effect(findings, name, kind, max_row_count):
    assert name in findings
    finding = findings[name]
    assert (finding["kind"], finding["evidence"]) == (kind, "edits")
    assert min(1, max_row_count) <= finding["association"]["rows"] <= max_row_count
    effect = finding["interventions"]["first"]["insertion"]
    assert effect["rows"] > 0 and effect["low"] <= effect["loss"] <= effect["high"]


def test_watched_set_has_evidence_for_each_term(findings):
    terms = findings["concept:days"]["terms"]
    assert {term: evidence["label"] for term, evidence in terms.items()} == {"tuesday": "negative", "pad": "negative"}


def test_slice_value_is_observed_finding_with_groups(findings, output_directory):
    finding = findings["metadata:channel=e.mail"]
    assert (finding["kind"], finding["label"], finding["evidence"]) == ("metadata", "negative", "observed")
    assert finding["verdict"] != "shortcut" and len(finding["groups"]) == 4
    validation_row_count = json.loads((output_directory / paths.PROVENANCE).read_bytes())["rows"]["validation"]
    assert sum(group["rows"] for group in finding["groups"]) == validation_row_count


@pytest.mark.parametrize("model", ["baseline", "tfidf"])
def test_metrics_have_accuracy_by_value_for_each_test_set(output_directory, model):
    metrics = json.loads((output_directory / paths.METRICS).read_bytes())[model]
    assert metrics["extra"]["by_rows"] == {"app_version": {"1_5": 10, "1_5_2": 10, "1_5_3": 10, "(empty)": 10}}
    test = metrics["test"]
    assert list(test["by"]) == ["channel"]
    accuracies, counts, lows, highs = (test[key]["channel"] for key in ("by", "by_rows", "by_low", "by_high"))
    assert set(counts) == {"e_mail", MARKUP_VALUE} and sum(counts.values()) == test["rows"]
    assert sum(accuracies[key] * counts[key] for key in counts) / test["rows"] == pytest.approx(test["accuracy"], 1e-3)
    assert all(lows[key] <= accuracies[key] <= highs[key] and lows[key] < highs[key] for key in counts)


def test_report_shows_escaped_slices_of_each_test_set(output_directory):
    page = (output_directory / paths.REPORT).read_text("utf-8")
    section = re.search(r'(?s)<section id="slices">.*?</section>', page)[0]
    assert re.findall("<summary>(.*?)</summary>", section) == ["Ordinary test rows", "extra"]
    assert "<bdi>1.5</bdi> <small>(10 rows)</small>" in section and "&lt;b&gt;a&amp;b" in section
    assert MARKUP_VALUE not in page


class StagesReachedError(Exception):
    """Raised in place of running the stages."""


def test_audit_command_options_are_stored_kept_replaced_and_cleared(tmp_path, tiny_params, monkeypatch):
    def raise_instead_of_running(*_arguments, **_options):
        raise StagesReachedError

    def run_audit(*arguments):
        with pytest.raises(StagesReachedError):
            CliRunner().invoke(app, ["audit", str(path), "--out", str(directory), *arguments], catch_exceptions=False)
        settings = load_settings(directory / paths.PARAMS)
        return settings.features.watchlist, settings.data.slices

    monkeypatch.setattr(driver, "update_results", raise_instead_of_running)
    path, directory = write_reviews(tmp_path / "reviews.csv", 100), tmp_path / "project"
    with pytest.raises(StagesReachedError):
        audit(path, directory, watch={"brands": {"globex", "acme"}}, slice="channel", settings=tiny_params)
    assert run_audit() == (({"brands": ("acme", "globex")},), ("channel",))
    arguments = [f"--watch={term}" for term in [*AWKWARD_TERMS, "/a=b,c/", "城市=北京、上海", "城市 = new york,"]]
    assert run_audit(*arguments) == ((*AWKWARD_TERMS, "/a=b,c/", {"城市": ("北京", "上海", "new york")}), ("channel",))
    assert run_audit("--set", "features.watchlist=[]", "--set", "data.slices=[]") == ((), ())


def test_dvc_reads_watchlist_verbatim(tmp_path):
    watchlist = build_watchlist([*AWKWARD_TERMS, {"a.b": ["${x}", "no"]}])
    stages = {"copy": create_copy_stage() | {"params": ["features.watchlist"]}}
    run_dvc(create_toy_project(tmp_path, stages, {"features.watchlist": watchlist}), "repro")
    lock = YAML(typ="safe", pure=True).load(tmp_path / "dvc.lock")
    assert lock["stages"]["copy"]["params"]["params.yaml"]["features.watchlist"] == watchlist


@pytest.mark.parametrize(
    ("watch", "message"),
    [
        ("/(refund/", r"/\(refund/ is not a valid regular expression"),
        ("/refund/i", r"write /\(\?i\)refund/"),
        ({"codes": [r"/\d+/"]}, "a set holds only terms"),
        ({"brands": []}, "the set 'brands' has no terms"),
        (["refund", " "], "must be a non-empty string, got ' '"),
        (re.compile("refund"), "must be a non-empty string, got re.compile"),
        ("\u200b", "has no word or symbol"),
    ],
)
def test_audit_invalid_watch_raises_before_writing(tmp_path, watch, message):
    with pytest.raises(SpurlessError, match=message):
        audit(write_reviews(tmp_path / "reviews.csv", 100), tmp_path / "project", watch=watch)
    assert not (tmp_path / "project").exists()
