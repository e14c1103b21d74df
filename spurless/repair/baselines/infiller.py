"""AutoCAD's generator: a T5 that fills masked spans given a label, with an unlikelihood loss under other labels."""

from collections.abc import Sequence
from typing import Any

import regex
import torch
from torch import Tensor
from transformers import AutoModelForSeq2SeqLM

from spurless.config.label_descriptions import LabelDescriptions, get_label_description
from spurless.errors import SpurlessError
from spurless.examples import Example, Texts
from spurless.models import hardware
from spurless.models.batching import batch_by_token_count
from spurless.models.hub import load_pretrained
from spurless.models.interface import Batch, EncodedInput, RowEvaluation, RuntimeOptions
from spurless.seeding import create_rng
from spurless.text.tokenization import TokenSpan, replace_spans

MAX_MASKED_SPANS = 99
_SENTINEL = regex.compile(r"<extra_id_(\d+)>")
_IGNORE_INDEX, _MAX_TOKENS, _MAX_TOKENS_PER_SPAN = -100, 512, 8


def mask_spans(texts: Texts, spans: Sequence[TokenSpan]) -> Texts:
    """Return T5's input, in which sentinels replace `spans` of the last of `texts`, and its target."""
    *first, text = (_SENTINEL.sub(lambda match: " " * len(match[0]), original) for original in texts)
    masked = replace_spans(text, {span: f"<extra_id_{index}>" for index, span in enumerate(spans)})
    target = " ".join(f"<extra_id_{index}> {text[span.start : span.end]}" for index, span in enumerate(spans))
    return " | ".join([*first, masked]), target


def fill_spans(texts: Texts, spans: Sequence[TokenSpan], output: str) -> Texts | None:
    """Replace `spans` of the last of `texts` with the infills in T5's `output`. Return None if one is missing."""
    parts = _SENTINEL.split(output.partition("</s>")[0])
    infills = {int(index): text.strip() for index, text in zip(parts[1::2], parts[2::2], strict=True)}
    if not all(infills.get(index) and "<unk>" not in infills[index] for index in range(len(spans))):
        return None
    return *texts[:-1], replace_spans(texts[-1], {span: infills[index] for index, span in enumerate(spans)})


