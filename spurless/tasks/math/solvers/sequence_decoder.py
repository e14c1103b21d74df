"""The LSTM decoder with attention, used by Seq2Seq and the constrained model."""

import torch
from torch import Tensor, nn

from spurless.models.cpu_optimizations.dropout import FastDropout
from spurless.tasks.math.arithmetic.problem_text import MAX_NUMBERS
from spurless.tasks.math.solvers.decoding import DecoderMemory, DecoderOutput, DecoderState
from spurless.tasks.math.solvers.encoders import EncoderOutput
from spurless.tasks.math.solvers.vocabulary import OPERATOR_COUNT

_SYMBOL_WIDTH = 16


class SequenceDecoder(nn.Module):
    def __init__(self, hidden: int, constant_count: int, layer_count: int, dropout: float) -> None:
        super().__init__()
        self.first_number_id = OPERATOR_COUNT + constant_count
        self.start_id = self.first_number_id + MAX_NUMBERS
        self.symbols = nn.Embedding(self.start_id + 1, _SYMBOL_WIDTH)
        self.lstm = nn.LSTM(_SYMBOL_WIDTH, hidden, layer_count, batch_first=True)
        self.word_key = nn.Linear(hidden, hidden)
        self.score = nn.Sequential(
            FastDropout(dropout), nn.Linear(2 * hidden, hidden), nn.ReLU(), nn.Linear(hidden, self.start_id)
        )

    def initialize_state(self, encoded: EncoderOutput) -> tuple[DecoderMemory, DecoderState]:
        memory = encoded.build_memory(self.word_key, self.first_number_id)
        hidden = encoded.summary[:, None].expand(-1, self.lstm.num_layers, -1)
        input_ids = encoded.number_positions.new_full((len(hidden), 1), self.start_id)
        return memory, {"hidden": hidden, "cells": torch.zeros_like(hidden), "input_ids": input_ids}

    def _run_steps(self, memory: DecoderMemory, state: DecoderState) -> DecoderOutput:
        """Run one step for each column of `state["input_ids"]`."""
        lstm_state = tuple(state[name].transpose(0, 1).contiguous() for name in ("hidden", "cells"))
        outputs, (hidden, cells) = self.lstm(self.symbols(state["input_ids"]).to(lstm_state[0].dtype), lstm_state)
        symbol_mask, energies = memory["symbol_mask"], outputs @ memory["word_keys"].mT  # (rows, steps, words)
        attention = energies.masked_fill(~memory["word_mask"][:, None], -torch.inf).softmax(2)
        logits = self.score(torch.cat([outputs, attention @ memory["states"]], 2)).float()
        logits = logits[..., : symbol_mask.shape[1]].masked_fill(symbol_mask[:, None], -torch.inf)
        return DecoderOutput(logits, attention, {"hidden": hidden.transpose(0, 1), "cells": cells.transpose(0, 1)})

    def decode_step(self, memory: DecoderMemory, rows: Tensor, state: DecoderState) -> DecoderOutput:
        logits, attention, state = self._run_steps({name: tensor[rows] for name, tensor in memory.items()}, state)
        return DecoderOutput(logits[:, 0], attention[:, 0], state)

    def update_state(self, memory: DecoderMemory, rows: Tensor, state: DecoderState, symbols: Tensor) -> DecoderState:
        return state | {"input_ids": symbols[:, None]}

    def decode_with_teacher_forcing(self, memory: DecoderMemory, state: DecoderState, target_ids: Tensor) -> Tensor:
        input_ids = torch.cat([state["input_ids"], target_ids[:, :-1].clamp(min=0)], 1)
        return self._run_steps(memory, state | {"input_ids": input_ids}).logits
