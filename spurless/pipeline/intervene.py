"""Stage `intervene`: one member's response to inserting and removing each feature that may be a shortcut."""

from dataclasses import replace
from functools import partial

from spurless.config import paths
from spurless.config.schema import InterveneSettings
from spurless.config.settings import Settings
from spurless.diagnosis.intervention import InterventionRunner, TrialPlanner
from spurless.diagnosis.results import Candidates, Interventions, RelevanceJudgment, Screening
from spurless.execution.executor import Loader
from spurless.pipeline.sharding import create_executor, create_model_loader
from spurless.pipeline.store import ArtifactStore


def get_row_counts(judgment: RelevanceJudgment, limits: InterveneSettings, is_audited: bool) -> tuple[int, int]:
    """Return the rows for insertion and for removal. None are spent if `judgment` settles the verdict."""
    if judgment.by == "nobody" or judgment.relevance == "relevant":
        return 0, 0
    if is_audited:
        return 0, limits.rows  # The stage `screen` has measured its insertion.
    return (limits.rows // 2 if judgment.relevance == "irrelevant" else limits.brief_rows // 2), 0


def run_stage(settings: Settings, store: ArtifactStore, name: str) -> None:
    """Test the judged candidates in `store` on the member `name` of `settings`."""
    candidates, is_audited = store.read_json(paths.CANDIDATES, Candidates), name == settings.repair.member
    planner = TrialPlanner(store.read_rows(paths.TRAIN), store.read_rows(paths.VALIDATION), settings.seed)
    pairs = zip(candidates.associations, store.read_json(paths.JUDGMENTS, list[RelevanceJudgment]), strict=True)
    counts = {item: get_row_counts(judgment, settings.intervene, is_audited) for item, judgment in pairs}
    trials = [planner.plan_trial(item, *row_counts) for item, row_counts in counts.items() if any(row_counts)]
    model, executor = create_model_loader(settings, store / paths.MEMBERS / name), create_executor(settings, store)
    loader = Loader(partial(InterventionRunner, model.build, candidates.neutral_words, settings.seed), *model.models)
    measured = executor.map(
        loader, InterventionRunner.run_trials, trials, shard_size=16, description="testing features"
    )
    by_association = {trial.association: result for trial, result in zip(trials, measured, strict=True)}
    results = [by_association.get(item, Interventions(None, None, None)) for item in candidates.associations]
    if is_audited:
        screenings = store.read_json(paths.SCREENING, list[Screening])
        results = [replace(result, insertion=item.insertion) for result, item in zip(results, screenings, strict=True)]
    store.write_artifact(paths.INTERVENTIONS / f"{name}.json", results)
