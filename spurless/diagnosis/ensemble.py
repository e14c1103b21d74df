"""Statistics over the members' attributions: CoBA's vote, top-word overlap and part-of-speech distribution."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean, median

from textblob.en import parser

from spurless.attribution.results import COMBINED, Attributions, get_top_words, normalize_scores_by_method, rank_words
from spurless.diagnosis.results import EnsembleStatistics, MemberStatistics, Vote
from spurless.examples import Example
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.text.language import is_english
from spurless.text.tokenization import find_tokens

_PARTS_OF_SPEECH = {"NN": "noun", "VB": "verb", "MD": "verb", "JJ": "adjective", "RB": "adverb"}


class Ensemble:
    def __init__(self, rows: Sequence[Example], attributions: Mapping[str, Attributions], top_words: int) -> None:
        self.rows, self._attributions, self._top_word_count = rows, attributions, top_words
        self._tokens = {row.id: find_tokens(row.texts) for row in rows}
        self._scores = {
            member: {item.row_id: normalize_scores_by_method(item.importance) for item in results.explanations}
            for member, results in attributions.items()
        }
        self._methods = list(next(iter(self._scores.values()))[rows[0].id])

    def _get_top_words(self, member: str, row: Example, method: str = COMBINED) -> set[str]:
        return set(get_top_words(self._tokens[row.id], self._scores[member][row.id][method], self._top_word_count))

    def compute_vote(self, association: Association, rows: Sequence[Example]) -> Vote | None:
        """Return "principal" if, in at least half of `rows`, most members have a top word in `association`."""
        if len(self._scores) < 2 or not rows or not association.feature.find_spans(rows[0].texts):
            return None
        votes = []
        for row in rows:
            keys = {token.key for token in association.feature.find_covered_tokens(row.texts, self._tokens[row.id])}
            votes.append(sum(not self._get_top_words(member, row).isdisjoint(keys) for member in self._scores))
        if fmean(2 * count > len(self._scores) for count in votes) >= 0.5:
            return "principal"
        return "spurious" if any(votes) else "unranked"

    def compute_importance(self, feature: Feature, rows: Sequence[Example]) -> dict[str, dict[str, float]]:
        """Return the mean normalized importance of `feature` in `rows`, by member and method."""
        return {member: self._compute_member_importance(member, feature, rows) for member in self._scores}

    def _compute_member_importance(self, member: str, feature: Feature, rows: Sequence[Example]) -> dict[str, float]:
        totals: dict[str, list[float]] = {}
        for row in rows:
            covered = set(feature.find_covered_tokens(row.texts, self._tokens[row.id]))
            for method, scores in self._scores[member][row.id].items():
                pairs = zip(self._tokens[row.id], scores, strict=True)
                if token_scores := [score for token, score in pairs if token in covered and score is not None]:
                    totals.setdefault(method, []).append(sum(token_scores))
        return {method: fmean(values) for method, values in totals.items()}

    def compute_statistics(self, random_rows: Sequence[Example]) -> EnsembleStatistics:
        """Compute corpus statistics on `random_rows` only, since the other rows were selected for their phrases."""
        duplication = {
            method: {
                f"{first}+{second}": fmean(self._compute_overlap(first, second, row, method) for row in random_rows)
                for first, second in combinations(self._scores, 2)
            }
            for method in self._methods
        }
        members = {member: self._compute_member_statistics(member, random_rows) for member in self._scores}
        return EnsembleStatistics(members, duplication)

    def _compute_overlap(self, first: str, second: str, row: Example, method: str) -> float:
        first_words, second_words = self._get_top_words(first, row, method), self._get_top_words(second, row, method)
        return len(first_words & second_words) / max(len(first_words), len(second_words), 1)

    def _compute_member_statistics(self, member: str, random_rows: Sequence[Example]) -> MemberStatistics:
        results, random_ids = self._attributions[member], {row.id for row in random_rows}
        sample = [explanation.faithfulness for explanation in results.explanations if explanation.row_id in random_ids]
        faithfulness = {
            method: {
                "comprehensiveness": fmean(row[method].comprehensiveness for row in sample),
                "sufficiency": fmean(row[method].sufficiency for row in sample),
            }
            for method in sample[0]
        }
        counts = Counter(name for row in random_rows for name in self._get_top_parts_of_speech(member, row))
        fractions = {name: counts[name] / max(counts.total(), 1) for name in [*_PARTS_OF_SPEECH.values(), "other"]}
        fractions = fractions if is_english([" ".join(row.texts) for row in self.rows]) else {}
        errors = [explanation.importance["ig"].convergence_error or 0.0 for explanation in results.explanations]
        unconverged_count = sum(error > float(results.settings["ig_tolerance"]) for error in errors)
        return MemberStatistics(faithfulness, fractions, median(errors), unconverged_count, len(errors))

    def _get_top_parts_of_speech(self, member: str, row: Example) -> list[str]:
        tags = parser.find_tags([token.key for token in self._tokens[row.id]])
        top_indices = rank_words(self._scores[member][row.id][COMBINED])[: self._top_word_count]
        return [_PARTS_OF_SPEECH.get(tags[index][1][:2], "other") for index in top_indices]
