"""The report: one self-contained HTML file."""

import base64
import hashlib
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from spurless.attribution.results import COMBINED, Importance, normalize_scores_by_method
from spurless.config.settings import Settings
from spurless.examples import Example
from spurless.features.pairs import OneSide
from spurless.features.spans import TermSet
from spurless.repair.results import Attempt
from spurless.report import conclusion, finding_text, labels, repair_text, titles
from spurless.report.artifacts import AuditArtifacts, DiagnosisArtifacts
from spurless.report.curve_chart import build_charts
from spurless.report.markup import WeightedText, diff_rows, highlight_words, mark_features
from spurless.report.outcome import build_outcome
from spurless.report.verdict_file import format_entry_prefix

_MAX_FLIPS, _MAX_CHANGED_ROWS = 200, 5000
# The `params` of the stages `early_report` and `report` in dvc.yaml. Any other setting could be stale on the page.
_DIAGNOSIS_PARAMS = (
    *("seed", "precision", "task", "data", "tests", "ensemble", "train"),
    *("features", "candidates", "attribute", "intervene", "judge", "diagnose", "repair.member"),
)
_REPORT_PARAMS = (*_DIAGNOSIS_PARAMS, "perturb", "language_model", "coba", "repair", "evaluate", "compare")


def render_page(run: DiagnosisArtifacts) -> str:
    """Render `run`, a completed audit or only its diagnosis, as HTML."""
    audit = run if isinstance(run, AuditArtifacts) else None
    outcome = build_outcome(audit) if audit else None
    environment = Environment(
        loader=PackageLoader("spurless.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "percent": lambda fraction, digits=1: f"{100 * fraction:z.{digits}f}%",
        "points": lambda fraction: f"{100 * fraction:+.1f}",
        "number": lambda count: f"{count:,}",
        "count_of": conclusion.format_count,
        "verdict_entry_prefix": format_entry_prefix,
        "labels_of": finding_text.format_labels,
        "segment_of": finding_text.format_segment,
        "all_terms_of": finding_text.list_all_terms,
        "worst_group": finding_text.find_worst_group,
        "feature_name": partial(finding_text.describe_feature, has_text_pairs=run.has_text_pairs),
        "label_description": partial(labels.describe_label, descriptions=run.label_descriptions),
        "group_parts": labels.split_group_name,
        "definitions": titles.list_definitions,
    }
    if audit:
        environment.filters["model_title"] = partial(titles.format_model_title, audit)
        environment.filters["set_title"] = partial(titles.format_set_title, audit)
    environment.tests["term_set"] = lambda feature: isinstance(feature, TermSet)
    environment.tests["one_side"] = lambda feature: isinstance(feature, OneSide)
    environment.tests["with_opposing_values"] = finding_text.has_opposing_values
    templates = files("spurless.report") / "templates"
    script, style = ((templates / name).read_text("utf-8") for name in ("page.js", "page.css"))
    return environment.get_template("page.html.jinja").render(
        run=run,
        is_complete=audit is not None,
        headline=conclusion.format_headline(run),
        next_steps=conclusion.list_next_steps(run, outcome),
        outcome=outcome,
        **(_build_repair_context(audit) if audit else {}),
        highlights=_build_highlights(run),
        changed_rows=_diff_changed_rows(audit) if audit else [],
        max_changed_rows=_MAX_CHANGED_ROWS,
        flips=_select_flips(audit) if audit else {},
        settings_json=_format_settings(run.settings, _REPORT_PARAMS if audit else _DIAGNOSIS_PARAMS),
        verdict_lines=[asdict(line) for line in run.verdict_lines],
        style=style,
        script=script,
        # The Content-Security-Policy allows only this script, whatever a user's text contains.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _build_highlights(run: DiagnosisArtifacts) -> dict[str, dict[str, dict[str, list[WeightedText]]]]:
    """Return the weighted spans by row id, member and attribution method."""
    rows = {row.id: row for row in run.explained_rows}
    highlights: dict[str, dict[str, dict[str, list[WeightedText]]]] = {row_id: {} for row_id in rows}
    for member, results in run.attributions.items():
        for explanation in results.explanations:
            row = rows[explanation.row_id]
            highlights[row.id][member] = _highlight_methods(row, explanation.importance)
    return highlights


def _highlight_methods(row: Example, importance: dict[str, Importance]) -> dict[str, list[WeightedText]]:
    scores_by_method = normalize_scores_by_method(importance)
    return {method: highlight_words(row, scores) for method, scores in scores_by_method.items() if method != COMBINED}


def _build_repair_context(audit: AuditArtifacts) -> dict[str, Any]:
    """Return the template variables that only a completed audit has."""
    example, method = audit.misled_example, audit.featured_method
    findings = audit.get_findings(example.shortcuts if example else ())
    return {
        "notes": [
            *filter(None, [conclusion.describe_reference(audit), conclusion.describe_missing_counter_rows(audit)])
        ],
        "example_spans": mark_features(example.row, [finding.tie.feature for finding in findings]) if example else [],
        "example_highlights": [
            {model: _highlight_methods(item.row, importance) for model, importance in item.importance.items()}
            for item in audit.repair_examples.examples
        ],
        "charts": build_charts(audit),
        "spec_texts": {name: repair_text.describe_spec(audit, name) for name in audit.trained_methods},
        "strength_text": repair_text.describe_strength(audit.curves[method].chosen) if audit.has_trained_repair else "",
    }


def _diff_changed_rows(audit: AuditArtifacts) -> list[Any]:
    new_rows = audit.new_rows.get(audit.featured_method, [])
    pairs = [(audit.source_rows.get(row.source_id or "", row), row) for row in new_rows]
    changed = [(source, row) for source, row in pairs if row.texts != source.texts][:_MAX_CHANGED_ROWS]
    format_target = audit.report_strings.format_target
    return [(" → ".join(dict.fromkeys(map(format_target, pair))), diff_rows(*pair)) for pair in changed]


def _select_flips(audit: AuditArtifacts) -> dict[str, list[Attempt]]:
    """Return the label-flipping attempts by method. Identical lists, as of `coba` and `coba_rebalance`, appear once."""
    flips_by_method: dict[str, list[Attempt]] = {}
    for method, attempts in audit.attempts.items():
        flips = [attempt for attempt in attempts if attempt.flips_label and attempt.before][:_MAX_FLIPS]
        if flips and flips not in flips_by_method.values():
            flips_by_method[method] = flips
    return flips_by_method


def _format_settings(settings: Settings, params: tuple[str, ...]) -> str:
    """Serialize the sections and `section.key` entries in `params` as JSON, without network addresses."""
    included: dict[str, Any] = {}
    for section, _, key in (param.partition(".") for param in params):
        included[section] = True if section in params else {*included.get(section, ()), key}
    return settings.model_dump_json(indent=2, include=included, exclude={"language_model": {"url"}})
