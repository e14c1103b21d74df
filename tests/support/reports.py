"""Constructed diagnoses and audits, for tests of the renderers."""

from dataclasses import replace

from spurless.attribution.results import Attributions, Explanation, Importance
from spurless.config.label_descriptions import LabelDescriptions, merge_label_descriptions
from spurless.config.objective import list_named_metrics
from spurless.data.dataset import Provenance
from spurless.diagnosis.groups import estimate_harm
from spurless.diagnosis.results import (
    Diagnosis,
    Effect,
    EnsembleStatistics,
    Excerpt,
    Group,
    Interventions,
    RelevanceJudgment,
    TermEvidence,
)
from spurless.evaluation.metrics import summarize_predictions
from spurless.evaluation.predictions import Prediction
from spurless.evaluation.recommendation import Comparison, recommend_model
from spurless.evaluation.repair_examples import RepairExamples, select_repair_examples
from spurless.evaluation.strength import choose_strength
from spurless.features.clusters import Cluster
from spurless.features.concepts import Concept
from spurless.features.metadata import Metadata
from spurless.features.pairs import OneSide
from spurless.features.patterns import Pattern
from spurless.features.text_form import Casing
from spurless.report.artifacts import AuditArtifacts, DiagnosisArtifacts, drop_gains_on_seen_rows
from spurless.report.page import render_page
from spurless.report.verdict_file import read_verdict_lines
from spurless.tasks.challenge_sets import get_group_name
from spurless.tasks.registry import get_task
from spurless.text.tokenization import find_tokens
from spurless.text_metrics.results import GenerationQuality, TextScores
from spurless.training.record import TrainingRecord
from spurless.training.spec import TrainingSpec
from tests.support.findings import make_finding
from tests.support.rows import make_row, make_settings

MARKUP = '</script><img src=x onerror="alert(1)">'
CLUSTER_TERMS = ("otter", "007", "no", *(f"animal{index}" for index in range(8)), "zebra")
_RECORD = TrainingRecord(100, 10, 10, 0, "fp32", [], False)
_EXPLAINED_ROW = make_row("an otter swims")
_LABELS = ("negative", "positive")
_SOURCE = make_row("it doesn\u2019t work")
LINK = make_finding(Pattern("link", expression=r"https://\S+"), verdict="shortcut")


def make_harm_fields(misled_accuracy):
    """Return the `groups` and `harm` of 1,000 rows, of which 50 are misled and have `misled_accuracy`."""
    groups = [
        Group("negative", "absent", 400, 0.9, 0.87, 0.93),
        Group("negative", "disagrees", 50, misled_accuracy, misled_accuracy - 0.1, misled_accuracy + 0.05),
        Group("positive", "absent", 300, 0.85, 0.8, 0.89),
        Group("positive", "agrees", 150, 0.98, 0.94, 0.99),
        Group(None, "absent", 100, 0.7, 0.6, 0.78),
    ]
    return {"groups": groups, "harm": estimate_harm(groups)}


def make_findings_by_kind():
    """Return one finding of each kind. The concept's terms contain markup and a control character."""
    shortcut = {"verdict": "shortcut", "judge": RelevanceJudgment("irrelevant", "It is form.", by="default")}
    not_judged = {"relied_on": False, "judge": RelevanceJudgment("unsure", "Not judged.", by="nobody")}
    term = TermEvidence(3, "positive", 1.0)
    concept_terms = {MARKUP: replace(term, label=MARKUP), "unseen\x1b": TermEvidence(0, None, 0)}
    cluster_terms = dict.fromkeys(CLUSTER_TERMS, term) | {"no": replace(term, cost=Effect(0.25, 0.1, 0.4, 16))}
    one_side = OneSide("the second text alone", 1, labels=("positive",), weights=(("", (0,)), ("asleep", (1,))))
    findings = [
        make_finding(Concept("teams", terms=tuple(concept_terms)), terms=concept_terms, **make_harm_fields(0.5)),
        make_finding(one_side, terms={"asleep": term}, **shortcut, **make_harm_fields(0.7)),
        make_finding(
            Cluster("otter, zebra", terms=CLUSTER_TERMS, anchor="otter"),
            verdict="shortcut",
            terms=cluster_terms,
            explained_rows=[_EXPLAINED_ROW.id],
            importance_share=0.62,
            **make_harm_fields(0.3),
        ),
        make_finding(Casing("uppercase"), examples=[Excerpt("", "", "ALL CAPITALS", "positive")], **shortcut),
        make_finding("tablet", **not_judged, **make_harm_fields(0.94)),
        make_finding(
            Metadata("source=web", column="source", value="web"),
            evidence="observed",
            cost=0.0,
            interventions={"minilm": Interventions(None, None, None)},
            **not_judged,
            **make_harm_fields(0.8),
        ),
    ]
    return {finding.kind: finding for finding in findings}


