"""The sections of params.yaml. Each field holds the type, default and description of one setting.

A new project's params.yaml and the tables of docs/configuration.md are generated from these fields.
"""

from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from spurless.config.metric_keys import MetricKey, MetricLimit
from spurless.config.repair_methods import CONTROL_METHOD, WordSource, split_method_name
from spurless.config.watchlist import WatchEntry
from spurless.files import StrictModel

OpenUnitFloat = Annotated[float, Field(gt=0, lt=1)]
UnitFloat = Annotated[float, Field(ge=0, le=1)]
Strength = Annotated[float, Field(gt=0, le=2)]
NonEmptyString = Annotated[str, Field(min_length=1)]
# Identifiers become file names, DVC stage names and keys of dotted metric paths.
Identifier = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
MethodName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*(\+[a-z][a-z0-9_]*)*$")]
Precision = Literal["auto", "fp32", "bf16"]
DateOrder = Literal["ymd", "dmy", "mdy"]

SCRATCH = "scratch"
"""The `model` of a solver that has no pretrained encoder."""


class SettingsSection(StrictModel):
    """A mapping in params.yaml. The docstring under a field becomes its description."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class TaskSettings(SettingsSection):
    kind: str = "classification"
    """`classification`, for single texts and pairs, or `math`, for [word problems](word-problems.md)"""
    description: NonEmptyString | None = None
    """What the labels are for, in a sentence. `null` takes the catalogue entry's."""
    labels: dict[str, NonEmptyString] = {}
    """Label: description. Needed for codes such as `0`, `yes` or `team_b`."""


class ColumnSettings(SettingsSection):
    """Column names by role. `text` and `label` are inferred if they are None."""

    text: NonEmptyString | None = None
    pair: NonEmptyString | None = None
    label: NonEmptyString | None = None
    split: NonEmptyString | None = None
    group: NonEmptyString | None = None
    time: NonEmptyString | None = None


class FileSettings(SettingsSection):
    columns: ColumnSettings = ColumnSettings()
    """The file's `text`, `pair`, `label`, `split`, `group` and `time` columns; `null` to infer or omit one"""
    slices: tuple[NonEmptyString, ...] = ()
    """Columns by whose values [accuracy is reported](data.md#slices), in every test set that has them"""
    sheet: NonEmptyString | None = None
    """The sheet of a workbook; `null` to detect it"""
    encoding: NonEmptyString | None = None
    """The encoding of a text file; `null` to detect it"""


class PlantedShortcutSettings(SettingsSection):
    phrase: NonEmptyString
    labels: Annotated[tuple[str, ...], Field(min_length=1)]
    coverage: OpenUnitFloat
    strength: Annotated[float, Field(gt=0, le=1)]
    position: Literal["anywhere", "end"] = "anywhere"
    splits: tuple[Literal["train", "validation", "test"], ...] = ("train", "validation", "test")


class DataSettings(FileSettings):
    source: Path = Path("data/catalogue/sample.yaml")
    """Your own file or a catalogue entry"""
    rename_labels: dict[str, NonEmptyString | None] = {}
    """Old label: new label, or `null` to drop its rows"""
    cutoff: date | None = None
    """With a time column, rows after this day are the test set"""
    date_order: DateOrder | None = None
    """`ymd`, `dmy` or `mdy`, for ambiguous dates"""
    validation_share: OpenUnitFloat = 0.15
    """The fraction of rows for validation, if the source has no such split"""
    test_share: OpenUnitFloat = 0.15
    """The fraction of rows for the test set, if the source has no such split"""
    split_seed: int = 0
    """Seeds splitting, subsampling and planting"""
    fold: NonNegativeInt = 0
    """The fold of a catalogue entry that has several, from 0"""
    keep_overlap: bool = False
    """For word problems: keep training problems whose wording also occurs in the source's test set"""
    max_train_rows: PositiveInt | None = None
    """Subsample to about this many training rows, with at least 10 of each class; `null` for all"""
    plant: tuple[PlantedShortcutSettings, ...] = ()
    """Shortcuts to [plant](data.md#planting-shortcuts)"""
    shuffle_labels: bool = False
    """Shuffle training and validation labels, as a null test"""
    checksum: str | None = None

    @model_validator(mode="after")
    def _validate_splits(self) -> Self:
        if self.validation_share + self.test_share > 0.9:
            raise ValueError("validation_share and test_share together must not exceed 0.9")
        if self.cutoff and not self.columns.time:
            raise ValueError("a cut-off date needs a time column: --time, or data.columns.time")
        if self.columns.time and (self.columns.group or self.columns.split):
            raise ValueError("columns.time cannot be combined with columns.group or columns.split; set one to null")
        return self


