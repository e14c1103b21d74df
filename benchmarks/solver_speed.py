"""Time GTS at the authors' size (128, 512, two layers): one epoch on 3,138 problems, and beam search on SVAMP.

python -m benchmarks.solver_speed
"""

from statistics import median

import torch

from benchmarks.folds import build_settings
from benchmarks.timing import time_call
from spurless.config.schema import SCRATCH, MemberSettings, SolverSettings
from spurless.models import hardware
from spurless.models.batching import count_training_steps
from spurless.models.interface import RuntimeOptions
from spurless.tasks.ingestion import read_dataset
from spurless.tasks.math import model
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan

_EPOCHS, _LEARNING_RATE = 3, 0.002


def main() -> None:
    settings = build_settings("svamp", 0, ["train.checks=1"])
    dataset, runtime = read_dataset(settings), RuntimeOptions.from_settings(settings)
    rows, dtype = dataset.train + dataset.validation, hardware.get_compute_dtype(settings.precision)
    matrix = torch.randn(2048, 2048, dtype=dtype)
    matmul_seconds = min(time_call(lambda: matrix @ matrix) for _ in range(10))
    print(f"{dtype}: {2 * 2048**3 / matmul_seconds / 1e9:.0f} GFLOP/s on {torch.get_num_threads()} threads")
    solver = model.create_model(MemberSettings(model=SCRATCH, solver=SolverSettings()), rows, 0, 0, runtime)
    plan = TrainingPlan(rows, count_training_steps(len(rows), _EPOCHS, settings.train.batch_size), _LEARNING_RATE)
    train_seconds = time_call(lambda: fine_tune(solver, plan, rows[:32], settings.train, 0))
    print(
        f"{train_seconds / _EPOCHS:.1f} s an epoch of {len(rows)} problems, at batch size {settings.train.batch_size}"
    )
    solver.network.to(hardware.get_device(), dtype)
    texts = [row.texts for row in dataset.test]
    durations = [time_call(lambda: solver.predict_labels(texts)) for _ in range(3)]
    print(f"{median(durations):.2f} s to decode {len(texts)} problems with beam 5 (first run {durations[0]:.2f} s)")


if __name__ == "__main__":
    main()
