"""Predictions of the baseline, and of each repair and its control at the strength that validation rows choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from spurless.config import paths
from spurless.config.settings import BASELINE, Settings
from spurless.evaluation.predictions import CONTROL_PREFIX, EvaluationItem, Prediction, build_predictions, list_rows
from spurless.evaluation.strength import StrengthCurve, choose_strength
from spurless.evaluation.variants import ModelVariants, Variant, evaluate_variants
from spurless.execution.executor import Executor, Loader
from spurless.pipeline.sharding import create_model_loader
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.registry import get_task
from spurless.training.spec import ControlledSpec


def find_compared_models(settings: Settings, store: ArtifactStore) -> dict[int, dict[str, Path]]:
    """Return the directories by seed offset and model name, after deleting those of removed methods and seeds.

    The baseline comes first. A method whose spec is empty has no model and no control.
    """
    methods, offsets = settings.repair.methods, settings.repair.more_seeds
    names = [*methods, *(paths.get_repeat_directory(name, offset).name for name in methods for offset in offsets)]
    baselines = {offset: paths.get_repeat_directory(BASELINE, offset) for offset in offsets}
    store.prune_stale_outputs(paths.RETRAINED, [*names, *(directory.name for directory in baselines.values())])
    store.prune_stale_outputs(paths.CONTROLS, names)
    store.prune_stale_outputs(paths.SPECS, methods, ".json")
    trained = [
        name
        for name, specs in store.read_each(paths.SPECS, methods, ControlledSpec).items()
        if not specs.repair.is_empty
    ]
    directories = {}
    for offset, baseline in ({0: paths.MEMBERS / settings.repair.member} | baselines).items():
        directories[offset] = {BASELINE: store / baseline}
        for method in trained:
            name = paths.get_repeat_directory(method, offset).name if offset else method
            directories[offset][method] = store / paths.RETRAINED / name
            directories[offset][CONTROL_PREFIX + method] = store / paths.CONTROLS / name
    return directories


@dataclass(frozen=True)
class ComparedModels:
    """The models of one seed."""

    settings: Settings
    directories: Mapping[str, Path]
    """As `find_compared_models` gives them."""
    executor: Executor
    repeat: int

    def predict_sets(
        self, selection_items: list[EvaluationItem], test_items: list[EvaluationItem], has_unremovable: bool
    ) -> tuple[list[Prediction], dict[str, StrengthCurve]]:
        """Choose each method's strength on `selection_items`; return the predictions for those and `test_items`."""
        settings, methods = self.settings, [name for name in self.settings.repair.methods if name in self.directories]
        strengths = sorted(set(settings.repair.strengths)) if get_task(settings).allows_interpolation else [1.0]
        candidates = [(method, strength) for method in methods for strength in strengths]
        trials, curves = self.predict_items([(BASELINE, 1), *candidates], selection_items, "strengths"), {}
        for method in methods:
            by_strength = {0: trials[BASELINE, 1]} | {strength: trials[method, strength] for strength in strengths}
            curves[method] = choose_strength(by_strength, settings, has_unremovable)
        chosen = [(BASELINE, 1.0), *((method, curve.chosen) for method, curve in curves.items())]
        controls = [(CONTROL_PREFIX + method, strength) for method, strength in chosen[1:]]
        trials |= self.predict_items(controls, selection_items, "controls")
        tests = self.predict_items(chosen + controls, test_items, "test sets")
        by_model = {model[0]: tests[model] + trials[model] for model in chosen + controls}
        predictions = [
            replace(row, model=name)
            for name in dict.fromkeys([BASELINE, *settings.repair.compared_methods, *by_model])
            for row in by_model.get(name, by_model[BASELINE])
        ]
        return predictions, curves

    @cached_property
    def _loader(self) -> Loader[ModelVariants]:
        load_model = create_model_loader(self.settings, self.directories[BASELINE]).build
        return Loader(partial(ModelVariants, load_model), *self.directories.values())

    def predict_items(
        self, models: Sequence[tuple[str, float]], items: list[EvaluationItem], description: str
    ) -> dict[tuple[str, float], list[Prediction]]:
        """Return the predictions for `items` by each of `models`, a name with a strength."""
        if not models:
            return {}
        variants = [Variant(list(self.directories).index(name), strength) for name, strength in models]
        work = partial(evaluate_variants, variants=variants)
        by_row = self.executor.map(self._loader, work, list_rows(items), shard_size=2048, description=description)
        return {
            model: build_predictions(items, evaluations, model[0], self.repeat)
            for model, evaluations in zip(models, zip(*by_row, strict=True), strict=True)
        }
