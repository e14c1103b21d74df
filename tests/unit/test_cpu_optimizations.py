"""Each CPU optimization against the unoptimized computation."""

from types import SimpleNamespace

import pytest
import torch
import transformers
from torch.nn.functional import scaled_dot_product_attention

from spurless.config.device import use_device
from spurless.models.cpu_optimizations.dropout import FastDropout, FastDropoutMode, needs_fast_dropout_mode
from spurless.models.cpu_optimizations.first_token import SUBMODULE_PATHS, prune_to_first_token
from spurless.models.cpu_optimizations.training_setup import prepare_for_training
from spurless.models.cpu_optimizations.weight_packing import pack_weights
from spurless.models.interface import RuntimeOptions
from spurless.tasks.classification.model import load_for_inference


@pytest.mark.parametrize("family", SUBMODULE_PATHS)
def test_prune_to_first_token_preserves_logits_and_gradients(family):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.5}
    config = transformers.AutoConfig.for_model(family, vocab_size=50, **sizes)
    network = transformers.AutoModelForSequenceClassification.from_config(config).double().eval()
    ids, mask = torch.randint(5, 50, (2, 7)), torch.tensor([[1] * 7, [1] * 4 + [0] * 3])

    def run_network():
        output = network(ids, attention_mask=mask, output_hidden_states=True)
        gradient = torch.autograd.grad(output.logits.sum(), network.get_input_embeddings().weight)[0]
        return output.logits, gradient, output.hidden_states[-1].shape[1]

    with prune_to_first_token(network):
        *pruned, pruned_length = run_network()
    *expected, full_length = run_network()
    torch.testing.assert_close(pruned, expected)
    assert (pruned_length, full_length) == (1, 7)


@pytest.mark.parametrize("family", ["bert", "t5"])
def test_pack_weights_preserves_logits_and_gradients(tiny_model_factory, family):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_model_factory(family))
    network.requires_grad_(False)
    ids, backbone = torch.tensor([[5, 6, 7, 1], [8, 9, 5, 1]]), network.base_model
    embeddings = backbone.encoder.embed_tokens if family == "t5" else backbone.embeddings

    def compute_gradient():
        shift = torch.zeros(32, requires_grad=True)
        with embeddings.register_forward_hook(lambda _, __, output: output + shift):
            return torch.autograd.grad(network(ids).logits.sum(), shift)[0]

    expected = network(ids).logits, compute_gradient()
    pack_weights(network, keep_unpacked=True)
    assert torch.backends.mkldnn.is_available() != any(type(layer) is torch.nn.Linear for layer in network.modules())
    torch.testing.assert_close((network(ids).logits, compute_gradient()), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("is_additive", [False, True])
def test_fast_dropout_in_attention_preserves_the_mean_and_the_mask(is_additive):
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 1, 2, 5, 4).expand(3, 4000, 2, 5, 4).clone()
    value[:, :, -1] = 1000
    visible = (torch.arange(5) < 4).expand(5, 5)
    mask = torch.where(visible, torch.randn(5, 5), -1e9) if is_additive else visible
    with FastDropoutMode():
        dropped = scaled_dot_product_attention(query, key, value, attn_mask=mask, dropout_p=0.25, scale=0.7)
    expected = scaled_dot_product_attention(query, key, value, attn_mask=mask, scale=0.7)
    torch.testing.assert_close(dropped.mean(0), expected[0], atol=0.06, rtol=0)
    assert dropped.std(0).min() > 0


def _raise_schema_error(*_):
    raise RuntimeError("mkldnn::_linear_pointwise() expected at most 5 arguments")


@pytest.mark.parametrize(
    "operators",
    [{}, {"_reorder_linear_weight": lambda weight, _: weight, "_linear_pointwise": _raise_schema_error}],
    ids=["removed", "changed"],
)
def test_load_without_private_torch_operators_uses_plain_layers(tiny_model_factory, monkeypatch, operators):
    inputs = [("the room was great",)]
    [expected] = load_for_inference(tiny_model_factory("bert"), RuntimeOptions("fp32")).predict_labels(inputs)
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace(**operators))
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    with use_device("cpu"):
        model = load_for_inference(tiny_model_factory("bert"), RuntimeOptions("auto"))
    assert type(model.network.classifier) is torch.nn.Linear
    assert model.predict_labels(inputs)[0].probability == pytest.approx(expected.probability, abs=1e-5)


@pytest.mark.parametrize(("value", "is_enabled"), [("1", True), ("0", False)])
def test_cpu_optimizations_variable_switches_every_optimization(value, is_enabled, tiny_model_factory, monkeypatch):
    monkeypatch.setenv("SPURLESS_CPU_OPTIMIZATIONS", value)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_model_factory("bert"))
    with prune_to_first_token(network):
        hidden_states = network(torch.tensor([[5, 6, 7]]), output_hidden_states=True).hidden_states[-1]
    assert (hidden_states.shape[1] == 1) == is_enabled
    assert needs_fast_dropout_mode(network) == is_enabled
    # The fast dropout rounds its rate down to a multiple of 1/256.
    assert FastDropout(0.1)(torch.ones(100)).max().item() == pytest.approx(256 / 231 if is_enabled else 1 / 0.9)
    with use_device("cpu"):
        prepare_for_training(network, "bf16", max_length=8)
        pack_weights(network.requires_grad_(False))
    assert (network.config._attn_implementation == "eager") == is_enabled
    is_packed = type(network.classifier) is not torch.nn.Linear
    assert is_packed == (is_enabled and torch.backends.mkldnn.is_available())
