"""Retraining of the top layers on cached activations, and the models between a baseline and its repair."""

import pytest
import torch
import transformers
from safetensors.torch import load_file

from spurless.config import paths
from spurless.evaluation.variants import ModelVariants, Variant, evaluate_variants
from spurless.files import write_json
from spurless.models.cpu_optimizations.first_token import SUBMODULE_PATHS, prune_to_first_token
from spurless.models.frozen_layers import ActivationCache, count_freezable_layers, freeze_lower_layers
from spurless.models.interface import RuntimeOptions
from spurless.models.interpolation import write_interpolated_model
from spurless.tasks.classification.model import load_for_inference, load_for_training
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan
from tests.support.rows import make_reviews
from tests.support.tiny_architectures import PAD_ID, build_network, save_classifier

FP32 = RuntimeOptions("fp32")
LENGTHS = (9, 4, 6, 9, 3, 7)
STATE_BYTES = 32 * 4  # Of one token.


def make_batch(indices):
    """Return the rows at `indices` of a fixed set, padded to the longest of them."""
    ids = torch.randint(5, 200, (len(LENGTHS), max(LENGTHS)), generator=torch.Generator().manual_seed(0))[indices]
    lengths = torch.tensor(LENGTHS)[indices]
    mask = (torch.arange(lengths.max()) < lengths[:, None]).long()
    return {"input_ids": ids[:, : lengths.max()].masked_fill(mask == 0, PAD_ID), "attention_mask": mask}


def compute_logits_and_gradients(network, batch):
    with prune_to_first_token(network):
        logits = network(**batch).logits
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    return logits, torch.autograd.grad(logits[:, 0].sum(), trainable)


def record_lower_row_counts(network):
    """Return a list that receives the row count of each call of the first layer of `network`."""
    counts, layers = [], network.base_model.get_submodule(SUBMODULE_PATHS[network.config.model_type][0])
    layers[0].register_forward_pre_hook(lambda _, inputs: counts.append(len(inputs[0])))
    return counts


@pytest.mark.parametrize("layer_count", [1, 2])
@pytest.mark.parametrize("model_type", SUBMODULE_PATHS)
def test_activation_cache_with_partial_hits_preserves_logits_and_gradients(model_type, layer_count):
    relative = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_biased_input": False}
    network = build_network(model_type, num_hidden_layers=3, **relative if model_type == "deberta-v2" else {})
    assert count_freezable_layers(network.config.to_dict()) == 3
    freeze_lower_layers(network, layer_count)
    batches = [make_batch(indices) for indices in ([1, 2], [0, 1, 4, 0], [4, 1], [3, 5, 2])]
    expected = [compute_logits_and_gradients(network, batch) for batch in batches]
    row_counts = record_lower_row_counts(network)
    with ActivationCache(layer_count).attach_network(network):
        actual = [compute_logits_and_gradients(network, batch) for batch in batches]
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-3)
    assert row_counts == [2, 2, 2]


@pytest.mark.parametrize(("max_tokens", "expected_counts"), [(0, [2, 1, 1, 1]), (13, [2, 1, 1]), (19, [2, 1])])
def test_activation_cache_over_max_bytes_evicts_oldest_rows(max_tokens, expected_counts):
    network, batches = build_network("bert"), [make_batch(indices) for indices in ([0, 1], [2], [1], [0])]
    expected, row_counts = [network(**batch).logits for batch in batches], record_lower_row_counts(network)
    with ActivationCache(1, max_bytes=max_tokens * STATE_BYTES).attach_network(network):
        torch.testing.assert_close([network(**batch).logits for batch in batches], expected)
    assert row_counts == expected_counts


def test_activation_cache_distinguishes_pairs_that_differ_only_in_segments():
    network, batch = build_network("bert"), make_batch([0, 0])
    batch["token_type_ids"] = (torch.arange(LENGTHS[0]) >= torch.tensor([[3], [6]])).long()
    expected = network(**batch).logits
    with ActivationCache(1).attach_network(network):
        torch.testing.assert_close(network(**batch).logits, expected)
    assert not torch.allclose(*expected)


