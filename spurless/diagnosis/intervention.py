"""Measures a model's reliance on a feature by editing rows, relative to placebo edits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from spurless.config.schema import InterveneSettings
from spurless.diagnosis.effects import Probabilities, estimate_paired_effect, estimate_unpaired_effect
from spurless.diagnosis.results import Candidate, Effect, Interventions
from spurless.examples import Example, Texts, shuffle_rows
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.features.spans import TermSet
from spurless.models.interface import TaskModel
from spurless.models.windows import crop_rows, find_windows
from spurless.seeding import create_rng
from spurless.text.tokenization import find_tokens, is_symbol, remove_spans

_EXTENSION_FACTOR = 4
_MAX_TESTED_TERMS = 6
_LABEL_INFERENCE_ROWS = 32


@dataclass(frozen=True)
class Trial:
    """The rows on which one feature is tested."""

    association: Association
    insertion_rows: list[Example]  # Validation rows on which it would mislead.
    supporting_rows: list[Example]
    reference_rows: list[Example]  # Validation rows of the associated labels that lack the feature.


class TrialPlanner:
    """All features use one random order of the rows, so most placebo edits are common to them."""

    def __init__(self, train: Sequence[Example], validation: Sequence[Example], seed: int) -> None:
        self._train, self._validation = shuffle_rows(train, "trial", seed), shuffle_rows(validation, "trial", seed)

    def plan_trial(self, association: Association, insertion_count: int, removal_count: int = 0) -> Trial:
        """Select at most `insertion_count` rows to give the feature of `association`, and `removal_count` to clear."""
        feature, labels = association.feature, association.labels
        removal_count *= feature.can_remove
        insertion_rows = islice(feature.select_trial_rows(self._validation, labels), insertion_count)
        reference_rows = (row for row in self._validation if row.label in labels and not feature.detect(row))
        supporting_rows = association.find_supporting_rows(self._train, removal_count)
        return Trial(
            association, list(insertion_rows), supporting_rows, list(islice(reference_rows, 4 * removal_count))
        )

    def plan_screening(self, candidate: Candidate, limits: InterveneSettings) -> tuple[Trial, list[str]]:
        """Return the trial of `candidate` with the most rows that `limits` allow, and the terms to test one by one."""
        labels = candidate.association.labels
        terms = [term for term, evidence in candidate.terms.items() if evidence.label in (None, *labels)]
        return self.plan_trial(candidate.association, _EXTENSION_FACTOR * limits.rows), terms[:_MAX_TESTED_TERMS]


class InterventionRunner:
    """Runs trials on the model `load(source)`. Caches its predictions, since trials have many inputs in common."""

    def __init__(self, load: Callable[[str], TaskModel], neutral_words: Sequence[str], seed: int, source: str) -> None:
        self.model, self.neutral_words, self.seed = load(source), neutral_words, seed
        self._cache: dict[tuple[Texts, str], float] = {}

    def screen_trials(
        self, items: Sequence[tuple[Trial, list[str]]], limits: InterveneSettings
    ) -> list[tuple[Effect | None, dict[str, Effect]]]:
        """Return the insertion effect of each trial in `items` and, if it may exceed `limits`, those of its terms."""
        results = []
        for trial, terms in items:
            feature, rows, term_effects = trial.association.feature, trial.insertion_rows, {}
            effect = self._measure_sequentially(feature, rows, limits)
            if effect and effect.loss > limits.min_effect and isinstance(feature, TermSet):
                for term in terms:
                    single = replace(feature, terms=(term,), samples=(term,))
                    if term_effect := self._measure_insertion(single, rows[: limits.rows // 2]):
                        term_effects[term] = term_effect
            results.append((effect, term_effects))
        return results

    def _measure_sequentially(self, feature: Feature, rows: list[Example], limits: InterveneSettings) -> Effect | None:
        """Stop at `brief_rows` if the effect is clearly small. Go past `rows` if it is probably large enough."""
        effect = self._measure_insertion(feature, rows[: min(limits.brief_rows, limits.rows)])
        if effect and effect.high < limits.min_effect / 2:
            return effect
        effect = self._measure_insertion(feature, rows[: limits.rows])
        if effect and effect.low <= limits.min_effect < effect.loss:
            return self._measure_insertion(feature, rows)
        return effect

    def run_trials(self, trials: Sequence[Trial]) -> list[Interventions]:
        """Return the insertion and removal effects for each of `trials`."""
        insertions = (self._measure_insertion(trial.association.feature, trial.insertion_rows) for trial in trials)
        return [Interventions(e, *self._measure_removal(t)) for e, t in zip(insertions, trials, strict=True)]

    def infer_label(self, feature: Feature, rows: Sequence[Example]) -> str | None:
        """Return the label whose probability rises most when `feature` is inserted into some of `rows`."""
        sample = list(islice(feature.select_trial_rows(rows, ()), _LABEL_INFERENCE_ROWS))
        if not sample:
            return None
        treated, control = map(self.model.predict_proba, self._insert_with_placebo(feature, sample))
        return self.model.labels[int((treated - control).mean(0).argmax())]

    def _insert_with_placebo(self, feature: Feature, rows: Sequence[Example]) -> tuple[list[Texts], list[Texts]]:
        edits = [feature.sample_edit(r.texts, self.neutral_words, create_rng(self.seed, r.id, "placebo")) for r in rows]
        windows = find_windows(self.model.encode_inputs, [row.texts for row in rows], edits)
        treated_inputs, control_inputs = list[Texts](), list[Texts]()
        for row, window, pair in zip(rows, windows, edits, strict=True):
            for inputs, inserted in zip((treated_inputs, control_inputs), pair, strict=True):
                inputs.append(window.replace_texts(inserted.insert_into(window.texts, create_rng(self.seed, row.id))))
        return treated_inputs, control_inputs

    def _measure_insertion(self, feature: Feature, rows: Sequence[Example]) -> Effect | None:
        treated_inputs, control_inputs = self._insert_with_placebo(feature, rows)
        control = self._predict_gold_probabilities(control_inputs, rows)
        return estimate_paired_effect(control, self._predict_gold_probabilities(treated_inputs, rows))

    def _measure_removal(self, trial: Trial) -> tuple[Effect | None, Effect | None]:
        feature, reference_rows = trial.association.feature, trial.reference_rows
        rows = trial.association.find_supporting_rows(crop_rows(self.model.encode_inputs, trial.supporting_rows))
        treated = self._predict_gold_probabilities([feature.remove_from(row.texts) for row in rows], rows)
        control = self._predict_gold_probabilities([self._remove_other_words(row, feature) for row in rows], rows)
        reference = self._predict_gold_probabilities([row.texts for row in reference_rows], reference_rows)
        return estimate_paired_effect(control, treated), estimate_unpaired_effect(reference, treated)

    def _remove_other_words(self, row: Example, feature: Feature) -> Texts:
        """Remove as many random words as removing `feature` does."""
        tokens = find_tokens(row.texts)
        matched = set(feature.find_covered_tokens(row.texts, tokens))
        others = [token for token in tokens if token not in matched and not is_symbol(token.key)]
        count = min(len(tokens) - len(find_tokens(feature.remove_from(row.texts))), len(matched), len(others))
        return remove_spans(row.texts, create_rng(self.seed, row.id).sample(others, max(count, 0)))

    def _predict_gold_probabilities(self, inputs: Sequence[Texts], rows: Sequence[Example]) -> Probabilities:
        queries = [(texts, row.label) for texts, row in zip(inputs, rows, strict=True)]
        misses = [query for query in dict.fromkeys(queries) if query not in self._cache]
        values = self.model.predict_label_probabilities([texts for texts, _ in misses], [label for _, label in misses])
        self._cache.update(zip(misses, values, strict=True))
        return np.array([self._cache[query] for query in queries])
