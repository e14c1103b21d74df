"""Unbatched reference implementations of the tree decoder and beam search, as the GTS paper describes them."""

import torch

from spurless.tasks.math.arithmetic.equations import MAX_OPERATORS
from spurless.tasks.math.solvers.vocabulary import OPERATOR_COUNT


def compute_next_log_probabilities(decoder, encoded, symbol_ids):
    """Score the symbol after `symbol_ids` for the single problem in `encoded`, using only the layers of `decoder`."""
    states = encoded.states[0]
    leaves = torch.cat([decoder.constants, states[encoded.number_positions[0]]])
    goals, trees = [encoded.summary], []
    for symbol in [*symbol_ids, None]:
        goal = goals.pop()
        query = decoder.beside(trees[-1][0], goal) if trees and trees[-1][1] else decoder.alone(goal)
        attention = decoder.word_score(torch.tanh(decoder.word_key(states) + decoder.word_query(query))).softmax(0)
        context = attention.T @ states
        if symbol is None:
            break
        if symbol < OPERATOR_COUNT:
            operator = decoder.operators.weight[symbol][None]
            left, right = decoder.split(query, context, operator).chunk(2, 1)
            goals += [right, left]
            trees.append((operator, False))
        else:
            tree = leaves[symbol - OPERATOR_COUNT][None]
            while trees and trees[-1][1]:
                left, operator = trees.pop()[0], trees.pop()[0]
                tree = decoder.merge(operator, left, tree)
            trees.append((tree, True))
    features = torch.cat([query, context], 1)
    leaf_logits = decoder.leaf_score(torch.tanh(decoder.leaf_key(leaves) + decoder.leaf_query(features)))[:, 0]
    return torch.cat([decoder.operator_score(features)[0], leaf_logits]).log_softmax(0)


def run_reference_beam_search(compute_log_probabilities, width):
    """Return the best score and symbol ids, from a beam of `width` over `compute_log_probabilities(prefix)`."""

    def count_operators(symbol_ids):
        return sum(symbol < OPERATOR_COUNT for symbol in symbol_ids)

    def is_complete(symbol_ids):
        return len(symbol_ids) == 2 * count_operators(symbol_ids) + 1

    beam = [(0.0, [])]
    while not is_complete(beam[0][1]):
        candidates = [entry for entry in beam if is_complete(entry[1])]
        for score, symbol_ids in (entry for entry in beam if not is_complete(entry[1])):
            min_symbol_id = OPERATOR_COUNT if count_operators(symbol_ids) == MAX_OPERATORS else 0
            candidates += [
                (score + log_probability, [*symbol_ids, s])
                for s, log_probability in enumerate(compute_log_probabilities(symbol_ids).tolist())
            ][min_symbol_id:]
        beam = sorted(candidates, reverse=True)[:width]
    return beam[0]
