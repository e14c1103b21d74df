"""A set of similar words that word importance proposed, each too rare to test alone."""

from dataclasses import dataclass, field
from typing import ClassVar

from spurless.features.spans import TermSet


@dataclass(frozen=True)
class Cluster(TermSet):
    """`text` lists the leading terms."""

    anchor: str = ""
    """The term that names the cluster. A later audit keeps it while any cluster holds that term."""
    type: str = field(default="cluster", kw_only=True)
    kind: ClassVar[str] = "cluster"
    edit: ClassVar[str | None] = "inserting one of its terms"

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.anchor}"
