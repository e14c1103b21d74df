"""A tiny sequence classifier of any Hugging Face model type, made by shrinking its default config."""

import json

import torch
import transformers

from tests.support.tiny_models import CHARACTERS, MAX_POSITIONS, build_wordpiece_tokenizer

# The ids of the WordPiece tokenizer.
CLS_ID, SEP_ID, PAD_ID = 1, 2, 3
_KEYS_BY_VALUE = [
    (256, "vocab_size"),
    (32, "hidden_size d_model n_embd dim emb_dim embedding_size word_embed_proj_dim pooler_hidden_size"),
    (32, "intermediate_size d_ff dff d_inner hidden_dim ffn_dim encoder_ffn_dim decoder_ffn_dim"),
    (16, "moe_intermediate_size shared_expert_intermediate_size entity_vocab_size"),
    (2, "num_hidden_layers num_layers n_layer n_layers num_decoder_layers encoder_layers decoder_layers"),
    (4, "num_attention_heads n_head n_heads num_heads encoder_attention_heads decoder_attention_heads"),
    (4, "num_key_value_heads num_experts num_local_experts rotary_dim block_size"),
    (8, "head_dim d_head d_kv attention_window sliding_window local_attention window_size"),
    (2, "num_experts_per_tok"),
    (1, "num_random_blocks"),
    (MAX_POSITIONS, "max_position_embeddings n_positions max_seq_len"),
    (0.2, "initializer_range init_std"),
    (CLS_ID, "bos_token_id cls_token_id"),
    (SEP_ID, "eos_token_id sep_token_id"),
    (PAD_ID, "pad_token_id pad_index decoder_start_token_id"),
]
_TINY_VALUES = {key: value for value, keys in _KEYS_BY_VALUE for key in keys.split()}
_VALUES_BY_MODEL_TYPE = {
    "mobilebert": {"initializer_range": 0.05},
    "funnel": {"block_sizes": [1, 1, 1]},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]]},
    **{model_type: {"decoder_start_token_id": PAD_ID} for model_type in ("t5", "mt5", "umt5")},
}


def _scale_down_config(config):
    values = {key: _TINY_VALUES[key] for key, value in config.items() if key in _TINY_VALUES and value != -1}
    for key, value in config.items():
        if isinstance(value, dict) and "model_type" in value:
            values[key] = _scale_down_config(value) | {"model_type": value["model_type"]}
    return values


def build_network(model_type, **config_changes):
    """Every weight is random. A new network's biases and pad embedding are zero, which would hide a padding leak."""
    values = _scale_down_config(transformers.AutoConfig.for_model(model_type).to_dict())
    config = transformers.AutoConfig.for_model(model_type, **values | _VALUES_BY_MODEL_TYPE.get(model_type, {}))
    config.update({"id2label": {0: "negative", 1: "positive"}, "label2id": {"negative": 0, "positive": 1}})
    config.get_text_config().update(config_changes)
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return network


def save_classifier(model_type, directory, tokenizer=None, **config_changes):
    build_network(model_type, **config_changes).save_pretrained(directory)
    (build_wordpiece_tokenizer() if tokenizer is None else tokenizer).save_pretrained(directory)
    return directory


def save_python_tokenizer(directory, **options):
    """Use BERTweet's tokenizer, which has no fast version. It splits every word but "the" into characters."""
    tokens = ["the", *CHARACTERS, *(f"{character}@@" for character in CHARACTERS)]
    (directory / "vocab.txt").write_text("".join(f"{token} 1\n" for token in tokens))
    (directory / "bpe.codes").write_text("t h 2\nth e</w> 1\n")
    (directory / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "BertweetTokenizer", **options}))
    (directory / "tokenizer.json").unlink()
    return directory


def update_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))
