"""Estimate an audit's downloads and duration from this machine's matrix multiplication speed."""

import time
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

lazy import torch
lazy from huggingface_hub import get_hf_file_metadata, hf_hub_url

from spurless.config.device import use_device
from spurless.config.repair_methods import get_method_parts
from spurless.config.schema import SCRATCH, Precision
from spurless.config.settings import Settings
from spurless.examples import Example, estimate_token_count, subsample_rows
from spurless.models.hub import is_downloaded, read_config
from spurless.models.interface import DEFAULT_MAX_TOKENS
from spurless.tasks.registry import get_task
from spurless.training.plan import TrainingPlan, plan_member_training, plan_repair_training
from spurless.training.spec import TrainingSpec
lazy from spurless.models import hardware
lazy from spurless.models.frozen_layers import count_freezable_layers

_STARTUP_SECONDS, _LIGHT_STAGES_SECONDS, _SECONDS_PER_STEP, _SECONDS_PER_TOKEN = 6, 25, 0.02, 4e-5
_PASSES_PER_TRAINING_TOKEN, _PASSES_PER_EXPLAINED_TOKEN = 3, 75
_ROWS_PER_PHRASE, _ENTAILMENT_TOKENS_PER_PHRASE, _EMBEDDING_TOKENS_PER_PHRASE = 25, 100, 300
_JUDGED_FRACTION = 0.5  # Of the candidates, those that the audited member may rely on.
_UNSURE_FRACTION, _IRRELEVANT_FRACTION = 0.4, 0.1  # Of the judged candidates.
_OTHER_FEATURE_COUNT = 10  # Concepts, patterns, clusters and pair features.
_TOKENS_PER_RARE_WORD, _EXCERPT_TOKENS, _PASSES_PER_EXCERPT_TOKEN, _EXCERPTS_PER_CLUSTER = 100, 12, 22, 3
_EMBEDDING_TOKENS_PER_RARE_WORD = 3
_SCRATCH_PARAMETER_COUNT = 1e7
# Relative to one forward pass, where the output of the frozen layers is cached.
_TOP_LAYER_PASSES, _TOP_LAYER_SCORING_FRACTION = 4 / 3, 0.1


@dataclass(frozen=True)
class CostEstimate:
    downloads: dict[str, int | None]  # Bytes by model; None if the hub does not report a size.
    diagnosis_seconds: float
    total_seconds: float

    def __str__(self) -> str:
        sizes = [
            f"{name} ({f'{size / 1e6:,.0f} MB' if size else 'size unknown'})" for name, size in self.downloads.items()
        ]
        return (
            f"To download: {', '.join(sizes) or 'nothing'}.\n"
            f"Expect the diagnosis in about {_format_duration(self.diagnosis_seconds)}, and the full report in about "
            f"{_format_duration(self.total_seconds)}. Steps that an earlier run has done are skipped."
        )


def _format_duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 7200 else f"{max(1, round(seconds / 60))} min"


def estimate_audit_cost(settings: Settings, train: list[Example], test_rows: int, in_english: bool) -> CostEstimate:
    """Estimate an audit of `train` and `test_rows` test rows. The entailment judge runs only if `in_english`."""
    model = _CostModel(settings, subsample_rows(train, settings.data.max_train_rows, settings.seed), in_english)
    diagnosis = model.overhead_seconds + model.estimate_clustering() + model.estimate_screening()
    diagnosis += model.estimate_judging(_JUDGED_FRACTION) + sum(map(model.estimate_member, settings.ensemble))
    repair = model.overhead_seconds + model.estimate_generation() + model.estimate_retraining(test_rows)
    sources = [member.model for member in settings.pretrained_members.values()]
    for key, source in settings.get_auxiliary_models(has_text_pairs=train[0].is_pair).items():
        if in_english or not key.startswith("judge.") or (key == "judge.embedding_model" and model.rare_word_count):
            sources.append(source)
    downloads = {source: _fetch_download_size(source) for source in sources if not is_downloaded(source)}
    return CostEstimate(downloads, diagnosis, diagnosis + repair)


