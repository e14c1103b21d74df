"""Stage `screen`: the audited member's reliance on every candidate, and its accuracy in each candidate's groups."""

from functools import partial

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.diagnosis.groups import compute_groups
from spurless.diagnosis.intervention import InterventionRunner, TrialPlanner
from spurless.diagnosis.results import Candidates, Screening
from spurless.evaluation.predictions import evaluate_shard
from spurless.examples import Example, subsample_rows
from spurless.execution.executor import Executor, Loader
from spurless.models.interface import TaskModel
from spurless.pipeline.sharding import create_executor, create_model_loader
from spurless.pipeline.store import ArtifactStore


def screen_candidates(
    settings: Settings, model: Loader[TaskModel], candidates: Candidates, validation: list[Example], executor: Executor
) -> list[Screening]:
    """Test `candidates` on `model` with the `validation` rows, through `executor` and within `settings`."""
    limits, planner = settings.intervene, TrialPlanner([], validation, settings.seed)
    rows = subsample_rows(validation, limits.observed_rows, settings.seed)
    evaluations = executor.map(model, evaluate_shard, rows, shard_size=512, description="scoring real rows")
    correct = [evaluation.correct for evaluation in evaluations]
    loader = Loader(partial(InterventionRunner, model.build, candidates.neutral_words, settings.seed), *model.models)
    trials = [planner.plan_screening(candidate, limits) for candidate in candidates.items]
    screen_trials = partial(InterventionRunner.screen_trials, limits=limits)
    effects = executor.map(loader, screen_trials, trials, shard_size=16, description="testing features")
    return [
        Screening(insertion, term_effects, compute_groups(candidate.all_parts, rows, correct))
        for candidate, (insertion, term_effects) in zip(candidates.items, effects, strict=True)
    ]


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Screen the candidates in `store` on the audited member of `settings`."""
    model = create_model_loader(settings, store / paths.MEMBERS / settings.repair.member)
    candidates, validation = store.read_json(paths.CANDIDATES, Candidates), store.read_rows(paths.VALIDATION)
    screenings = screen_candidates(settings, model, candidates, validation, create_executor(settings, store))
    store.write_artifact(paths.SCREENING, screenings)
