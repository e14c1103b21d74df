"""Print a random sample of the variations generated for MAWPS and ASDiv-A, for inspection.

python -m benchmarks.variations [SEED]
"""

import random
import sys

from benchmarks.folds import build_settings
from spurless.tasks.ingestion import read_dataset
from spurless.tasks.math.arithmetic.equations import from_prefix, to_infix
from spurless.tasks.math.variations.generate import sample_variation

_SAMPLE_SIZE = 100


def main(seed: str = "0") -> None:
    train, rng = read_dataset(build_settings("svamp", 0, [])).train, random.Random(seed)
    variations = filter(None, (sample_variation(row, rng) for row in rng.sample(train, len(train))))
    for number, row in zip(range(1, _SAMPLE_SIZE + 1), variations, strict=False):
        print(f"{number}. {row.texts[0]}\n   {to_infix(from_prefix(row.target or ''))}   ({row.reason})")


if __name__ == "__main__":
    main(*sys.argv[1:])
