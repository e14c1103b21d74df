"""The CoBA method. docs/counterbias.md lists its differences from the paper."""

from collections.abc import Iterator, Sequence

from spurless.judge.labels import LabelJudge, LabelQuery
from spurless.repair.coba.drafts import Draft
from spurless.repair.coba.rewriter import DraftPassage, TripleRewriter
from spurless.repair.context import RepairContext
from spurless.repair.results import Attempt, RepairResult
from spurless.seeding import create_rng
from spurless.text.gender import swap_gender

_SOURCE_LABEL_THRESHOLD = 0.8


def build_spec(context: RepairContext) -> RepairResult:
    """Rewrite `context.sources` through triples, retry the failed flips, and keep what the judge accepts."""
    judge, rewriter = context.judge, TripleRewriter(context)
    drafts = list(_create_drafts(context, rewriter))
    rewriter.rewrite_passages(_select_initial_passages(drafts, judge), is_retry=False)
    if context.settings.coba.retry:
        attempts = _check_drafts([draft for draft in drafts if len(draft.passages) == 1], context)
        failed = [draft for draft, attempt in attempts.items() if attempt.outcome != "kept" and draft.flips_label]
        passages = [(draft, draft.passages[0]) for draft in failed] + _find_unflipped_passages(drafts, judge)
        rewriter.rewrite_passages(passages, is_retry=True)
    for draft, passage in _find_unflipped_passages(drafts, judge):
        draft.drop_passage(passage)
    return context.build_result(list(_check_drafts(drafts, context).values()), "rewritten through triples")


def _create_drafts(context: RepairContext, rewriter: TripleRewriter) -> Iterator[Draft]:
    """Yield a flip of each source row, and some label-preserving rewrites so that style does not predict a flip."""
    settings, word_source = context.settings.coba, context.settings.get_word_source(context.method) or "diagnosis"
    if word_source == "llm":
        all_annotations = rewriter.annotate_rows(context.source_rows)
    else:
        all_annotations = [source.annotations[word_source] for source in context.sources]
    is_binary = len(context.schema.labels) == 2
    for source, annotations in zip(context.sources, all_annotations, strict=True):
        row = source.row
        # The other word sources may mark words that carry the label, so theirs are requested but not enforced.
        required = annotations.spurious if word_source == "diagnosis" else []
        # An insertion into one text of a pair could change its relation.
        shortcuts = [phrase for phrase in required if phrase in context.shortcut_features and not row.is_pair]
        can_swap = all(swap_gender(phrase.text) == phrase.text for phrase in annotations.spurious)
        adds_same_label = create_rng(context.seed, row.id, "same label").random() < settings.same_label_share
        for label in (source.target_label, row.label) if adds_same_label else (source.target_label,):
            # A swap in every flip would turn "he: positive" into "she: negative", and so strengthen the bias.
            should_swap = create_rng(context.seed, row.id, label, "gender").random() < settings.gender_swap_share
            yield Draft(row, label, annotations, required, shortcuts, should_swap and can_swap, is_binary, context.seed)


def _select_initial_passages(drafts: Sequence[Draft], judge: LabelJudge) -> list[DraftPassage]:
    """Prefer passages with principal words and the source label, so that a review's plot stays unchanged."""
    unflipped, selected = set(_find_unflipped_passages(drafts, judge)), []
    for draft in drafts:
        passages = [(draft, passage) for passage in draft.passages]
        principal = [item for item in passages if draft.find_phrases(item[1].text, draft.annotations.principal)]
        selected += [item for item in principal if item in unflipped] or principal or passages
    return selected


def _find_unflipped_passages(drafts: Sequence[Draft], judge: LabelJudge) -> list[DraftPassage]:
    """Return the passages of multi-passage flips that, judged alone, have the source label."""
    flips = [draft for draft in drafts if draft.flips_label and len(draft.passages) > 1]
    passages = [(draft, passage) for draft in flips for passage in draft.passages]
    queries = [
        LabelQuery(draft.build_texts(draft.get_passage_text(passage)), draft.source.label, draft.label)
        for draft, passage in passages
    ]
    scored = zip(passages, judge.compute_confidences(queries), strict=True)
    return [passage for passage, confidence in scored if confidence > _SOURCE_LABEL_THRESHOLD]


def _check_drafts(drafts: Sequence[Draft], context: RepairContext) -> dict[Draft, Attempt]:
    attempts = {draft: draft.build_attempt() for draft in drafts}
    valid = [draft for draft in attempts if attempts[draft].outcome == "kept"]
    queries = [LabelQuery(attempts[draft].texts, draft.label, draft.source.label) for draft in valid]
    for draft, confidence in zip(valid, context.judge.compute_confidences(queries), strict=True):
        attempts[draft] = attempts[draft].record_check(confidence, confidence >= context.settings.coba.min_confidence)
    return attempts
