"""Length-bucketed batches, which minimize padding."""

import math
import random
from collections.abc import Iterator, Sequence

_BATCHES_PER_POOL = 16
# Padding of this fraction of a full batch costs about as much as the overhead of another batch.
_MAX_PADDING_FRACTION = 1 / 32


def batch_by_token_count(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Yield indices into `lengths` in batches of at most `max_tokens` padded tokens. A longer row is its own batch."""
    batch: list[int] = []
    token_count, max_padding = 0, _MAX_PADDING_FRACTION * max_tokens
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded_count = len(batch) * lengths[index]
        if batch and (padded_count + lengths[index] > max_tokens or padded_count - token_count > max_padding):
            yield batch
            batch, token_count = [], 0
        batch.append(index)
        token_count += lengths[index]
    if batch:
        yield batch


def sample_training_batches(lengths: Sequence[int], batch_size: int, steps: int, rng: random.Random) -> list[list[int]]:
    """Return `steps` batches of indices into `lengths`. Rows are sorted only within random pools, so batches vary."""
    pool_size, batches = batch_size * _BATCHES_PER_POOL, list[list[int]]()
    while len(batches) < steps:
        order, epoch = rng.sample(range(len(lengths)), len(lengths)), list[list[int]]()
        for start in range(0, len(order), pool_size):
            pool = sorted(order[start : start + pool_size], key=lengths.__getitem__)
            epoch += [pool[first : first + batch_size] for first in range(0, len(pool), batch_size)]
        batches += rng.sample(epoch, len(epoch))
    return batches[:steps]


def count_training_steps(row_count: int, epochs: float, batch_size: int) -> int:
    """Return the number of steps in `epochs` passes over `row_count` rows in batches of `batch_size`."""
    return math.ceil(epochs * math.ceil(row_count / batch_size))