class Infiller:
    def __init__(self, name: str, labels: list[str], descriptions: LabelDescriptions, runtime: RuntimeOptions) -> None:
        self.network, self._tokenizer = load_pretrained(AutoModelForSeq2SeqLM, name, strict=True, dtype=torch.float32)
        if "<extra_id_0>" not in self._tokenizer.get_vocab():
            raise SpurlessError(f"autocad.model: {name!r} has no sentinel token <extra_id_0>; use a T5 model.")
        self.network.get_input_embeddings().requires_grad_(False)
        self.runtime = runtime
        prefixes = [f"{get_label_description(label, descriptions) or label}:" for label in labels]
        prefix_ids = self._tokenizer(prefixes, add_special_tokens=False)["input_ids"]
        self._label_prefixes = dict(zip(labels, prefix_ids, strict=True))

    def _tokenize_texts(self, texts: Sequence[str]) -> list[list[int]]:
        return list(self._tokenizer(list(texts), truncation=True, max_length=_MAX_TOKENS)["input_ids"])

    def encode_inputs(self, inputs: Sequence[Texts]) -> list[EncodedInput]:
        """Tokenize `inputs`, which are the results of `mask_spans`."""
        masked_ids, target_ids = (self._tokenize_texts(texts) for texts in zip(*inputs, strict=True))
        return [
            EncodedInput({"masked": masked, "target": target}, [None] * len(masked), len(masked) == _MAX_TOKENS)
            for masked, target in zip(masked_ids, target_ids, strict=True)
        ]

    def _build_encoder_batch(self, masked_ids: Sequence[list[int]], labels: Sequence[str]) -> Batch:
        input_ids = [self._label_prefixes[label] + ids for ids, label in zip(masked_ids, labels, strict=True)]
        return dict(self._tokenizer.pad({"input_ids": input_ids}, return_tensors="pt").to(self.network.device))

    def collate_batch(self, encoded: Sequence[EncodedInput], rows: Sequence[Example]) -> Batch:
        """Batch `encoded` twice: under the labels of `rows`, and then under random wrong labels."""
        masked_ids, labels = [item.fields["masked"] for item in encoded], [row.label for row in rows]
        wrong_labels = [
            create_rng(ids).choice([other for other in self._label_prefixes if other != label])
            for ids, label in zip(masked_ids, labels, strict=True)
        ]
        targets = [torch.tensor(item.fields["target"], device=self.network.device) for item in encoded] * 2
        padded = torch.nn.utils.rnn.pad_sequence(targets, batch_first=True, padding_value=_IGNORE_INDEX)
        return self._build_encoder_batch(masked_ids * 2, labels + wrong_labels) | {"targets": padded}

    def _compute_log_probabilities(self, batch: Batch) -> Tensor:
        """Score the target tokens under the gold label and under the wrong one: (2, rows, tokens)."""
        targets, decoder_ids = batch["targets"], self.network.prepare_decoder_input_ids_from_labels(batch["targets"])
        inputs = {name: batch[name] for name in ("input_ids", "attention_mask")}
        logits = self.network(**inputs, decoder_input_ids=decoder_ids, use_cache=False).logits
        losses = torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), targets.flatten(), reduction="none")
        return -losses.view(2, -1, targets.shape[1])

    def compute_loss(self, batch: Batch) -> Tensor:
        """Return the likelihood loss of `batch` under the gold labels plus the unlikelihood loss under wrong ones."""
        gold, wrong = self._compute_log_probabilities(batch)
        targets = batch["targets"][: len(gold)]
        special_ids = torch.tensor([_IGNORE_INDEX, *self._tokenizer.all_special_ids], device=targets.device)
        unlikelihood = -torch.log((1 - wrong[~torch.isin(targets, special_ids)].exp()).clamp(min=1e-6)).sum()
        return torch.div(unlikelihood - gold.sum(), (targets != _IGNORE_INDEX).sum())

    @torch.inference_mode()
    def evaluate_rows(self, rows: Sequence[Example]) -> list[RowEvaluation]:
        """Test whether the masked words of `rows` are more probable under the gold label than under a wrong one."""
        encoded, scores = self.encode_inputs([row.texts for row in rows]), dict[int, float]()
        for indices in batch_by_token_count([2 * len(item) for item in encoded], self.runtime.batch_tokens):
            batch = self.collate_batch([encoded[index] for index in indices], [rows[index] for index in indices])
            gold, wrong = self._compute_log_probabilities(batch)
            scores.update(zip(indices, (gold - wrong).sum(1).sigmoid().tolist(), strict=True))
        return [RowEvaluation(row.label, scores[index] > 0.5, scores[index]) for index, row in enumerate(rows)]

    def get_parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Return one optimizer group with all trainable parameters at `learning_rate`."""
        return [{"params": [item for item in self.network.parameters() if item.requires_grad], "lr": learning_rate}]

    @torch.inference_mode()
    def generate_infills(self, masked_texts: Sequence[str], labels: Sequence[str]) -> list[str]:
        """Decode the infills of `masked_texts` greedily, conditioned on `labels`."""
        self.network.to(hardware.get_device())
        masked_ids, outputs = self._tokenize_texts(masked_texts), dict[int, str]()
        for indices in batch_by_token_count(list(map(len, masked_ids)), self.runtime.batch_tokens):
            max_tokens = _MAX_TOKENS_PER_SPAN * (1 + max(len(_SENTINEL.findall(masked_texts[i])) for i in indices))
            batch = self._build_encoder_batch([masked_ids[i] for i in indices], [labels[i] for i in indices])
            output_ids = self.network.generate(**batch, max_new_tokens=max_tokens, do_sample=False)
            outputs.update(zip(indices, self._tokenizer.batch_decode(output_ids), strict=True))
        return [outputs[index] for index in range(len(masked_ids))]
