"""Integrated Gradients' score and substituted embeddings. The ids still determine positions, masks and pooling."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


def _get_embedding_layers(network: Any) -> list[Any]:
    if not network.config.is_encoder_decoder:
        return [network.get_input_embeddings()]
    body = network.base_model
    return list(dict.fromkeys(part.get_input_embeddings() for part in (body.get_encoder(), body.get_decoder())))


def embed_tokens(network: Any, input_ids: Tensor) -> Tensor:
    """Return the word embeddings of `input_ids`, (rows, tokens, width); an encoder's and a decoder's concatenated."""
    return torch.cat([layer(input_ids) for layer in _get_embedding_layers(network)], dim=-1)


@contextmanager
def substitute_embeddings(network: Any, input_ids: Tensor, embeddings: Tensor) -> Iterator[None]:
    """Use `embeddings`, shaped as by `embed_tokens`, wherever `network` looks up `input_ids`."""
    width = input_ids.shape[1]

    def replace_output(part: Tensor, _layer: nn.Module, arguments: tuple[Tensor, ...], original: Tensor) -> Tensor:
        looked_up_ids, replacement = arguments[0], part.to(original.dtype, copy=True)  # CTRL scales in place.
        if torch.equal(looked_up_ids, input_ids):
            return replacement
        if torch.equal(looked_up_ids.T, input_ids):  # XLNet puts the token axis first.
            return replacement.transpose(0, 1)
        if torch.equal(looked_up_ids[:, :width], input_ids):  # Longformer and BigBird pad to whole attention windows.
            return torch.cat([replacement, original[:, width:]], dim=1)
        if network.config.is_encoder_decoder:  # The decoder reads the same text, shifted right by one token.
            return torch.cat([original[:, :1], replacement[:, :-1]], dim=1)
        return original  # GPT-2 looks up its token types in the same table.

    layers = _get_embedding_layers(network)
    parts = embeddings.split([layer.weight.shape[1] for layer in layers], dim=-1)
    with ExitStack() as hooks:
        for layer, part in zip(layers, parts, strict=True):
            hooks.enter_context(layer.register_forward_hook(partial(replace_output, part)))
        yield


def compute_label_log_odds(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the log-odds of each row's class index in `labels` against all other classes of `logits`."""
    return logits.gather(1, labels[:, None])[:, 0] - logits.scatter(1, labels[:, None], -torch.inf).logsumexp(1)
