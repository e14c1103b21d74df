"""Valid and invalid model sources, and the token limit of a trained model."""

import json
import shutil

import pytest

from spurless import SpurlessError, audit, predict
from spurless.config import paths
from spurless.models import hub
from spurless.models.interface import RuntimeOptions
from spurless.pipeline import train
from spurless.project.defaults import render_default_params
from spurless.project.params import ParamsFile
from spurless.tasks.classification.model import load_for_inference
from tests.support.rows import make_reviews, make_settings, write_rows
from tests.support.tiny_architectures import save_classifier, update_json

AUTO_MAP = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Classifier"}


@pytest.fixture
def model_directory(tiny_model_factory, tmp_path):
    return shutil.copytree(tiny_model_factory("bert"), tmp_path / "model")


def test_predict_with_auto_map_of_a_built_in_architecture_loads_it(model_directory, tmp_path):
    expected = list(predict(model_directory, "the room"))
    update_json(model_directory / "config.json", auto_map=AUTO_MAP)
    assert list(predict(model_directory, "the room")) == expected
    load_for_inference(model_directory, RuntimeOptions()).network.config.save_pretrained(tmp_path / "saved")
    assert "auto_map" not in json.loads((tmp_path / "saved/config.json").read_bytes())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"auto_map": AUTO_MAP, "model_type": "custom"}, "needs remote code"),
        ({"auto_map": AUTO_MAP, "architectures": ["CustomForSequenceClassification"]}, "needs remote code"),
        ({"auto_map": AUTO_MAP, "num_hidden_layers": 2}, "needs remote code"),
        ({"model_type": "canine"}, "canine, has no plain table of word embeddings"),
        ({"id2label": {0: "a", 1: "b", 2: "c"}}, r"other shapes than its config.json gives: \['classifier.bias'"),
    ],
)
def test_predict_with_unsupported_config_names_the_cause(model_directory, changes, message):
    update_json(model_directory / "config.json", **changes)
    with pytest.raises(SpurlessError, match=message):
        predict(model_directory, "the room")


@pytest.mark.parametrize(
    ("file_names", "source", "message"),
    [
        (["lora/adapter_config.json", "lora/adapter_model.safetensors"], "lora", "is a PEFT adapter"),
        (["lora/adapter_config.json", "lora/adapter_model.safetensors", "lora/config.json"], "lora", "PEFT adapter"),
        (["model.joblib"], "model.joblib", "joblib file: .* scikit-learn"),
        (["export/model.pkl"], "export", "has no config.json. model.pkl is .* scikit-learn"),
        (["export/model.onnx", "export/config.json"], "export", "has no model.safetensors. model.onnx is an ONNX"),
        (["run/checkpoint-5/config.json"], "run", "There is a model in .*checkpoint-5"),
        (["model.safetensors"], "model.safetensors", "is a file. Name the directory"),
        ([], "./missing/model", "does not exist"),
        ([], "package.module:classifier", "is not a hub name"),
        ([], "http://127.0.0.1:1/predict", "is a URL"),
        ([], "https://huggingface.co/owner/name/tree/main", "Name the model as 'owner/name'"),
    ],
)
def test_audit_and_predict_with_other_model_source_name_the_cause(file_names, source, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "file_exists", lambda *_: pytest.fail("The hub must not be queried."))
    for path in map(tmp_path.joinpath, file_names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    with pytest.raises(SpurlessError, match=message):
        predict(source, "the room")
    with pytest.raises(SpurlessError, match=message):
        audit(write_rows(tmp_path / "rows.csv", make_reviews(100)), tmp_path / "out", model=source)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("file_name", "message"),
    [("adapter_config.json", "PEFT adapter"), ("pytorch_model.bin", "Pickled weights"), (None, "Check the name")],
)
def test_check_available_with_unusable_hub_model_names_the_cause(file_name, message, monkeypatch):
    monkeypatch.setattr(hub, "file_exists", lambda _, name: name == file_name)
    with pytest.raises(SpurlessError, match=message):
        hub.check_available("owner/name", "The model")


def test_predict_with_python_object_as_model_names_its_type():
    with pytest.raises(SpurlessError, match="not an object of type dict"):
        predict({}, "the room")


@pytest.mark.parametrize(
    ("is_trained", "max_tokens", "expected"),
    [(True, None, 300), (True, 16, 16), (True, 256, 256), (True, 999, 300), (False, None, 256), (False, 280, 280)],
)
def test_prepare_member_with_max_tokens_saves_the_limit(is_trained, max_tokens, expected, tmp_path, monkeypatch):
    source = save_classifier("bert", tmp_path / "source", max_position_embeddings=300)
    member = {"model": source, "trained": is_trained, "epochs": 1}
    settings = make_settings({"ensemble": {"tiny": member}, "repair.member": "tiny", "train.max_tokens": max_tokens})
    monkeypatch.setattr(train, "check_before_training", lambda *_: None)  # It would query the hub for the judge.
    model, _ = train.prepare_member(settings, "tiny", make_reviews(4))
    model.save_model(tmp_path / "member")
    [encoded] = load_for_inference(tmp_path / "member", RuntimeOptions()).encode_inputs([("room " * 400,)])
    assert (len(encoded), encoded.truncated) == (expected, True)


@pytest.mark.parametrize(
    ("has_device_key", "stored", "expected"), [(False, 256, None), (False, 128, 128), (True, 256, 256)]
)
def test_params_with_stored_max_tokens_reset_only_the_former_default(has_device_key, stored, expected, tmp_path):
    text = render_default_params().replace("max_tokens: null", f"max_tokens: {stored}")
    (tmp_path / paths.PARAMS).write_text(text if has_device_key else text.replace("device: auto", ""))
    settings = ParamsFile(tmp_path).to_settings()
    assert (settings.train.max_tokens, settings.device) == (expected, "auto")
