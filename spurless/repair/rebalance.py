"""Label-preserving copies that remove each shortcut's association with its label."""

from collections.abc import Iterator

from spurless.diagnosis.removability import score_labels
from spurless.examples import Example, Texts, group_by_label, shuffle_rows
from spurless.features.base import Feature
from spurless.repair.context import RepairContext
from spurless.repair.copy_plan import MAX_REPEATS, plan_copies
from spurless.repair.results import RepairResult
from spurless.repair.shortcut_edits import insert_features
from spurless.tasks.challenge_sets import exclude_substituted, remove_shortcuts

_MIN_LABEL_PROBABILITY = 0.5
_PADDING_REASON = "copied to keep the class proportions"


def build_spec(context: RepairContext) -> RepairResult:
    """Generate edited copies of `context.train`. Pairs are only repeated, since an edit can change their relation."""
    generate_copies = _oversample_pairs if context.schema.has_text_pairs else _edit_copies
    return RepairResult(list(generate_copies(context)) if context.shortcuts else [])


def _oversample_pairs(context: RepairContext) -> Iterator[Example]:
    matching_rows = {
        (label, feature): iter([row for row in rows if feature.is_present_in(row.texts)] * MAX_REPEATS)
        for label, rows in group_by_label(shuffle_rows(context.train, "repeat", context.seed)).items()
        for feature in context.shortcut_features
    }
    clean = [row for row in context.train if not _find_features(row.texts, context.shortcut_features)]
    clean_by_label = group_by_label(shuffle_rows(clean, "fill", context.seed))
    padding = {label: iter(clean_by_label.get(label, []) * MAX_REPEATS) for label in context.schema.labels}
    for index, copy in enumerate(plan_copies(context)):
        label, feature = copy.source.label, next(iter(copy.additions), None)
        if feature and (source := next(matching_rows[label, feature], None)):
            yield source.derive_example(source.texts, f"repeated for its '{feature.name}'", index)
        else:
            source = next(padding[label], copy.source)
            yield source.derive_example(source.texts, _PADDING_REASON, index)


def _edit_copies(context: RepairContext) -> Iterator[Example]:
    shortcuts, (removable, cleaned) = context.shortcut_features, _remove_shortcuts_if_label_holds(context)
    uneditable_ids = {
        row.id
        for row in context.cropped_rows
        if _find_features(cleaned.get(row.id, row.texts), _find_features(row.texts, shortcuts))
    }
    copies = plan_copies(context, uneditable_ids)
    removals = (exclude_substituted(removable, copy.additions) * (copy.source.id in cleaned) for copy in copies)
    inputs = [remove_shortcuts([copy.source], items)[0] for copy, items in zip(copies, removals, strict=True)]
    edited = insert_features(context, inputs, [copy.additions for copy in copies])
    for index, (copy, row, texts) in enumerate(zip(copies, inputs, edited, strict=True)):
        present = _find_features(copy.source.texts, shortcuts)
        changes = [f"removed '{feature.name}'" for feature in present if not feature.is_present_in(row.texts)]
        changes += [f"added '{feature.name}'" for feature in copy.additions if not feature.is_present_in(row.texts)]
        yield copy.source.derive_example(texts, ", ".join(changes) or _PADDING_REASON, index)


def _find_features(texts: Texts, features: list[Feature]) -> list[Feature]:
    return [feature for feature in features if feature.is_present_in(texts)]


def _remove_shortcuts_if_label_holds(context: RepairContext) -> tuple[list[Feature], dict[str, Texts]]:
    """Return the removable shortcuts, and rows' texts without them, by id, where the rest predicts their label."""
    scorer, removable = context.removal_scorer, context.removable_features
    cleaned = remove_shortcuts(context.train, removable)
    rows = [edited for original, edited in zip(context.train, cleaned, strict=True) if edited != original]
    scored = zip(rows, score_labels(scorer, rows), strict=True)
    return removable, {row.id: row.texts for row, probability in scored if probability > _MIN_LABEL_PROBABILITY}
