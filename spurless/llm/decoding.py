"""Greedy decoding with continuous batching and prompt-lookup speculation."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from spurless.llm.prefix_attention import KVCache, PrefixCache
from spurless.models.batching import batch_by_token_count

type PrefixLookup = Callable[[tuple[int, ...]], PrefixCache]
# More slots do not speed up a CPU. The token limit bounds the cache at about 3 GB for the default model.
_MAX_SLOTS, _MAX_CACHED_TOKENS, _PREFILL_BATCH_TOKENS = 96, 16_384, 512
# A step with few sequences is bound by reading the weights, so it also verifies draft tokens.
_TOKENS_PER_STEP, _MAX_DRAFT_TOKENS = 32, 7


def _count_common_prefix(first: list[int], second: list[int]) -> int:
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)


@dataclass(eq=False)
class SequenceState:
    prompt_tokens: list[int]
    max_tokens: int
    generated_tokens: list[int] = field(default_factory=list)
    reached_stop_token: bool = False

    def __len__(self) -> int:
        return len(self.prompt_tokens) + len(self.generated_tokens)

    @property
    def is_finished(self) -> bool:
        return self.reached_stop_token or len(self.generated_tokens) >= self.max_tokens

    def build_step_tokens(self, draft_count: int, prefix_length: int) -> list[int]:
        """Return the last token and the `draft_count` tokens that follow the longest earlier match of the suffix."""
        tokens = self.prompt_tokens[prefix_length:] + self.generated_tokens  # Replies mostly repeat the question.
        ends = [index for index in range(1, len(tokens) if draft_count else 0) if tokens[index - 1] == tokens[-1]]
        start = max(ends, key=lambda i: _count_common_prefix(tokens[i - 1 :: -1], tokens[::-1]), default=len(tokens))
        return [tokens[-1], *tokens[start : start + draft_count], *[0] * draft_count][: draft_count + 1]

    def append_verified_tokens(self, drafts: list[int], predictions: list[int], stop_tokens: Collection[int]) -> None:
        """Append `predictions` up to the first mismatch with `drafts`, so that speculation never changes a reply."""
        for token, draft_token in zip(predictions, [*drafts, None], strict=True):
            self.reached_stop_token = token in stop_tokens
            if not self.reached_stop_token:
                self.generated_tokens.append(token)
            if self.is_finished or token != draft_token:
                return


@torch.inference_mode()
def decode_greedy(
    network: Any, sequences: Sequence[SequenceState], stop_tokens: Collection[int], get_prefix_cache: PrefixLookup
) -> Iterator[SequenceState]:
    """Extend `sequences` with `network`, and yield each when it reaches one of `stop_tokens` or its token limit."""
    if not (prompts := sorted(sequence.prompt_tokens[:-1] for sequence in sequences)):
        return
    prefix = prompts[0][: _count_common_prefix(prompts[0], prompts[-1])]
    slot_length = max(len(sequence.prompt_tokens) + sequence.max_tokens for sequence in sequences) - len(prefix)
    slot_count = max(1, min(len(sequences), _MAX_SLOTS, _MAX_CACHED_TOKENS // slot_length))
    cache = KVCache(slot_count, slot_length, get_prefix_cache(tuple(prefix)))
    # Longest first, so that the last steps do not decode a single long reply.
    queue = deque(sorted(sequences, key=lambda sequence: (sequence.max_tokens, len(sequence)), reverse=True))
    active: list[SequenceState] = []
    while queue or active:
        if queue and len(active) <= 0.8 * slot_count:
            admitted = [queue.popleft() for _ in range(min(len(queue), slot_count - len(active)))]
            _prefill_slots(network, cache, admitted, active)
        starts = [len(sequence) - len(prefix) - 1 for sequence in active]
        draft_count = max(0, min(_MAX_DRAFT_TOKENS, _TOKENS_PER_STEP // len(active) - 1, slot_length - max(starts) - 1))
        tokens = [sequence.build_step_tokens(draft_count, len(prefix)) for sequence in active]
        predictions = cache.forward(network, tokens, 0, starts, logits_to_keep=draft_count + 1).argmax(-1).tolist()
        for slot, sequence in reversed(list(enumerate(active))):
            sequence.append_verified_tokens(tokens[slot][1:], predictions[slot], stop_tokens)
            if sequence.is_finished:
                active[slot] = active[-1]
                cache.move_slot(len(active) - 1, slot, len(active.pop()) - len(prefix))
                yield sequence


def _prefill_slots(network: Any, cache: KVCache, admitted: list[SequenceState], active: list[SequenceState]) -> None:
    """Cache the `admitted` prompts but for their last token, and add them to `active`. Replies overwrite padding."""
    suffixes = [sequence.prompt_tokens[cache.prefix_length : -1] for sequence in admitted]
    for indices in batch_by_token_count(list(map(len, suffixes)), _PREFILL_BATCH_TOKENS):
        if length := len(suffixes[indices[-1]]):
            padded = [suffixes[index] + [0] * (length - len(suffixes[index])) for index in indices]
            cache.forward(network, padded, len(active), [0] * len(indices))
        active += [admitted[index] for index in indices]
