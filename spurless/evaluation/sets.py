"""Builds the evaluation sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spurless.config import settings as set_names
from spurless.config.objective import get_selection_set, list_named_metrics
from spurless.config.settings import MAIN_TEST, Settings
from spurless.errors import SpurlessError
from spurless.evaluation.predictions import EvaluationItem
from spurless.examples import Example, subsample_rows
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.models.windows import Encoder
from spurless.seeding import create_rng
from spurless.tasks.challenge_sets import build_counter_rows, get_group_name, remove_shortcuts
from spurless.tasks.registry import get_task

Sets = dict[str, list[Example]]


@dataclass(frozen=True)
class SetBuilder:
    """Builds sets whose edits lie within the token limit of `encode`. A set that does not apply is empty."""

    settings: Settings
    shortcuts: Sequence[Association]
    removable: Sequence[Feature]
    planted: Sequence[Association]

    def build_test_sets(self, tests: Mapping[str, list[Example]], encode: Encoder) -> Sets:
        """Return `tests` with the challenge and probe sets derived from the main test set."""
        probe_rows, seed = self._sample_probe_rows(tests[MAIN_TEST]), self.settings.seed
        planted_phrases = [association.feature for association in self.planted]
        return {
            **tests,
            set_names.WITHOUT_SHORTCUTS: self._remove_shortcuts(tests[MAIN_TEST]),
            set_names.COUNTER: self._build_counter_rows(probe_rows, encode),
            set_names.PLANTED_COUNTER: build_counter_rows(probe_rows, self.planted, planted_phrases, encode, seed),
            **get_task(self.settings).probes.build_probe_sets(probe_rows, seed, encode),
        }

    def split_test_sets(self, tests: Mapping[str, list[Example]]) -> tuple[Sets, Sets]:
        """Return the test rows of `tests`, and the half of each that the objective or a constraint names.

        The halves go by a hash of the id, so a row stays in its half as a file grows, and a revision with its original.
        """
        remainders, halves = dict(tests), {}
        for name in sorted(self._named_sets & tests.keys() - {MAIN_TEST}):
            parts: tuple[list[Example], list[Example]] = [], []
            for row in tests[name]:
                parts[create_rng(row.source_id or row.id, "selection").getrandbits(1)].append(row)
            if not all(parts):
                raise SpurlessError(f"tests.{name} has {len(tests[name])} rows, too few to choose on half of them.")
            remainders[name], halves[get_selection_set(name)] = parts
        return remainders, halves

    def build_validation_sets(self, validation: list[Example], revised: list[Example], encode: Encoder) -> Sets:
        """Return the sets for model selection: a sample of `validation`, its challenge sets, and `revised`."""
        rows = subsample_rows(validation, self.settings.evaluate.validation_rows, self.settings.seed)
        task, probe_rows = get_task(self.settings), self._sample_probe_rows(rows)
        named_probes = self._named_sets.intersection(task.probe_names)
        probes = task.probes.build_probe_sets(probe_rows, self.settings.seed, encode) if named_probes else {}
        return {
            set_names.VALIDATION: rows,
            set_names.VALIDATION_WITHOUT_SHORTCUTS: self._remove_shortcuts(rows),
            set_names.VALIDATION_COUNTER: self._build_counter_rows(probe_rows, encode),
            set_names.VALIDATION_REVISED: revised,
            **{get_selection_set(name): probe for name, probe in probes.items() if name in named_probes},
        }

    def build_items(self, sets: Sets) -> list[EvaluationItem]:
        """Flatten `sets` into items that carry each row's set and group."""
        return [EvaluationItem(name, row, get_group_name(row, self.shortcuts)) for name in sets for row in sets[name]]

    @property
    def _named_sets(self) -> set[str]:
        return {set_name for set_name, _ in list_named_metrics(self.settings)}

    def _sample_probe_rows(self, rows: list[Example]) -> list[Example]:
        return subsample_rows(rows, self.settings.evaluate.probe_rows, self.settings.seed, min_rows_per_class=1)

    def _remove_shortcuts(self, rows: list[Example]) -> list[Example]:
        return remove_shortcuts(rows, self.removable) if self.removable else []

    def _build_counter_rows(self, rows: list[Example], encode: Encoder) -> list[Example]:
        probes = get_task(self.settings).probes
        return probes.build_counter_rows(rows, self.shortcuts, self.removable, encode, self.settings.seed)
