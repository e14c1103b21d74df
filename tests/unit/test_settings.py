"""params.yaml, verdicts.yaml and label descriptions."""

import re

import pytest

from benchmarks.project import ROOT
from docs.generate_settings import PAGE, render_page
from spurless.config.label_descriptions import LabelDescriptions, get_label_description, merge_label_descriptions
from spurless.config.settings import Settings, load_settings
from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.errors import SpurlessError
from spurless.features.phrases import Phrase
from spurless.files import read_yaml
from spurless.models.hub import check_available
from spurless.project.defaults import get_default_values, render_default_params
from spurless.project.params import ParamsFile, parse_assignment
from spurless.tasks.registry import check_task
from tests.support.rows import make_settings


def write_edited_params(tmp_path, old, new):
    text = render_default_params()
    assert old in text
    (tmp_path / "params.yaml").write_text(text.replace(old, new), encoding="utf-8")
    return tmp_path / "params.yaml"


def test_load_settings_parses_scalars_as_yaml_1_2(tmp_path):
    assert load_settings(write_edited_params(tmp_path, "0.0001", "1e-5")).ensemble["minilm"].learning_rate == 1e-5
    settings = load_settings(write_edited_params(tmp_path, "labels: {}", "labels: {no: no, 1: on}"))
    assert settings.task.labels == {"no": "no", "1": "on"}


def test_render_default_params_is_complete_and_equals_field_defaults(tmp_path):
    (path := tmp_path / "params.yaml").write_text(render_default_params())
    assert read_yaml(path, dict) == get_default_values() and load_settings(path) == Settings()
    assert get_default_values().keys() == Settings.model_fields.keys()


def test_load_settings_missing_key_takes_default(tmp_path):
    assert load_settings(write_edited_params(tmp_path, "  patience: 2\n", "")) == Settings()


def test_update_values_partial_section_restores_omitted_keys():
    params = ParamsFile()
    params.update_values({"repair": {"steps": 7}})
    assert params.document["repair"] == get_default_values()["repair"] | {"steps": 7}


def test_parse_assignment_accepts_combined_methods_objective_and_limits():
    assignments = [
        "repair.methods=[counterfactual+reweight, auto]",
        "compare.objective=harmless.false_positive_rate.v1.2",
        "gate.thresholds=[{metric: test.auc, min: 0.8}, {metric: findings.shortcut, max: 3}]",
    ]
    settings = make_settings(dict(map(parse_assignment, assignments)))
    assert settings.repair.part_names == ["counterfactual", "reweight", "auto"]
    assert settings.compare.objective == "harmless.false_positive_rate.v1.2"
    assert [(limit.min, limit.max) for limit in settings.gate.thresholds] == [(0.8, None), (None, 3)]


def test_generated_files_in_checkout_are_up_to_date():
    """On failure, run `python -m docs.generate_settings`."""
    assert read_yaml(ROOT / "params.yaml", dict) == ParamsFile(ROOT).document
    text = PAGE.read_text("utf-8")
    assert render_page(text) == text
    sections = " ".join(re.findall(r"<!-- settings: (.+) -->", text)).split()
    assert sorted(sections) == sorted(Settings.model_fields)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("batch_size: 32", "batch_size: many", "train.batch_size: .*'many'"),
        ("patience:", "patients:", "train.patients: unknown key"),
        ("member: minilm", "member: bert", "repair.member: 'bert' is not in the ensemble"),
        ("cutoff: null", "cutoff: 2026-03-01", "a cut-off date needs a time column"),
        ("[auto]", "[magic, random]", "repair.methods: 'magic'"),
        ("[auto]", "[reweight+magic]", "repair.methods: 'magic'"),
        ("[auto]", "[reweight+]", r"repair.methods.0: .*'reweight\+'"),
        ("[auto]", "[reweight+reweight]", "must name each method once"),
        ("[auto]", "[auto+logit_adjustment]", "auto includes logit_adjustment"),
        ("[auto]", "[extra_examples]", "needs a file in repair.extra_examples"),
        ("objective: null", "objective: accuracy", "compare.objective: .*'accuracy'"),
        ("thresholds: []", "thresholds: [{metric: test.accuracy}]", "gate.thresholds.0: .* needs min or max"),
        ("constraints: []", "constraints: [{metric: test.auc, min: 1, max: 0}]", "min=1.0 above max=0.0"),
        ("more_seeds: []", "more_seeds: [1, 1]", r"more_seeds must not contain duplicates, got \[1, 1\]"),
        ("tests: {}", "tests: {counter: a.csv}", "tests.counter"),
        ("kind: classification", "kind: poetry", "task.kind: 'poetry'"),
        ("rare_words: 600", "rare_words: -1", "features.rare_words: .*-1"),
        ("observed_rows: 2000", "observed_rows: 0", "intervene.observed_rows: .*0"),
        ("watchlist: []", "watchlist: ['/(/']", r"features.watchlist.*/\(/ is not a valid regular expression"),
        ("precision: auto", "precision: [", "Cannot read"),
    ],
)
def test_load_settings_invalid_value_error_names_key(tmp_path, old, new, message):
    with pytest.raises(SpurlessError, match=message):
        check_task(load_settings(write_edited_params(tmp_path, old, new)))


