"""The tasks. Each is a package with the modules `reading`, `model`, `probes`, `reference` and `terms`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from spurless.config.label_descriptions import LabelDescriptions, merge_label_descriptions
from spurless.config.objective import check_metric_keys
from spurless.config.repair_methods import EXTRA_EXAMPLES, REPAIR_METHODS
from spurless.config.schema import SCRATCH, DataSettings, MemberSettings
from spurless.config.settings import BUILT_IN_SETS, NO_QUESTION, Settings
from spurless.errors import SpurlessError
from spurless.examples import Example
from spurless.models.attention import AttendedWord
from spurless.models.hub import check_available
from spurless.models.interface import Predictor, RuntimeOptions, TaskModel

if TYPE_CHECKING:
    from spurless.data.catalogue import DataSource
    from spurless.data.dataset import DataIssue
    from spurless.data.export import LossTerms
    from spurless.data.validation import ValidationResult
    from spurless.features.base import Feature
    from spurless.models.windows import Encoder
    from spurless.tasks.challenge_sets import Shortcuts


class DatasetReader(Protocol):
    def inspect_source(self, source: DataSource, settings: Settings) -> ValidationResult:
        """Validate the rows of `source` and split them by `settings`."""

    def inspect_test_set(
        self, path: Path, settings: DataSettings, seen: list[Example]
    ) -> tuple[list[Example], list[DataIssue]]:
        """Return the usable rows in `path` that are not among `seen`, and the issues of the file."""

    def inspect_extra_examples(
        self, path: Path, settings: DataSettings, train: list[Example], held_out: list[Example]
    ) -> tuple[list[Example], list[DataIssue]]:
        """Return the rows in `path` that fit `train` and are not `held_out`. Optional for a task that takes none."""

    def write_training_set(
        self, directory: Path, source: DataSource, train: Sequence[Example], added: Sequence[Example], terms: LossTerms
    ) -> None:
        """Write `train` and `added` with their loss `terms` to `directory`, in the columns of `source`."""

    def read_revised_sets(self, settings: DataSettings, labels: Sequence[str], split: str) -> list[list[Example]]:
        """Return the rows of `split` in each `revised_in` data set. Optional for a task that has none."""


class ModelFactory(Protocol):
    def create_model(
        self, member: MemberSettings, train: list[Example], max_tokens: int | None, seed: int, runtime: RuntimeOptions
    ) -> TaskModel:
        """Initialize `member` for training on `train`, with random weights from `seed`."""

    def load_for_training(self, source: str, runtime: RuntimeOptions, max_tokens: int | None = None) -> TaskModel:
        """Load the trained model `source` to continue fine-tuning. `max_tokens` can lower its token limit."""

    def load_for_inference(self, source: Path | str, runtime: RuntimeOptions) -> TaskModel:
        """Load the trained model `source`, frozen, for prediction and attribution."""


class ProbeBuilder(Protocol):
    def build_probe_sets(self, rows: list[Example], seed: int, encode: Encoder) -> dict[str, list[Example]]:
        """Return perturbed copies of `rows`, by probe name."""

    def build_counter_rows(
        self, rows: Sequence[Example], shortcuts: Shortcuts, removable: Sequence[Feature], encode: Encoder, seed: int
    ) -> list[Example]:
        """Return edits of `rows` on which `shortcuts` predict the wrong label. Model selection uses them."""

    def find_attended_words(
        self, member: MemberSettings, load_model: Callable[[], TaskModel], rows: Sequence[Example]
    ) -> list[AttendedWord]:
        """Return the most attended words of `rows`, or none if the attention of `member` is not interpretable."""


class ReferenceProvider(Protocol):
    ReferenceModel: Callable[[Sequence[Example]], Predictor]


@dataclass(frozen=True)
class ReportStrings:
    """The task-specific strings of the report, the terminal summary and the model card."""

    model: str
    reference: str
    reference_title: str
    on_counter: str
    counter_title: str
    counter_tile: str
    counter_caveat: str
    counter_note: str
    changed_label: str
    card_header: str
    usage: str
    format_target: Callable[[Example], str]  # Formats the expected output of a row.


@dataclass(frozen=True)
class Task:
    """Each module is imported on first use, so a stage depends only on those that it calls."""

    package: str
    repair_methods: tuple[str, ...]
    probe_names: tuple[str, ...]
    reference_name: str
    allows_removal: bool  # Whether a row can stay valid with a phrase removed. A word problem cannot.
    tests_only_phrases: bool = False  # The other kinds of feature have edits that would break a word problem.
    allows_interpolation: bool = True  # A retrained solver has another vocabulary than the baseline.

    @property
    def reading(self) -> DatasetReader:
        return cast(DatasetReader, import_module(f"{self.package}.reading"))

    @property
    def models(self) -> ModelFactory:
        return cast(ModelFactory, import_module(f"{self.package}.model"))

    @property
    def probes(self) -> ProbeBuilder:
        return cast(ProbeBuilder, import_module(f"{self.package}.probes"))

    @property
    def reference(self) -> ReferenceProvider:
        return cast(ReferenceProvider, import_module(f"{self.package}.reference"))

    @property
    def report_strings(self) -> ReportStrings:
        return cast(ReportStrings, import_module(f"{self.package}.terms").TERMS)


TASKS = {
    "classification": Task(
        "spurless.tasks.classification",
        repair_methods=tuple(name for name, method in REPAIR_METHODS.items() if not method.generates_variations),
        probe_names=("shuffled", "gender_swapped", "first_only", "second_only"),
        reference_name="tfidf",
        allows_removal=True,
    ),
    "math": Task(
        "spurless.tasks.math",
        repair_methods=("variations",),
        probe_names=(NO_QUESTION, "shuffled"),
        reference_name="majority",
        allows_removal=False,
        tests_only_phrases=True,
        allows_interpolation=False,
    ),
}


def get_task(settings: Settings) -> Task:
    """Return the task that `settings.task.kind` names."""
    if settings.task.kind not in TASKS:
        raise SpurlessError(f"params.yaml: task.kind: {settings.task.kind!r} is not one of {list(TASKS)}.")
    return TASKS[settings.task.kind]


def check_task(settings: Settings) -> None:
    """Reject repair methods, ensemble members and test set names in `settings` that its task does not allow."""
    task = get_task(settings)
    if unknown := [method for method in settings.repair.part_names if method not in task.repair_methods]:
        raise SpurlessError(f"params.yaml: repair.methods: {unknown[0]!r} is not one of {list(task.repair_methods)}.")
    solvers = [name for name, member in settings.ensemble.items() if member.solver or member.model == SCRATCH]
    if solvers and settings.task.kind != "math":
        raise SpurlessError(f"params.yaml: ensemble.{solvers[0]}: a solver needs `task.kind: math`.")
    if reserved := [name for name in settings.tests if name in BUILT_IN_SETS + task.probe_names]:
        raise SpurlessError(f"params.yaml: tests.{reserved[0]}: a built-in set has this name; choose another.")
    check_extra_examples(settings)
    if EXTRA_EXAMPLES in settings.repair.part_names and not settings.repair.extra_examples:
        raise SpurlessError(f"params.yaml: repair.methods: {EXTRA_EXAMPLES} needs a file in repair.extra_examples.")


def check_extra_examples(settings: Settings) -> None:
    """Raise if `settings` has `repair.extra_examples` for a task that takes none."""
    if settings.repair.extra_examples and EXTRA_EXAMPLES not in get_task(settings).repair_methods:
        raise SpurlessError(f"params.yaml: repair.extra_examples must be null for task.kind {settings.task.kind!r}.")


def check_before_training(settings: Settings, train: Sequence[Example]) -> None:
    """Validate the label descriptions, objective and models of `settings` against `train`, to fail early."""
    labels = {row.label for row in train}
    merge_label_descriptions(LabelDescriptions(), settings.task, labels)
    check_metric_keys(settings, get_task(settings).probe_names, labels)
    for name, member in settings.pretrained_members.items():
        check_available(member.model, f"ensemble.{name}.model")
    for key, source in settings.get_auxiliary_models(has_text_pairs=train[0].is_pair).items():
        check_available(source, key)
