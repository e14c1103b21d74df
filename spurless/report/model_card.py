"""The model card, models/best/README.md. It is shared with the model, so it quotes no rows and names no features."""

from collections import Counter
from pathlib import PurePath

from spurless.config.schema import SCRATCH
from spurless.config.settings import BASELINE, COUNTER, MAIN_TEST, WITHOUT_SHORTCUTS
from spurless.report import conclusion, repair_text
from spurless.report.artifacts import AuditArtifacts
from spurless.report.outcome import build_outcome
from spurless.text.escaping import escape_markdown


def render_model_card(audit: AuditArtifacts) -> str:
    """Render the Markdown card of the model that `audit` recommends."""
    recommended = audit.comparison.recommended
    results, set_names = audit.comparison.results[recommended], (MAIN_TEST, WITHOUT_SHORTCUTS, *audit.settings.tests)
    sets = [name for name in dict.fromkeys((*set_names, COUNTER)) if name in results]
    table = [["Accuracy", *sets], ["---"] * (len(sets) + 1)]
    for model in dict.fromkeys((recommended, BASELINE, audit.reference_name)):
        title = f"{model} (this model)" if model == recommended else model
        table.append([title, *(f"{audit.get_accuracy(model, name):.1%}" for name in sets)])
    labels = ", ".join(escape_markdown(audit.format_label(label)) for label in results[MAIN_TEST].class_accuracy)
    undecided_count = sum(finding.verdict == "undecided" and finding.relied_on for finding in audit.findings)
    paragraphs = [
        audit.report_strings.card_header,
        f"# {audit.report_strings.model} for {escape_markdown(audit.provenance.name)}",
        escape_markdown(audit.settings.task.description or ""),
        f"Audited by spurless. {conclusion.format_headline(audit)} {_describe_training(audit)}",
        _describe_shortcuts(audit),
        _describe_outcome(audit),
        f"Tested labels: {labels}.",
        audit.report_strings.usage,
        "\n".join(f"| {' | '.join(row)} |" for row in table),
        f"`test` has {results[MAIN_TEST].rows:,} rows. "
        + (f"`{WITHOUT_SHORTCUTS}` is `test` with the shortcuts removed. " if WITHOUT_SHORTCUTS in sets else "")
        + (f"`counter` {audit.report_strings.counter_note}. " if COUNTER in sets else "")
        + (conclusion.POSSIBLY_SEEN_WARNING if audit.settings.test_possibly_seen else ""),
        f"Limits: the table comes from one training seed. {audit.truncated_fraction:.1%} of training texts were "
        "cut short. The audit tests phrases, sets of terms, patterns and properties of pairs, and misses any other "
        f"shortcut. It left {conclusion.format_count(undecided_count, 'feature')} that the model "
        "relies on undecided. The base model's licence applies.",
    ]
    return "\n\n".join(filter(None, map(str.strip, paragraphs))) + "\n"


def _describe_shortcuts(audit: AuditArtifacts) -> str:
    """Count the shortcuts of `audit` by kind; empty if there are none."""
    counts = Counter(finding.kind for finding in audit.shortcuts)
    kinds = ", ".join(conclusion.format_count(count, f"{kind} feature") for kind, count in counts.most_common())
    model = "Before the repair, the model had" if audit.is_repaired else "This model has"
    return f"{model} these shortcuts: {kinds}. {conclusion.describe_missing_counter_rows(audit)}" if counts else ""


def _describe_outcome(audit: AuditArtifacts) -> str:
    """List what the repair that `audit` recommends gained and cost; empty if it recommends the baseline."""
    if not audit.is_repaired:
        return ""
    outcome = build_outcome(audit)
    items = [f"{change}. {change.note}" for change in (*outcome.gains, *outcome.costs)] + outcome.recall_losses
    items += [f"{name}: {'; '.join(map(str, changes.values()))}." for name, changes in outcome.test_sets.items()]
    return "Before → after the repair:\n\n" + "\n".join(f"- {escape_markdown(item)}" for item in items)


def _describe_training(audit: AuditArtifacts) -> str:
    """Describe how the model that `audit` recommends was trained."""
    member, method = audit.settings.audited_member, audit.comparison.recommended
    path = PurePath(member.model)
    base = escape_markdown(path.name if path.is_absolute() else member.model)
    if member.model == SCRATCH:
        base = "a solver from scratch"
    rows = f"all {audit.provenance.rows['train']:,} training rows"
    if not audit.is_repaired:
        return f"This is {base}, unchanged." if member.trained else f"This is {base}, fine-tuned on {rows}."
    record = audit.retraining[method]
    repair = f"the repair `{method}`, which {repair_text.describe_spec(audit, method)}"
    if record.from_baseline:
        start = base if member.trained else f"{base}, fine-tuned on {rows}"
        layers = f" above its lowest {conclusion.format_count(record.frozen_layers, 'layer')}" * bool(
            record.frozen_layers
        )
        training = f"{start}, then trained{layers} for {record.step_budget:,} steps with {repair}"
    else:
        training = f"{base}, fine-tuned on {audit.provenance.rows['train']:,} training rows with {repair}"
    return f"This is {training}. {repair_text.describe_strength(audit.curves[method].chosen)}"
