"""Conversion of problems to tensors. Character offsets align tokens to words, so number positions are exact."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer, models, pre_tokenizers

from spurless.models.interface import Batch, EncodedInput, TokenOffsets
from spurless.tasks.math.arithmetic.equations import Equation
from spurless.tasks.math.arithmetic.problem_text import MAX_NUMBERS, NUMBER_KEY, ProblemText
from spurless.tasks.math.solvers.vocabulary import OPERATOR_COUNT, PADDING_ID, OutputVocabulary

UNKNOWN_TOKEN = "[UNK]"
_PROBLEMS_PER_OCCURRENCE, _MAX_FREQUENCY_THRESHOLD = 75, 10


@dataclass(frozen=True)
class EncodedProblem(EncodedInput):
    values: Sequence[Fraction]


def _list_words(problem: ProblemText, index_numbers: bool) -> list[str]:
    """List the normalized words. A sequence decoder refers to numbers by index, so it needs `index_numbers`."""
    indices = iter(range(len(problem.values)))
    words = [f"{t.key}{next(indices)}" if index_numbers and t.value is not None else t.key for t in problem.tokens]
    return words or ["."]


def build_word_tokenizer(train: Iterable[ProblemText], index_numbers: bool) -> Tokenizer:
    """Build a tokenizer of the frequent words in `train`; a solver would memorize problems by their rare words."""
    problems = {tuple(_list_words(problem, index_numbers)) for problem in train}
    frequencies = Counter(word for words in problems for word in set(words))
    min_frequency = min(max(2, len(problems) // _PROBLEMS_PER_OCCURRENCE), _MAX_FREQUENCY_THRESHOLD)
    frequent_words = sorted(word for word, frequency in frequencies.items() if frequency >= min_frequency)
    number_tokens = [f"{NUMBER_KEY}{index}" for index in range(MAX_NUMBERS)]
    vocabulary = dict.fromkeys([UNKNOWN_TOKEN, NUMBER_KEY, *number_tokens, *frequent_words])
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(vocabulary)}, UNKNOWN_TOKEN))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def encode_problems(texts: Sequence[str], tokenizer: Tokenizer, index_numbers: bool) -> list[EncodedProblem]:
    """Tokenize `texts` with a placeholder for each number, which includes its index if `index_numbers`."""
    problems = [ProblemText(text) for text in texts]
    word_lists = [_list_words(problem, index_numbers) for problem in problems]
    encodings = tokenizer.encode_batch([" ".join(words) for words in word_lists])
    return list(map(_align_tokens, problems, word_lists, encodings, strict=True))


def _align_tokens(problem: ProblemText, words: list[str], encoding: Encoding) -> EncodedProblem:
    # A word's range includes the preceding space, which some tokenizers emit as a separate token.
    word_ends = [end - 1 for end in accumulate(len(word) + 1 for word in words)]
    word_ids = [
        PADDING_ID if sequence_id is None else min(bisect_right(word_ends, max(start, end - 1)), len(words) - 1)
        for sequence_id, (start, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True)
    ]
    tokens, group, values = problem.tokens, problem.quantity_group, problem.values[:MAX_NUMBERS]
    number_positions = [index for index, token in enumerate(tokens) if token.value is not None][:MAX_NUMBERS]
    ranks = dict(zip(number_positions, map(sorted(values).index, values), strict=True))
    fields = {
        "token_ids": encoding.ids,
        "word_ids": word_ids,
        "numbers": number_positions,
        "ranks": [ranks.get(index, PADDING_ID) for index in range(len(words))],
        "group": [words.index(word) if index in group else PADDING_ID for index, word in enumerate(words)],
        "words": list(range(len(words))),
    }
    spans = [None if index == PADDING_ID or not tokens else TokenOffsets(0, *tokens[index][:2]) for index in word_ids]
    return EncodedProblem(fields, spans, bool(encoding.overflowing), values)


def _pad_rows(rows: Sequence[Sequence[int]]) -> torch.Tensor:
    array = np.full((len(rows), max(1, *map(len, rows))), PADDING_ID, dtype=np.int64)
    for index, row in enumerate(rows):
        array[index, : len(row)] = row
    return torch.from_numpy(array)


def collate_problems(rows: Sequence[EncodedInput]) -> Batch:
    """Stack each field of `rows` into a tensor padded with `PADDING_ID`."""
    return {name: _pad_rows([row.fields[name] for row in rows]) for name in rows[0].fields}


def build_targets(rows: Sequence[EncodedProblem], equations: Sequence[Equation], vocabulary: OutputVocabulary) -> Batch:
    """Encode `equations` as decoder inputs (rows, steps) and a mask (rows, steps, symbols) of all correct symbols."""
    targets = [vocabulary.find_target_ids(equation, row.values) for row, equation in zip(rows, equations, strict=True)]
    target_ids = _pad_rows([[ids[0] if ids else OPERATOR_COUNT for ids in steps] for steps in targets])
    symbol_count = vocabulary.first_number_id + max(1, *(len(row.values) for row in rows))
    target_mask = np.zeros((*target_ids.shape, symbol_count), dtype=bool)
    for index, steps in enumerate(targets):
        for step, ids in enumerate(steps):
            target_mask[index, step, ids] = True
    return {"target_ids": target_ids, "target_mask": torch.from_numpy(target_mask)}
