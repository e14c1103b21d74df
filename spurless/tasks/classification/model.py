"""The adapter from any Hugging Face sequence classifier to `TaskModel`, which documents the public methods."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from spurless.config.schema import MemberSettings
from spurless.data.schema import DatasetSchema
from spurless.examples import Example, Texts
from spurless.models import hardware, interface
from spurless.models.batching import batch_by_token_count
from spurless.models.cpu_optimizations.first_token import prune_to_first_token
from spurless.models.cpu_optimizations.weight_packing import pack_weights
from spurless.models.embeddings import compute_label_log_odds, embed_tokens, substitute_embeddings
from spurless.models.hub import load_pretrained, save_tokenizer
from spurless.models.interface import Batch, EncodedInput, RuntimeOptions, TextClassifier, TokenOffsets
from spurless.models.offsets import align_tokens
from spurless.models.padding import get_pad_token_id, run_padded_batch
from spurless.models.token_limits import get_token_limit

# A new head is random, and the more classes it has, the higher the learning rate that it needs in a short run.
_MIN_HEAD_LR_FACTOR, _MAX_HEAD_LR_FACTOR = 10, 50
_LABELS, _IS_TEXT, _EMBEDDINGS = "labels", "is_text", "embeddings"
_NON_INPUTS = (_LABELS, _IS_TEXT, _EMBEDDINGS, interface.SAMPLE_WEIGHTS, interface.LOGIT_OFFSETS)


class TransformerClassifier(TextClassifier):
    def __init__(self, network: Any, tokenizer: Any, runtime: RuntimeOptions, head_lr_factor: float = 1) -> None:
        self.network, self.tokenizer, self.runtime, self._head_lr_factor = network, tokenizer, runtime, head_lr_factor
        self.baseline_token = get_baseline_token(tokenizer)
        self.labels = [label for _, label in sorted(network.config.id2label.items())]
        self._label_indices = {label: index for index, label in enumerate(self.labels)}

    def encode_inputs(self, inputs: Sequence[Texts]) -> list[EncodedInput]:
        rows, encodings = self._tokenize_inputs(inputs)
        if not self.tokenizer.is_fast:
            return [align_tokens(self.tokenizer, texts, row) for texts, row in zip(inputs, rows, strict=True)]
        encoded = []
        for row, encoding in zip(rows, encodings, strict=True):
            tokens = zip(encoding.sequence_ids, encoding.offsets, strict=True)
            spans = [None if segment is None else TokenOffsets(segment, *offsets) for segment, offsets in tokens]
            encoded.append(EncodedInput(row, spans, truncated=bool(encoding.overflowing)))
        return encoded

    def _tokenize_inputs(self, inputs: Sequence[Texts]) -> tuple[list[dict[str, list[int]]], list[Any]]:
        if not inputs:
            return [], []
        output = self.tokenizer(*map(list, zip(*inputs, strict=True)), truncation=True, return_attention_mask=True)
        rows = [dict(zip(output, values, strict=True)) for values in zip(*output.values(), strict=True)]
        return rows, output.encodings

    def _pad_rows(self, rows: Sequence[dict[str, list[int]]]) -> Batch:
        # A tokenizer without special tokens encodes an empty text as zero tokens.
        width = max(1, *(len(row["input_ids"]) for row in rows))
        arrays = {name: np.zeros((len(rows), width), dtype=np.int64) for name in rows[0]}
        arrays["input_ids"][:] = get_pad_token_id(self.network.config) or 0
        arrays["attention_mask"][:, 0] = 1
        for index, row in enumerate(rows):
            for name, values in row.items():
                arrays[name][index, : len(values)] = values
        return {name: torch.from_numpy(array).to(self.network.device) for name, array in arrays.items()}

    def collate_batch(self, encoded: Sequence[EncodedInput], rows: Sequence[Example]) -> Batch:
        fields = [row.fields | {_IS_TEXT: [int(span is not None) for span in row.spans]} for row in encoded]
        labels = torch.tensor([self._label_indices[row.label] for row in rows], device=self.network.device)
        return self._pad_rows(fields) | {_LABELS: labels}

    def _run_network(self, batch: Batch, **options: bool) -> Any:
        inputs = {name: values for name, values in batch.items() if name not in _NON_INPUTS}
        if _EMBEDDINGS not in batch:
            return self.network(**inputs, **options)
        with substitute_embeddings(self.network, batch["input_ids"], batch[_EMBEDDINGS]):
            return self.network(**inputs, **options)

    def _compute_logits(self, batch: Batch) -> Tensor:
        with prune_to_first_token(self.network):
            return run_padded_batch(self.network, batch, lambda group: self._run_network(group).logits).float()

    def compute_loss(self, batch: Batch) -> Tensor:
        return _compute_cross_entropy(self._compute_logits(batch), batch)

    def compute_loss_and_representations(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        outputs, labels = run_padded_batch(self.network, batch, self._compute_logits_and_vectors), batch[_LABELS]
        logits, vectors = outputs.tensor_split([len(self.labels)], dim=1)
        return _compute_cross_entropy(logits, batch), vectors, labels

    def _compute_logits_and_vectors(self, batch: Batch) -> Tensor:
        """Return each row's logits followed by the sum of its last hidden states, (rows, labels + width)."""
        output = self._run_network(batch, output_hidden_states=True)
        states = (getattr(output, "encoder_hidden_states", None) or output.hidden_states)[-1]
        mask = batch["attention_mask"][:, : states.shape[1], None]  # Funnel has fewer states than tokens.
        return torch.cat([output.logits.float(), (states[:, : mask.shape[1]] * mask).sum(1).float()], dim=1)

    @torch.inference_mode()
    def predict_proba(self, inputs: Sequence[Texts]) -> NDArray[np.float32]:
        """Return the class probabilities of `inputs`, (inputs, labels). Each distinct input is evaluated once."""
        distinct_indices = {texts: index for index, texts in enumerate(dict.fromkeys(inputs))}
        rows, _ = self._tokenize_inputs(list(distinct_indices))
        probabilities = np.empty((len(rows), len(self.labels)), dtype=np.float32)
        for indices in batch_by_token_count([max(1, len(row["input_ids"])) for row in rows], self.runtime.batch_tokens):
            logits = self._compute_logits(self._pad_rows([rows[index] for index in indices]))
            probabilities[indices] = logits.softmax(-1).cpu().numpy()
        return probabilities[[distinct_indices[texts] for texts in inputs]]

    @torch.no_grad()
    def get_baseline_and_input_embeddings(self, batch: Batch) -> tuple[Tensor, Tensor]:
        input_ids, baseline_id = batch["input_ids"], self.tokenizer.convert_tokens_to_ids(self.baseline_token)
        baseline_ids = input_ids.masked_fill(batch[_IS_TEXT].bool(), baseline_id)
        return embed_tokens(self.network, baseline_ids).float(), embed_tokens(self.network, input_ids).float()

    def compute_log_odds(self, embeddings: Tensor, batch: Batch) -> Tensor:
        return compute_label_log_odds(self._compute_logits(batch | {_EMBEDDINGS: embeddings}), batch[_LABELS])

    def get_parameter_groups(self, learning_rate: float) -> list[dict[str, object]]:
        backbone = set(self.network.base_model.parameters())
        trainable = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        return [
            {"params": [p for p in trainable if p in backbone], "lr": learning_rate},
            {"params": [p for p in trainable if p not in backbone], "lr": learning_rate * self._head_lr_factor},
        ]

    def save_model(self, directory: Path) -> None:
        self.network.save_pretrained(directory)
        save_tokenizer(self.tokenizer, directory)