def create_diagnosis(findings, overrides=None):
    """Return a diagnosis with `findings`, under the default settings with `overrides`."""
    explanation = Explanation(_EXPLAINED_ROW.id, {"ig": Importance([0.0, 1.0, -0.5])}, {})
    return DiagnosisArtifacts(
        settings=make_settings(overrides or {}),
        provenance=Provenance("reviews", None, None, {"train": 100, "validation": 20, "test": 20}, "at random", [], []),
        findings=list(findings),
        diagnosis=Diagnosis(EnsembleStatistics({}, {}), []),
        previous=None,
        training={"minilm": _RECORD},
        explained_rows=[_EXPLAINED_ROW],
        attributions={"minilm": Attributions({}, [explanation])},
    )


def create_audit(run, new_row_count=10, set_names=("test", "validation")):
    """Complete the diagnosis `run`. Each method adds `new_row_count` rows, and no model errs on `set_names`."""
    methods = run.settings.repair.compared_methods
    controls = [f"controls.{method}" for method in methods if new_row_count]
    predictions = [
        Prediction(model, name, f"{label}{index}", None, f"{label}, no shortcut", label, label, True, 0.9)
        for model in ("baseline", *methods, *controls, get_task(run.settings).reference_name)
        for name in set_names
        for label in _LABELS
        for index in range(40)
    ]
    results = summarize_predictions(predictions, run.settings.compare, 0, methods)
    validation = [row for row in predictions if (row.model, row.set) == ("baseline", "validation")]
    curve = choose_strength({0: validation, 1.0: validation}, run.settings, False)
    new_rows = [_SOURCE.derive_example((f"{_SOURCE.texts[0]} word{n}",), "inserted") for n in range(new_row_count)]
    return _complete_audit(run, Comparison("baseline", "", results), TrainingSpec(new_rows), curve, RepairExamples())


def make_link_rows(text="a review"):
    """Return 200 positive and 100 negative rows with a link, and 100 of each label without one."""
    kinds = [("positive", " https://a.example")] * 2 + [("negative", " https://a.example")]
    kinds += [(label, "") for label in _LABELS]
    return [
        make_row(f"{text} {index}{link}", label=label, row_id=f"{index}-{kind_index}")
        for kind_index, (label, link) in enumerate(kinds)
        for index in range(100)
    ]


def predict_link_rows(rows, model, set_name, misled_errors, other_errors=0, repeat=0):
    """Predict `make_link_rows()`, with `misled_errors` where the link misleads and `other_errors` where it does not."""
    predictions = []
    for row in rows:
        group, index = get_group_name(row, [LINK.tie]), int(row.id.partition("-")[0])
        error_count = {"negative, shortcut disagrees": misled_errors, "positive, no shortcut": other_errors}
        is_correct = index >= error_count.get(group, 0)
        probability = (0.6 if is_correct else 0.1) + index / 300
        label = row.label if is_correct else next(label for label in _LABELS if label != row.label)
        probabilities = tuple(probability if label == row.label else 1 - probability for label in _LABELS)
        fields = {"repeat": repeat, "labels": _LABELS, "probabilities": probabilities}
        predictions.append(
            Prediction(model, set_name, row.id, None, group, row.label, label, is_correct, probability, **fields)
        )
    return predictions