class _CostModel:
    """Convert token counts to seconds. The repair methods declare their costs in `REPAIR_METHODS`."""

    def __init__(self, settings: Settings, train: list[Example], in_english: bool) -> None:
        self.settings, self.train, self.in_english = settings, train, in_english
        with use_device(settings.device):  # An unavailable device stops an audit here, before anything is written.
            self.flops = _measure_flops(settings.precision)
        max_tokens = settings.train.max_tokens or (512 if settings.audited_member.trained else DEFAULT_MAX_TOKENS)
        self.row_tokens = fmean(estimate_token_count(row.texts, max_tokens) for row in train)
        self.phrase_count = min(settings.candidates.max_phrases, len(train) / _ROWS_PER_PHRASE)
        self.validation_count = len(train) / 5
        has_all_kinds, token_count = not get_task(settings).tests_only_phrases, self.row_tokens * len(train)
        self.feature_count = self.phrase_count + has_all_kinds * _OTHER_FEATURE_COUNT + len(settings.features.watchlist)
        self.rare_word_count = has_all_kinds * min(settings.features.rare_words, token_count / _TOKENS_PER_RARE_WORD)
        self.overhead_seconds = _LIGHT_STAGES_SECONDS + _SECONDS_PER_TOKEN * token_count

    def _estimate_forward(self, source: str, token_count: float) -> float:
        """Count two operations per parameter and token. Without tokens, the model's config is not fetched."""
        return token_count and 2 * _estimate_parameter_count(source) * token_count / self.flops

    def _estimate_training(self, source: str, plan: TrainingPlan) -> float:
        settings = self.settings.train
        row_passes: float = _PASSES_PER_TRAINING_TOKEN * plan.steps * (plan.batch_size or settings.batch_size)
        row_passes += min(settings.validation_rows, self.validation_count) * settings.checks * bool(plan.steps)
        compute_seconds = self._estimate_forward(source, row_passes * self.row_tokens)
        return _STARTUP_SECONDS + _SECONDS_PER_STEP * plan.steps + compute_seconds

    def estimate_clustering(self) -> float:
        """The audited member explains an excerpt for each rare word, and the others a few for each cluster."""
        settings, word_count = self.settings, self.rare_word_count
        # Only the text that has the rare word is cropped.
        other_tokens = self.row_tokens / 2 * self.train[0].is_pair
        passes = _PASSES_PER_EXCERPT_TOKEN * min(self.row_tokens, _EXCERPT_TOKENS + other_tokens)
        confirmed_count = min(word_count, _EXCERPTS_PER_CLUSTER * settings.features.max_clusters)
        seconds = self._estimate_forward(settings.judge.embedding_model, word_count * _EMBEDDING_TOKENS_PER_RARE_WORD)
        for name, member in settings.ensemble.items():
            excerpt_count = word_count if name == settings.repair.member else confirmed_count
            seconds += self._estimate_forward(member.model, excerpt_count * passes)
        return seconds + _STARTUP_SECONDS * bool(word_count)

    def estimate_screening(self) -> float:
        """The audited member scores the observed rows, and tests each candidate on `brief_rows` or on `rows`."""
        limits = self.settings.intervene
        trial_rows = _JUDGED_FRACTION * limits.rows + (1 - _JUDGED_FRACTION) * limits.brief_rows
        row_count = self.feature_count * trial_rows + min(limits.observed_rows, self.validation_count)
        source = self.settings.audited_member.model
        return _STARTUP_SECONDS + self._estimate_forward(source, row_count * self.row_tokens)

    def estimate_judging(self, phrase_fraction: float) -> float:
        """Estimate the judging of `phrase_fraction` of the phrases."""
        judge, phrase_count = self.settings.judge, phrase_fraction * self.phrase_count * self.in_english
        seconds = self._estimate_forward(judge.entailment_model, phrase_count * _ENTAILMENT_TOKENS_PER_PHRASE)
        seconds += self._estimate_forward(judge.embedding_model, phrase_count * _EMBEDDING_TOKENS_PER_PHRASE)
        return _STARTUP_SECONDS + seconds

    def estimate_member(self, name: str) -> float:
        """Estimate the training, interventions and attribution of the ensemble member `name`."""
        source, limits = self.settings.ensemble[name].model, self.settings.intervene
        unsure, irrelevant = (_UNSURE_FRACTION, _IRRELEVANT_FRACTION) if self.in_english else (1, 0)
        if name == self.settings.repair.member:
            row_count = 2 * limits.rows * (unsure + irrelevant)  # Each removal has its own placebo.
        else:
            row_count = (limits.brief_rows * unsure + limits.rows * irrelevant) / 2
        token_count = self.settings.candidates.explained_tokens * (_PASSES_PER_EXPLAINED_TOKEN + self.row_tokens)
        token_count += _JUDGED_FRACTION * self.feature_count * row_count * self.row_tokens
        seconds = self._estimate_forward(source, token_count)
        plan = plan_member_training(self.train, name, self.settings)
        return seconds + self._estimate_training(source, plan) + 2 * _STARTUP_SECONDS

    def estimate_generation(self) -> float:
        """Sum the declared costs of the repair methods. An endpoint's speed is unknown, so it adds nothing."""
        settings, is_pair = self.settings, self.train[0].is_pair
        token_count = min(settings.generate.rows, len(self.train)) * self.row_tokens
        judge_model = settings.judge.pair_model if is_pair else settings.judge.entailment_model
        seconds: float = _STARTUP_SECONDS * len(settings.repair.compared_methods)
        # Methods with one word source send the same prompts, so only the first is counted.
        methods = {settings.get_word_source(method) or method.module: method for method in settings.methods}
        for method in methods.values():
            seconds += _STARTUP_SECONDS * bool(method.word_source)
            seconds += self._estimate_forward(judge_model, token_count * method.judge_passes[is_pair])
            local_passes = 0 if settings.language_model.url else method.language_model_passes
            seconds += self._estimate_forward(settings.language_model.model, token_count * local_passes)
            if method.needs_infiller:
                seconds += self._estimate_training(settings.autocad.model, TrainingPlan([], settings.autocad.steps, 0))
        if "diagnosis" in methods:  # The stage `sources` judges the phrases that `judge` skipped.
            seconds += self.estimate_judging(1 - _JUDGED_FRACTION)
        for member in settings.ensemble.values() if "vote" in methods else ():
            seconds += self._estimate_forward(member.model, token_count * _PASSES_PER_EXPLAINED_TOKEN)
        return seconds

    def _plan_repair(self, method: str) -> TrainingPlan:
        """Plan the training of `method`, assuming that it adds few rows."""
        if not any(part.loss_order for part in get_method_parts(method)):
            return plan_repair_training(self.train, TrainingSpec(), self.settings)
        layer_count = count_freezable_layers(read_config(self.settings.audited_member.model))
        spec = TrainingSpec(sample_weights={self.train[0].id: 1.0})
        return plan_repair_training(self.train, spec, self.settings, layer_count)

    def _estimate_repair(self, method: str, scored_row_count: float) -> float:
        """Estimate the training of `method` and of its control, and their scoring of `scored_row_count` rows in all."""
        source, plan = self.settings.audited_member.model, self._plan_repair(method)
        scoring_seconds = self._estimate_forward(source, scored_row_count * self.row_tokens)
        if not plan.frozen_layers:
            return 2 * self._estimate_training(source, plan) - _STARTUP_SECONDS + scoring_seconds
        training_seconds = self._estimate_forward(source, _TOP_LAYER_PASSES * len(plan.rows) * self.row_tokens)
        return _STARTUP_SECONDS + training_seconds + _TOP_LAYER_SCORING_FRACTION * scoring_seconds

    def estimate_retraining(self, test_rows: int) -> float:
        """Estimate the retraining for every method and seed, and the evaluation on `test_rows` rows."""
        settings, limits, source = self.settings, self.settings.evaluate, self.settings.audited_member.model
        probe_count = min(test_rows, limits.probe_rows)
        selection_count = min(test_rows, limits.validation_rows) + probe_count
        row_count = selection_count + test_rows + 2 * probe_count
        # A repair and its control are scored on all rows, and every other strength on the selection rows.
        other_strength_count = (len(set(settings.repair.strengths)) - 1) * get_task(settings).allows_interpolation
        scored_row_count = 2 * row_count + other_strength_count * selection_count
        seconds = self._estimate_forward(source, row_count * self.row_tokens)
        seconds += sum(self._estimate_repair(method, scored_row_count) for method in settings.repair.compared_methods)
        baseline = self._estimate_training(source, plan_member_training(self.train, settings.repair.member, settings))
        seconds += len(settings.repair.more_seeds) * (seconds + baseline)
        others = [member.model for name, member in settings.ensemble.items() if name != settings.repair.member]
        token_count = 3 * min(test_rows, limits.member_rows) * self.row_tokens
        return seconds + _STARTUP_SECONDS + sum(self._estimate_forward(other, token_count) for other in others)