class SolverSettings(SettingsSection):
    kind: Literal["seq2seq", "gts", "graph2tree", "constrained"] = "gts"
    embedding: Annotated[int, Field(ge=4, le=4096)] = 128
    hidden: Annotated[int, Field(ge=4, le=4096, multiple_of=4)] = 512
    layers: Annotated[int, Field(ge=0, le=8)] = 2
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    word_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.25
    beam: Annotated[int, Field(ge=1, le=50)] = 5
    learning_rate: PositiveFloat = 1e-3

    @property
    def has_tree_decoder(self) -> bool:
        return self.kind in ("gts", "graph2tree")


class MemberSettings(SettingsSection):
    model: NonEmptyString
    """A hub name or a model directory"""
    solver: SolverSettings | None = None
    """For word problems: the [solver's architecture](word-problems.md#solvers)"""
    learning_rate: PositiveFloat = 5e-5
    """The peak learning rate"""
    epochs: PositiveFloat = 3
    """Passes over the training rows"""
    batch_size: PositiveInt | None = None
    """Rows per step; `null` for `train.batch_size`"""
    token_budget: PositiveInt | None = None
    """The maximum number of training tokens; see [budgets](methods.md#budgets)"""
    trained: bool = False
    """`true` audits a fine-tuned classifier without training it"""
    checksum: str | None = None


class TrainSettings(SettingsSection):
    batch_size: PositiveInt = 32
    """Rows per step"""
    max_tokens: Annotated[int, Field(ge=8)] | None = None
    """Longer texts are truncated, on the tokenizer's `truncation_side` and in every stage alike. `null` means 256 for
    a model that spurless trains, and no further limit for a trained one. A model's own limit also applies; a trained
    model that has none reads 512 tokens under `null`. Word problems are never truncated."""
    checks: PositiveInt = 4
    """Validation checks, evenly spaced over the budget of steps"""
    patience: PositiveInt = 2
    """Stop after this many checks without improvement"""
    validation_rows: PositiveInt = 500
    """At most about this many rows in a check"""
    watch_test: bool = False
    """Also score the source's test rows at each check, to report what selecting a checkpoint on them would give"""
    devices: PositiveInt = 1
    """GPUs of one machine, or processes on its CPU, that [share each batch](clusters.md#training-on-several-devices)"""


class FeatureSettings(SettingsSection):
    watchlist: tuple[WatchEntry, ...] = ()
    """[What to test](methods.md#your-own-questions) however rare it is: terms, `/regular expressions/`, and sets such
    as `{brands: [acme, globex]}`"""
    rare_words: NonNegativeInt = 600
    """How many rare words IG and LIME explain in order to propose [clusters](methods.md#clusters); 0 for none"""
    max_clusters: PositiveInt = 12
    """How many clusters are examined, the most strongly associated first"""


class CandidateSettings(SettingsSection):
    min_support: Annotated[int, Field(ge=2)] = 8
    """A feature must be in this many distinct training rows"""
    false_discovery_rate: OpenUnitFloat = 0.05
    """Over all pairs of feature and label"""
    max_words: PositiveInt = 3
    """The longest n-gram that is counted. Longer fixed phrases are still found whole."""
    max_phrases: PositiveInt = 200
    """How many phrases are examined, the most strongly associated first. Earlier findings and those of `verdicts.yaml`
    are examined in addition."""
    examples_per_phrase: PositiveInt = 1
    """Rows to explain for each finding"""
    max_examples: NonNegativeInt = 16
    """Rows to explain for all findings together. Each shortcut and each finding that awaits a verdict gets one even
    beyond this limit and the token budget."""
    random_examples: PositiveInt = 8
    """Random rows to explain, for faithfulness, overlap and parts of speech"""
    explained_tokens: PositiveInt = 600
    """About this many tokens are explained in all. Raise it to see word importance for more findings."""


class AttributeSettings(SettingsSection):
    ig_steps: Annotated[int, Field(ge=2)] = 5
    """The initial number of Integrated Gradients steps"""
    ig_max_steps: Annotated[int, Field(ge=2, le=1024)] = 64
    """The maximum number of Integrated Gradients steps"""
    ig_tolerance: PositiveFloat = 0.1
    """The estimated error above which steps are added. At 0.1 the true error is about 0.02."""
    lime_samples: Annotated[int, Field(ge=10, le=100_000)] = 64
    """LIME's accuracy, as that of this many plain samples per text; at least two per word. More reduce the variance."""

    @model_validator(mode="after")
    def _validate_step_range(self) -> Self:
        if self.ig_max_steps < self.ig_steps:
            raise ValueError("ig_max_steps must be at least ig_steps")
        return self


