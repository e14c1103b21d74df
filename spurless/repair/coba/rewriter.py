"""CoBA's language model steps. Each step runs for all rows at once, so that prompts share batches."""

from collections.abc import Iterable, Sequence
from itertools import chain

import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from spurless.config.label_descriptions import get_label_description
from spurless.examples import Example
from spurless.features.phrases import Phrase
from spurless.llm.prompts import Prompt, format_fields
from spurless.repair.coba.drafts import Draft, Passage
from spurless.repair.context import RepairContext
from spurless.repair.prompt_templates import get_template
from spurless.repair.results import Triple, WordAnnotations
from spurless.repair.source_selection import MAX_LABELS_FOR_RANDOM_TARGET
from spurless.repair.text_formatting import detokenize_text, estimate_max_tokens, match_source_style
from spurless.seeding import create_rng
from spurless.text.tokenization import tokenize_normalized

DraftPassage = tuple[Draft, Passage]
_STEM_LENGTH, _MAX_MISMATCH_FRACTION = 4, 0.25
_LIST_MARKER = regex.compile(r"^\s*(?:[-*\u2022]|\d+[.)])?\s*")


class TripleRewriter:
    def __init__(self, context: RepairContext) -> None:
        self._model, self._descriptions = context.language_model, context.label_descriptions
        self._drop_probability = context.settings.coba.drop_share
        self._labels_are_topics = len(context.schema.labels) > MAX_LABELS_FOR_RANDOM_TARGET

    def annotate_rows(self, rows: Sequence[Example]) -> list[WordAnnotations]:
        """Have the model select the principal and spurious words of `rows`: the paper's LLM-Identification."""
        prompts = []
        for row in rows:
            *first, text = map(detokenize_text, row.texts)
            description = get_label_description(row.label, self._descriptions)
            question = format_fields(first=" ".join(first), text=text, label=description)
            prompts.append(Prompt(get_template("identify"), question, estimate_max_tokens(text, length_ratio=1)))
        replies = self._model.generate_texts(prompts, "choosing words")
        return [_parse_annotations(row, reply) for row, reply in zip(rows, replies, strict=True)]

    def rewrite_passages(self, passages: Sequence[DraftPassage], is_retry: bool) -> None:
        """Rewrite the principal triples of `passages` in place; if `is_retry`, all but the purely spurious ones."""
        template, texts = get_template("decompose"), [passage.text for _, passage in passages]
        prompts = [Prompt(template, format_fields(text=text), estimate_max_tokens(text)) for text in texts]
        for (_, passage), reply in zip(passages, self._model.generate_texts(prompts, "decomposing"), strict=True):
            passage.before = [triple for triple in parse_triples(reply) if _is_grounded(triple, passage.text)]
            passage.after, passage.rewritten = passage.before, ""
        parsed = [(draft, passage) for draft, passage in passages if passage.before]
        self._flip_triples([(draft, passage) for draft, passage in parsed if draft.flips_label], is_retry)
        self._reconstruct_texts([(draft, passage) for draft, passage in parsed if passage.after])

    def _flip_triples(self, passages: Sequence[DraftPassage], is_retry: bool) -> None:
        """If `is_retry`, prompt for each triple separately, which is slower but leaves fewer unchanged."""
        selections, prompt_groups = [], []
        for draft, passage in passages:
            selections.append(selected := _select_triples(draft, passage, is_retry or self._labels_are_topics))
            groups = [[triple] for triple in selected] if is_retry else [selected]
            prompt_groups.append([self._build_flip_prompt(draft, group, is_retry) for group in groups])
        replies = iter(self._model.generate_texts(list(chain(*prompt_groups)), "rewriting"))
        for (draft, passage), selected, prompts in zip(passages, selections, prompt_groups, strict=True):
            flipped = [_reject_echo(parse_triples(next(replies)), prompt) for prompt in prompts]
            unselected = [triple for triple in passage.before if triple not in selected]
            retained = [triple for triple in unselected if not self._should_drop(draft, triple)]
            passage.after = [*chain(*flipped), *retained] if all(flipped) else []

    def _build_flip_prompt(self, draft: Draft, triples: Sequence[Triple], is_retry: bool) -> Prompt:
        facts, text = format_triples(triples), " ".join(chain(*triples))
        principal, spurious = (
            ", ".join(phrase.name for phrase in draft.find_phrases(text, phrases))
            for phrases in (draft.annotations.principal, draft.annotations.spurious)
        )
        descriptions = (get_label_description(label, self._descriptions) for label in (draft.source.label, draft.label))
        old_label, new_label = (" ".join(str(description).split()) for description in descriptions)
        if self._labels_are_topics and not draft.other_text:
            # Topics have no antonyms, and a small model would copy the label's name into the old facts.
            question = f"{facts}\n{format_fields(keep=spurious, old_topic=old_label, new_topic=new_label)}"
            return Prompt(get_template("rewrite_topic"), question, estimate_max_tokens(facts))
        word_lists = format_fields(change=None if is_retry else principal, keep=spurious)
        instruction = f"Rewrite from {old_label} to {'clearly ' * is_retry}{new_label}."
        lines = [format_fields(other_text=draft.other_text), facts, word_lists, instruction]
        pair_template_name = f"rewrite_{('first', 'second')[draft.segment]}_to_{new_label}"
        template = get_template(pair_template_name, "rewrite_pair") if draft.other_text else get_template("rewrite")
        return Prompt(template, "\n".join(filter(None, lines)), estimate_max_tokens(facts))

    def _should_drop(self, draft: Draft, triple: Triple) -> bool:
        is_optional = not draft.find_phrases(" ".join(triple), draft.annotations.spurious)
        return is_optional and create_rng(draft.seed, draft.source.id, triple).random() < self._drop_probability

    def _reconstruct_texts(self, passages: Sequence[DraftPassage]) -> None:
        for draft, passage in passages:
            shuffled = create_rng(draft.seed, draft.source.id, passage.text).sample(passage.after, len(passage.after))
            passage.after = parse_triples(draft.apply_gender_swap(format_triples(shuffled)))
            passage.rewritten = format_sentences(passage.after)
        facts = {passage: format_triples(passage.after) for _, passage in passages if len(passage.after) > 1}
        template = get_template("reconstruct")
        prompts = [Prompt(template, text, estimate_max_tokens(text, length_ratio=1)) for text in facts.values()]
        for passage, reply in zip(facts, self._model.generate_texts(prompts, "reconstructing"), strict=True):
            if _is_faithful(reply, facts[passage]):
                passage.rewritten = " ".join(reply.split())


