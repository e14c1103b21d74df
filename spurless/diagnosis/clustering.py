"""Proposes clusters: similar rare words that IG and LIME rank highly for one label."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import false_discovery_control

from spurless.attribution.results import WordScores
from spurless.config.settings import Settings
from spurless.diagnosis.association import LabelledRows
from spurless.diagnosis.results import ClusterProposal
from spurless.diagnosis.selection import crop_row
from spurless.examples import Example, shuffle_rows
from spurless.features.clusters import Cluster
from spurless.features.phrases import Phrase
from spurless.text.tokenization import find_tokens, tokenize_normalized

type ScoreWords = Callable[[str, Sequence[Example]], list[WordScores]]
"""From a member's name and rows to the rows' normalized word importance."""
type Embed = Callable[[Sequence[str]], NDArray[Any]]
"""From words to unit vectors."""

_WORD = regex.compile(r"[\p{L}\p{M}]{3,}")
_MIN_WORD_ROWS, _MAX_P_VALUE = 2, 0.15
_CONTEXT_WORDS = 4
_MIN_IMPORTANCE = 1.0  # Relative to an equal share of the excerpt's importance.
_MAX_DISTANCE = 0.75
_MIN_TERMS, _CONFIRMED_TERMS, _TITLE_TERMS = 4, 3, 6


@dataclass(frozen=True)
class _RareWord:
    phrase: Phrase
    excerpt: Example  # Has the label in which the word is most over-represented.


def propose_clusters(
    train: Sequence[Example], validation: Sequence[Example], settings: Settings, score_words: ScoreWords, embed: Embed
) -> list[ClusterProposal]:
    """Return the clusters of words of `train` whose association holds in `validation`, strongest first.

    The words are selected by their training labels, so only held-out rows give a valid test.
    """
    words = _list_rare_words(LabelledRows(train), 2 * settings.candidates.min_support, settings.features.rare_words)

    def measure_importance(member: str, items: Sequence[_RareWord]) -> list[float]:
        scores = score_words(member, [item.excerpt for item in items])
        return [_get_relative_importance(*pair) for pair in zip(items, scores, strict=True)]

    importance = dict(zip(words, measure_importance(settings.repair.member, words), strict=True))
    groups = list(_group_words([word for word in words if importance[word] >= _MIN_IMPORTANCE], embed))
    tested = _test_groups(groups, LabelledRows(validation), settings.candidates.false_discovery_rate)
    tested = tested[: settings.features.max_clusters]
    leading = [word for group, _ in tested for word in group[:_CONFIRMED_TERMS]]
    others = [measure_importance(member, leading) for member in settings.ensemble if member != settings.repair.member]
    means = {word: fmean([importance[word], *values]) for word, *values in zip(leading, *others, strict=True)}
    confirmed = [item for item in tested if fmean(means[w] for w in item[0][:_CONFIRMED_TERMS]) >= _MIN_IMPORTANCE]
    extended = _extend_groups([group for group, _ in confirmed], words, embed)
    return [
        ClusterProposal(_build_cluster(group), group[0].excerpt.label, q_value)
        for group, (_, q_value) in zip(extended, confirmed, strict=True)
    ]


def _extend_groups(
    groups: Sequence[list[_RareWord]], words: Sequence[_RareWord], embed: Embed
) -> Iterator[list[_RareWord]]:
    """Add to each of `groups` the other `words` of its label that are as close to it as its loosest member.

    One excerpt can understate a word's importance, and a repair must cover the whole set.
    """
    assigned = {word for group in groups for word in group}
    for group in groups:
        key = group[0].excerpt.label, group[0].phrase.segment
        others = [word for word in words if word not in assigned and (word.excerpt.label, word.phrase.segment) == key]
        vectors = embed([word.phrase.text for word in group + others])
        totals = (vectors @ vectors[: len(group)].T).sum(1)  # A member's total includes 1 for itself.
        threshold = (totals[: len(group)].min() - 1) / (len(group) - 1)
        additions = list(compress(others, totals[len(group) :] / len(group) >= threshold))
        assigned.update(additions)
        yield group + additions


def _list_rare_words(corpus: LabelledRows, max_support: int, limit: int) -> list[_RareWord]:
    """Return the `limit` words in fewer than `max_support` rows that are most skewed toward a label, in that order."""
    rows_by_word = defaultdict[tuple[str, int], list[Example]](list)
    for row in shuffle_rows(corpus.rows, "clusters"):
        for segment, text in enumerate(row.texts):
            for key in dict.fromkeys(tokenize_normalized(text)):
                if len(rows := rows_by_word[key, segment]) < max_support:
                    rows.append(row)
    rare = [
        (Phrase(key, segment), rows)
        for (key, segment), rows in rows_by_word.items()
        if _MIN_WORD_ROWS <= len(rows) < max_support and _WORD.fullmatch(key)
    ]
    if not rare:
        return []
    p_values = corpus.compute_p_values(np.stack([corpus.count_labels(rows) for _, rows in rare]))
    words = []
    for index in np.argsort(p_values.min(1), kind="stable")[:limit].tolist():
        (phrase, rows), label = rare[index], corpus.labels[p_values[index].argmin()]
        source = next((row for row in rows if row.label == label and phrase.detect(row)), None)
        if source and p_values[index].min() <= _MAX_P_VALUE:
            words.append(_RareWord(phrase, crop_row(source, phrase, _CONTEXT_WORDS)))
    return words


def _get_relative_importance(word: _RareWord, scores: WordScores) -> float:
    pairs = zip(find_tokens(word.excerpt.texts), scores, strict=True)
    total = sum(score or 0 for token, score in pairs if token.key == word.phrase.name)
    return total * sum(score is not None for score in scores)


def _group_words(words: Sequence[_RareWord], embed: Embed) -> Iterator[list[_RareWord]]:
    """Group the `words` of each label and segment by average linkage on cosine distance, keeping their order."""
    partitions = defaultdict(list)
    for word in words:
        partitions[word.excerpt.label, word.phrase.segment].append(word)
    for members in (members for members in partitions.values() if len(members) >= _MIN_TERMS):
        tree = linkage(embed([word.phrase.text for word in members]), "average", "cosine")
        groups = defaultdict(list)
        for word, group_id in zip(members, fcluster(tree, _MAX_DISTANCE, "distance").tolist(), strict=True):
            groups[group_id].append(word)
        yield from (group for group in groups.values() if len(group) >= _MIN_TERMS)


def _test_groups(
    groups: Sequence[list[_RareWord]], validation: LabelledRows, false_discovery_rate: float
) -> list[tuple[list[_RareWord], float]]:
    """Return the `groups` that are associated with their label in `validation`, with their q-values, lowest first."""
    groups = [group for group in groups if group[0].excerpt.label in validation.labels]
    matches = validation.find_matching_rows([_build_cluster(group) for group in groups])
    p_values = [
        validation.compute_statistics(validation.count_labels(rows), [group[0].excerpt.label]).q_value
        for group, rows in zip(groups, matches, strict=True)
    ]
    tested = zip(groups, np.atleast_1d(false_discovery_control(p_values)).tolist(), strict=True)
    return sorted((item for item in tested if item[1] <= false_discovery_rate), key=lambda item: item[1])


def _build_cluster(group: Sequence[_RareWord]) -> Cluster:
    terms = tuple(word.phrase.name for word in group)
    return Cluster(", ".join(terms[:_TITLE_TERMS]), group[0].phrase.segment, terms=terms, anchor=terms[0])
