"""The repair method for math word problems: an equal number of variations of each training problem."""

from itertools import cycle, islice

from spurless.examples import Example, shuffle_rows
from spurless.repair.context import RepairContext
from spurless.repair.results import RepairResult
from spurless.seeding import create_rng
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from spurless.tasks.math.variations.generate import sample_variation

_MAX_ATTEMPTS = 4


def build_spec(context: RepairContext) -> RepairResult:
    """Vary `context.train`. A problem without a new variation is copied, so that simple ones are not oversampled."""
    held_out = {ProblemText(row.texts[0]).masked_text for row in context.validation_rows}
    seen, rows = {row.texts for row in context.train}, list[Example]()
    sources = cycle(shuffle_rows(context.train, "vary", context.seed))
    for index, source in enumerate(islice(sources, context.variation_count)):
        rng = create_rng(context.seed, source.id, index // len(context.train))
        sampled = filter(None, (sample_variation(source, rng) for _ in range(_MAX_ATTEMPTS)))
        novel = (row for row in sampled if row.texts not in seen)
        variation = next((row for row in novel if ProblemText(row.texts[0]).masked_text not in held_out), None)
        rows.append(variation or source.derive_example(source.texts, "copied for lack of a variation", index))
        seen.add(rows[-1].texts)
    return RepairResult(rows)
