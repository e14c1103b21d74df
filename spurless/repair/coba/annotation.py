"""Annotate a row's principal and spurious words, by the ensemble's vote or from the diagnosis."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

lazy from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from spurless.attribution.results import WordScores, get_top_words
from spurless.diagnosis.results import Finding
from spurless.examples import Example
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.repair.results import WordAnnotations
from spurless.text.tokenization import find_tokens, is_symbol

# The paper's five top words suit one sentence. In a long review, they would leave most label evidence unchanged.
_WORDS_PER_SENTENCE = 40


def find_spurious_associations(findings: Sequence[Finding]) -> list[Association]:
    """Return the shortcuts in `findings`, and irrelevant content phrases without evidence that a model uses them."""
    return [
        finding.tie
        for finding in findings
        if finding.verdict == "shortcut"
        or (
            isinstance(phrase := finding.tie.feature, Phrase)
            and finding.judge.relevance == "irrelevant"
            and not (finding.relied_on or finding.decided_by == "user")
            and not (phrase.is_symbol or ENGLISH_STOP_WORDS.issuperset(phrase.keys))
        )
    ]


def _find_phrases(row: Example, associations: Sequence[Association]) -> list[Phrase]:
    """Return the phrases by which `row` supports `associations`. A pair feature is no phrase to keep or change."""
    phrases = []
    for feature in (
        item.feature for item in associations if item.feature.can_remove and item.find_supporting_rows([row])
    ):
        texts = (row.texts[span.segment][span.start : span.end] for span in feature.find_spans(row.texts))
        phrases += [feature] if isinstance(feature, Phrase) else [Phrase(text, feature.segment) for text in texts]
    return [phrase for phrase in dict.fromkeys(phrases) if phrase.keys]


def annotate_by_vote(row: Example, member_scores: Sequence[WordScores], top_words: int) -> WordAnnotations:
    """Mark a word of `row` principal if most members rank it in their `top_words`, and spurious if only some do."""
    votes = Counter(phrase for scores in member_scores for phrase in _select_top_words(row, scores, top_words))
    principal = [phrase for phrase, count in votes.items() if 2 * count > len(member_scores)]
    return WordAnnotations(principal, [phrase for phrase in votes if phrase not in principal])


def annotate_by_diagnosis(
    row: Example, scores: WordScores, findings: Sequence[Finding], top_words: int
) -> WordAnnotations:
    """Annotate `row` from `findings`. Genuine phrases are rare, so the `top_words` by `scores` are principal too."""
    spurious = _find_phrases(row, find_spurious_associations(findings))
    genuine = _find_phrases(row, [finding.tie for finding in findings if finding.verdict == "genuine"])
    annotated = {key for phrase in (*spurious, *genuine) for key in phrase.keys}
    scored_words = zip(find_tokens(row.texts), scores, strict=True)
    remaining = [score if score and score > 0 and word.key not in annotated else None for word, score in scored_words]
    return WordAnnotations([*genuine, *_select_top_words(row, remaining, top_words)], spurious)


def _select_top_words(row: Example, scores: WordScores, top_words: int) -> Iterator[Phrase]:
    """Yield the highest-scoring words of each text of `row`, `top_words` per sentence length."""
    words = find_tokens(row.texts)
    for segment in range(len(row.texts)):
        eligible = [word.segment == segment and not is_symbol(word.key) for word in words]
        segment_scores = [score if is_eligible else None for is_eligible, score in zip(eligible, scores, strict=True)]
        count = top_words * math.ceil(sum(eligible) / _WORDS_PER_SENTENCE)
        yield from (Phrase(key, segment) for key in get_top_words(words, segment_scores, count))
