"""The estimate follows the limits of the diagnosis stages, and the costs that the repair methods declare."""

from dataclasses import replace

import pytest

from spurless.config.repair_methods import CONTROL_METHOD, REPAIR_METHODS
from spurless.project import estimate
from spurless.project.params import read_preset
from tests.support.rows import make_reviews, make_settings


@pytest.fixture(autouse=True)
def fixed_hardware(monkeypatch):
    monkeypatch.setattr(estimate, "_measure_flops", lambda _: 1e10)
    monkeypatch.setattr(estimate, "read_config", lambda _: {})
    monkeypatch.setattr(estimate, "is_downloaded", lambda _: True)


def estimate_cost(overrides, row_count=200, in_english=True):
    return estimate.estimate_audit_cost(make_settings(overrides), make_reviews(row_count), 50, in_english)


def estimate_seconds(*methods, **overrides):
    return estimate_cost({"repair.methods": [*methods, CONTROL_METHOD], **overrides}).total_seconds


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("features.rare_words", (40, 70, 100)),
        ("intervene.observed_rows", (100, 200, 300)),
        ("intervene.brief_rows", (8, 16, 24)),
        ("features.watchlist", ([], ["acme"], ["acme", "globex"])),
    ],
)
def test_estimate_audit_cost_diagnosis_grows_linearly_with_limit(key, values):
    low, middle, high = (estimate_cost({key: value}, row_count=2000).diagnosis_seconds for value in values)
    assert high - middle == pytest.approx(middle - low) and middle > low


@pytest.mark.parametrize("key", ["features.rare_words", "intervene.observed_rows"])
def test_estimate_audit_cost_limit_above_data_size_has_no_effect(key):
    assert estimate_cost({key: 500}) == estimate_cost({key: 5000})


def test_estimate_audit_cost_for_word_problems_omits_clustering():
    assert estimate_cost(read_preset("math")) == estimate_cost(read_preset("math") | {"features.rare_words": 0})


@pytest.mark.parametrize("rare_words", [0, 600])
def test_estimate_audit_cost_not_in_english_downloads_embedder_only_for_clusters(
    default_settings, monkeypatch, rare_words
):
    monkeypatch.setattr(estimate, "is_downloaded", lambda _: False)
    monkeypatch.setattr(estimate, "_fetch_download_size", lambda _: None)
    downloads = estimate_cost({"features.rare_words": rare_words}, in_english=False).downloads
    assert (default_settings.judge.embedding_model in downloads) == bool(rare_words)
    assert default_settings.judge.entailment_model not in downloads


def test_estimate_audit_cost_with_words_from_diagnosis_adds_judging():
    assert estimate_seconds("coba") > estimate_seconds("coba", **{"coba.words": "llm"})


def test_estimate_audit_cost_with_declared_passes_grows_linearly(monkeypatch):
    seconds = []
    for passes in (0, 5, 10):
        monkeypatch.setitem(REPAIR_METHODS, "eda", replace(REPAIR_METHODS["eda"], language_model_passes=passes))
        seconds.append(estimate_seconds("eda"))
    assert seconds[2] - seconds[1] == pytest.approx(seconds[1] - seconds[0]) and seconds[1] > seconds[0]


def test_estimate_audit_cost_with_endpoint_omits_language_model():
    endpoint = {"language_model.url": "http://127.0.0.1:8000/v1"}
    assert estimate_seconds("auggpt", **endpoint) == pytest.approx(estimate_seconds("eda"))


def test_estimate_audit_cost_with_shared_word_source_counts_generation_once():
    assert estimate_seconds("coba", "coba_rebalance") == pytest.approx(estimate_seconds("coba", "eda"))
    assert estimate_seconds("coba", "coba_llm") > estimate_seconds("coba", "eda")


def test_estimate_audit_cost_random_adds_nothing():
    assert estimate_seconds("eda") == estimate_cost({"repair.methods": ["eda"]}).total_seconds


def test_estimate_audit_cost_grows_linearly_with_strengths():
    low, middle, high = (estimate_seconds("auto", **{"repair.strengths": [1, 0.5, 0.2][:count]}) for count in (1, 2, 3))
    assert high - middle == pytest.approx(middle - low) and middle > low


@pytest.mark.parametrize(("token_budget", "is_cheaper"), [(None, False), (100, True)])
def test_estimate_audit_cost_loss_repair_is_cheaper_only_on_large_data(monkeypatch, token_budget, is_cheaper):
    monkeypatch.setattr(estimate, "read_config", lambda _: {"model_type": "bert", "num_hidden_layers": 6})
    budget = {"ensemble.minilm.token_budget": token_budget}
    assert (estimate_seconds("reweight", **budget) < estimate_seconds("rebalance", **budget)) == is_cheaper
