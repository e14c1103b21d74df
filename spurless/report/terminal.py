"""The terminal summaries of an audit."""

from spurless.config.settings import BASELINE
from spurless.diagnosis.results import Finding
from spurless.report import conclusion, finding_text
from spurless.report.artifacts import AuditArtifacts, DiagnosisArtifacts
from spurless.report.outcome import build_outcome
from spurless.text.escaping import escape_control_characters

_MAX_LISTED_FINDINGS, _MAX_NAMED_SHORTCUTS, _MAX_EXAMPLE_LENGTH = 10, 3, 200


def format_findings(run: DiagnosisArtifacts) -> str:
    """Summarize the findings of `run` and their changes since the previous audit."""
    counts = ", ".join(f"{count} {verdict}" for verdict, count in run.verdict_counts.items())
    lines = [f"{run.provenance.name}: {conclusion.format_count(len(run.findings), 'feature')} tested ({counts})."]
    lines += [_format_shortcut(finding, run.has_text_pairs) for finding in run.shortcuts[:_MAX_LISTED_FINDINGS]]
    if omitted := run.shortcuts[_MAX_LISTED_FINDINGS:]:
        lines.append(f"  and {len(omitted):,} more, which the report lists")
    names_by_title = {"Relied on but undecided": [finding.phrase for finding in run.unreviewed_findings]}
    lines += _format_name_lists(names_by_title | _list_changed_names(run))
    if fraction := run.truncated_fraction:
        lines.append(f"{fraction:.1%} of training texts are longer than the model reads, and are cut short.")
    return escape_control_characters("\n".join([*lines, *run.diagnosis.notes]))


def format_outcome(audit: AuditArtifacts) -> str:
    """Summarize the first screen of the report of `audit`, with one line for each fact."""
    outcome = build_outcome(audit)
    shortcuts = [finding_text.describe_feature(finding, audit.has_text_pairs) for finding in audit.shortcuts]
    omitted = f"; and {len(shortcuts[_MAX_NAMED_SHORTCUTS:]):,} more" if shortcuts[_MAX_NAMED_SHORTCUTS:] else ""
    yields = {method: text for method, text in audit.attempt_summaries.items() if method not in audit.trained_methods}
    sections = {
        "Shortcuts": ["; ".join(shortcuts[:_MAX_NAMED_SHORTCUTS]) + omitted],
        "Example": [_format_example(audit)],
        "Gain": [str(change) for change in outcome.gains],
        "Cost": [*map(str, outcome.costs), *outcome.recall_losses],
        "Your tests": [
            f"{name}: {'; '.join(map(str, changes.values()))}" for name, changes in outcome.test_sets.items()
        ],
        "Note": [
            *(f"{method} had {summary}." for method, summary in yields.items()),
            conclusion.describe_missing_counter_rows(audit),
            conclusion.describe_reference(audit),
        ],
        "Next": conclusion.list_next_steps(audit, outcome),
    }
    lines = [
        f"{'' if index else title + ':':12}{line}"
        for title, section in sections.items()
        for index, line in enumerate(filter(None, section))
    ]
    return escape_control_characters("\n".join([conclusion.format_headline(audit), *lines]))


def format_summary(audit: AuditArtifacts) -> str:
    """Summarize the changes since the previous audit and the outcome of `audit`, without the findings' evidence."""
    lines = [*_format_name_lists(_list_changed_names(audit)), *audit.diagnosis.notes, format_outcome(audit)]
    return escape_control_characters("\n".join(lines))


def _list_changed_names(run: DiagnosisArtifacts) -> dict[str, list[str]]:
    if not run.previous:
        return {}
    new_findings = run.changes.new_shortcuts + run.changes.new_undecided
    return {
        f"New since {run.previous.experiment}": [finding.phrase for finding in new_findings],
        "Gone": [entry.phrase for entry in run.changes.resolved],
        "Not shown to be gone": [entry.phrase for entry in run.changes.unresolved],
    }


def _format_name_lists(names_by_title: dict[str, list[str]]) -> list[str]:
    return [
        f"{title} ({len(names)}): {finding_text.format_truncated_list(names, _MAX_LISTED_FINDINGS, repr)}"
        for title, names in names_by_title.items()
        if names
    ]


def _format_example(audit: AuditArtifacts) -> str:
    if not (example := audit.misled_example):
        return ""
    text = " ‖ ".join(example.row.texts)
    excerpt = text if len(text) <= _MAX_EXAMPLE_LENGTH else f"{text[:_MAX_EXAMPLE_LENGTH]}…"
    answers = ", ".join(
        f"the {'original' if model == BASELINE else 'repaired'} model says {audit.format_answer(example, model)!r}"
        for model in example.predictions
    )
    return f"{excerpt!r} is {audit.format_label(audit.report_strings.format_target(example.row))}; {answers}."


def _format_shortcut(finding: Finding, has_text_pairs: bool) -> str:
    """Return one line for the observed harm of `finding`, and one for the evidence from edits."""
    title, segment = finding.tie.feature.text, finding_text.format_segment(finding, has_text_pairs)
    is_title_redundant = finding.kind == "phrase" or finding.phrase.endswith(f":{title}")
    name = " ".join(filter(None, (repr(finding.phrase), "" if is_title_redundant else f"({title})", segment)))
    return (
        f"  shortcut {name} -> {finding_text.format_labels(finding, repr)}: "
        f"{finding_text.describe_worst_group(finding)}\n"
        f"    in {finding.association.coverage:.1%} of rows; {finding_text.describe_reliance(finding)}"
    )
