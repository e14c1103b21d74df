import functools
import logging

import pytest
from hypothesis import settings as hypothesis_settings

from benchmarks.project import ROOT
from spurless.config.schema import MemberSettings
from spurless.config.settings import Settings
from spurless.models.interface import RuntimeOptions
from spurless.tasks.ingestion import read_dataset
from spurless.training.plan import TrainingPlan
from tests.support.rows import make_reviews, make_settings
lazy from spurless.tasks.classification.model import create_model
lazy from spurless.training.fine_tuning import fine_tune
lazy from tests.support.tiny_models import save_tiny_model

pytest_plugins = ["tests.support.weekly_audits", "tests.support.workspace", "tests.support.chat_server"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Assign whole files to a worker, and all tests of the installed wheel, so that costly fixtures are built once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("user" if "user" in item.fixturenames else item.path.stem))


@pytest.fixture(autouse=True)
def isolated_reply_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPURLESS_REPLY_CACHE", str(tmp_path / "replies.sqlite"))
    monkeypatch.delenv("SPURLESS_API_KEY", raising=False)


@pytest.fixture(autouse=True)
def isolated_logger(monkeypatch):
    """Undo `configure_console` after a test that calls a command in this process."""
    logger = logging.getLogger("spurless")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", True)


@pytest.fixture
def cpu_only(monkeypatch):
    """Hide the GPUs from child processes, since two of them cannot train on one GPU."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(scope="session")
def default_settings():
    return Settings()


@pytest.fixture(scope="session")
def sample_dataset():
    return read_dataset(make_settings({"data.source": ROOT / "data/catalogue/sample.yaml"}))


@pytest.fixture(scope="session")
def tiny_model_factory(tmp_path_factory):
    """A function from a model family to the directory of a tiny, untrained model, built on first use."""
    return functools.cache(lambda family: save_tiny_model(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="session")
def classifier_factory(tiny_model_factory):
    """A function from rows to an untrained classifier of their labels that reads 40 tokens."""
    member = MemberSettings(model=str(tiny_model_factory("bert")))
    return lambda rows: create_model(member, rows, 40, 0, RuntimeOptions("fp32"))


@pytest.fixture(scope="session")
def untrained_model(classifier_factory):
    return classifier_factory(make_reviews(2))


@pytest.fixture(scope="session")
def train_model(classifier_factory, default_settings):
    """A function that trains a tiny classifier on rows."""

    def train_classifier(rows, steps=240):
        model, plan = classifier_factory(rows), TrainingPlan(rows, steps, learning_rate=3e-3)
        fine_tune(model, plan, rows[:100], default_settings.train, seed=0)
        return model

    return train_classifier


@pytest.fixture(scope="session")
def tiny_params(tiny_model_factory):
    return {
        "precision": "fp32",
        "ensemble": {"first": {"model": str(tiny_model_factory("bert")), "learning_rate": 0.005, "epochs": 16}},
        "repair.member": "first",
        **{f"judge.{role}_model": str(tiny_model_factory("entailment")) for role in ("entailment", "embedding")},
        "quality.perplexity_model": None,
        "candidates.random_examples": 4,
        "attribute.lime_samples": 20,
        "compare.resamples": 200,
        "compare.max_f1_loss": 0.05,
    }
