"""The decoder protocol and batched beam search."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from spurless.tasks.math.arithmetic.equations import MAX_OPERATORS
from spurless.tasks.math.solvers.encoders import EncoderOutput
from spurless.tasks.math.solvers.vocabulary import OPERATOR_COUNT, PADDING_ID

DecoderMemory = dict[str, Tensor]  # Indexed by problem; computed once.
DecoderState = dict[str, Tensor]  # Indexed by hypothesis (an incomplete equation).


class DecoderOutput(NamedTuple):
    logits: Tensor
    attention: Tensor
    state: DecoderState


class Decoder(Protocol):
    def initialize_state(self, encoded: EncoderOutput) -> tuple[DecoderMemory, DecoderState]:
        """Build the memory and the initial state of each problem in `encoded`."""

    def decode_step(self, memory: DecoderMemory, rows: Tensor, state: DecoderState) -> DecoderOutput:
        """Score the next symbol of each hypothesis in `state`; `rows` has its problem's index in `memory`."""

    def update_state(self, memory: DecoderMemory, rows: Tensor, state: DecoderState, symbols: Tensor) -> DecoderState:
        """Return `state` after appending one of `symbols` to each hypothesis."""

    def decode_with_teacher_forcing(self, memory: DecoderMemory, state: DecoderState, target_ids: Tensor) -> Tensor:
        """Return the logits (rows, steps, symbols) with `target_ids` as the decoder's input."""


def run_beam_search(decoder: Decoder, memory: DecoderMemory, state: DecoderState, width: int) -> tuple[Tensor, Tensor]:
    """Return each problem's most probable equation (rows, steps) and its log-probability, with a beam of `width`.

    A hypothesis is complete when it has one more operand than operators, so every result is well formed. Scores only
    decrease, so pruning the hypotheses that score below a complete one does not change the result.
    """
    row_count, device = len(memory["symbol_mask"]), memory["symbol_mask"].device
    best_ids = torch.full((row_count, 2 * MAX_OPERATORS + 1), PADDING_ID, device=device)
    best_scores = torch.full((row_count,), -torch.inf, device=device)
    rows, slots = torch.arange(row_count, device=device), torch.zeros(row_count, dtype=torch.long, device=device)
    scores, operator_counts, ids = torch.zeros(row_count, device=device), torch.zeros_like(slots), best_ids[:, :0]
    while len(rows):
        logits, _, state = decoder.decode_step(memory, rows, state)
        candidate_scores = scores[:, None] + logits.log_softmax(1)
        candidate_scores[operator_counts == MAX_OPERATORS, :OPERATOR_COUNT] = -torch.inf
        parents, symbols, scores, slots = _select_candidates(candidate_scores, rows, slots, row_count, width)
        rows, operator_counts = rows[parents], operator_counts[parents] + (symbols < OPERATOR_COUNT)
        ids = torch.cat([ids[parents], symbols[:, None]], 1)
        is_complete = ids.shape[1] == 2 * operator_counts + 1
        best_scores.scatter_reduce_(0, rows[is_complete], scores[is_complete], "amax")
        is_best = is_complete & (scores == best_scores[rows])
        best_ids[rows[is_best], : ids.shape[1]] = ids[is_best]
        is_active = ~is_complete & (scores > best_scores[rows])
        rows, slots, scores, operator_counts, ids = (x[is_active] for x in (rows, slots, scores, operator_counts, ids))
        if len(rows):
            state = {name: tensor[parents[is_active]] for name, tensor in state.items()}
            state = decoder.update_state(memory, rows, state, symbols[is_active])
    return best_ids, best_scores


def _select_candidates(scores: Tensor, rows: Tensor, slots: Tensor, row_count: int, width: int) -> tuple[Tensor, ...]:
    """Return the parent hypothesis, symbol, score and beam slot of each problem's top `width` candidates."""
    symbol_count = scores.shape[1]
    beam_scores = scores.new_full((row_count, width, symbol_count), -torch.inf).index_put_((rows, slots), scores)
    beam = rows.new_zeros((row_count, width)).index_put_((rows, slots), torch.arange(len(rows), device=rows.device))
    top_scores, indices = beam_scores.flatten(1).topk(width)
    is_valid = top_scores > -torch.inf
    parents = beam.gather(1, indices // symbol_count)
    return parents[is_valid], indices[is_valid] % symbol_count, top_scores[is_valid], is_valid.nonzero()[:, 1]
