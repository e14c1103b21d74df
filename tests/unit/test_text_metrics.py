import math
import unicodedata
from itertools import zip_longest
from statistics import fmean

import pytest
import sacrebleu
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from nltk.translate.bleu_score import corpus_bleu
from rouge_score.rouge_scorer import RougeScorer
from transformers import AutoModelForCausalLM, AutoTokenizer

from spurless import SpurlessError, score, score_sentences
from spurless.text_metrics.perplexity import PerplexityScorer, compute_perplexity

CHUNKS = ["the", "The", "cat", "sat", "on", "mat.", "don't", "3.5", "a_b", "well-made,", "(so)", "1,000"]
SENTENCES = st.lists(st.sampled_from(CHUNKS), min_size=4, max_size=14).map(" ".join)
SEGMENTS = st.lists(st.tuples(SENTENCES, st.lists(SENTENCES, min_size=1, max_size=3)), min_size=1, max_size=6)
OVERLAP_METRICS = ("bleu", "chrf", "rouge1", "rouge2", "rougeL")


@given(SEGMENTS)
def test_score_matches_sacrebleu_and_rouge_score(segments):
    hypotheses, references = zip(*[*segments, ("", ["left empty"])], strict=True)
    streams = list(zip_longest(*references))
    result, standard = score(hypotheses, references), sacrebleu.BLEU()
    assert result.bleu == pytest.approx(standard.corpus_score(hypotheses, streams).score)
    assert result.signature == str(standard.get_signature())
    assert result.chrf == pytest.approx(sacrebleu.corpus_chrf(hypotheses, streams).score)
    expected = list(map(RougeScorer(OVERLAP_METRICS[2:]).score_multi, references, hypotheses, strict=True))
    for name in OVERLAP_METRICS[2:]:
        assert getattr(result, name) == pytest.approx(100 * fmean(scores[name].fmeasure for scores in expected))
    for scores, *segment in zip(score_sentences(hypotheses, references), hypotheses, references, strict=True):
        assert scores.bleu == pytest.approx(sacrebleu.sentence_bleu(*segment).score)


ANY_TEXT = st.text("ab é請🙂\t", max_size=9)


@given(st.lists(st.tuples(ANY_TEXT, st.lists(ANY_TEXT.filter(str.strip), min_size=1, max_size=3)), min_size=1))
@example([("ébbb", ["aaaababé", "aaabé"])])  # The references tie, apart from rounding.
def test_chrf_on_short_texts_in_any_script_matches_sacrebleu(segments):
    hypotheses, references = zip(*segments, strict=True)
    streams = list(zip_longest(*references))
    result = score(hypotheses * 100, references * 100)  # Spans several batches of pairs.
    assert result.chrf == pytest.approx(sacrebleu.corpus_chrf(hypotheses, streams).score)
    expected = [sacrebleu.sentence_chrf(*segment).score for segment in segments]
    assert [scores.chrf for scores in score_sentences(hypotheses, references)] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:\\nThe hypothesis contains 0 counts")
@given(SEGMENTS, st.sampled_from([(1,), (0.7, 0.3), (0.5, 0.5, 0, 0), (0.33, 0.33, 0.33), (0.4, 0.3, 0.2, 0.1)]))
def test_bleu_with_weights_matches_nltk(segments, weights):
    hypotheses, references = zip(*segments, strict=True)
    expected = corpus_bleu(
        [[text.split() for text in texts] for texts in references], [h.split() for h in hypotheses], weights
    )
    actual = score(hypotheses, references, weights=weights, tokenizer="none", smoothing="none").bleu
    assert actual == pytest.approx(100 * expected, abs=1e-5)


@given(st.lists(SENTENCES, min_size=2, max_size=8))
def test_self_bleu_matches_leave_one_out_sentence_bleu(texts):
    sentence_scores = [
        sacrebleu.sentence_bleu(text, texts[:index] + texts[index + 1 :]).score for index, text in enumerate(texts)
    ]
    assert score(texts).self_bleu == pytest.approx(fmean(sentence_scores))


@pytest.mark.parametrize(
    "text", ["환불해 주세요", "请尽快给我退款", "मेरा पैसा वापस करो।", "返金してください", "ขอเงินคืน", "reset password"]
)
def test_score_with_identical_texts_in_any_script_is_100(text):
    result = score([unicodedata.normalize("NFD", text)], [text])
    assert [getattr(result, name) for name in OVERLAP_METRICS] == pytest.approx([100] * 5)


