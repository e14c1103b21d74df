"""Stage `sources`: the rows that rewriting methods start from, with target labels and words to change and to keep."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions, merge_label_descriptions
from spurless.config.repair_methods import WordSource
from spurless.config.settings import Settings
from spurless.data.schema import DatasetSchema
from spurless.diagnosis.results import Finding, RelevanceJudgment
from spurless.examples import Example
from spurless.execution.executor import Executor, Loader
from spurless.features.association import Association
from spurless.models.interface import TaskModel
from spurless.pipeline.sharding import create_executor, create_model_loader
from spurless.pipeline.store import ArtifactStore
from spurless.repair.results import SourceRow, WordAnnotations
from spurless.tasks.registry import get_task
lazy from spurless.attribution.explain import compute_combined_scores
lazy from spurless.judge.relevance import judge_relevance
lazy from spurless.models.windows import crop_rows
lazy from spurless.repair.coba.annotation import annotate_by_diagnosis, annotate_by_vote, find_spurious_associations
lazy from spurless.repair.preconditions import check_method_preconditions
lazy from spurless.repair.source_selection import match_revisions, select_source_rows, select_target_labels

type GetLoader = Callable[[str], Loader[TaskModel]]
"""From a member's name."""


def build_source_rows(
    settings: Settings, train: list[Example], findings: list[Finding], get_loader: GetLoader, executor: Executor
) -> list[SourceRow]:
    """Select rows of `train` by `findings` and `settings`, and annotate them with `get_loader`'s models in `executor`.

    Each is cropped to the baseline's input window, since a flip past the token limit would only mislabel the row.
    """
    labels, revisions = DatasetSchema.from_rows(train).labels, {}
    if any(method.needs_revisions for method in settings.methods):
        revisions = match_revisions(train, get_task(settings).reading.read_revised_sets(settings.data, labels, "train"))
        train = [row for row in train if row.id in revisions]
    shortcuts = [finding.tie for finding in findings if finding.verdict == "shortcut"]
    priorities = [shortcuts, find_spurious_associations(findings)]
    baseline = get_loader(settings.repair.member).resource
    rows = select_source_rows(crop_rows(baseline.encode_inputs, train), priorities, settings.generate, settings.seed)
    target_labels = select_target_labels(rows, labels, lambda: baseline, settings.seed)
    annotations = annotate_rows(settings, rows, findings, get_loader, executor)
    return [
        SourceRow(row, label, words, revisions.get(row.id, []))
        for row, label, words in zip(rows, target_labels, annotations, strict=True)
    ]


def judge_remaining_phrases(
    findings: list[Finding], judge: Callable[[list[Association]], list[RelevanceJudgment]]
) -> list[Finding]:
    """Apply `judge` to the unjudged phrases of `findings`: a rewrite must also treat those that no model relies on."""
    remaining = [f.tie for f in findings if (f.kind, f.judge.by, f.decided_by) == ("phrase", "nobody", "evidence")]
    judgments = dict(zip(remaining, judge(remaining), strict=True))
    return [
        replace(finding, judge=judgment, verdict="genuine" if judgment.relevance == "relevant" else finding.verdict)
        if (judgment := judgments.get(finding.tie))
        else finding
        for finding in findings
    ]


def annotate_rows(
    settings: Settings, rows: list[Example], findings: list[Finding], get_loader: GetLoader, executor: Executor
) -> list[dict[WordSource, WordAnnotations]]:
    """Annotate the words of `rows` for each word source that `settings` needs. See `build_source_rows`."""

    def score_words(member: str, *methods: str) -> list[list[float | None]]:
        score_shard = partial(compute_combined_scores, methods=methods, settings=settings.attribute, seed=settings.seed)
        return executor.map(get_loader(member), score_shard, rows, shard_size=16, description=member)

    word_sources, word_count = set(map(settings.get_word_source, settings.methods)), settings.diagnose.top_words
    annotations: list[dict[WordSource, WordAnnotations]] = [{} for _ in rows]
    if "diagnosis" in word_sources:
        for words, row, scores in zip(annotations, rows, score_words(settings.repair.member, "ig"), strict=True):
            words["diagnosis"] = annotate_by_diagnosis(row, scores, findings, word_count)
    if "vote" in word_sources:
        scores_by_member = (score_words(member, "ig", "lime") for member in settings.ensemble)
        for words, row, *member_scores in zip(annotations, rows, *scores_by_member, strict=True):
            words["vote"] = annotate_by_vote(row, member_scores, word_count)
    return annotations


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Write the source rows to `store`; none if no method of `settings` rewrites rows."""

    def get_loader(member: str) -> Loader[TaskModel]:
        return create_model_loader(settings, store / paths.MEMBERS / member)

    store.prune_stale_outputs(paths.MEMBERS, settings.ensemble)
    rows = []
    if any(method.rewrites_sources for method in settings.methods):
        train, findings = store.read_rows(paths.TRAIN), store.read_json(paths.SHORTCUTS, list[Finding])
        descriptions = store.read_json(paths.LABEL_DESCRIPTIONS, LabelDescriptions)
        descriptions = merge_label_descriptions(descriptions, settings.task, DatasetSchema.from_rows(train).labels)
        check_method_preconditions(settings, train, descriptions)
        executor = create_executor(settings, store)
        if "diagnosis" in map(settings.get_word_source, settings.methods):
            judge = partial(
                judge_relevance, train=train, descriptions=descriptions, settings=settings, executor=executor
            )
            findings = judge_remaining_phrases(findings, judge)
        rows = build_source_rows(settings, train, findings, get_loader, executor)
    store.write_artifact(paths.SOURCES, rows)