def _extract_stems(text: str) -> set[str]:
    return {key[:_STEM_LENGTH] for key in tokenize_normalized(text) if key not in ENGLISH_STOP_WORDS}


def _is_grounded(triple: Triple, text: str) -> bool:
    """Return whether half the stems of `triple` occur in `text`. A small model may repeat a few-shot example."""
    stems = _extract_stems(" ".join(triple))
    return 2 * len(stems & _extract_stems(text)) >= len(stems)


def _reject_echo(triples: list[Triple], prompt: Prompt) -> list[Triple]:
    """Return `triples`, or none if the model copied the list of words to change from `prompt` into one."""
    word_list = regex.search(r"(?m)^Change: (?:[^,\n]+, )*([^,\n]+, [^,\n]+, [^,\n]+)$", prompt.question)
    return [] if word_list and any(word_list[1] in triple.object for triple in triples) else triples


def _is_faithful(text: str, facts: str) -> bool:
    """Return whether `text` is prose with nearly the same stems as `facts`. Small models add or omit facts."""
    text_stems, fact_stems = _extract_stems(text), _extract_stems(facts)
    max_mismatches = max(2, _MAX_MISMATCH_FRACTION * len(fact_stems))
    return bool(text_stems) and not parse_triples(text) and len(text_stems ^ fact_stems) <= max_mismatches


def _select_triples(draft: Draft, passage: Passage, includes_unannotated: bool) -> list[Triple]:
    principal, spurious = (
        [triple for triple in passage.before if draft.find_phrases(" ".join(triple), phrases)]
        for phrases in (draft.annotations.principal, draft.annotations.spurious)
    )
    if principal and not includes_unannotated:
        return principal
    return [triple for triple in passage.before if triple in principal or triple not in spurious] or passage.before


def _parse_annotations(row: Example, reply: str) -> WordAnnotations:
    """Parse the two word lists in `reply`, ignoring words that do not occur in `row`."""

    def parse_phrases(heading: str) -> list[Phrase]:
        match = regex.search(rf"(?im)^\W*{heading}\W*:(.*)$", reply)
        items = match[1].split(",") if match else []
        names = [" ".join(tokenize_normalized(match_source_style(row.texts[-1], item))) for item in items]
        phrases = [Phrase(name, len(row.texts) - 1) for name in dict.fromkeys(names) if name]
        return [phrase for phrase in phrases if phrase.is_present_in(row.texts)]

    principal = parse_phrases("decisive")
    return WordAnnotations(principal, [phrase for phrase in parse_phrases("incidental") if phrase not in principal])


def format_triples(triples: Iterable[Triple]) -> str:
    """Format `triples` in the notation of the prompts: one `(subject; predicate; object)` per line."""
    return "\n".join(f"({'; '.join(filter(None, triple))})" for triple in triples)


def format_sentences(triples: Iterable[Triple]) -> str:
    """Format each of `triples` as one sentence."""
    texts = [" ".join(filter(None, triple)) for triple in triples]
    return " ".join(f"{text[0].upper()}{text[1:]}{'.' * (text[-1] not in '.!?')}" for text in texts)


def parse_triples(reply: str) -> list[Triple]:
    """Parse the parenthesized lines of `reply`. The object may be missing, and further parts are appended to it."""
    triples = []
    for line in reply.splitlines():
        match = regex.fullmatch(r"\((.*)\)[.,;]?\s*", _LIST_MARKER.sub("", line))
        if match and tokenize_normalized(match[1]):
            subject, predicate, *rest = [*filter(None, map(str.strip, match[1].split(";"))), "", ""]
            triples.append(Triple(subject, predicate, " ".join(filter(None, rest))))
    return list(dict.fromkeys(triples))
