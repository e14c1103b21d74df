"""A feature's association with a label: Fisher's exact test against the class prior, and its supporting evidence."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr
from scipy.stats import hypergeom

from spurless.data.schema import DatasetSchema
from spurless.diagnosis.results import AssociationStatistics, Excerpt
from spurless.examples import Example
from spurless.features.association import Association
from spurless.features.base import Feature

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
_EXCERPT_MARGIN = 90


class LabelledRows:
    """Counts are arrays whose last axis follows `labels`."""

    def __init__(self, rows: Sequence[Example]) -> None:
        self.rows, self.labels = rows, DatasetSchema.from_rows(rows).labels
        self.label_sizes = self.count_labels(rows)

    def count_labels(self, rows: Sequence[Example]) -> Indices:
        """Count `rows` by label."""
        counts = Counter(row.label for row in rows)
        return np.array([counts[label] for label in self.labels], dtype=np.int64)

    def find_matching_rows(self, features: Sequence[Feature]) -> list[list[Example]]:
        """Return the rows that have each of `features`. Rows are the outer loop, so each is tokenized once."""
        matches: list[list[Example]] = [[] for _ in features]
        for row in self.rows:
            for feature, rows in zip(features, matches, strict=True):
                if feature.detect(row):
                    rows.append(row)
        return matches

    def compute_p_values(self, counts: Indices) -> Floats:
        """Return the probability of at least `counts` rows of each label among the rows that have each feature.

        `hypergeom.sf` is slow, so each distinct case is evaluated once, and a count up to its expectation gets 1.
        """
        supports, sizes = np.broadcast_arrays(counts.sum(-1, keepdims=True), self.label_sizes)
        total = len(self.rows)
        p_values, above = np.ones(counts.shape), counts * total > supports * sizes
        shape = (total + 1,) * 3
        case_ids = np.ravel_multi_index((counts[above], sizes[above], supports[above]), shape)
        distinct_ids, inverse_indices = np.unique(case_ids, return_inverse=True)
        count, size, support = np.unravel_index(distinct_ids, shape)
        p_values[above] = hypergeom.sf(count - 1, total, size, support)[inverse_indices]
        return p_values.clip(0, 1)

    def compute_strength(self, counts: Indices) -> Floats:
        """Return half the G statistic of `counts`, which does not underflow as p-values do."""
        strength: Floats = rel_entr(counts, self._compute_expected(counts)).sum(-1)
        return strength

    def get_most_overrepresented_label(self, counts: Indices) -> str:
        """Return the label whose count in `counts` exceeds its expectation most."""
        return self.labels[int((counts - self._compute_expected(counts)).argmax())]

    def _compute_expected(self, counts: Indices) -> Floats:
        expected: Floats = counts.sum(-1, keepdims=True) * self.label_sizes / len(self.rows)
        return expected

    def rank_labels(self, p_values: Floats, mask: Mask) -> tuple[str, ...]:
        """Return the labels in `mask`, the lowest of `p_values` first."""
        return tuple(self.labels[index] for index in np.argsort(p_values, kind="stable") if mask[index])

    def compute_statistics(
        self, counts: Indices, labels: Sequence[str], q_value: float | None = None
    ) -> AssociationStatistics:
        """Summarize `counts` for `labels`. Without `q_value`, the uncorrected p-value stands for it."""
        support, total, mask = int(counts.sum()), len(self.rows), np.isin(self.labels, labels)
        q_value = float(self.compute_p_values(counts)[mask].min()) if q_value is None else q_value
        agreement, prior = int(counts[mask].sum()) / max(support, 1), int(self.label_sizes[mask].sum()) / total
        return AssociationStatistics(support, support / total, agreement, prior, q_value)


def build_excerpts(association: Association, matching_rows: Sequence[Example]) -> list[Excerpt]:
    """Return excerpts of `matching_rows`: two with a label of `association` and at most one with another label."""
    supporting_rows = islice((row for row in matching_rows if row.label in association.labels), 2)
    counterexamples = islice((row for row in matching_rows if row.label not in association.labels), 1)
    return [_build_excerpt(association.feature, row) for row in (*supporting_rows, *counterexamples)]


def _build_excerpt(feature: Feature, row: Example) -> Excerpt:
    text, spans = row.texts[feature.segment], feature.find_spans(row.texts)
    start, end = (spans[0].start, spans[0].end) if spans else (0, 0)
    before, after = text[:start], text[end:]
    return Excerpt(
        before if len(before) <= _EXCERPT_MARGIN else f"…{before[-_EXCERPT_MARGIN:]}",
        text[start:end],
        after if len(after) <= _EXCERPT_MARGIN else f"{after[:_EXCERPT_MARGIN]}…",
        row.label,
    )