def create_link_audit(overrides=None, errors=None, spec=None, text="a review"):
    """Return an audit whose loss-only repair of `LINK` is selected by the real rules. Its rows start with `text`.

    `errors` overrides the error counts of `predict_link_rows`, by (model, set) or by (model, set, seed offset).
    """
    run = create_diagnosis([LINK], {"compare.resamples": 200} | (overrides or {}))
    descriptions = merge_label_descriptions(LabelDescriptions(), run.settings.task, _LABELS)
    run, settings, rows = replace(run, label_descriptions=descriptions), run.settings, make_link_rows(text)
    named_metrics, errors = list_named_metrics(settings), errors or {}
    halves = [f"selection-{name}" for name, _ in named_metrics if name in settings.tests]
    selection_sets = ["validation", "validation_without_shortcuts", *halves]
    default_errors = {"baseline": (50, 2), "auto": (10, 4), "controls.auto": (48, 2), "tfidf": (60, 9)}
    predictions = []
    for repeat in (0, *settings.repair.more_seeds):
        for model, counts in default_errors.items():
            for name in dict.fromkeys(["test", "without_shortcuts", "counter", *settings.tests, *selection_sets]):
                set_counts = errors.get((model, name), (5, 5) if name.endswith("without_shortcuts") else counts)
                predictions += predict_link_rows(
                    rows, model, name, *errors.get((model, name, repeat), set_counts), repeat
                )
    by_strength = {
        strength: [row for row in predictions if row.model == model and row.set in selection_sets and not row.repeat]
        for strength, model in ((0, "baseline"), (0.3, "controls.auto"), (0.6, "auto"))
    }
    results = summarize_predictions(predictions, settings.compare, 0, ["auto"], named_metrics)
    comparison = recommend_model(results, predictions, settings, ["auto"])
    if settings.test_possibly_seen:
        comparison = replace(comparison, results=drop_gains_on_seen_rows(results))
    selection = select_repair_examples(rows, predictions, [LINK.tie], "auto", 0)
    selection = replace(selection, examples=list(map(_add_importance, selection.examples)))
    spec = spec or TrainingSpec(logit_offsets={_SOURCE.id: {"positive": 1.0}})
    return _complete_audit(run, comparison, spec, choose_strength(by_strength, settings, False), selection)


def _add_importance(example):
    """The baseline weighs the last word of `example` against its label, and the repair the first in favour."""
    zeros = [0.0] * (len(find_tokens(example.row.texts)) - 1)
    scores = {"baseline": [*zeros, -1.0], "auto": [1.0, *zeros]}
    return replace(
        example, importance={name: dict.fromkeys(("ig", "lime"), Importance(scores[name])) for name in scores}
    )


def _complete_audit(run, comparison, spec, curve, repair_examples):
    methods = run.settings.repair.compared_methods
    return AuditArtifacts(
        **vars(run),
        comparison=comparison,
        retraining=dict.fromkeys(methods, replace(_RECORD, from_baseline=True)),
        specs=dict.fromkeys(methods, spec),
        curves={} if spec.is_empty else dict.fromkeys(methods, curve),
        attempts={},
        quality=dict.fromkeys(methods, GenerationQuality(TextScores(), None)),
        source_rows={_SOURCE.id: _SOURCE},
        attention={},
        repair_examples=repair_examples,
    )


def write_report(directory, run, verdict_text):
    """Render `run` into `directory` as if verdicts.yaml held `verdict_text`, and return the page's path."""
    (directory / "verdicts.yaml").write_text(verdict_text, encoding="utf-8")
    run = replace(run, verdict_lines=read_verdict_lines(directory / "verdicts.yaml"))
    (directory / "report.html").write_text(render_page(run), encoding="utf-8")
    return directory / "report.html"
