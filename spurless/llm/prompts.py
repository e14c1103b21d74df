"""The prompts and completions of both backends."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


@dataclass(frozen=True)
class FewShotTemplate:
    """The instructions and examples that many prompts share. User data belongs in `Prompt.question`."""

    instructions: str
    examples: tuple[tuple[str, str], ...] = ()

    def build_messages(self, question: str, *, system_role: bool = True) -> list[dict[str, str]]:
        """Build the chat for `question`. Without `system_role`, the instructions start the first user message."""
        turns = [turn for query, answer in self.examples for turn in (("user", query), ("assistant", answer))]
        turns.append(("user", question))
        if system_role:
            turns.insert(0, ("system", self.instructions))
        else:
            turns[0] = ("user", f"{self.instructions}\n\n{turns[0][1]}")
        return [{"role": role, "content": content} for role, content in turns]


@dataclass(frozen=True)
class Prompt:
    template: FewShotTemplate
    question: str
    max_tokens: int

    @property
    def messages(self) -> list[dict[str, str]]:
        return self.template.build_messages(self.question)


class Failure(StrEnum):
    """Why a prompt got no usable reply. The values are shown to the user."""

    EMPTY = "came back empty"
    TRUNCATED = "reached the token limit"
    REASONING = "spent the token limit on reasoning (use a model or server setting with less reasoning)"
    TOO_LONG = "exceeded the model's context length"
    REFUSED = "met a refusal or a content filter"


class Completion(NamedTuple):
    text: str
    failure: str | None = None  # A `Failure`, or another description of why `text` must not be used.


def format_fields(**values: str | None) -> str:
    """Format the non-empty `values` as `Name: value` lines, collapsing whitespace so that no value adds a line."""
    return "\n".join(
        f"{name.capitalize().replace('_', ' ')}: {' '.join(value.split())}" for name, value in values.items() if value
    )
