"""AugGPT (Dai et al., 2023): paraphrases by a language model, whose labels are not checked."""

from itertools import chain, islice

from spurless.llm.prompts import Prompt, format_fields
from spurless.repair.context import RepairContext
from spurless.repair.prompt_templates import get_template
from spurless.repair.results import Attempt, RepairResult
from spurless.repair.text_formatting import detokenize_text, estimate_max_tokens, match_source_style, split_passages


def build_spec(context: RepairContext) -> RepairResult:
    """Paraphrase the last text of each of `context.sources`, passage by passage."""
    template, attempts = get_template("paraphrase"), []
    row_passages = [split_passages(detokenize_text(row.texts[-1])) for row in context.source_rows]
    prompts = [Prompt(template, format_fields(text=text), estimate_max_tokens(text)) for text in chain(*row_passages)]
    replies = iter(context.language_model.generate_texts(prompts, "paraphrasing"))
    for row, passages in zip(context.source_rows, row_passages, strict=True):
        paraphrases = list(islice(replies, len(passages)))
        text = match_source_style(row.texts[-1], " ".join(" ".join(paraphrases).split()))
        attempts.append(Attempt(row, row.label, (*row.texts[:-1], text), "kept" if all(paraphrases) else "unparseable"))
    return context.build_result(attempts, "paraphrased")
