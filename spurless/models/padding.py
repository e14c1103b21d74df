"""Runs a right-padded batch so that each row gets the output that it would get alone."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor

from spurless.models.interface import Batch

# Model types whose output is tested not to depend on masked padding at the right. Any other type gets no padding:
# convolutions (ConvBERT), Fourier mixing (FNet), pooling (Funnel) and last-position heads (XLNet) all read it.
PADDING_INVARIANT_TYPES = frozenset(
    """albert bart bert biogpt bloom camembert data2vec-text deberta deberta-v2 distilbert electra ernie eurobert falcon
    gemma gemma2 gemma3 gemma3_text gpt2 gpt_bigcode gpt_neo gpt_neox gptj gte llama longformer luke mbart megatron-bert
    mistral mixtral modernbert mpnet mpt mt5 nomic_bert olmo2 opt phi qwen2 qwen2_moe qwen3 qwen3_moe rembert roberta
    roberta-prelayernorm roformer smollm3 squeezebert stablelm starcoder2 t5 umt5 xlm-roberta xlm-roberta-xl""".split()
)


def run_padded_batch(network: Any, batch: Batch, forward: Callable[[Batch], Tensor]) -> Tensor:
    """Call `forward` on each group of rows that `network` can read together; return the results in row order.

    `batch` holds an `attention_mask`. Each of its tensors has the shape (rows, tokens, ...) or (rows,).
    """
    groups = _group_rows(network.config, batch)
    outputs = []
    for indices, width in groups:
        group = batch if len(groups) == 1 else {name: values[indices] for name, values in batch.items()}
        group = {name: resize_token_axis(values, width) for name, values in group.items()}
        _restore_sparse_attention(network, width)
        with _use_pad_token(network.config, group) if "input_ids" in group else nullcontext(group) as padded_group:
            outputs.append(forward(padded_group))
    if len(groups) == 1:
        return outputs[0]
    order = torch.tensor([index for indices, _ in groups for index in indices], device=outputs[0].device)
    return torch.cat(outputs)[order.argsort()]


def get_pad_token_id(config: Any) -> int | None:
    """Return the pad token id of `config`, or None if it has no valid one."""
    pad_token_id: int | None = getattr(config.get_text_config(), "pad_token_id", None)
    return pad_token_id if pad_token_id is not None and pad_token_id >= 0 else None


def _group_rows(config: Any, batch: Batch) -> list[tuple[list[int], int]]:
    """Return the row indices and the token count of each group."""
    attention_mask = batch["attention_mask"]
    row_count, width = attention_mask.shape
    widths = [width] * row_count if config.model_type in PADDING_INVARIANT_TYPES else attention_mask.sum(1).tolist()
    eos_counts = [0] * row_count
    # The heads of BART and T5 require an equal number of EOS tokens in every row, and a text can contain one.
    eos_token_id = getattr(config, "eos_token_id", None)
    if config.is_encoder_decoder and "input_ids" in batch and isinstance(eos_token_id, int):
        eos_counts = ((batch["input_ids"] == eos_token_id) * attention_mask).sum(1).tolist()
    # Funnel halves the sequence after each block, so it has a minimum length.
    min_width = 2 ** (len(config.block_sizes) - 1) + 1 if config.model_type == "funnel" else 1
    groups = defaultdict(list)
    for index, (row_width, eos_count) in enumerate(zip(widths, eos_counts, strict=True)):
        groups[max(row_width, min_width), eos_count].append(index)
    return [(indices, group_width) for (group_width, _), indices in groups.items()]


def resize_token_axis(values: Tensor, width: int) -> Tensor:
    """Truncate or zero-pad the second axis of `values`, if it has one, to `width`."""
    if values.ndim == 1 or values.shape[1] == width:
        return values
    zeros = values.new_zeros(len(values), max(0, width - values.shape[1]), *values.shape[2:])
    return torch.cat([values[:, :width], zeros], dim=1)


def _restore_sparse_attention(network: Any, width: int) -> None:
    """Undo BigBird's switch to full attention, which it makes for a short input and then keeps for long ones."""
    config = network.config
    is_sparse = getattr(config, "attention_type", None) == "block_sparse"
    if is_sparse and width > (5 + 2 * config.num_random_blocks) * config.block_size:
        encoder = network.get_encoder() if config.is_encoder_decoder else network.base_model
        encoder.set_attention_type("block_sparse")


@contextmanager
def _use_pad_token(config: Any, batch: Batch) -> Iterator[Batch]:
    """Yield `batch` padded with the config's pad id. A decoder's head pools the last token that differs from it.

    Without a pad id the head pools the very last token, so an id that ends no row is set for the duration of the call.
    """
    input_ids, attention_mask, text_config = batch["input_ids"], batch["attention_mask"], config.get_text_config()
    original_id = getattr(text_config, "pad_token_id", None)
    if get_pad_token_id(config) is None:
        last_ids = set(input_ids.gather(1, attention_mask.sum(1, keepdim=True) - 1).flatten().tolist())
        text_config.pad_token_id = min(set(range(len(last_ids) + 1)) - last_ids)
    try:
        yield batch | {"input_ids": input_ids.masked_fill(attention_mask == 0, text_config.pad_token_id)}
    finally:
        text_config.pad_token_id = original_id
