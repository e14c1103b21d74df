"""The goal-driven tree decoder of GTS (Xie and Sun, 2019), also used by Graph2Tree."""

import torch
from torch import Tensor, nn

from spurless.models.cpu_optimizations.dropout import FastDropout
from spurless.tasks.math.solvers.decoding import DecoderMemory, DecoderOutput, DecoderState
from spurless.tasks.math.solvers.encoders import EncoderOutput
from spurless.tasks.math.solvers.vocabulary import OPERATOR_COUNT, PADDING_ID

_OPERATOR_WIDTH = 128
_STACKS = ("operators", "right_goals", "left_trees", "has_left")


class GatedLinear(nn.Module):
    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.linear, self.dropout = nn.Linear(width, 2 * hidden), FastDropout(dropout)

    def forward(self, *inputs: Tensor) -> Tensor:
        value, gate = self.linear(self.dropout(torch.cat(inputs, 1))).chunk(2, 1)
        return torch.tanh(value) * torch.sigmoid(gate)


class TreeDecoder(nn.Module):
    def __init__(self, hidden: int, constant_count: int, dropout: float) -> None:
        super().__init__()
        self.constants = nn.Parameter(torch.randn(constant_count, hidden))
        self.operators = nn.Embedding(OPERATOR_COUNT, _OPERATOR_WIDTH)
        # The goal layers for a node without and with a left sibling. Their names are keys in saved weights.
        self.alone, self.beside = GatedLinear(hidden, hidden, dropout), GatedLinear(2 * hidden, hidden, dropout)
        self.split = GatedLinear(2 * hidden + _OPERATOR_WIDTH, 2 * hidden, dropout)
        self.merge = GatedLinear(2 * hidden + _OPERATOR_WIDTH, hidden, dropout)
        self.word_key, self.word_query = nn.Linear(hidden, hidden, bias=False), nn.Linear(hidden, hidden)
        self.leaf_key, self.leaf_query = nn.Linear(hidden, hidden, bias=False), nn.Linear(2 * hidden, hidden)
        self.word_score, self.leaf_score = nn.Linear(hidden, 1, bias=False), nn.Linear(hidden, 1, bias=False)
        self.operator_score, self.dropout = nn.Linear(2 * hidden, OPERATOR_COUNT), FastDropout(dropout)

    def initialize_state(self, encoded: EncoderOutput) -> tuple[DecoderMemory, DecoderState]:
        states, row_count = encoded.states, len(encoded.states)
        numbers = states.take_along_dim(encoded.number_positions.clamp(min=0)[..., None], 1)
        constants = self.constants.to(states.dtype)
        constant_keys = self.leaf_key(self.dropout(constants)).expand(row_count, -1, -1)
        memory = encoded.build_memory(self.word_key, OPERATOR_COUNT + len(constants))
        memory["leaves"] = torch.cat([constants.expand(row_count, -1, -1), numbers], 1)
        memory["leaf_keys"] = torch.cat([constant_keys, self.leaf_key(self.dropout(numbers))], 1)
        goals, depths = self.alone(encoded.summary), encoded.number_positions.new_zeros(row_count)
        # One stack frame per operator with a missing operand; `update_state` grows the stacks when they are full.
        stacks = (depths[:, None], goals[:, None], goals[:, None], depths[:, None].bool())
        return memory, {"goals": goals, "depths": depths} | dict(zip(_STACKS, stacks, strict=True))

    def decode_step(self, memory: DecoderMemory, rows: Tensor, state: DecoderState) -> DecoderOutput:
        goals, symbol_mask = state["goals"], memory["symbol_mask"][rows]
        word_keys, states, leaf_keys = (memory[k].index_select(0, rows) for k in ("word_keys", "states", "leaf_keys"))
        energies = self.word_score((word_keys + self.word_query(self.dropout(goals))[:, None]).tanh_())[..., 0]
        attention = energies.masked_fill(~memory["word_mask"][rows], -torch.inf).softmax(1)
        contexts = (attention[:, None].to(states.dtype) @ states)[:, 0]
        query = self.dropout(torch.cat([goals, contexts], 1))
        leaf_logits = self.leaf_score((leaf_keys + self.leaf_query(query)[:, None]).tanh_())[..., 0]
        logits = torch.cat([self.operator_score(query), leaf_logits], 1).float()
        return DecoderOutput(logits.masked_fill(symbol_mask, -torch.inf), attention, state | {"contexts": contexts})

    def _split_goals(self, goals: Tensor, contexts: Tensor, operators: Tensor) -> tuple[Tensor, Tensor]:
        """Return the left child's goal and the part of the right child's that does not depend on the left subtree."""
        left, right = self.split(goals, contexts, self.operators(operators)).chunk(2, 1)
        return self.alone(left), right

    def update_state(self, memory: DecoderMemory, rows: Tensor, state: DecoderState, symbols: Tensor) -> DecoderState:
        goals, depths = state["goals"].clone(), state["depths"].clone()
        growth = int(depths.max() == state["operators"].shape[1])
        stacks = {name: torch.cat([state[name], state[name][:, :growth]], 1) for name in _STACKS}
        operators, right_goals, left_trees, has_left = stacks.values()
        indices = (symbols < OPERATOR_COUNT).nonzero()[:, 0]
        top, contexts = (indices, depths[indices]), state["contexts"][indices]
        goals[indices], right_goals[top] = self._split_goals(goals[indices], contexts, symbols[indices])
        operators[top], has_left[top] = symbols[indices], False
        depths[indices] += 1
        indices = (symbols >= OPERATOR_COUNT).nonzero()[:, 0]
        trees = memory["leaves"][rows[indices], symbols[indices] - OPERATOR_COUNT].to(goals.dtype)
        while (is_complete := has_left[indices, depths[indices] - 1]).any():
            depths[indices[is_complete]] -= 1
            top = indices[is_complete], depths[indices[is_complete]]
            trees[is_complete] = self.merge(self.operators(operators[top]), left_trees[top], trees[is_complete])
        top = indices, depths[indices] - 1
        left_trees[top], has_left[top] = trees, True
        goals[indices] = self.beside(trees, right_goals[top])
        return {"goals": goals, "depths": depths} | stacks

    def decode_with_teacher_forcing(self, memory: DecoderMemory, state: DecoderState, target_ids: Tensor) -> Tensor:
        """Decode one level of all trees per step. Nodes are indices into the flattened `target_ids`."""
        row_count, length = target_ids.shape
        symbols, right_children = target_ids.flatten(), _find_right_children(target_ids)
        trees = self._embed_subtrees(memory, target_ids, right_children)
        nodes, goals = torch.arange(row_count, device=symbols.device) * length, state["goals"]
        logits = torch.zeros(row_count * length, memory["symbol_mask"].shape[1], device=symbols.device)
        while True:
            output = self.decode_step(memory, nodes // length, {"goals": goals})
            logits = logits.index_copy(0, nodes, output.logits)
            if not (is_operator := symbols[nodes] < OPERATOR_COUNT).any():
                return logits.view(row_count, length, -1)
            nodes, goals = nodes[is_operator], goals[is_operator]
            left_goals, right_goals = self._split_goals(goals, output.state["contexts"][is_operator], symbols[nodes])
            goals = torch.cat([left_goals, self.beside(trees[nodes + 1], right_goals)])
            nodes = torch.cat([nodes + 1, right_children[nodes]])

    def _embed_subtrees(self, memory: DecoderMemory, target_ids: Tensor, right_children: Tensor) -> Tensor:
        """Embed every subtree bottom-up, except the root's, which is never used."""
        trees = memory["leaves"].take_along_dim((target_ids - OPERATOR_COUNT).clamp(min=0)[..., None], 1).flatten(0, 1)
        pending = (target_ids != PADDING_ID) & (target_ids < OPERATOR_COUNT)
        pending[:, 0] = False
        pending, symbols = pending.flatten(), target_ids.flatten()
        while len(nodes := (pending & ~pending.roll(-1) & ~pending[right_children]).nonzero()[:, 0]):
            merged = self.merge(self.operators(symbols[nodes]), trees[nodes + 1], trees[right_children[nodes]])
            trees, pending = trees.index_copy(0, nodes, merged.to(trees.dtype)), pending.index_fill(0, nodes, False)
        return trees


def _find_right_children(ids: Tensor) -> Tensor:
    """Find each operator's right child in the prefix sequences `ids`: the next node with as many missing operands."""
    row_count, length = ids.shape
    deltas = torch.where(ids < OPERATOR_COUNT, 1, -1)
    missing_counts = deltas.cumsum(1) - deltas
    matches = (missing_counts[:, :, None] == missing_counts[:, None]).triu(1)
    return (matches.byte().argmax(2) + length * torch.arange(row_count, device=ids.device)[:, None]).flatten()
