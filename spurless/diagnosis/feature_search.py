"""Tests the features that each registered class proposes, and gathers the evidence of any feature's association."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import false_discovery_control

from spurless.config.schema import CandidateSettings
from spurless.diagnosis.association import LabelledRows, build_excerpts
from spurless.diagnosis.ngrams import Corpus
from spurless.diagnosis.results import AssociationStatistics, Candidate, TermEvidence
from spurless.diagnosis.surface_forms import infer_surface_form
from spurless.examples import Example, shuffle_rows
from spurless.features.association import Association
from spurless.features.base import Feature, exclude_terms
from spurless.features.phrases import Phrase, join_token_keys
from spurless.features.registry import FEATURE_TYPES

_MAX_SEARCH_ROWS, _MAX_FITTED_ROWS = 30_000, 5000
_MAX_TERMS = 60
SIGNIFICANCE = 0.05


def find_feature_candidates(
    corpus: Corpus, settings: CandidateSettings, tracked_names: Collection[str], separate_terms: Collection[str]
) -> list[Candidate]:
    """Return the proposed features that are associated with a label or among `tracked_names`, strongest first.

    Sets are tested without `separate_terms`, which are findings of their own.
    """
    sample = LabelledRows(shuffle_rows(corpus.rows, "features")[:_MAX_SEARCH_ROWS])
    proposed = (feature for cls in FEATURE_TYPES.values() for feature in cls.propose_features(sample.rows))
    features = exclude_terms(proposed, separate_terms)
    counts = np.stack([sample.count_labels(rows) for rows in sample.find_matching_rows(features)])
    p_values = sample.compute_p_values(counts)
    q_values = false_discovery_control(p_values, axis=None).reshape(p_values.shape)
    significant = (q_values <= settings.false_discovery_rate) & (counts.sum(1, keepdims=True) >= settings.min_support)
    candidates: dict[tuple[str, int], Candidate] = {}
    order = np.lexsort((-sample.compute_strength(counts), ~significant.any(1)))
    for index, feature in ((index, features[index]) for index in order.tolist()):
        if (key := (feature.name, feature.segment)) in candidates or not counts[index].any():
            continue
        labels = sample.rank_labels(p_values[index], significant[index])
        if feature not in feature.split_by_value():  # Its values are associated with labels, and it need not be.
            candidates[key] = _build_pooled_candidate(corpus, feature)
        elif labels:
            candidates[key] = build_candidate(corpus, Association(feature, labels), float(q_values[index].min()))
        elif feature.name in tracked_names:
            label = sample.get_most_overrepresented_label(counts[index])
            candidates[key] = build_candidate(corpus, Association(feature, (label,)))
    return list(candidates.values())


def build_candidate(corpus: Corpus, association: Association, q_value: float | None = None) -> Candidate:
    """Fit `association` to `corpus` and add its evidence. Without `q_value`, it is a tracked candidate."""
    [rows] = corpus.find_matching_rows([association.feature])
    association = _fit_association(corpus, association, rows)
    statistics = corpus.compute_statistics(corpus.count_labels(rows), association.labels, q_value)
    values = association.feature.split_by_value()[1:]
    others = [_infer_association(corpus, *item) for item in zip(values, corpus.find_matching_rows(values), strict=True)]
    parts = [association, *(other for other in others if other and set(other.labels).isdisjoint(association.labels))]
    terms, excerpts = _collect_terms(corpus, association.feature, rows), build_excerpts(association, rows)
    return Candidate(association, statistics, [], excerpts, q_value is None, terms, parts if parts[1:] else [])


def _fit_association(corpus: Corpus, association: Association, matching_rows: Sequence[Example]) -> Association:
    feature, labels = association.feature, association.labels
    if isinstance(feature, Phrase):
        return Association(infer_surface_form(corpus, feature, matching_rows), labels)
    step = len(matching_rows) // _MAX_FITTED_ROWS + 1
    own_rows = [row for row in matching_rows[::step] if row.label in labels]
    other_rows = [row for row in matching_rows[::step] if row.label not in labels]
    prior = corpus.compute_statistics(corpus.label_sizes, labels, 1.0).prior
    return Association(feature.fit_to_rows(own_rows or other_rows, other_rows, prior / max(1 - prior, 1e-9)), labels)


def _infer_association(corpus: Corpus, feature: Feature, matching_rows: Sequence[Example]) -> Association | None:
    """Associate `feature` with the labels that are significant under a Bonferroni correction, if any are."""
    p_values = corpus.compute_p_values(corpus.count_labels(matching_rows))
    labels = corpus.rank_labels(p_values, p_values <= SIGNIFICANCE / len(p_values))
    return _fit_association(corpus, Association(feature, labels), matching_rows) if labels else None


def _build_pooled_candidate(corpus: Corpus, feature: Feature) -> Candidate:
    """Pool the evidence of the values of `feature`, each with the label that it predicts."""
    values, parts, statistics, excerpts = feature.split_by_value(), [], [], []
    matches = corpus.find_matching_rows(values)
    for value, rows in zip(values, matches, strict=True):
        if rows:
            counts = corpus.count_labels(rows)
            parts.append(part := Association(value, (corpus.get_most_overrepresented_label(counts),)))
            statistics.append(corpus.compute_statistics(counts, part.labels))
            excerpts += build_excerpts(part, rows)[:1]
    support = sum(item.rows for item in statistics)
    agreement, prior = np.average(
        [(s.agreement, s.prior) for s in statistics], 0, [s.rows for s in statistics]
    ).tolist()
    q_value = min(item.q_value for item in statistics)
    pooled = AssociationStatistics(support, support / len(corpus.rows), agreement, prior, q_value)
    association = Association(feature, tuple(dict.fromkeys(part.labels[0] for part in parts)))
    terms = _collect_terms(corpus, feature, [row for rows in matches for row in rows])
    return Candidate(association, pooled, [], excerpts[:3], terms=terms, parts=parts)


def _collect_terms(corpus: Corpus, feature: Feature, matching_rows: Sequence[Example]) -> dict[str, TermEvidence]:
    """Return the evidence of the most associated terms of `feature`."""
    if not (terms := set(feature.list_terms())):
        return {}
    rows_by_term, multiword_terms = defaultdict(list), [term for term in terms if " " in term]
    for row in matching_rows:
        keys = join_token_keys(row.texts[feature.segment])
        for term in (*terms.intersection(keys.split()), *(term for term in multiword_terms if f" {term} " in keys)):
            rows_by_term[term].append(row)
    counts = {term: corpus.count_labels(rows_by_term[term]) for term in sorted(terms)}
    evidence = {}
    for term in sorted(counts, key=lambda term: -corpus.compute_strength(counts[term]))[:_MAX_TERMS]:
        label = corpus.get_most_overrepresented_label(counts[term])
        statistics = corpus.compute_statistics(counts[term], [label], 1.0)
        evidence[term] = TermEvidence(statistics.rows, label, statistics.agreement)
    return {term: item if item.rows else replace(item, label=None) for term, item in evidence.items()}
