"""Many heads read only the first token, so most of the last layer can skip the other tokens."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from spurless.models import cpu_optimizations

# By model type: the layer list, and the first submodule of a layer that processes each token independently.
_BERT_LIKE_TYPES = ("bert", "camembert", "deberta-v2", "electra", "roberta", "xlm-roberta")
SUBMODULE_PATHS = dict.fromkeys(_BERT_LIKE_TYPES, ("encoder.layer", "attention.output")) | {
    "distilbert": ("transformer.layer", "sa_layer_norm"),
    "mpnet": ("encoder.layer", "attention.LayerNorm"),
}


def prune_to_first_token(network: Any) -> AbstractContextManager[object]:
    """Return a context in which `network` gives the same logits and gradients, for 1/8 less work with six layers."""
    config = network.config
    # A DeBERTa with a convolution adds it to the output of its first layer, which then needs all tokens.
    has_final_convolution = getattr(config, "conv_kernel_size", 0) and config.num_hidden_layers == 1
    is_supported = config.model_type in SUBMODULE_PATHS and not config.chunk_size_feed_forward
    if has_final_convolution or not (is_supported and cpu_optimizations.is_enabled()):
        return nullcontext()
    layers_path, submodule_path = SUBMODULE_PATHS[config.model_type]
    submodule = network.base_model.get_submodule(layers_path)[-1].get_submodule(submodule_path)
    return submodule.register_forward_pre_hook(lambda _, inputs: tuple(states[:, :1] for states in inputs))  # type: ignore[no-any-return]
