"""The protocols that training, attribution and evaluation require of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

lazy from numpy.typing import NDArray
lazy from torch import Tensor, nn

from spurless.config.schema import Precision
from spurless.config.settings import Settings
from spurless.examples import Example, Texts

type Batch = dict[str, Tensor]

DEFAULT_MAX_TOKENS = 256  # For a model that spurless trains, if `train.max_tokens` is null.
# Optional keys of a classifier's training batch, with the shapes (rows,) and (rows, labels).
SAMPLE_WEIGHTS, LOGIT_OFFSETS = "sample_weights", "logit_offsets"
MAX_RANKED_LABELS = 20  # With more labels, an evaluation does not keep each one's probability.


@dataclass(frozen=True)
class RuntimeOptions:
    precision: Precision = "auto"
    batch_tokens: int = 2048

    @classmethod
    def from_settings(cls, settings: Settings) -> RuntimeOptions:
        return cls(settings.precision, settings.batch_tokens)


class TokenOffsets(NamedTuple):
    segment: int
    start: int
    end: int


@dataclass(frozen=True)
class EncodedInput:
    fields: dict[str, list[int]]  # The network's inputs, such as `input_ids`.
    spans: list[TokenOffsets | None]  # One per token; None for a special token.
    truncated: bool

    def __len__(self) -> int:
        return len(self.spans)


class RowEvaluation(NamedTuple):
    prediction: str
    correct: bool
    probability: float  # Of the gold label or target.
    target: str | None = None  # The predicted `Example.target`.
    probabilities: dict[str, float] | None = None  # By label, for at most `MAX_RANKED_LABELS`.


class LabelPrediction(NamedTuple):
    label: str
    probability: float
    target: str | None = None
    reason: str | None = None  # Why there is no prediction. If set, the other fields are placeholders.
    probabilities: dict[str, float] | None = None  # By label. A solver has none.


class Predictor(Protocol):
    def evaluate_rows(self, rows: Sequence[Example]) -> list[RowEvaluation]:
        """Compare the prediction for each of `rows` with its gold label, without gradients."""


class TextClassifier(Predictor, Protocol):
    """A black-box classifier. An adapter subclasses this and defines only `labels` and `predict_proba`."""

    labels: list[str]

    def predict_proba(self, inputs: Sequence[Texts]) -> NDArray[Any]:
        """Return the class probabilities of `inputs`, with the shape (inputs, labels)."""

    def predict_labels(self, inputs: Sequence[Texts]) -> list[LabelPrediction]:
        """Return the most probable label for each of `inputs`, and the probability of every label."""
        predictions = []
        for row in self.predict_proba(inputs):
            by_label = dict(zip(self.labels, row.tolist(), strict=True))
            predictions.append(LabelPrediction(self.labels[row.argmax()], float(row.max()), probabilities=by_label))
        return predictions

    def predict_label_probabilities(self, inputs: Sequence[Texts], labels: Sequence[str]) -> list[float]:
        """Return the probability of `labels[i]` for each `inputs[i]`."""
        indices = {label: index for index, label in enumerate(self.labels)}
        return [float(row[indices[label]]) for row, label in zip(self.predict_proba(inputs), labels, strict=True)]

    def evaluate_rows(self, rows: Sequence[Example]) -> list[RowEvaluation]:
        """Compare the prediction for each of `rows` with its gold label. An unknown label has the probability 0."""
        indices, evaluations = {label: index for index, label in enumerate(self.labels)}, []
        for row, probabilities in zip(rows, self.predict_proba([row.texts for row in rows]), strict=True):
            prediction = self.labels[probabilities.argmax()]
            gold_probability = float(probabilities[indices[row.label]]) if row.label in indices else 0.0
            by_label = (
                dict(zip(indices, probabilities.tolist(), strict=True)) if len(indices) <= MAX_RANKED_LABELS else None
            )
            evaluations.append(RowEvaluation(prediction, prediction == row.label, gold_probability, None, by_label))
        return evaluations


class TorchModel(Protocol):
    runtime: RuntimeOptions

    @property
    def network(self) -> nn.Module: ...

    def encode_inputs(self, inputs: Sequence[Texts]) -> list[EncodedInput]:
        """Tokenize `inputs`, truncated to the model's token limit."""

    def collate_batch(self, encoded: Sequence[EncodedInput], rows: Sequence[Example]) -> Batch:
        """Pad `encoded` to one batch on the network's device, with the labels of `rows`."""


class TrainableModel(TorchModel, Predictor, Protocol):
    def compute_loss(self, batch: Batch) -> Tensor:
        """Return the mean training loss of `batch`."""

    def get_parameter_groups(self, learning_rate: float) -> list[dict[str, object]]:
        """Return the optimizer's parameter groups; the pretrained parameters get `learning_rate`."""


class DifferentiableModel(TorchModel, Protocol):
    baseline_token: str  # Replaces every word at the start of the Integrated Gradients path.

    def get_baseline_and_input_embeddings(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the word embeddings of the baseline and of `batch`, each (rows, tokens, width)."""

    def compute_log_odds(self, embeddings: Tensor, batch: Batch) -> Tensor:
        """Return the differentiable log-odds of each label in `batch`, with `embeddings` as its word embeddings."""


class TaskModel(TextClassifier, DifferentiableModel, TrainableModel, Protocol):
    """A classifier that is also differentiable and trainable, as an ensemble member must be."""

    def compute_loss_and_representations(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the loss of `batch`, and each row's representation and label index for the contrastive loss."""

    def save_model(self, directory: Path) -> None:
        """Write the weights, config and tokenizer to `directory`."""
