"""The row type that every stage reads and writes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from spurless.seeding import compute_hash

Texts = tuple[str, ...]
"""A model's input: one text, or the two sides of a pair."""


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    texts: Texts
    label: str
    source_id: str | None = None
    """The id of the row from which a generated or revised row was derived."""
    reason: str | None = None
    target: str | None = None
    """The full gold output when `label` is only its class: a word problem's equation, in prefix notation."""
    slices: tuple[tuple[str, str], ...] = ()
    """The (heading, value) pairs of the evaluation slices that contain the row."""

    @property
    def is_pair(self) -> bool:
        return len(self.texts) > 1

    def derive_example(self, texts: Texts, reason: str, copy_index: int = 0) -> Example:
        """Return a row with new `texts` and this row as its source. `copy_index` gives equal copies distinct ids."""
        return Example(compute_hash(self.id, texts, copy_index), texts, self.label, self.id, reason, self.target)

    def replace_texts(self, texts: Texts) -> Example:
        """Return a copy with `texts` and the same id."""
        return replace(self, texts=texts)


def estimate_token_count(texts: Texts, limit: int = 512) -> float:
    """Estimate the tokens in `texts`, up to `limit`, from UTF-8 bytes. Budgets are needed before any tokenizer is."""
    return min(limit, 2 + sum(len(text.encode()) for text in texts) / 4.3)


def shuffle_rows(rows: Iterable[Example], *key: object) -> list[Example]:
    """Sort `rows` by a hash of their id and `key`, so that adding or removing rows keeps the order of the others."""
    return sorted(rows, key=lambda row: compute_hash(row.id, *key))


def group_by_label(rows: Iterable[Example]) -> dict[str, list[Example]]:
    """Return `rows` by label, with the labels sorted."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.label].append(row)
    return dict(sorted(groups.items()))


def subsample_rows(rows: list[Example], limit: int | None, seed: int, min_rows_per_class: int = 10) -> list[Example]:
    """Return a stratified sample of about `limit` of `rows`, with at least `min_rows_per_class` of each class."""
    if limit is None or len(rows) <= limit:
        return rows
    sampled_ids: set[str] = set()
    for group in group_by_label(rows).values():
        sample_size = max(min_rows_per_class, round(len(group) * limit / len(rows)))
        sampled_ids.update(row.id for row in shuffle_rows(group, "subsample", seed)[:sample_size])
    return [row for row in rows if row.id in sampled_ids]
