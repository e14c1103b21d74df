"""The training rows and step count of a model, within its token budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from spurless.config.schema import MemberSettings
from spurless.config.settings import Settings
from spurless.examples import Example, estimate_token_count, shuffle_rows, subsample_rows
from spurless.models.batching import count_training_steps
from spurless.models.interface import DEFAULT_MAX_TOKENS
from spurless.training.spec import MAX_MINOR_FRACTION, TrainingSpec

_MIN_SAMPLE_SIZE = 1000  # A member trained on fewer rows would be too weak to vote.
# The epochs and the factor on the member's learning rate, where the lower layers are frozen.
_LAST_LAYER_SCHEDULE, _TOP_LAYERS_SCHEDULE = (2, 5), (1, 3)
_MAX_TOP_LAYER_ROWS = 20_000


@dataclass(frozen=True)
class TrainingPlan:
    rows: list[Example]
    steps: int
    learning_rate: float
    from_baseline: bool = False
    contrastive_weight: float = 0
    batch_size: int | None = None  # Overrides `train.batch_size`.
    spec: TrainingSpec = field(default_factory=TrainingSpec)  # Gives the weights and offsets of `rows`.
    frozen_layers: int = 0


def plan_member_training(train: list[Example], name: str, settings: Settings) -> TrainingPlan:
    """Plan the training of the member `name` on `train`. The audited member gets one epoch even over its budget."""
    member = settings.ensemble[name]
    epochs = _compute_max_epochs(train, member, settings)
    if name == settings.repair.member:
        epochs = max(1, epochs)
    elif epochs < 1:
        train, epochs = subsample_rows(train, max(_MIN_SAMPLE_SIZE, round(epochs * len(train))), settings.seed), 1
    steps = count_training_steps(len(train), epochs, member.batch_size or settings.train.batch_size)
    return TrainingPlan(train, 0 if member.trained else steps, member.learning_rate, batch_size=member.batch_size)


def plan_repair_training(
    train: list[Example], spec: TrainingSpec, settings: Settings, freezable_layers: int = 0
) -> TrainingPlan:
    """Plan to retrain with the baseline's steps if they cover `train` and `spec.rows`, else to fine-tune the baseline.

    If `spec` mainly changes the loss, only the top layers of the baseline's `freezable_layers` are fine-tuned.
    """
    member, batch_size = settings.audited_member, settings.audited_member.batch_size or settings.train.batch_size
    labels, kept = {row.id: row.label for row in train}, spec.drop_replaced(train)
    has_flipped_rows = any(row.label != labels.get(row.source_id or "", row.label) for row in spec.rows)
    contrastive_weight = settings.repair.contrastive_weight * has_flipped_rows
    plan = TrainingPlan([*kept, *spec.rows], 0, member.learning_rate, True, contrastive_weight, batch_size, spec)
    is_small = _compute_max_epochs(train, member, settings) >= 1 + settings.perturb.max_copies
    if not member.trained and (is_small or spec.initial_weights == "pretrained"):
        steps = plan_member_training(train, settings.repair.member, settings).steps
        return replace(plan, steps=steps, from_baseline=False)
    top_layers = settings.repair.top_layers or 1 + train[0].is_pair  # Relating two texts takes a second layer.
    if spec.adjusts_loss and len(spec.rows) < MAX_MINOR_FRACTION * len(train) and freezable_layers > top_layers:
        epochs, factor = _LAST_LAYER_SCHEDULE if top_layers == 1 else _TOP_LAYERS_SCHEDULE
        rows = _sample_repair_rows(kept, spec.rows, _MAX_TOP_LAYER_ROWS, settings.seed)
        steps = max(settings.repair.steps, count_training_steps(len(rows), epochs, batch_size))
        rate, frozen_layers = factor * member.learning_rate, freezable_layers - top_layers
        return replace(plan, rows=rows, steps=steps, learning_rate=rate, frozen_layers=frozen_layers)
    steps = min(settings.repair.steps, count_training_steps(len(train), member.epochs, batch_size))
    return replace(plan, rows=_sample_repair_rows(kept, spec.rows, steps * batch_size, settings.seed), steps=steps)


def _compute_max_epochs(train: list[Example], member: MemberSettings, settings: Settings) -> float:
    token_count = sum(estimate_token_count(row.texts, settings.train.max_tokens or DEFAULT_MAX_TOKENS) for row in train)
    return min(member.epochs, (member.token_budget or math.inf) / token_count)


def _sample_repair_rows(train: list[Example], added: Sequence[Example], size: int, seed: int) -> list[Example]:
    """Sample `size` rows, `added` rows and their sources first: a uniform sample would miss a rare shortcut."""
    rows_by_id = {row.id: row for row in train}
    new_rows = shuffle_rows(added, "repair", seed)[: size // 3]
    source_rows = [rows_by_id[row.source_id] for row in new_rows if row.source_id in rows_by_id]
    return list(dict.fromkeys([*new_rows, *source_rows, *shuffle_rows([*train, *added], "fill", seed)]))[:size]
