"""Stage `judge`: whether each feature that the audited member relies on is relevant to its label."""

from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions, merge_label_descriptions
from spurless.config.settings import Settings
from spurless.diagnosis.results import Candidates, RelevanceJudgment, Screening
from spurless.diagnosis.verdicts import needs_judgment
from spurless.judge.relevance import judge_relevance
from spurless.pipeline.sharding import create_executor
from spurless.pipeline.store import ArtifactStore

_NOT_JUDGED = RelevanceJudgment("unsure", "Not judged, since the audited model does not rely on it.", by="nobody")


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Judge the screened candidates in `store` with the judge of `settings`."""
    train, descriptions = store.read_rows(paths.TRAIN), store.read_json(paths.LABEL_DESCRIPTIONS, LabelDescriptions)
    descriptions = merge_label_descriptions(descriptions, settings.task, {row.label for row in train})
    associations = store.read_json(paths.CANDIDATES, Candidates).associations
    pairs = zip(associations, store.read_json(paths.SCREENING, list[Screening]), strict=True)
    selected = [item for item, screening in pairs if needs_judgment(screening.insertion, settings.intervene.min_effect)]
    judgments = judge_relevance(selected, train, descriptions, settings, create_executor(settings, store))
    by_association = dict(zip(selected, judgments, strict=True))
    store.write_artifact(paths.JUDGMENTS, [by_association.get(item, _NOT_JUDGED) for item in associations])
