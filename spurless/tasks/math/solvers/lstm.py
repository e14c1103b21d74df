"""Parallel single-layer LSTMs with a backward pass that is fast on a CPU.

torch's kernel takes eight times as long backward as forward. Here the loop contains only the products that depend on
the adjacent step, and each weight's gradient is one matrix product over all steps.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


def run_lstms(lstms: Sequence[nn.LSTM], inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """Return the hidden states of each of `lstms` on the corresponding one of `inputs`, all (steps, rows, width)."""
    if not (torch.is_grad_enabled() and inputs[0].is_cpu):
        return [lstm(sequence)[0] for lstm, sequence in zip(lstms, inputs, strict=True)]
    projections = [
        nn.functional.linear(sequence, lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0)  # type: ignore[arg-type,operator]
        for lstm, sequence in zip(lstms, inputs, strict=True)
    ]
    weights = torch.stack([lstm.weight_hh_l0.to(projections[0].dtype) for lstm in lstms])  # type: ignore[misc]
    with torch.autocast("cpu", enabled=False):
        states: Tensor = _LstmRecurrence.apply(weights, *projections)
    return states.unbind()


class _LstmRecurrence(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, *input_projections: Tensor) -> Tensor:
        gates = torch.stack(input_projections)  # (lstms, steps, rows, 4 * hidden)
        lstm_count, step_count, row_count, _ = gates.shape
        states = gates.new_zeros(lstm_count, step_count + 1, row_count, weights.shape[2])
        cells = torch.zeros_like(states)
        for step, step_gates in enumerate(gates.unbind(1)):
            if step:
                step_gates += states[:, step].contiguous() @ weights.mT
            input_gate, forget_gate, candidate, output_gate = step_gates.chunk(4, 2)
            decayed_cell = forget_gate.sigmoid_() * cells[:, step]
            cell = torch.addcmul(decayed_cell, input_gate.sigmoid_(), candidate.tanh_(), out=cells[:, step + 1])
            torch.mul(output_gate.sigmoid_(), cell.tanh(), out=states[:, step + 1])
        context.save_for_backward(gates, states, cells, weights)
        return states[:, 1:]

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        gates, states, cells, weights = context.saved_tensors
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, 3)
        cell_tanh, grad_gates = cells[:, 1:].tanh(), torch.empty_like(gates)
        sigmoid_backward, tanh_backward = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward
        # The derivative of the cell (for the output gate, of the state) by each gate. The loop scales these in place.
        grad_input_gate, grad_forget_gate, grad_candidate, grad_output_gate = grad_gates.chunk(4, 3)
        sigmoid_backward(candidate, input_gate, grad_input=grad_input_gate)
        sigmoid_backward(cells[:, :-1], forget_gate, grad_input=grad_forget_gate)
        tanh_backward(input_gate, candidate, grad_input=grad_candidate)
        sigmoid_backward(cell_tanh, output_gate, grad_input=grad_output_gate)
        state_derivative, grad_by_gate = tanh_backward(output_gate, cell_tanh), grad_gates.unflatten(3, (4, -1))
        grad_state, grad_cell = grad_outputs[0][:, -1], torch.zeros_like(cells[:, 0])
        for step in reversed(range(gates.shape[1])):
            grad_cell.addcmul_(grad_state, state_derivative[:, step])
            grad_by_gate[:, step, :, :3] *= grad_cell[:, :, None]
            grad_by_gate[:, step, :, 3] *= grad_state
            if step:
                grad_cell *= forget_gate[:, step]
                grad_state = (grad_gates[:, step].contiguous() @ weights).add_(grad_outputs[0][:, step - 1])
        needs_grad = context.needs_input_grad[0]
        return grad_gates.flatten(1, 2).mT @ states[:, :-1].flatten(1, 2) if needs_grad else None, *grad_gates
