"""Real architectures and real tokenizers, with a few thousand weights each."""

import csv
import string

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from benchmarks.project import ROOT
from tests.support.rows import CUE_WORDS_BY_LABEL, FILLER_WORDS

MAX_POSITIONS = 40
WORDS = [
    *FILLER_WORDS,
    *CUE_WORDS_BY_LABEL["positive"],
    *CUE_WORDS_BY_LABEL["negative"],
    "tuesday",
    "sent",
    "from",
    "my",
    "tablet",
    "pad",
]
CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation


def build_wordpiece_tokenizer(**options):
    pieces = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", *WORDS, *CHARACTERS, *(f"##{c}" for c in CHARACTERS)]
    tokenizer = Tokenizer(models.WordPiece({p: i for i, p in enumerate(dict.fromkeys(pieces))}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    names = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "cls", "sep", "pad", "mask")}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names, **options)


def _build_bpe_tokenizer(has_special_tokens):
    with (ROOT / "data/sample/reviews.csv").open(encoding="utf-8") as file:
        texts = [line["text"] for line in csv.DictReader(file)] + [" " + " ".join(WORDS)] * 100
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    specials, alphabet = ["<s>", "<pad>", "</s>", "<mask>"], pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=600, special_tokens=specials, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    names = {"eos_token": "</s>"}
    if has_special_tokens:
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        names |= {"bos_token": "<s>", "pad_token": "<pad>", "mask_token": "<mask>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names)


def _build_unigram_tokenizer():
    pieces = dict.fromkeys(["<pad>", "</s>", "<unk>", "▁", *(f"▁{word}" for word in WORDS), *CHARACTERS], -1.0)
    tokenizer = Tokenizer(models.Unigram(list(pieces.items()), unk_id=2))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", "$A </s> $B </s>", [("</s>", 1)])
    names = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names)


def _build_chat_tokenizer():
    tokenizer = _build_bpe_tokenizer(has_special_tokens=False)
    tokenizer.backend_tokenizer.decoder = decoders.ByteLevel()
    tokenizer.bos_token = "<s>"
    tokenizer.chat_template = (
        "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}"
        "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
    )
    return tokenizer


def _build_causal_config(family):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.3}
    sizes |= {"bos_token_id": 0, "eos_token_id": 2}
    grouped = sizes | {"num_key_value_heads": 2, "intermediate_size": 32, "max_position_embeddings": 2048}
    match family:
        case "llama":
            return transformers.LlamaConfig(**grouped)
        case "mistral":
            return transformers.MistralConfig(**grouped, sliding_window=12)
        case "qwen":
            return transformers.Qwen3Config(**grouped, head_dim=16)
        case "lfm":
            return transformers.Lfm2Config(**grouped, layer_types=["conv", "full_attention"])
        case "short":
            return transformers.GPT2Config(**sizes, max_position_embeddings=MAX_POSITIONS)


def _build_config_and_tokenizer(family):
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "max_position_embeddings": MAX_POSITIONS,
    }
    encoder = sizes | {"intermediate_size": 32, "initializer_range": 0.2}
    with_segments = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
    match family:
        case "bert":
            return transformers.BertConfig(**encoder, pad_token_id=3), build_wordpiece_tokenizer(**with_segments)
        case "two-layer-bert":
            config, tokenizer = _build_config_and_tokenizer("bert")
            config.num_hidden_layers = 2
            return config, tokenizer
        case "entailment":
            classes = {0: "entailment", 1: "not_entailment"}
            return transformers.BertConfig(**encoder, id2label=classes), build_wordpiece_tokenizer(
                model_max_length=MAX_POSITIONS
            )
        case "nli":
            classes = {0: "NEUTRAL", 1: "entailment", 2: "contradiction"}
            return transformers.BertConfig(**encoder, id2label=classes), build_wordpiece_tokenizer(
                model_max_length=MAX_POSITIONS
            )
        case "infiller":
            config, tokenizer = _build_config_and_tokenizer("t5")
            tokenizer.add_special_tokens({"additional_special_tokens": [f"<extra_id_{n}>" for n in range(10)]})
            return config, tokenizer
        case "distilbert":
            return transformers.DistilBertConfig(
                **sizes, hidden_dim=32, initializer_range=0.2, pad_token_id=3
            ), build_wordpiece_tokenizer()
        case "roberta":
            return transformers.RobertaConfig(**encoder, type_vocab_size=1), _build_bpe_tokenizer(
                has_special_tokens=True
            )
        case "gpt2":
            return transformers.GPT2Config(**sizes, initializer_range=0.2), _build_bpe_tokenizer(
                has_special_tokens=False
            )
        case "t5":
            shape = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
            return transformers.T5Config(**shape, decoder_start_token_id=0), _build_unigram_tokenizer()


def save_tiny_model(family, directory):
    """Save a model of `family` to `directory`: `chat-*` is a language model, `infiller` a T5, others classifiers."""
    if family.startswith("chat-"):
        config, tokenizer = _build_causal_config(family.removeprefix("chat-")), _build_chat_tokenizer()
        auto_class = transformers.AutoModelForCausalLM
    else:
        config, tokenizer = _build_config_and_tokenizer(family)
        is_infiller = family == "infiller"
        auto_class = (
            transformers.AutoModelForSeq2SeqLM if is_infiller else transformers.AutoModelForSequenceClassification
        )
    config.vocab_size = len(tokenizer)
    torch.manual_seed(0)
    auto_class.from_config(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory
