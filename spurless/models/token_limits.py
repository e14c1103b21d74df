"""The maximum sequence length of a pretrained model."""

from typing import Any

_FALLBACK_MAX_TOKENS = 512
# transformers stores 1e30 as the `model_max_length` of a tokenizer that has no limit.
_UNLIMITED_LENGTH = 10**9


def get_token_limit(network: Any, tokenizer: Any, max_tokens: int | None = None) -> int:
    """Return the least of `max_tokens` and the limits of `tokenizer` and `network`; 512 if none is set."""
    limits = (max_tokens, tokenizer.model_max_length, _count_positions(network))
    finite_limits = (int(limit) for limit in limits if limit and 0 < limit < _UNLIMITED_LENGTH)
    return min(finite_limits, default=_FALLBACK_MAX_TOKENS)


def _count_positions(network: Any) -> int | None:
    config = network.config.get_text_config()
    # MPT has its own name for the limit. XLNet reports -1, and T5 has none.
    position_count: int | None = getattr(config, "max_position_embeddings", getattr(config, "max_seq_len", None))
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa counts positions from just after its padding index.
    if position_count and (padding_index := getattr(table, "padding_idx", None)) is not None:
        return int(position_count - padding_index - 1)
    return position_count
