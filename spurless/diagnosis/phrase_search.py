"""Finds the n-grams that are associated with a label, with false discovery rate control."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import false_discovery_control

from spurless.config.schema import CandidateSettings
from spurless.diagnosis.association import Floats, Mask, build_excerpts
from spurless.diagnosis.ngrams import Corpus, NgramOccurrences
from spurless.diagnosis.results import Candidate, Candidates
from spurless.diagnosis.surface_forms import infer_surface_form, merge_symbol_candidates
from spurless.features.association import Association
from spurless.features.base import DOMINANT_FRACTION
from spurless.features.phrases import Phrase
from spurless.text.tokenization import is_symbol

_MAX_NEUTRAL_WORDS = 100
_UNASSIGNED = -1


def find_phrase_candidates(corpus: Corpus, settings: CandidateSettings) -> Candidates:
    """Return the phrases of `corpus` that are associated with a label, within the limits of `settings`."""
    frequent = list(corpus.find_frequent_ngrams(settings.min_support, settings.max_words))
    if not frequent:
        return Candidates([], [], complete=True)
    ngrams = [ngram for ngram, _ in frequent]
    counts = np.stack([label_counts for _, label_counts in frequent])  # (ngrams, labels)
    p_values, strength = corpus.compute_p_values(counts), corpus.compute_strength(counts)
    q_values = false_discovery_control(p_values, axis=None).reshape(p_values.shape)
    significant = q_values <= settings.false_discovery_rate
    order = sorted(np.flatnonzero(significant.any(1)), key=lambda index: (-strength[index], ngrams[index].length))
    ranked = [(ngrams[index], significant[index], float(q_values[index].min())) for index in order]
    candidates, is_complete = _merge_ngrams(corpus, ranked, p_values[significant].max(initial=0), settings.max_phrases)
    neutral_words = _select_neutral_words(corpus, ngrams, p_values.min(1), significant.any(1))
    return Candidates(merge_symbol_candidates(candidates), neutral_words, is_complete)


def _select_neutral_words(
    corpus: Corpus, ngrams: list[NgramOccurrences], p_values: Floats, significant: Mask
) -> list[str]:
    """Return the common words that are least associated with any label, by their lowest p-value in any segment."""
    min_p_values: dict[str, float] = {}
    excluded = set()
    for ngram, p_value, is_significant in zip(ngrams, p_values.tolist(), significant.tolist(), strict=True):
        if ngram.length == 1 and not is_symbol(word := corpus.decode_ngram(ngram)):
            min_p_values[word] = min(p_value, min_p_values.get(word, 1.0))
            excluded |= {word} if is_significant else set()
    ranked = sorted(min_p_values, key=lambda word: -min_p_values[word])
    return sorted(set(ranked[: min(_MAX_NEUTRAL_WORDS, len(ranked) // 2 + 1)]) - excluded)


def _merge_ngrams(
    corpus: Corpus, ranked: Sequence[tuple[NgramOccurrences, Mask, float]], max_p_value: float, max_phrases: int
) -> tuple[list[Candidate], bool]:
    """Return the n-grams that stay significant outside stronger candidates, and whether all fit in `max_phrases`.

    `ranked` holds each n-gram with its label mask and q-value, strongest first. The other n-grams become variants.
    """
    candidates: list[Candidate] = []
    assignments = np.full(len(corpus.tokens), _UNASSIGNED)  # The index of the candidate that covers each token.
    for ngram, label_mask, q_value in ranked:
        overlaps = assignments[ngram.token_indices]
        is_covered = (overlaps != _UNASSIGNED).any(1)
        p_values = corpus.compute_p_values(corpus.count_rows_by_label(ngram.starts[~is_covered]))
        if not (label_mask & (p_values <= max_p_value)).any():
            parent = candidates[np.bincount(overlaps[overlaps != _UNASSIGNED]).argmax()]
            if (name := corpus.decode_ngram(ngram)) != parent.feature.name:
                parent.variants.append(name)
            continue
        extended = corpus.extend_ngram(ngram, DOMINANT_FRACTION)
        segment, rows = corpus.vocabulary[corpus.tokens[extended.starts[0]]][0], corpus.get_matching_rows(extended)
        phrase = infer_surface_form(corpus, Phrase(corpus.decode_ngram(extended), segment), rows)
        if any((other.feature.name, other.feature.segment) == (phrase.name, segment) for other in candidates):
            continue
        if len(candidates) == max_phrases:
            return candidates, False
        # A candidate covers only rows of its labels, so "not good" remains a candidate beside "good".
        indices = extended.token_indices[label_mask[corpus.row_labels[corpus.token_row_indices[extended.starts]]]]
        assignments[indices[assignments[indices] == _UNASSIGNED]] = len(candidates)
        variants = [corpus.decode_ngram(ngram)] if extended.length > ngram.length else []
        association = Association(phrase, corpus.rank_labels(p_values, label_mask))
        statistics = corpus.compute_statistics(corpus.count_rows_by_label(extended.starts), association.labels, q_value)
        candidates.append(Candidate(association, statistics, variants, build_excerpts(association, rows)))
    return candidates, True