def test_configuration_page_lists_every_setting(default_settings):
    documented = set(re.findall(r"`([a-z_.<>0-9]+)`", PAGE.read_text("utf-8")))
    for name, section in default_settings:
        keys = [f"{name}.{key}" for key, _ in section] if hasattr(section, "model_dump") else [name]
        assert set(keys) <= documented


def test_dvc_yaml_tracks_every_setting_that_changes_results(default_settings):
    stages = read_yaml(ROOT / "dvc.yaml", dict)["stages"].values()
    tracked = {key for stage in stages for key in stage.get("do", stage)["params"]}
    tracked |= {"device", "batch_tokens", "endpoint", "execution", "gate"}
    for name, section in default_settings:
        assert name in tracked or {f"{name}.{key}" for key, _ in section} <= tracked, name


def test_read_verdict_overrides_normalizes_phrases_and_rejects_conflicts(tmp_path):
    path = tmp_path / "verdicts.yaml"
    path.write_text("Top-Up: Genuine\nno: shortcut\n007: undecided\n1.50: genuine\nnull: genuine\n")
    expected = {"top up": "genuine", "no": "shortcut", "007": "undecided", "1.50": "genuine", "null": "genuine"}
    assert read_verdict_overrides(path) == expected
    path.write_text("pin: fine\n")
    with pytest.raises(SpurlessError, match=r"pin: .*'fine'"):
        read_verdict_overrides(path)
    path.write_text("pin: genuine\nPIN: shortcut\n")
    with pytest.raises(SpurlessError, match="two different verdicts"):
        read_verdict_overrides(path)


def test_read_verdict_overrides_keeps_feature_ids_and_the_case_of_id_shapes(tmp_path):
    (path := tmp_path / "verdicts.yaml").write_text(
        "Concept:Religion: shortcut\npair:second_text: genuine\npattern:A-99999: shortcut\nRe:Invoice: genuine\n"
    )
    expected = ["concept:religion", "pair:second_text", "pattern:A-99999", Phrase("re:invoice").name]
    assert list(read_verdict_overrides(path)) == expected


@pytest.mark.parametrize(("rare_words", "is_needed"), [(0, False), (600, True)])
def test_get_auxiliary_models_without_entailment_judge_lists_embedder_only_for_clusters(rare_words, is_needed):
    settings = make_settings({"judge.by": "language_model", "features.rare_words": rare_words})
    assert ("judge.embedding_model" in settings.get_auxiliary_models(has_text_pairs=False)) == is_needed


def test_check_available_pickled_weights_raises(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(SpurlessError, match=r"ensemble\.custom\.model: .*safetensors"):
        check_available(str(tmp_path), "ensemble.custom.model")


@pytest.mark.parametrize(
    ("label", "description", "expected"),
    [
        ("card_arrival", None, "card arrival"),
        ("LostCard", None, "lost card"),
        ("0", "Film reviews.", None),
        ("LABEL_1", None, None),
        ("yes", None, None),
        ("1", "Mail: 0 = wanted, 1 = junk mail.", "junk mail"),
        ("0", "0 means wanted and 1 means junk", "wanted"),
        ("1", "11 = junk", None),
    ],
)
def test_get_label_description_uses_label_name_or_task_description(label, description, expected):
    assert get_label_description(label, LabelDescriptions(description)) == expected


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("-1 = negative, 0 = neutral, 1 = positive", {"-1": "negative", "0": "neutral", "1": "positive"}),
        ("+1 = good -1 = bad", {"+1": "good", "-1": "bad"}),
        ("0.5 = mixed,5 = great", {"0.5": "mixed", "5": "great"}),
        ("not spam = a real message, spam = junk", {"not spam": "a real message", "spam": "junk"}),
        ("non-toxic means polite and toxic means rude", {"non-toxic": "polite", "toxic": "rude"}),
        ("very good = superb; good = fine and fair", {"very good": "superb", "good": "fine and fair"}),
        ("no hate = harmless, hate = an attack", {"no_hate": "harmless", "hate": "an attack"}),
        ("very negative = furious, negative = sad", {"very_negative": "furious", "negative": "sad"}),
        ("+1 = positive, \u22121 = negative", {"1": "positive", "-1": "negative"}),
        ("very good = superb", {"very good": "superb", "good": "good"}),
    ],
)
def test_get_label_description_overlapping_labels_matches_whole_label(default_settings, description, expected):
    descriptions = merge_label_descriptions(LabelDescriptions(description), default_settings.task, expected)
    assert {label: get_label_description(label, descriptions) for label in expected} == expected


def test_merge_label_descriptions_unknown_label_raises(default_settings):
    task = default_settings.task.model_copy(update={"labels": {"Spam": "junk"}})
    assert merge_label_descriptions(LabelDescriptions(), task, {"spam"}).labels == {"spam": "junk"}
    with pytest.raises(SpurlessError, match=r"task\.labels: \['Spam'\]"):
        merge_label_descriptions(LabelDescriptions(), task, {"0", "1"})