class InterveneSettings(SettingsSection):
    rows: Annotated[int, Field(ge=8)] = 64
    """Rows into which a feature is inserted, or four times as many if its cost is above `min_effect` but not clearly"""
    brief_rows: Annotated[int, Field(ge=4)] = 16
    """Rows after which a feature with a clearly small cost is dropped; see
    [reliance](methods.md#do-the-models-rely-on-it)"""
    min_effect: OpenUnitFloat = 0.05
    """Reliance is a cost of insertion that is clearly above this"""
    observed_rows: PositiveInt = 2000
    """At most about this many unedited validation rows measure each finding's [harm](methods.md#does-it-hurt)"""


class LanguageModelSettings(SettingsSection):
    model: NonEmptyString = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    """A local chat model or, with `language_model.url`, a model of that endpoint"""
    url: NonEmptyString | None = None
    """An OpenAI-compatible endpoint, which then receives your texts"""
    checksum: str | None = None

    @model_validator(mode="after")
    def _validate_url(self) -> Self:
        parts = urlsplit(self.url or "http://unset")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("url must start with http:// or https:// and name a host")
        if "@" in parts.netloc or parts.query:
            raise ValueError("url goes into git, so it takes no password or query; put the key in SPURLESS_API_KEY")
        return self


class EndpointSettings(SettingsSection):
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    """Concurrent requests"""
    retries: NonNegativeInt = 4
    """Retries of each request"""
    timeout: PositiveFloat = 120.0
    """The timeout of a request, in seconds"""


class ExecutionSettings(SettingsSection):
    scheduler: NonEmptyString | None = None
    """The address of a [Dask scheduler](clusters.md), whose workers then receive your texts and models"""
    checkpoint_seconds: NonNegativeFloat = 120.0
    """The interval between the training checkpoints from which an interrupted run resumes"""

    @model_validator(mode="after")
    def _require_dask(self) -> Self:
        if self.scheduler and not find_spec("distributed"):
            raise ValueError(
                "a scheduler needs Dask; install spurless with its extra, as in `pip install '.[cluster]'`"
            )
        return self


class JudgeSettings(SettingsSection):
    by: Literal["entailment", "language_model"] = "entailment"
    """`entailment` for the models below, or [`language_model`](counterbias.md#the-judge-of-flips)"""
    entailment_model: NonEmptyString = "MoritzLaurer/deberta-v3-large-zeroshot-v2.0"
    """The judge's entailment model. Its thresholds were set for the default."""
    embedding_model: NonEmptyString = "sentence-transformers/all-mpnet-base-v2"
    """The judge's sentence encoder. Its thresholds were set for the default."""
    pair_model: NonEmptyString = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    """The classifier that checks label flips of pairs"""
    checksum: str | None = None


class DiagnoseSettings(SettingsSection):
    top_words: PositiveInt = 5
    """Words per text and model in CoBA's vote"""


class PerturbSettings(SettingsSection):
    max_copies: Annotated[float, Field(gt=0, le=20)] = 1.0
    """The new rows of `rebalance` (at most) or `variations`, as a multiple of the training rows"""


class GenerateSettings(SettingsSection):
    rows: PositiveInt = 48
    """Training rows to rewrite"""
    max_kept: PositiveInt | None = None
    """The maximum number of rewritten rows that a method trains on; `null` for all"""
    max_words: PositiveInt = 350
    """Rows in which the model reads more words are not rewritten. Any other is rewritten as far as the model reads."""


class CobaSettings(SettingsSection):
    words: WordSource = "diagnosis"
    """The source of the principal and spurious words: `diagnosis`, `vote` or `llm`"""
    min_confidence: UnitFloat = 0.98
    """The minimum probability that the judge must give a rewritten row's label"""
    retry: bool = True
    """Retry a failed flip once"""
    gender_swap_share: UnitFloat = 0.5
    """The fraction of rewritten rows with gendered words swapped"""
    drop_share: UnitFloat = 0.0
    """The fraction that is dropped of the triples without a principal or spurious word"""
    same_label_share: UnitFloat = 0.25
    """The fraction of source rows that are also rewritten under their original label"""


