"""params.yaml as one typed, frozen configuration. `Settings()` holds the defaults."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from spurless.config import schema
from spurless.config.device import Device
from spurless.config.repair_methods import REPAIR_METHODS, RepairMethod, WordSource, split_method_name
from spurless.config.schema import SCRATCH, Identifier, MemberSettings
from spurless.files import read_yaml

BASELINE = "baseline"
MAIN_TEST = "test"
VALIDATION = "validation"
COUNTER = "counter"
VALIDATION_COUNTER = "validation_counter"
VALIDATION_REVISED = "validation_revised"
WITHOUT_SHORTCUTS = "without_shortcuts"
VALIDATION_WITHOUT_SHORTCUTS = "validation_without_shortcuts"
PLANTED_COUNTER = "planted_counter"
NO_QUESTION = "no_question"
NEW_ROWS = "new_rows"
VALIDATION_SETS = (VALIDATION, VALIDATION_COUNTER, VALIDATION_REVISED, VALIDATION_WITHOUT_SHORTCUTS)
BUILT_IN_SETS = (NEW_ROWS, COUNTER, PLANTED_COUNTER, WITHOUT_SHORTCUTS, *VALIDATION_SETS)
_DEFAULT_ENSEMBLE = {
    name: MemberSettings(model=model, learning_rate=learning_rate, epochs=epochs, token_budget=token_budget)
    for name, model, learning_rate, epochs, token_budget in (
        ("minilm", "sentence-transformers/all-MiniLM-L6-v2", 1e-4, 4, 250_000),
        ("distilbert", "distilbert/distilbert-base-uncased", 5e-5, 1, 60_000),
        ("distilroberta", "distilbert/distilroberta-base", 5e-5, 1, 60_000),
    )
}


class Settings(schema.SettingsSection):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Seeds training, sampling and resampling"""
    precision: schema.Precision = "auto"
    """`fp32`, `bf16`, or `auto`: bf16 where the hardware supports it natively. The judge always uses fp32."""
    task: schema.TaskSettings = schema.TaskSettings()
    data: schema.DataSettings = schema.DataSettings()
    tests: dict[Identifier, Path] = {}
    """More test sets, as name: file or catalogue entry. One named `test` replaces the main test set."""
    ensemble: dict[Identifier, MemberSettings] = _DEFAULT_ENSEMBLE
    """The members by name, each with the keys below"""
    train: schema.TrainSettings = schema.TrainSettings()
    features: schema.FeatureSettings = schema.FeatureSettings()
    candidates: schema.CandidateSettings = schema.CandidateSettings()
    attribute: schema.AttributeSettings = schema.AttributeSettings()
    intervene: schema.InterveneSettings = schema.InterveneSettings()
    language_model: schema.LanguageModelSettings = schema.LanguageModelSettings()
    judge: schema.JudgeSettings = schema.JudgeSettings()
    diagnose: schema.DiagnoseSettings = schema.DiagnoseSettings()
    perturb: schema.PerturbSettings = schema.PerturbSettings()
    generate: schema.GenerateSettings = schema.GenerateSettings()
    coba: schema.CobaSettings = schema.CobaSettings()
    autocad: schema.AutocadSettings = schema.AutocadSettings()
    quality: schema.QualitySettings = schema.QualitySettings()
    repair: schema.RepairSettings = schema.RepairSettings()
    evaluate: schema.EvaluateSettings = schema.EvaluateSettings()
    compare: schema.CompareSettings = schema.CompareSettings()
    gate: schema.GateSettings = schema.GateSettings()
    endpoint: schema.EndpointSettings = schema.EndpointSettings()
    execution: schema.ExecutionSettings = schema.ExecutionSettings()
    device: Device = "auto"
    """`cpu`, `cuda`, `mps`, or `auto`: the first available of CUDA, MPS and the CPU. It applies to every model, on Dask
    workers too. An unavailable device is an error."""
    batch_tokens: Annotated[int, Field(ge=16)] = 2048
    """Tokens per inference batch; for a classifier on CUDA, per 5 GB of GPU memory. Lower it to save memory."""

    @property
    def audited_member(self) -> MemberSettings:
        return self.ensemble[self.repair.member]

    @property
    def pretrained_members(self) -> dict[str, MemberSettings]:
        return {name: member for name, member in self.ensemble.items() if member.model != SCRATCH}

    @property
    def data_files(self) -> dict[str, Path]:
        """The labelled files and catalogue entries that a run reads, by dotted key."""
        files = {"data.source": self.data.source, "repair.extra_examples": self.repair.extra_examples}
        files |= {f"tests.{name}": path for name, path in self.tests.items()}
        return {key: path for key, path in files.items() if path}

    @property
    def methods(self) -> list[RepairMethod]:
        return [REPAIR_METHODS[name] for name in self.repair.part_names]

    @property
    def uses_language_model(self) -> bool:
        return self.judge.by == "language_model" or any(method.needs_language_model for method in self.methods)

    def get_word_source(self, method: RepairMethod) -> WordSource | None:
        """Return the source of the principal and spurious words for `method`; None if it is not a CoBA variant."""
        return self.coba.words if method.word_source == "setting" else method.word_source

    def get_auxiliary_models(self, has_text_pairs: bool) -> dict[str, str]:
        """Return the pretrained models outside the ensemble that a run may load, by dotted key."""
        uses_entailment = self.judge.by == "entailment"
        judges_pairs = uses_entailment and has_text_pairs and any(method.needs_judge for method in self.methods)
        uses_local_llm = self.uses_language_model and not self.language_model.url
        models = {
            "judge.entailment_model": uses_entailment and self.judge.entailment_model,
            "judge.embedding_model": (uses_entailment or bool(self.features.rare_words)) and self.judge.embedding_model,
            "judge.pair_model": judges_pairs and self.judge.pair_model,
            "language_model.model": uses_local_llm and self.language_model.model,
            "autocad.model": any(method.needs_infiller for method in self.methods) and self.autocad.model,
            "quality.perplexity_model": self.quality.perplexity_model,
        }
        return {key: source for key, source in models.items() if source}

    @property
    def test_possibly_seen(self) -> bool:
        """Whether the audited model is the user's and the test rows come from the file it was probably trained on."""
        return self.audited_member.trained and MAIN_TEST not in self.tests and self.data.cutoff is None

    @model_validator(mode="after")
    def _validate_repair_settings(self) -> Self:
        if self.repair.member not in self.ensemble:
            raise ValueError(f"repair.member: {self.repair.member!r} is not in the ensemble {list(self.ensemble)}")
        for names in (self.repair.methods, *map(split_method_name, self.repair.methods)):
            if len(set(names)) < len(names):
                raise ValueError(f"repair.methods: must name each method once, got {list(names)}")
        if unknown := [name for name in self.repair.part_names if name not in REPAIR_METHODS]:
            raise ValueError(f"repair.methods: {unknown[0]!r} is not one of {list(REPAIR_METHODS)}")
        if any({"auto", "logit_adjustment"} <= set(split_method_name(name)) for name in self.repair.methods):
            raise ValueError("repair.methods: auto includes logit_adjustment, so they cannot be combined")
        if len(self.ensemble) < 3 and "vote" in map(self.get_word_source, self.methods):
            raise ValueError("CoBA's vote needs an ensemble of at least three, or no word could have a minority")
        return self


def load_settings(path: Path) -> Settings:
    """Read and validate the params.yaml at `path`. A missing key takes its default."""
    return read_yaml(path, Settings)
