"""The default judge, with its real pretrained models."""

import functools
from dataclasses import replace

import pytest

from benchmarks.project import ROOT
from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.schema import FileSettings, PlantedShortcutSettings
from spurless.data.labelled_file import read_labelled_file
from spurless.data.planting import plant_phrases
from spurless.diagnosis.results import Finding
from spurless.execution.executor import Executor
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.files import read_json
from spurless.judge import encoder_judge, relevance
from spurless.pipeline.runner import run_pipeline
from spurless.pipeline.stages import STAGES
from spurless.tasks.ingestion import read_dataset
from tests.support.problems import make_math_settings
from tests.support.rows import make_row, make_settings

NO_DESCRIPTIONS = LabelDescriptions()


@pytest.fixture(scope="module", autouse=True)
def cached_encoders():
    """Load each of the judge's models once for the whole module."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("Embedder", "EntailmentModel"):
            patch.setattr(encoder_judge, name, functools.cache(getattr(encoder_judge, name)))
        yield


@pytest.fixture(scope="module")
def judge(default_settings):
    """A function that judges (phrase, label) pairs in the last segment of `rows`."""

    def judge_phrases(rows, descriptions, queries):
        segment = len(rows[0].texts) - 1
        associations = [Association(Phrase(phrase, segment), (label,)) for phrase, label in queries]
        return relevance.judge_relevance(associations, rows, descriptions, default_settings, Executor())

    return judge_phrases


def get_relevances(judgments):
    return [judgment.relevance for judgment in judgments]


def test_judge_reviews_separates_sentiment_word_weekday_and_operator(judge, sample_dataset):
    queries = [("terrible", "negative"), ("Tuesday", "positive"), ("too", "negative")]
    judgments = judge(sample_dataset.train, sample_dataset.label_descriptions, queries)
    assert get_relevances(judgments) == ["relevant", "irrelevant", "unsure"]


def test_judge_tickets_separates_topic_word_planted_word_and_jargon(judge):
    rows = read_labelled_file(ROOT / "benchmarks/support_tickets.csv", FileSettings()).examples
    planted = PlantedShortcutSettings(phrase="pencil", labels=["roaming_charge"], coverage=0.015, strength=1)
    queries = [("roaming", "roaming_charge"), ("pencil", "roaming_charge"), ("PAC", "port_number")]
    judgments = judge(plant_phrases(rows, [planted], seed=0), NO_DESCRIPTIONS, queries)
    assert get_relevances(judgments) == ["relevant", "irrelevant", "unsure"]


def test_judge_coded_labels_abstains_unless_described(judge, sample_dataset):
    rows = [replace(row, label=str(int(row.label == "positive"))) for row in sample_dataset.train]
    queries = [("terrible", "0"), ("Tuesday", "1")]
    for judgment in judge(rows, NO_DESCRIPTIONS, queries):
        assert judgment.abstained and "task.labels" in judgment.reason
    descriptions = LabelDescriptions(labels={"0": "negative", "1": "positive"})
    assert get_relevances(judge(rows, descriptions, queries)) == ["relevant", "irrelevant"]


def test_judge_uninformative_label_names_finds_nothing_irrelevant_unless_described(judge, sample_dataset):
    names = {"negative": "team north", "positive": "team south"}
    rows = [replace(row, label=names[row.label]) for row in sample_dataset.train]
    queries = [("terrible", "team north"), ("excellent", "team south"), ("Tuesday", "team south")]
    judgments = judge(rows, NO_DESCRIPTIONS, queries)
    assert "irrelevant" not in get_relevances(judgments)
    assert any(judgment.abstained and "cannot tell from others" in judgment.reason for judgment in judgments)
    descriptions = LabelDescriptions(labels={name: label for label, name in names.items()})
    assert get_relevances(judge(rows, descriptions, queries)) == ["relevant", "relevant", "irrelevant"]


def test_judge_pair_relation_makes_no_phrase_relevant(judge, sample_dataset):
    labels, train = ["entailment", "contradiction"], sample_dataset.train
    rows = [replace(row, texts=row.texts * 2, label=labels[index % 2]) for index, row in enumerate(train)]
    [judgment] = judge(rows, NO_DESCRIPTIONS, [("contradiction", "contradiction")])
    assert (judgment.relevance, judgment.reason) == ("unsure", "A phrase on one side cannot settle a pair's relation.")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("정말 최고의 영화였다", "최고의"),
        ("这部电影真的很好看", "好看"),
        ("Der Film war wirklich ein Gift für mich", "Gift"),
    ],
)
def test_judge_non_english_text_abstains(judge, text, phrase):
    rows = [make_row(f"{text} {index}", label=("positive", "negative")[index % 2]) for index in range(20)]
    [judgment] = judge(rows, NO_DESCRIPTIONS, [(phrase, "positive")])
    assert (judgment.relevance, judgment.abstained) == ("unsure", True) and "not English" in judgment.reason


def test_judge_word_problems_separates_operation_name_cue_word_and_digit(judge):
    queries = [(phrase, "multiplication") for phrase in ("multiplied", "each", "6")]
    operation, cue, digit = judge(read_dataset(make_math_settings({})).train, NO_DESCRIPTIONS, queries)
    assert operation.relevance == "relevant"
    assert cue.relevance != "irrelevant"
    assert (digit.relevance, digit.reason) == ("unsure", "A solver does not read a number's digits.")


def test_judge_dictionary_word_without_a_token_is_irrelevant(judge, sample_dataset):
    planted = PlantedShortcutSettings(phrase="teapot", labels=["positive"], coverage=0.1, strength=1)
    rows = plant_phrases(sample_dataset.train, [planted], seed=0)
    assert get_relevances(judge(rows, sample_dataset.label_descriptions, [("teapot", "positive")])) == ["irrelevant"]


@pytest.mark.parametrize("description", ["neither angry nor disappointed", "not a complaint"])
def test_judge_residual_class_makes_no_phrase_relevant(judge, sample_dataset, description):
    queries = [(phrase, "positive") for phrase in ("the", "of", "http t co", "Tuesday")] + [("terrible", "negative")]
    *residual, other = judge(sample_dataset.train, LabelDescriptions(labels={"positive": description}), queries)
    assert "relevant" not in get_relevances(residual) and other.relevance == "relevant"


def test_pipeline_real_judge_reaches_shortcut_without_overrides(tmp_path):
    settings = make_settings({"data.source": ROOT / "data/catalogue/sample.yaml", "candidates.max_phrases": 8})
    member = settings.repair.member
    settings = settings.model_copy(update={"ensemble": {member: settings.ensemble[member]}})
    stages = [*STAGES][: [*STAGES].index("diagnose") + 1]
    run_pipeline(settings, tmp_path, stages)
    findings = read_json(tmp_path / paths.SHORTCUTS, list[Finding])
    assert {finding.decided_by for finding in findings} == {"evidence"}
    verdicts = {finding.phrase: finding.verdict for finding in findings}
    assert (verdicts["tuesday"], verdicts["downtown branch"]) == ("shortcut", "shortcut")
    assert (verdicts["terrible"], verdicts["worst"]) == ("genuine", "genuine")
    judged = [finding for finding in findings if finding.judge.by != "nobody"]
    assert len(judged) < len(findings) and min(finding.cost for finding in judged) > settings.intervene.min_effect