class AutocadSettings(SettingsSection):
    model: NonEmptyString = "google-t5/t5-small"
    """The T5 model that fills the masks"""
    steps: PositiveInt = 200
    """Its training steps"""
    masked_share: OpenUnitFloat = 0.3
    """The fraction of words that it rewrites"""
    checksum: str | None = None


class QualitySettings(SettingsSection):
    rows: PositiveInt = 200
    """At most this many new rows of each method are [scored](text-quality.md)"""
    perplexity_model: NonEmptyString | None = "distilbert/distilgpt2"
    """A causal language model, or `null` for no perplexity"""
    checksum: str | None = None


class RepairSettings(SettingsSection):
    member: Identifier = "minilm"
    """The member to repair. Unrepaired, it is `baseline`."""
    methods: Annotated[tuple[MethodName, ...], Field(min_length=1)] = ("auto",)
    """The [repairs](repair.md#methods) to compare, each with its own control. Join names with `+` to combine them."""
    extra_examples: Path | None = None
    """A file of [your own rows](repair.md#your-own-rows), which every method adds to the training set"""
    strengths: Annotated[tuple[Strength, ...], Field(min_length=1)] = (0.2, 0.4, 0.6, 0.8, 1.0)
    """The [strengths](repair.md#strength) to choose from on validation rows"""
    steps: PositiveInt = 100
    """The maximum number of steps for a repair that continues fine-tuning all layers of the baseline"""
    top_layers: PositiveInt | None = None
    """The layers that a repair of the loss [retrains](repair.md#retraining); `null` for 1, or 2 for pairs"""
    contrastive_weight: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The contrastive term's weight in the loss, for methods that flip labels"""
    # Strict, since DVC puts each value into a directory name without normalizing it.
    more_seeds: tuple[Annotated[int, Field(strict=True, ge=1, le=1000)], ...] = ()
    """Such as `[1, 2]`: each is added to `seed` to [train the compared models again](repair.md#several-seeds)"""

    @property
    def compared_methods(self) -> list[str]:
        return [name for name in self.methods if name != CONTROL_METHOD]

    @property
    def part_names(self) -> list[str]:
        return [part for name in self.methods for part in split_method_name(name)]

    @property
    def seed_count(self) -> int:
        return 1 + len(self.more_seeds)

    @model_validator(mode="after")
    def _reject_duplicate_seeds(self) -> Self:
        if len(set(self.more_seeds)) < len(self.more_seeds):
            raise ValueError(f"more_seeds must not contain duplicates, got {list(self.more_seeds)}")
        return self


class EvaluateSettings(SettingsSection):
    probe_rows: PositiveInt = 500
    """At most about this many rows in each probe"""
    validation_rows: PositiveInt = 2000
    """At most about this many validation rows select the recommended model"""
    member_rows: PositiveInt = 200
    """Test rows for the members that are not repaired"""


class CompareSettings(SettingsSection):
    resamples: Annotated[int, Field(ge=100, le=100_000)] = 2000
    """Bootstrap resamples"""
    objective: MetricKey | None = None
    """The [metric to optimize](repair.md#your-own-objective), such as `harmless.false_positive_rate.toxic`; `null` for
    the default order"""
    constraints: tuple[MetricLimit, ...] = ()
    """Limits that a repair must meet, such as `[{metric: test.class_accuracy.toxic, min: 0.8}]`"""
    max_f1_loss: UnitFloat | None = None
    """The macro-F1 that a [recommended](repair.md#the-recommendation) repair may lose on validation rows without the
    removable shortcuts. `null` means 0.01, or 0.02 if a shortcut cannot be removed."""
    min_group_rows: PositiveInt = 30
    """Smaller groups do not count for worst-group accuracy"""

    @property
    def metric_keys(self) -> list[str]:
        return [*filter(None, [self.objective]), *(limit.metric for limit in self.constraints)]


class GateSettings(SettingsSection):
    max_new_shortcuts: NonNegativeInt | None = 0
    """The maximum number of new shortcuts"""
    max_new_undecided: NonNegativeInt | None = 0
    """The maximum number of new findings that await a verdict"""
    min_counter_accuracy: UnitFloat | None = 0.7
    """The recommended model's minimum accuracy on the counter-examples"""
    max_accuracy_loss: UnitFloat | None = 0.02
    """The maximum loss of clean accuracy, against the baseline"""
    thresholds: tuple[MetricLimit, ...] = ()
    """Limits on any key of `metrics.json`, such as `[{metric: test.worst_group_accuracy, min: 0.7}]`. A key that starts
    with a set is the recommended model's."""
