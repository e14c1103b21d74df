"""A solver as a `TaskModel`. Attribution explains its prediction of the root operation."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from spurless.config.schema import MemberSettings, SolverSettings
from spurless.examples import Example, Texts
from spurless.models import hardware, interface
from spurless.models.batching import batch_by_token_count
from spurless.models.embeddings import compute_label_log_odds
from spurless.models.interface import Batch, EncodedInput, LabelPrediction, RowEvaluation, RuntimeOptions
from spurless.tasks.math.arithmetic import equations
from spurless.tasks.math.arithmetic.equations import NO_OPERATION, OPERATIONS, Equation, from_prefix
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from spurless.tasks.math.solvers import grading, inputs, storage
from spurless.tasks.math.solvers.decoding import DecoderMemory, DecoderState, run_beam_search
from spurless.tasks.math.solvers.vocabulary import OPERATOR_COUNT, PADDING_ID, OutputVocabulary

type _BatchFunction[T] = Callable[[Batch, list[EncodedInput]], list[T]]

_LABELS = [*OPERATIONS.values(), NO_OPERATION]
_TOO_LONG = LabelPrediction(NO_OPERATION, 0.0, reason="the problem is longer than this solver's encoder can read")


class Solver(interface.TextClassifier):
    def __init__(self, components: storage.SolverComponents, runtime: RuntimeOptions) -> None:
        self.network, self.runtime, self._components = components.network, runtime, components
        self.settings, self.baseline_token = components.config.solver, components.config.blank
        self.vocabulary, self.labels = OutputVocabulary(components.config.constants), _LABELS

    def encode_inputs(self, texts: Sequence[Texts]) -> list[EncodedInput]:
        problems, index_numbers = [" ".join(segments) for segments in texts], not self.settings.has_tree_decoder
        return list(inputs.encode_problems(problems, self._components.tokenizer, index_numbers=index_numbers))

    def collate_batch(self, encoded: Sequence[EncodedInput], rows: Sequence[Example]) -> Batch:
        batch = inputs.collate_problems(encoded) | {"labels": torch.tensor([_LABELS.index(row.label) for row in rows])}
        if targets := [from_prefix(row.target) for row in rows if row.target]:
            batch |= inputs.build_targets(cast(list[inputs.EncodedProblem], encoded), targets, self.vocabulary)
        device = next(self.network.parameters()).device
        return {name: tensor.to(device) for name, tensor in batch.items()}

    def compute_loss(self, batch: Batch) -> Tensor:
        return self.compute_loss_and_representations(batch)[0]

    def compute_loss_and_representations(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        encoding = self.network.encode_batch(batch)
        memory, state = self.network.decoder.initialize_state(encoding)
        log_likelihood = self.network.compute_target_log_probabilities(memory, state, batch).sum()
        return -log_likelihood / (batch["target_ids"] != PADDING_ID).sum(), encoding.summary, batch["labels"]

    @torch.inference_mode()
    def _map_batches[T](self, function: _BatchFunction[T], texts: Sequence[Texts], rows: Sequence[Example]) -> list[T]:
        """Call `function` on batches of `texts`, with the targets of `rows` if any. Results are in input order."""
        encoded, results = self.encode_inputs(texts), dict[int, T]()
        for indices in batch_by_token_count([len(row) for row in encoded], self.runtime.batch_tokens):
            batch_inputs = [encoded[index] for index in indices]
            batch = self.collate_batch(batch_inputs, [rows[index] for index in indices] if rows else [])
            results.update(zip(indices, function(batch, batch_inputs), strict=True))
        return [results[index] for index in range(len(texts))]

    def _decode_equations(
        self, memory: DecoderMemory, state: DecoderState, encoded: list[EncodedInput]
    ) -> list[tuple[Equation, float]]:
        output_ids, scores = run_beam_search(self.network.decoder, memory, state, self.settings.beam)
        results = zip(cast(list[inputs.EncodedProblem], encoded), output_ids.tolist(), scores.tolist(), strict=True)
        return [(self.vocabulary.decode_equation(ids, row.values), math.exp(score)) for row, ids, score in results]

    def predict_labels(self, texts: Sequence[Texts]) -> list[LabelPrediction]:
        def predict_batch(batch: Batch, encoded: list[EncodedInput]) -> list[LabelPrediction]:
            memory, state = self.network.decoder.initialize_state(self.network.encode_batch(batch))
            predictions = (
                LabelPrediction(equations.get_root_operation(equation), probability, equations.to_prefix(equation))
                for equation, probability in self._decode_equations(memory, state, encoded)
            )
            return [_TOO_LONG if row.truncated else result for row, result in zip(encoded, predictions, strict=True)]

        return self._map_batches(predict_batch, texts, [])

    def evaluate_rows(self, rows: Sequence[Example]) -> list[RowEvaluation]:
        def decode_batch(batch: Batch, encoded: list[EncodedInput]) -> list[tuple[Equation, float]]:
            memory, state = self.network.decoder.initialize_state(self.network.encode_batch(batch))
            is_in_vocabulary = (batch["target_mask"].any(2) | (batch["target_ids"] == PADDING_ID)).all(1)
            log_likelihoods = self.network.compute_target_log_probabilities(memory, state, batch).sum(1)
            decoded = [equation for equation, _ in self._decode_equations(memory, state, encoded)]
            return list(zip(decoded, (log_likelihoods.exp() * is_in_vocabulary).tolist(), strict=True))

        results = zip(rows, self._map_batches(decode_batch, [row.texts for row in rows], rows), strict=True)
        return [grading.grade_equation(equation, row, probability) for row, (equation, probability) in results]

    def predict_proba(self, texts: Sequence[Texts]) -> NDArray[np.float64]:
        def predict_batch(batch: Batch, _encoded: list[EncodedInput]) -> list[list[float]]:
            return self._compute_label_logits(batch).softmax(1).tolist()

        unique_texts = list(dict.fromkeys(texts))
        distributions = dict(zip(unique_texts, self._map_batches(predict_batch, unique_texts, []), strict=True))
        return np.array([distributions[text] for text in texts]).reshape(-1, len(_LABELS))

    def compute_attention(self, texts: Sequence[Texts]) -> list[list[float]]:
        """Return the attention weight of each `ProblemText` token of `texts` at the first decoding step."""

        def compute_weights(batch: Batch, encoded: list[EncodedInput]) -> list[list[float]]:
            padded = self.network.decode_first_step(batch).attention.tolist()
            return [weights[: len(row.fields["words"])] for weights, row in zip(padded, encoded, strict=True)]

        return self._map_batches(compute_weights, texts, [])

    def _compute_label_logits(self, batch: Batch, embeddings: Tensor | None = None) -> Tensor:
        logits = self.network.decode_first_step(batch, embeddings).logits
        return torch.cat([logits[:, :OPERATOR_COUNT], logits[:, OPERATOR_COUNT:].logsumexp(1, keepdim=True)], 1)

    @torch.no_grad()
    def get_baseline_and_input_embeddings(self, batch: Batch) -> tuple[Tensor, Tensor]:
        masked_ids = self.network.mask_words(batch, batch["words"] != PADDING_ID)
        return self.network.embed_tokens(masked_ids).float(), self.network.embed_tokens(batch["token_ids"]).float()

    def compute_log_odds(self, embeddings: Tensor, batch: Batch) -> Tensor:
        # cuDNN computes an LSTM's gradients only in training mode.
        with torch.backends.cudnn.flags(enabled=False):
            logits = self._compute_label_logits(batch, embeddings.to(next(self.network.parameters()).dtype))
        return compute_label_log_odds(logits, batch["labels"])

    def get_parameter_groups(self, learning_rate: float) -> list[dict[str, object]]:
        word_encoder = set(self.network.words.parameters())
        trainable = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        return [
            {"params": [param for param in trainable if param in word_encoder], "lr": learning_rate},
            {"params": [param for param in trainable if param not in word_encoder], "lr": self.settings.learning_rate},
        ]

    def save_model(self, directory: Path) -> None:
        storage.save_components(self._components, directory)


def create_model(
    member: MemberSettings, train: Sequence[Example], max_tokens: int | None, seed: int, runtime: RuntimeOptions
) -> Solver:
    """Create a solver with the vocabulary of `train`. `max_tokens` is ignored: a truncated problem has no answer."""
    torch.manual_seed(seed)
    problems = [(from_prefix(row.target or ""), ProblemText(row.texts[0])) for row in train]
    return Solver(storage.create_components(member.model, member.solver or SolverSettings(), problems), runtime)


def load_for_training(source: str, runtime: RuntimeOptions, max_tokens: int | None = None) -> Solver:
    """Load the solver in the directory `source` to continue training. `max_tokens` is ignored."""
    return Solver(storage.load_components(Path(source)), runtime)


def load_for_inference(source: Path | str, runtime: RuntimeOptions) -> Solver:
    """Load the solver in the directory `source`, frozen, onto the compute device at the precision of `runtime`."""
    solver = load_for_training(str(source), runtime)
    solver.network.to(hardware.get_device(), hardware.get_compute_dtype(runtime.precision)).eval().requires_grad_(False)
    return solver