def _estimate_parameter_count(source: str) -> float:
    """Estimate the size of the transformer `source` without its embeddings. Config keys vary by architecture."""
    if source == SCRATCH:
        return _SCRATCH_PARAMETER_COUNT
    config = read_config(source)
    width = next(filter(None, map(config.get, ("hidden_size", "dim", "d_model", "n_embd"))), 768)
    depth = next(filter(None, map(config.get, ("num_hidden_layers", "n_layers", "num_layers", "n_layer"))), 12)
    return float(12 * depth * width**2 * (2 if config.get("is_encoder_decoder") else 1))


def _measure_flops(precision: Precision) -> float:
    device, dtype = hardware.get_device(), hardware.get_compute_dtype(precision)
    rows, weights = torch.ones(2048, 768, device=device, dtype=dtype), torch.ones(768, 1536, device=device, dtype=dtype)
    durations = []
    for _ in range(8):
        start = time.perf_counter()
        (rows @ weights)[0, 0].item()
        durations.append(time.perf_counter() - start)
    # The faster the matrix multiplications, the larger the fraction of time in other operations.
    efficiency = 0.8 if (device.type, dtype) == ("cpu", torch.float32) else 0.4
    return efficiency * 2 * rows.numel() * weights.shape[1] / min(durations)


def _fetch_download_size(source: str) -> int | None:
    with suppress(Exception):  # Sharded weights have no such file, and the size is only informative.
        return get_hf_file_metadata(hf_hub_url(source, "model.safetensors")).size
    return None
