"""The inputs of a repair method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.repair_methods import RepairMethod
from spurless.config.settings import Settings
from spurless.data.schema import DatasetSchema
from spurless.diagnosis.removability import find_removable, select_scorer
from spurless.examples import Example, shuffle_rows
from spurless.execution.executor import Executor
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.llm.cached import LanguageModel
from spurless.models.interface import Predictor, TaskModel
from spurless.models.windows import crop_rows
from spurless.repair.results import Attempt, RepairResult, SourceRow
from spurless.repair.text_formatting import normalize_texts
from spurless.seeding import compute_hash
lazy from spurless.judge.labels import LabelJudge, create_label_judge


@dataclass(frozen=True)
class RepairContext:
    method: RepairMethod
    settings: Settings
    train: list[Example]
    shortcuts: Sequence[Association]
    neutral_words: Sequence[str]
    sources: Sequence[SourceRow]
    label_descriptions: LabelDescriptions
    load_baseline: Callable[[], TaskModel]
    validation_rows: Sequence[Example] = ()
    executor: Executor = field(default_factory=Executor)
    extra_examples: Sequence[Example] = ()
    sample_weights: Mapping[str, float] = field(default_factory=dict)
    """Of `train`, by id, from the earlier parts of a combined method."""

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def variation_count(self) -> int:
        return round(self.settings.perturb.max_copies * len(self.train))

    @property
    def shortcut_features(self) -> list[Feature]:
        return [association.feature for association in self.shortcuts]

    @property
    def source_rows(self) -> list[Example]:
        return [source.row for source in self.sources]

    @cached_property
    def schema(self) -> DatasetSchema:
        return DatasetSchema.from_rows(self.train)

    @cached_property
    def baseline(self) -> TaskModel:
        return self.load_baseline()

    @cached_property
    def language_model(self) -> LanguageModel:
        return LanguageModel(self.settings, self.executor.run)

    @cached_property
    def judge(self) -> LabelJudge:
        descriptions = self.label_descriptions
        return create_label_judge(self.settings, self.train, descriptions, self.language_model, self.executor)

    @cached_property
    def cropped_rows(self) -> list[Example]:
        """The training rows, cropped to the baseline's token limit."""
        return crop_rows(self.baseline.encode_inputs, self.train)

    @cached_property
    def removal_scorer(self) -> Predictor:
        return select_scorer(self.shortcuts, self.train, self.baseline)

    @cached_property
    def removable_features(self) -> list[Feature]:
        return find_removable(self.shortcuts, self.train, self.validation_rows, self.removal_scorer, self.seed)

    def build_result(self, attempts: Sequence[Attempt], action: str) -> RepairResult:
        """Convert kept `attempts` to rows with the reason `action`. Duplicates, under any label, become `unchanged`."""
        seen = {normalize_texts(row.texts) for row in (*self.train, *self.validation_rows, *self.source_rows)}
        checked, rows = [], []
        for attempt in attempts:
            source, texts, normalized = attempt.source, attempt.texts, normalize_texts(attempt.texts)
            if attempt.outcome == "kept" and normalized in seen:
                attempt = replace(attempt, outcome="unchanged")
            elif attempt.outcome == "kept":
                seen.add(normalized)
                reason = f"{action}, from {source.label!r} to {attempt.label!r}" if attempt.flips_label else action
                rows.append(Example(compute_hash(source.id, texts), texts, attempt.label, source.id, reason))
            checked.append(attempt)
        return RepairResult(shuffle_rows(rows, "keep", self.seed)[: self.settings.generate.max_kept], checked)
