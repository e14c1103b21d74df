"""Replaces training rows by label-preserving edits, after which each shortcut is equally frequent in every class."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from spurless.examples import Example, Texts, group_by_label, shuffle_rows
from spurless.features.base import Feature
from spurless.features.concepts import Concept
from spurless.repair.context import RepairContext
from spurless.repair.results import RepairResult
from spurless.repair.shortcut_edits import insert_features
from spurless.seeding import create_rng
from spurless.tasks.challenge_sets import remove_shortcuts
from spurless.training.spec import MAX_MINOR_FRACTION

# A removed shortcut is inserted again at random, so that the model learns to ignore it.
_REINSERTED_FRACTION, _MIN_REINSERTION_RATE = 0.5, 0.02
_COPY_INDEX = -1  # Keeps the id distinct from that of an equal copy by another part of a combined method.


def build_spec(context: RepairContext) -> RepairResult:
    """Edit `context.train`. Pairs stay unedited, since an edit can change their relation."""
    if not context.shortcuts or context.schema.has_text_pairs:
        return RepairResult()
    features, removable = context.shortcut_features, context.removable_features
    rows = remove_shortcuts(context.train, removable)
    # The parts of a concept share its name and all of its terms.
    for concept in {f.name: f for f in features if isinstance(f, Concept) and f.entry}.values():
        rows = [row.replace_texts(_swap_value(row.texts, concept, create_rng(context.seed, row.id))) for row in rows]
    additions = _plan_insertions(context, rows, removable)
    edited = insert_features(context, rows, [additions[row.id] for row in rows])
    new_rows = [
        source.derive_example(texts, _describe_edit(source.texts, texts, features), _COPY_INDEX)
        for source, texts in zip(context.train, edited, strict=True)
        if texts != source.texts
    ]
    # A baseline that could rely on shortcuts in many rows has not learned the task from them.
    is_minor = len(new_rows) < MAX_MINOR_FRACTION * len(rows)
    return RepairResult(
        new_rows,
        sample_weights={row.source_id or "": 0.0 for row in new_rows},
        initial_weights="auto" if is_minor else "pretrained",
    )


def _swap_value(texts: Texts, concept: Concept, rng: random.Random) -> Texts:
    """Give `texts` a uniformly random value of `concept`, if they have exactly one: two may be contrasted."""
    known_terms = {*concept.terms, *concept.contrast}
    entries = [concept.entry.get_terms(value) for value in concept.entry.values] if concept.entry else []
    values = [terms for entry in entries if (terms := tuple(filter(known_terms.__contains__, entry)))]
    keys = {span.key for span in Concept(concept.text, terms=tuple(chain(*values))).find_spans(texts)}
    present = [terms for terms in values if not keys.isdisjoint(terms)]
    if len(present) != 1 or (target := rng.choice(values)) == present[0]:
        return texts
    terms = tuple(term for term in target if not term.endswith("'s")) or target
    return Concept(concept.text, terms=terms, contrast=present[0]).substitute_in(texts, rng)


def _plan_insertions(
    context: RepairContext, rows: list[Example], removable: Sequence[Feature]
) -> dict[str, list[Feature]]:
    """Return the features to insert into `rows`, by id, so that each has one rate in all classes."""
    additions, classes = defaultdict[str, list[Feature]](list), group_by_label(rows).values()
    for index, feature in enumerate(feature for feature in context.shortcut_features if feature.can_insert):
        lacking = [[row for row in members if not feature.detect(row)] for members in classes]
        if feature in removable:
            frequency = sum(map(feature.detect, context.train)) / len(rows)
            rate = max(_REINSERTED_FRACTION * frequency, _MIN_REINSERTION_RATE)
        else:
            rate = max(1 - len(others) / len(members) for members, others in zip(classes, lacking, strict=True))
        for members, others in zip(classes, lacking, strict=True):
            count = round(rate * len(members)) - (len(members) - len(others))
            for row in shuffle_rows(others, "counterfactual", index, context.seed)[: max(count, 0)]:
                additions[row.id].append(feature)
    return additions


def _describe_edit(source: Texts, edited: Texts, features: Sequence[Feature]) -> str:
    changes = [
        f"{'added' if feature.is_present_in(edited) else 'removed'} '{feature.name}'"
        for feature in features
        if feature.is_present_in(source) != feature.is_present_in(edited)
    ]
    return ", ".join(changes) or "replaced or moved a shortcut"
