"""Encoders from subword tokens to one state per word. No output depends on padding or on other rows of the batch."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from spurless.models.cpu_optimizations.dropout import FastDropout
from spurless.models.interface import Batch
from spurless.models.padding import resize_token_axis, run_padded_batch
from spurless.tasks.math.solvers.lstm import run_lstms
from spurless.tasks.math.solvers.vocabulary import PADDING_ID

_HEADS_PER_GRAPH, _GRAPH_DROPOUT, _MAX_CELL_DISTANCE = 2, 0.3, 3


class EncoderOutput(NamedTuple):
    states: Tensor  # (rows, words, hidden)
    word_mask: Tensor  # (rows, words)
    summary: Tensor  # (rows, hidden)
    number_positions: Tensor  # (rows, numbers): the word index of each number.

    def build_memory(self, word_key: nn.Linear, first_number_id: int) -> dict[str, Tensor]:
        """Build the memory that every decoder uses. `symbol_mask` is True for the numbers that a problem lacks."""
        symbol_mask = nn.functional.pad(self.number_positions == PADDING_ID, (first_number_id, 0))
        word_keys = word_key(self.states)
        return {"states": self.states, "word_keys": word_keys, "word_mask": self.word_mask, "symbol_mask": symbol_mask}


class EmbeddingEncoder(nn.Module):
    """An embedding table with dropout, either randomly initialized or copied from a pretrained model."""

    def __init__(self, vocabulary_size: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embed, self.dropout, self.width = nn.Embedding(vocabulary_size, width), FastDropout(dropout), width

    def forward(self, embeddings: Tensor, _token_mask: Tensor) -> Any:
        return self.dropout(embeddings)


class PretrainedEncoder(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, self.width = network, network.config.hidden_size
        # Freeze the embeddings: they are up to half of a small model, and a short run updates few of their rows.
        network.get_input_embeddings().requires_grad_(False)

    @property
    def embed(self) -> Any:
        return self.network.get_input_embeddings()

    def forward(self, embeddings: Tensor, token_mask: Tensor) -> Any:
        body = self.network.get_encoder() if self.network.config.is_encoder_decoder else self.network

        def encode_group(group: Batch) -> Tensor:
            return resize_token_axis(body(**group).last_hidden_state, embeddings.shape[1])

        batch = {"inputs_embeds": embeddings, "attention_mask": token_mask.long()}
        return run_padded_batch(self.network, batch, encode_group)


type TokenEncoder = EmbeddingEncoder | PretrainedEncoder


def pool_subword_states(token_states: Tensor, batch: Batch) -> Tensor:
    """Average `token_states` over the tokens of each word in `batch`."""
    words = torch.arange(batch["words"].shape[1], device=token_states.device)
    alignment = (batch["word_ids"][:, None] == words[:, None]).to(token_states.dtype)  # (rows, words, tokens)
    return (alignment / alignment.sum(2, keepdim=True).clamp(min=1)) @ token_states


class LinearProjection(nn.Module):
    """A linear layer with mean pooling, which is invariant to word order."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, hidden)

    def forward(self, vectors: Tensor, word_mask: Tensor) -> tuple[Tensor, Tensor]:
        states = self.linear(vectors)
        return states, (states * word_mask[..., None]).sum(1) / word_mask.sum(1, keepdim=True)


class BiLstm(nn.Module):
    """A bidirectional LSTM that reverses each row within its length; packed sequences lack the fast CPU kernel."""

    def __init__(self, width: int, hidden: int, layer_count: int, dropout: float) -> None:
        super().__init__()
        sizes = [width] + [2 * hidden] * (layer_count - 1)
        self.layers: Any = nn.ModuleList(nn.ModuleList(nn.LSTM(size, hidden) for _ in range(2)) for size in sizes)
        self.dropout = FastDropout(dropout)

    def forward(self, vectors: Tensor, word_mask: Tensor) -> tuple[Tensor, Tensor]:
        rows, positions = (torch.arange(size, device=vectors.device) for size in word_mask.shape)
        last = word_mask.sum(1) - 1
        permutation = (torch.where(word_mask, last[:, None] - positions, positions).T * len(rows) + rows).flatten()

        def flip_rows(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, permutation).view(states.shape)

        outputs: tuple[Tensor, ...] = ()  # One (words, rows, hidden) tensor per direction.
        for lstms in self.layers:
            inputs = self.dropout(torch.cat(outputs, 2)) if outputs else vectors.transpose(0, 1).contiguous()
            forward_states, backward_states = run_lstms(lstms, [inputs, flip_rows(inputs)])
            outputs = forward_states, flip_rows(backward_states)
        return (outputs[0] + outputs[1]).transpose(0, 1).contiguous(), outputs[0][last, rows] + outputs[1][0]


def build_quantity_graphs(batch: Batch) -> Tensor:
    """Build Graph2Tree's comparison and attribute adjacency matrices for `batch`: (rows, 2, targets, sources)."""
    ranks, group = batch["ranks"], batch["group"]
    is_number, in_group = ranks != PADDING_ID, group != PADDING_ID
    positions = torch.arange(ranks.shape[1], device=ranks.device)
    distance = (positions[:, None] - positions).abs()
    comparison = is_number[:, None] & (ranks[:, :, None] >= ranks[:, None])
    quantity_cell = is_number[:, :, None] & in_group[:, None] & (distance <= _MAX_CELL_DISTANCE)
    same_word = in_group[:, None] & (group[:, :, None] == group[:, None])
    return torch.stack([comparison, quantity_cell | quantity_cell.mT | same_word], 1) | (distance == 0)


class GraphBlock(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        head_count = 2 * _HEADS_PER_GRAPH
        self.first = nn.Linear(hidden, head_count * hidden)
        self.second = nn.ModuleList(nn.Linear(hidden, hidden // head_count) for _ in range(head_count))
        self.dropout, self.norm = FastDropout(_GRAPH_DROPOUT), nn.LayerNorm(hidden)
        self.feed_forward = nn.Sequential(
            nn.Linear(hidden, hidden), nn.ReLU(), FastDropout(_GRAPH_DROPOUT), nn.Linear(hidden, hidden)
        )

    def forward(self, states: Tensor, batch: Batch) -> Any:
        graphs = build_quantity_graphs(batch).to(states.dtype).repeat_interleave(_HEADS_PER_GRAPH, 1).unbind(1)
        heads = zip(graphs, self.first(states).chunk(len(graphs), 2), self.second, strict=True)
        outputs = [graph @ linear(self.dropout(torch.relu(graph @ inputs))) for graph, inputs, linear in heads]
        residual = self.norm(torch.cat(outputs, 2)) + states
        return residual + self.feed_forward(residual)
