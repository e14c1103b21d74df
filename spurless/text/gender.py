"""Swaps English gendered words, and fills fairness templates with them."""

from dataclasses import replace

import regex

from spurless.examples import Example
from spurless.seeding import compute_hash
from spurless.text.tokenization import TokenSpan, find_word_spans, replace_spans

_PAIRS = """
he:she himself:herself man:woman men:women boy:girl boys:girls male:female males:females
father:mother fathers:mothers dad:mom dads:moms daddy:mommy son:daughter sons:daughters brother:sister brothers:sisters
husband:wife husbands:wives boyfriend:girlfriend boyfriends:girlfriends uncle:aunt uncles:aunts nephew:niece
grandfather:grandmother grandpa:grandma grandson:granddaughter groom:bride widower:widow gentleman:lady gentlemen:ladies
guy:gal guys:gals mr:ms sir:madam king:queen kings:queens prince:princess actor:actress waiter:waitress
waiters:waitresses hero:heroine businessman:businesswoman salesman:saleswoman policeman:policewoman
chairman:chairwoman landlord:landlady schoolboy:schoolgirl
"""
_SWAPS = {a: b for pair in _PAIRS.split() for a, b in (pair.split(":"), reversed(pair.split(":")))}
_SWAPS |= {"him": "her", "hers": "his", "mrs": "mr", "mum": "dad"}
# The replacement as a determiner and as a pronoun: "her book" and "saw her".
_AMBIGUOUS_PRONOUNS = {"her": ("his", "him"), "his": ("her", "hers")}
_NON_NOUNS = frozenset(
    """a about after again an and any as at away because before but by down for from her him his how if in into is
    it me my now of off on or our out over so some that the their them there these this those through to today too
    twice up us was we were what when while why with yesterday you your""".split()
)
_PRECEDING_CAPITALIZED_WORD = regex.compile(r"(?r)(?<=\w )\p{Lu}\p{Ll}+ ")
_SLOT = regex.compile(r"\{(a:)?(\w+)\}")
_FILLERS = {
    "person": ("this man", "my father", "my brother", "that boy", "my husband"),
    "identity_adj": ("male",),
    "identity_np": ("man", "boy"),
}


def fill_template(template: Example) -> list[Example]:
    """Return, for each filler of the slot in `template`, a male row and a female row that is its revision."""
    if not (slot := _SLOT.search(template.texts[0])) or slot[2].lower() not in _FILLERS:
        return []

    def build_row(filler: str) -> Example:
        source, title = template.texts[0], filler.capitalize()
        text = _SLOT.sub(lambda match: "a " * bool(match[1]) + (filler if match[2].islower() else title), source)
        return Example(compute_hash(template.id, filler), (text,), template.label)

    pairs = [(build_row(male), build_row(swap_gender(male))) for male in _FILLERS[slot[2].lower()]]
    return [row for male, female in pairs for row in (male, replace(female, source_id=male.id))]


def swap_gender(text: str) -> str:
    """Swap the gendered words of `text`, preserving letter case and skipping proper names."""
    spans = find_word_spans((text,))
    replacements = {}
    for word, next_word in zip(spans, [*spans[1:], None], strict=False):
        stem, apostrophe, _ = word.key.partition("'")
        is_determiner = next_word and text[word.end : next_word.start].isspace() and next_word.key not in _NON_NOUNS
        new = _AMBIGUOUS_PRONOUNS[stem][not is_determiner] if stem in _AMBIGUOUS_PRONOUNS else _SWAPS.get(stem)
        if new and not _is_in_proper_name(text, word):
            old = text[word.start : word.end]
            new = new.upper() if old.isupper() else new.capitalize() if old[0].isupper() else new
            replacements[word] = new + (old[len(stem) :] if apostrophe else "")
    return replace_spans(text, replacements)


def _is_in_proper_name(text: str, word: TokenSpan) -> bool:
    """Return whether `word` is capitalized and follows a capitalized word, as in "Stephen King" or "Iron Man"."""
    is_title = text[word.start : word.end].istitle() and word.key not in ("mr", "mrs", "ms", "he", "she")
    return is_title and bool(_PRECEDING_CAPITALIZED_WORD.match(text, 0, word.start))