def test_chrf_with_lowercase_option_ignores_case():
    assert score(["The Cat"], ["the cat"], lowercase=True).chrf == 100 > score(["The Cat"], ["the cat"]).chrf


def test_score_with_partial_match_is_below_100():
    assert score(["환불 123"], ["배송 123"]).rouge1 == 50
    chinese = score(["请尽快给我退款"], ["请尽快给我退货"])
    assert 70 < chinese.bleu < 100 and "tok:zh" in chinese.signature
    assert score(["a b d"], ["a b c"]).bleu < score(["a b c"], ["a b c"]).bleu


def test_bleu_breakdown_reports_clipping_and_brevity_penalty():
    arguments = (["the the the cat"], [["the cat is on the mat", "a cat lies on a mat now"]])
    standard, linear = (score(*arguments, explain=True, order=1, brevity=name) for name in ("standard", "linear"))
    (unigrams,) = standard.working.orders
    assert (unigrams.total, unigrams.raw, unigrams.clipped, unigrams.precision) == (4, 4, 3, 75)
    assert (standard.bleu, linear.bleu) == pytest.approx((75 * math.exp(1 - 6 / 4), 75 * 4 / 6))
    assert linear.signature.endswith("order:1|bp:linear")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((["a", "b", "c"], [["a", "b", "c"]]), {}, "3 hypotheses but 1"),
        (("a b", "a b"), {}, "as lists"),
        (([["a", "b"]], ["a b"]), {}, "Do not tokenize"),
        ((["a b"], [[["a", "b"]]]), {}, "Do not tokenize"),
        ((["a"], [[" "]]), {}, "no reference"),
        (([], []), {}, "0 hypotheses"),
        ((["a" * 200_000], ["a"]), {}, "limit"),
        ((["a"], ["a"]), {"weights": (1, 1)}, "sum to 1"),
        ((["a"], ["a"]), {"weights": (0.5, 0.5), "order": 3}, "as many weights"),
    ],
)
def test_score_with_invalid_input_raises(arguments, options, message):
    with pytest.raises(SpurlessError, match=message):
        score(*arguments, **options)


def test_perplexity_at_any_batch_size_matches_model_loss(tiny_model_factory):
    directory, texts = str(tiny_model_factory("chat-llama")), ["Thanks", "the room was great " * 20, "", "a </s> b"]
    network, tokenizer = AutoModelForCausalLM.from_pretrained(directory), AutoTokenizer.from_pretrained(directory)
    batched, unbatched = (
        PerplexityScorer(directory).compute_surprisals(texts),
        PerplexityScorer(directory, batch_tokens=1).compute_surprisals(texts),
    )
    assert [result.nats for result in batched] == pytest.approx([result.nats for result in unbatched], rel=1e-5)
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(texts[0])["input_ids"]]])
    assert compute_perplexity(batched[:1]) == pytest.approx(network(ids, labels=ids).loss.exp().item(), rel=1e-4)
    assert compute_perplexity(batched[2:3]) is None


def test_surprisal_of_long_text_uses_sliding_window(tiny_model_factory):
    directory, text = str(tiny_model_factory("chat-short")), " ".join(["the room was great , the food poor"] * 15)
    network, ids = (
        AutoModelForCausalLM.from_pretrained(directory),
        [0, *AutoTokenizer.from_pretrained(directory)(text)["input_ids"]],
    )
    nats = 0
    for index in range(1, len(ids)):
        context = ids[max(0, index // 20 * 20 - 20) : index]
        nats -= network(torch.tensor([context])).logits[0, -1].log_softmax(0)[ids[index]].item()
    assert PerplexityScorer(directory).compute_surprisals([text]) == [(pytest.approx(nats, rel=1e-4), len(ids) - 1)]


def test_perplexity_without_bos_skips_first_token_and_rejects_masked_model(tiny_model_factory, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model_factory("chat-llama"), bos_token=None)
    tokenizer.save_pretrained(tmp_path)
    AutoModelForCausalLM.from_pretrained(tiny_model_factory("chat-llama")).save_pretrained(tmp_path)
    single_token, two_tokens = score_sentences(["room", "room room"], lm=tmp_path)
    assert (
        single_token.perplexity is None
        and two_tokens.perplexity > 1
        and two_tokens.perplexity_signature.startswith("bos:no")
    )
    AutoModelForCausalLM.from_pretrained(tiny_model_factory("bert")).save_pretrained(tmp_path)
    with pytest.raises(SpurlessError, match="not a causal"):
        score(["room"], lm=tmp_path)
