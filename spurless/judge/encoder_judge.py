"""Judges relevance with encoders. A feature is irrelevant only if every test agrees; see docs/methods.md."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

lazy from spellchecker import SpellChecker

from spurless.config.label_descriptions import LabelDescriptions, get_label_description
from spurless.data.schema import DatasetSchema
from spurless.diagnosis.results import RelevanceJudgment
from spurless.examples import Example, shuffle_rows
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.judge import rules
from spurless.judge.context import ContextScorer
from spurless.judge.encoders import Embedder, EntailmentModel
from spurless.text.language import has_non_latin_script, is_english
from spurless.text.tokenization import find_tokens, is_symbol

# Tuned for the default models on the development sets of benchmarks/judge.py.
_SIMILARITY_WEIGHT = 20
_MIN_UNSURE_SEMANTIC_SCORE, _MIN_RELEVANT_SEMANTIC_SCORE = 1.0, 5.0
_MIN_UNSURE_CONTEXT_SCORE, _MIN_RELEVANT_CONTEXT_SCORE = 0.04, 0.12
# Greetings and signatures resemble each other, so one scores higher in a class that has another.
_MIN_UNSURE_BOILERPLATE_SCORE = 0.08
_MIN_UNSURE_NECESSITY, _MIN_RELEVANT_NECESSITY, _MIN_DROP_FRACTION = 0.5, 1.0, 0.75
_MIN_SUFFICIENCY = 0.5
_MIN_TASK_SIMILARITY = 0.4
_MIN_EMBEDDING_AUC, _MIN_ENTAILMENT_AUC = 0.6, 0.75
_MAX_LABELS = 3
_MAX_LANGUAGE_ROWS = 10
_CALIBRATION_WORDS = ("the", "of", "table")


class EncoderJudge:
    def __init__(
        self, train: list[Example], descriptions: LabelDescriptions, batch_tokens: int, entailment: str, embedding: str
    ) -> None:
        self._rows, self._schema = shuffle_rows(train, "judge"), DatasetSchema.from_rows(train)
        self._source, self._task_description = descriptions, descriptions.description
        self._descriptions = {label: get_label_description(label, descriptions) for label in self._schema.labels}
        self._batch_tokens, self._entailment_source, self._embedding_source = batch_tokens, entailment, embedding
        self._separability_cache: dict[tuple[tuple[str, ...], int], bool] = {}
        self._residual_cache: dict[str, bool] = {}

    @cached_property
    def _dictionary(self) -> SpellChecker:
        return SpellChecker(language="en")

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._embedding_source, self._batch_tokens)

    @cached_property
    def _entailment(self) -> EntailmentModel:
        return EntailmentModel(self._entailment_source, self._batch_tokens)

    def judge_all(self, associations: Sequence[Association]) -> list[RelevanceJudgment]:
        """Return a judgment for each of `associations`."""
        abstentions = {association: self._get_abstention(association) for association in associations}
        scores = self._score_associations([association for association in associations if not abstentions[association]])
        return [
            abstentions[key] or self._clip_relevance(key, self._run_tests(key, scores[key])) for key in associations
        ]

    def _get_abstention(self, association: Association) -> RelevanceJudgment | None:
        rows = association.find_supporting_rows(self._rows, _MAX_LANGUAGE_ROWS)
        sample_text = " ".join(row.texts[association.feature.segment][:100] for row in rows)
        if has_non_latin_script(association.feature.exemplar) or (rows and not is_english([sample_text])):
            reason = "The judge abstains on text that is not English. Rule on such phrases in verdicts.yaml."
            return rules.build_abstention(reason)
        if not (description := self._descriptions[association.labels[0]]):
            return rules.build_abstention(rules.CODED_LABEL_REASON)
        if has_non_latin_script(description):
            return rules.build_abstention(f"The judge abstains on labels that are not English. {rules.LABELS_HINT}")
        return None

    def _clip_relevance(self, association: Association, judgment: RelevanceJudgment) -> RelevanceJudgment:
        """Lower "relevant" to "unsure" for a residual class, or a label that one text of a pair does not determine."""
        if judgment.relevance != "relevant":
            return judgment
        if self._schema.has_text_pairs and not self._is_label_separable(association):
            return replace(judgment, relevance="unsure", reason="A phrase on one side cannot settle a pair's relation.")
        if all(self._is_residual(self._descriptions[label] or "") for label in association.labels[:_MAX_LABELS]):
            return replace(judgment, relevance="unsure", reason=rules.RESIDUAL_REASON)
        return judgment

    def _is_residual(self, description: str) -> bool:
        """Return whether `description` is worded as a residual class, or all `_CALIBRATION_WORDS` score high for it."""
        if description not in self._residual_cache:
            scores = (self._score_semantics([word], [description])[0] for word in _CALIBRATION_WORDS)
            exceedances = (score >= _MIN_UNSURE_SEMANTIC_SCORE for score in scores)
            self._residual_cache[description] = bool(rules.RESIDUAL_LABEL.search(description)) or all(exceedances)
        return self._residual_cache[description]

    def _score_semantics(self, phrases: Sequence[str], descriptions: Sequence[str]) -> list[float]:
        """Add entailment, which detects words that imply a label, to similarity, which detects words on its topic."""
        similarity = (self._embedder.embed_texts(phrases) * self._embedder.embed_texts(descriptions)).sum(1)
        log_odds = self._entailment.compute_log_odds(phrases, descriptions)
        return list((log_odds + _SIMILARITY_WEIGHT * similarity).tolist())

    def _score_associations(self, associations: list[Association]) -> dict[Association, float]:
        """Return each phrase's highest score for one of its labels. A high score for a residual class counts as 0."""
        queries = [
            (association, description)
            for association in associations
            for label in association.labels[:_MAX_LABELS]
            if (description := self._descriptions[label])
        ]
        if not queries:
            return {}
        phrases, descriptions = (
            [association.feature.exemplar for association, _ in queries],
            [text for _, text in queries],
        )
        scores: dict[Association, float] = {}
        for (association, text), score in zip(queries, self._score_semantics(phrases, descriptions), strict=True):
            if score >= _MIN_UNSURE_SEMANTIC_SCORE and not self._schema.has_text_pairs and self._is_residual(text):
                score = 0.0
            scores[association] = max(score, scores.get(association, score))
        return scores

    def _run_tests(self, association: Association, semantic_score: float) -> RelevanceJudgment:
        feature, build_judgment = association.feature, partial(RelevanceJudgment, meaning=semantic_score)
        phrase = Phrase(feature.exemplar, feature.segment, feature.position)
        if self._rows[0].target and not any(map(str.isalpha, phrase.text)):
            return build_judgment("unsure", "A solver does not read a number's digits.")
        if semantic_score >= _MIN_RELEVANT_SEMANTIC_SCORE:
            return build_judgment("relevant", "Its meaning bears on the label.")
        is_separable = self._is_label_separable(association)
        if not is_separable and not self._schema.has_text_pairs:
            reason = f"The judge abstains on {association.labels[0]!r}, whose rows it cannot tell from others."
            return rules.build_abstention(f"{reason} {rules.LABELS_HINT}", semantic_score)
        scorer = ContextScorer(self._embedder, self._rows, association)
        if (score := scorer.compute_context_score()) is None:
            reason = "Every row of its label holds it, so there is nothing to compare with."
            has_rows = bool(association.find_supporting_rows(self._rows, 1))
            return build_judgment("unsure", reason if has_rows else rules.NO_ROWS_REASON)
        if score >= _MIN_RELEVANT_CONTEXT_SCORE:
            return build_judgment("relevant", "In real rows it carries the label's topic.", context=score)
        drops = scorer.compute_removal_drops(self._descriptions if is_separable else {}, self._entailment)
        necessity = float(drops.mean()) if len(drops) else 0.0
        build_judgment = partial(build_judgment, context=score, necessity=necessity)
        if necessity >= _MIN_RELEVANT_NECESSITY and (drops > 0).mean() >= _MIN_DROP_FRACTION:
            if rules.compute_sufficiency(association, self._rows) >= _MIN_SUFFICIENCY:
                return build_judgment("relevant", "Its rows read differently without it, and it settles their label.")
            reason = "It is necessary but not sufficient: its rows need it, but many rows with it have another label."
            return build_judgment("unsure", reason)
        if necessity >= _MIN_UNSURE_NECESSITY:
            return build_judgment("unsure", "Its rows may read differently without it.")
        if semantic_score >= _MIN_UNSURE_SEMANTIC_SCORE:
            return build_judgment("unsure", "Its meaning may bear on the label.")
        if uncertainty := self._get_lexical_uncertainty(phrase):
            return build_judgment("unsure", uncertainty)
        is_boilerplate = phrase.position != "anywhere" and len(phrase.keys) >= rules.SHORT_PHRASE_WORDS
        if score >= (_MIN_UNSURE_BOILERPLATE_SCORE if is_boilerplate else _MIN_UNSURE_CONTEXT_SCORE):
            return build_judgment("unsure", "In real rows it may carry the label's topic.")
        return build_judgment("irrelevant", "Neither alone nor in real rows does it bear on the label.")

    def _get_lexical_uncertainty(self, phrase: Phrase) -> str | None:
        """Return why the words of `phrase` rule out the judgment "irrelevant", or None."""
        if rules.is_operator(phrase):
            return "Negation, degree, contrast and question words cannot be judged apart from what they modify."
        if phrase.is_symbol:
            return "Punctuation and emoticons can carry tone, which the judge cannot read from them alone."
        words = [phrase.text[span.start : span.end] for span in find_tokens((phrase.text,)) if not is_symbol(span.key)]
        if 2 * sum(map(self._is_jargon, words)) >= len(words):
            return "The judge cannot place this jargon, number or language."
        if self._task_description:
            phrase_vector, task_vector = self._embedder.embed_texts([phrase.text, self._task_description])
            if phrase_vector @ task_vector >= _MIN_TASK_SIMILARITY:
                return "The task's description speaks of it."
        return None

    def _is_jargon(self, word: str) -> bool:
        is_acronym = len(word) > 1 and word.isupper()
        if is_acronym or not (word.isascii() and word.isalpha()):
            return True
        return not (word.istitle() or self._embedder.has_token(word) or word in self._dictionary)

    def _is_label_separable(self, association: Association) -> bool:
        """Return whether the label's description ranks its rows first. For "team blue", all phrases seem irrelevant."""
        labels = association.labels
        if self._schema.has_text_pairs and rules.is_relation(association, self._source):
            return False
        if (key := (labels, association.feature.segment)) not in self._separability_cache:
            scorer = ContextScorer(self._embedder, self._rows, association)
            description = self._descriptions[labels[0]] or ""
            others = [text for label, text in self._descriptions.items() if text and label not in labels]
            self._separability_cache[key] = (
                scorer.compute_label_auc(description, others) >= _MIN_EMBEDDING_AUC
                or scorer.compute_entailment_auc(description, self._entailment) >= _MIN_ENTAILMENT_AUC
            )
        return self._separability_cache[key]