@pytest.mark.parametrize("layer_index", [0, 1])
def test_activation_cache_after_exception_in_any_layer_restores_layers(layer_index):
    def raise_error(*_):
        raise MemoryError

    network, batch = build_network("bert"), make_batch([0, 1])
    expected, names = network(**batch).logits, list(network.state_dict())
    with ActivationCache(1).attach_network(network):
        with network.bert.encoder.layer[layer_index].register_forward_pre_hook(raise_error), pytest.raises(MemoryError):
            network(**batch)
        assert list(network.state_dict()) == names
    torch.testing.assert_close(network(**batch).logits, expected)


@pytest.mark.parametrize("config", [{"model_type": "gpt2"}, {"model_type": "deberta-v2", "conv_kernel_size": 3}])
def test_count_freezable_layers_unsupported_architecture_returns_zero(config):
    assert count_freezable_layers(config | {"num_hidden_layers": 6}) == 0


@pytest.fixture(scope="module")
def directories(tmp_path_factory, default_settings):
    """Of a baseline with three layers, and of that model after retraining its last layer and all of its layers."""
    parent, rows = tmp_path_factory.mktemp("retrained"), make_reviews(64)
    baseline = save_classifier("bert", parent / "baseline", num_hidden_layers=3)
    for name, layer_count in {"top": 2, "all": 0}.items():
        model = load_for_training(str(baseline), FP32)
        plan = TrainingPlan(rows, 10, 0.003, from_baseline=True, frozen_layers=layer_count)
        cache = ActivationCache(layer_count, torch.bfloat16)
        record = fine_tune(model, plan, rows[:8], default_settings.train, seed=0, cache=cache)
        model.save_model(parent / name)
        write_json(parent / name / paths.TRAINING_RECORD, record)
    return baseline, parent / "top", parent / "all"


def load_weights(directory):
    return load_file(directory / "model.safetensors")


def test_fine_tune_with_frozen_layers_saves_whole_model_and_changes_only_top(directories):
    before, after = map(load_weights, directories[:2])
    assert before.keys() == after.keys()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    top = {name for name in before if name.startswith(("bert.encoder.layer.2.", "bert.pooler.", "classifier."))}
    assert {name for name in top if name.endswith(".weight")} <= changed <= top


@pytest.mark.parametrize("strength", [0.5, 1, 1.5])
def test_write_interpolated_model_loads_in_plain_transformers_with_blended_weights(directories, tmp_path, strength):
    write_interpolated_model(*directories[:2], strength, tmp_path)
    before, after = map(load_weights, directories[:2])
    classify = transformers.pipeline("text-classification", str(tmp_path), device="cpu")
    expected = {name: (1 - strength) * before[name] + strength * after[name] for name in before}
    torch.testing.assert_close(dict(classify.model.state_dict()), expected)
    assert classify("the room")[0]["label"] in ("positive", "negative")


def test_evaluate_variants_with_shared_cache_equals_each_exported_model(directories, tmp_path):
    rows, variants = make_reviews(20, seed=1), [Variant(0), Variant(1, 0.5), Variant(2, 0.5), Variant(1), Variant(2)]
    models = ModelVariants(lambda directory: load_for_inference(directory, FP32), *map(str, directories))
    for (index, strength), actual in zip(
        variants, zip(*evaluate_variants(models, rows, variants), strict=True), strict=True
    ):
        write_interpolated_model(
            directories[0], directories[index], strength, output := tmp_path / f"{index}-{strength}"
        )
        expected = load_for_inference(output, FP32).evaluate_rows(rows)
        assert [row.probability for row in actual] == pytest.approx([row.probability for row in expected], abs=1e-5)
