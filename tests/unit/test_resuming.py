"""Training that resumes from a checkpoint."""

import shutil

import pytest
import torch

from spurless.config.schema import MemberSettings
from spurless.models.interface import RuntimeOptions
from spurless.tasks.classification.model import create_model
from spurless.training.checkpoints import PeriodicCheckpoint
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan
from tests.support.rows import make_reviews


class CopyingCheckpoint(PeriodicCheckpoint):
    def __init__(self, directory):
        super().__init__(directory / "latest", 0)
        self.directory, self.copies = directory, []

    def on_train_epoch_end(self, trainer, module):
        super().on_train_epoch_end(trainer, module)
        self.copies.append(shutil.copytree(self.directory / "latest", self.directory / str(len(self.copies))))


@pytest.mark.parametrize(
    ("precision", "learning_rate", "check_count"), [("fp32", 0.01, 4), ("bf16", 0.01, 4), ("fp32", 0, 2)]
)
def test_fine_tune_from_every_checkpoint_equals_uninterrupted_run(
    tiny_model_factory, default_settings, tmp_path, precision, learning_rate, check_count
):
    """With dropout, and between checks too. A model that learns nothing stops early."""
    rows, settings = (
        make_reviews(64),
        default_settings.train.model_copy(update={"batch_size": 4, "patience": 3 if learning_rate else 1}),
    )

    def train_classifier(checkpoints):
        model = create_model(
            MemberSettings(model=str(tiny_model_factory("bert"))), rows, 64, 0, RuntimeOptions(precision)
        )
        record = fine_tune(
            model, TrainingPlan(rows, 136, learning_rate), make_reviews(20, seed=1), settings, 0, (), checkpoints
        )
        return record, model.network.state_dict()

    record, weights = train_classifier(callback := CopyingCheckpoint(tmp_path))
    assert len(record.checks) == check_count and len(callback.copies) == 2 * check_count
    for directory in callback.copies:
        resumed_record, resumed_weights = train_classifier(PeriodicCheckpoint(directory, 1000))
        assert resumed_record == record
        torch.testing.assert_close(resumed_weights, weights, rtol=0, atol=0)
