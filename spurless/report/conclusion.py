"""The audit's conclusion as sentences, shared by the page, the terminal and the model card."""

from collections.abc import Iterator, Mapping

from spurless.config import paths
from spurless.config.repair_methods import EXTRA_EXAMPLES
from spurless.config.settings import BASELINE, COUNTER, MAIN_TEST, NO_QUESTION, VALIDATION_COUNTER, WITHOUT_SHORTCUTS
from spurless.evaluation.metrics import SetResult
from spurless.evaluation.recommendation import Criterion
from spurless.report.artifacts import AuditArtifacts, DiagnosisArtifacts
from spurless.report.changes import Assessment, assess_change, list_confirming_metrics
from spurless.report.outcome import Outcome
from spurless.report.titles import list_definitions
from spurless.tasks.registry import get_task

_IMPROVEMENTS = {Assessment.GAIN, Assessment.GAIN_LIKE_CONTROL}
POSSIBLY_SEEN_WARNING = (
    "Your model has possibly seen these test rows, so its accuracy may be too high and no gain in it is claimed. "
    "For a fair figure, pass --test, or --time with --cutoff."
)


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, pluralized unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_headline(run: DiagnosisArtifacts) -> str:
    """Summarize in one sentence what `run` found and, for a completed audit, whether the repair helped."""
    if isinstance(run, AuditArtifacts) and NO_QUESTION in run.comparison.results[BASELINE]:
        summary = f"The solver gets {run.get_accuracy(BASELINE, NO_QUESTION):.0%} right without reading the question"
    elif run.shortcuts:
        summary = f"The model relies on {format_count(len(run.shortcuts), 'shortcut')}"
        if isinstance(run, AuditArtifacts) and not run.has_trained_repair:
            has_method = bool(run.settings.repair.compared_methods)
            return f"{summary}, and {'the repair changed nothing' if has_method else 'no repair was run'}."
    elif run.unreviewed_findings:
        return f"No shortcut was confirmed; {format_count(len(run.unreviewed_findings), 'finding')} to rule on."
    else:
        return "No shortcut was found."
    if not isinstance(run, AuditArtifacts) or not run.has_trained_repair:
        return f"{summary}."
    results = run.comparison.results[run.featured_method]
    return f"{summary}, and {summarize_repair(results, run.is_repaired, run.criterion)}."


def summarize_repair(results: Mapping[str, SetResult], recommended: bool, criterion: Criterion | None = None) -> str:
    """Describe a repair's `results`. Validation rows decide `recommended` by `criterion`; test rows must confirm it."""
    if not recommended:
        set_name, metric = criterion[:2] if criterion else (VALIDATION_COUNTER, "accuracy")
        if set_name in results and assess_change(results[set_name], metric) in _IMPROVEMENTS:
            return "the repair did not help without doing harm"
        has_counter_set = bool({COUNTER, VALIDATION_COUNTER} & results.keys())
        return "the repair did not help" if has_counter_set else "the repair was not shown to help"
    assessments = {assess_change(results[name], metric) for name, metric in list_confirming_metrics(results, criterion)}
    if not assessments & _IMPROVEMENTS or Assessment.LOSS in assessments:
        return "the test rows do not confirm that the repair helped"
    has_cost = assess_change(results[_select_clean_set(results)]) == Assessment.LOSS
    caveat = "" if Assessment.GAIN in assessments else ", though no more than extra training does"
    return f"the repair helped{', at a cost in ordinary accuracy' * has_cost}{caveat}"


def list_next_steps(run: DiagnosisArtifacts, outcome: Outcome | None = None) -> list[str]:
    """Say what the reader of `run` should do. A completed audit has an `outcome`."""
    steps = list(_list_model_steps(run, outcome)) if isinstance(run, AuditArtifacts) and outcome else []
    if unreviewed_count := len(run.unreviewed_findings):
        steps.append(
            f"The model relies on {format_count(unreviewed_count, 'feature')} that may or may not be proper evidence. "
            f"Rule on {'it' if unreviewed_count == 1 else 'them'} in verdicts.yaml; only shortcuts are repaired."
        )
    return steps


def describe_reference(audit: AuditArtifacts) -> str:
    """Compare the model that `audit` recommends with the task's simple reference model."""
    # The reference model uses the shortcuts too, so only rows without them give a fair comparison.
    clean_set = _select_clean_set(audit.comparison.results[BASELINE])
    best, reference = (
        audit.get_accuracy(model, clean_set) for model in (audit.comparison.recommended, audit.reference_name)
    )
    rows = "test rows right" + " with the shortcuts removed" * (clean_set == WITHOUT_SHORTCUTS)
    return (
        f"The recommended model gets {best:.1%} of {rows}{' (possibly seen)' * audit.settings.test_possibly_seen}; "
        f"{audit.report_strings.reference} gets {reference:.1%}{', which is no worse' if reference >= best else ''}."
    )


def describe_missing_counter_rows(audit: AuditArtifacts) -> str:
    """Say how many shortcuts of `audit` no counter set tests; empty if there are none. It names no feature."""
    if not (count := sum(not finding.tie.feature.can_insert for finding in audit.shortcuts)):
        return ""
    cause = f"{format_count(count, 'shortcut')} cannot be inserted into a row without risk to its label"
    if COUNTER in audit.comparison.results[BASELINE]:
        return f"{cause}, so the counter set omits {'it' if count == 1 else 'them'}."
    return f"{cause}, so there is no counter set."


def _select_clean_set(results: Mapping[str, SetResult]) -> str:
    return WITHOUT_SHORTCUTS if WITHOUT_SHORTCUTS in results else MAIN_TEST


def _list_model_steps(audit: AuditArtifacts, outcome: Outcome) -> Iterator[str]:
    advice, reason = "Use the repaired" if audit.is_repaired else "Keep the original", audit.comparison.reason
    yield f"{advice} model, which is in {paths.BEST}. {reason} {list_definitions(reason)}".strip()
    if audit.settings.test_possibly_seen:
        yield POSSIBLY_SEEN_WARNING
    harmed_sets = [
        name
        for name, changes in outcome.test_sets.items()
        if any(change.assessment == Assessment.LOSS for change in changes.values())
    ]
    if audit.is_repaired and harmed_sets:
        yield f"First weigh its clear loss on {', '.join(harmed_sets)}; compare.constraints can limit that."
    if audit.shortcuts and not audit.is_repaired and EXTRA_EXAMPLES in get_task(audit.settings).repair_methods:
        yield "Label more rows on which a shortcut misleads, and pass them as repair.extra_examples."
    if flipped_count := audit.count_flipped_rows(method := audit.featured_method):
        added_rows = f"{format_count(flipped_count, 'row')} with {audit.report_strings.changed_label}"
        yield f"The repair ({method}) added {added_rows}; read some of them."