def _compute_cross_entropy(logits: Tensor, batch: Batch) -> Tensor:
    """Return the mean loss of `logits`, with the logit offsets and sample weights of `batch` if it has them."""
    logits = logits + batch.get(interface.LOGIT_OFFSETS, 0)
    losses = nn.functional.cross_entropy(logits, batch[_LABELS], reduction="none")
    return (losses * batch.get(interface.SAMPLE_WEIGHTS, 1)).mean()


def get_baseline_token(tokenizer: Any) -> str:
    """Return the IG baseline token of `tokenizer`. T5 has no mask token, and from its pad token IG converges slowly."""
    return str(tokenizer.mask_token or tokenizer.unk_token or tokenizer.pad_token or tokenizer.eos_token)


def create_model(
    member: MemberSettings, train: Sequence[Example], max_tokens: int | None, seed: int, runtime: RuntimeOptions
) -> TransformerClassifier:
    """Load the pretrained `member.model` for training, with a head for the labels of `train` initialized by `seed`."""
    labels = DatasetSchema.from_rows(train).labels
    torch.manual_seed(seed)
    network, tokenizer = _load_network(
        member.model,
        max_tokens or interface.DEFAULT_MAX_TOKENS,
        dtype=torch.float32,
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        problem_type="single_label_classification",
        ignore_mismatched_sizes=True,
    )
    # Plain transformers needs a pad token in both the tokenizer and the config to batch the saved model.
    pad_token_id = get_pad_token_id(network.config)
    if tokenizer.pad_token is None:
        tokenizer.pad_token_id = tokenizer.eos_token_id if pad_token_id is None else pad_token_id
    if pad_token_id is None:
        network.config.get_text_config().pad_token_id = tokenizer.pad_token_id
    head_lr_factor = min(max(len(labels), _MIN_HEAD_LR_FACTOR), _MAX_HEAD_LR_FACTOR)
    return TransformerClassifier(network, tokenizer, runtime, head_lr_factor)


def load_for_training(source: str, runtime: RuntimeOptions, max_tokens: int | None = None) -> TransformerClassifier:
    """Load the trained model `source` to continue fine-tuning. `max_tokens` can lower its token limit."""
    return TransformerClassifier(*_load_network(source, max_tokens, strict=True, dtype=torch.float32), runtime)


def load_for_inference(source: Path | str, runtime: RuntimeOptions) -> TransformerClassifier:
    """Load the trained model `source`, frozen and in `runtime.precision`, for prediction and attribution."""
    dtype = hardware.get_compute_dtype(runtime.precision)
    network, tokenizer = _load_network(str(source), None, strict=True, dtype=dtype)
    runtime = replace(runtime, batch_tokens=hardware.scale_batch_tokens(runtime.batch_tokens))
    pack_weights(network.to(hardware.get_device()).eval().requires_grad_(False), keep_unpacked=True)
    return TransformerClassifier(network, tokenizer, runtime)


def _load_network(source: str, max_tokens: int | None, **options: Any) -> tuple[Any, Any]:
    network, tokenizer = load_pretrained(AutoModelForSequenceClassification, source, padding_side=None, **options)
    # The limit is saved with the tokenizer, so every later stage truncates a text at the same token.
    tokenizer.model_max_length = get_token_limit(network, tokenizer, max_tokens)
    # The embedding table is up to half of a small model, and a short run would update few of its rows.
    network.get_input_embeddings().requires_grad_(False)
    return network, tokenizer
