"""The serialized evidence about each feature. `Finding` and the types in it are the format of shortcuts.json."""

from dataclasses import dataclass, field
from typing import Literal

from spurless.config.verdict_overrides import Verdict
from spurless.features.association import Alignment, Association
from spurless.features.base import Feature
from spurless.features.clusters import Cluster

Vote = Literal["principal", "spurious", "unranked"]
RANDOM_SAMPLE_REASON = "drawn at random"  # The `reason` of the explained rows that were not selected for a feature.
MAX_REMOVAL_LOSS = 0.1  # Above this relative loss of gold-label probability, a label depends on the removed feature.


@dataclass(frozen=True)
class AssociationStatistics:
    rows: int  # Distinct training rows that have the feature.
    coverage: float
    agreement: float  # The fraction of those rows that have an associated label.
    prior: float  # The fraction of all rows that have one.
    q_value: float


@dataclass(frozen=True)
class Excerpt:
    before: str
    phrase: str
    after: str
    label: str


@dataclass(frozen=True)
class Effect:
    """A loss with its 95% interval. That of an edit is relative, and of the gold label's probability."""

    loss: float
    low: float
    high: float
    rows: int


@dataclass(frozen=True)
class TermEvidence:
    rows: int
    label: str | None  # The most over-represented label among its rows, if it has any.
    agreement: float
    cost: Effect | None = None  # Measured for the leading terms of a set that the audited member may rely on.


@dataclass(frozen=True)
class ClusterProposal:
    cluster: Cluster
    label: str
    q_value: float  # On the validation rows.


@dataclass(frozen=True)
class Candidate:
    association: Association
    statistics: AssociationStatistics
    variants: list[str]  # Overlapping phrases that are associated with the label only through this one.
    examples: list[Excerpt]
    is_tracked: bool = False  # Tested because the user or an earlier audit names it, and not for its association.
    terms: dict[str, TermEvidence] = field(default_factory=dict)
    parts: list[Association] = field(default_factory=list)  # One per value, if several values predict labels.

    @property
    def feature(self) -> Feature:
        return self.association.feature

    @property
    def all_parts(self) -> list[Association]:
        return self.parts or [self.association]


@dataclass(frozen=True)
class Candidates:
    items: list[Candidate]
    neutral_words: list[str]  # The common words least associated with any label, from which placebos are sampled.
    complete: bool  # False if more phrases are associated with a label than `candidates.max_phrases`.

    @property
    def associations(self) -> list[Association]:
        return [candidate.association for candidate in self.items]


@dataclass(frozen=True)
class Group:
    """The audited member's accuracy on unedited validation rows, with its 95% interval."""

    label: str | None  # None for all the labels that the feature does not predict, where there are many.
    feature: Alignment
    rows: int
    accuracy: float
    low: float
    high: float


@dataclass(frozen=True)
class Screening:
    """The audited member's results for one candidate, from which the judge's input is selected."""

    insertion: Effect | None
    term_effects: dict[str, Effect]
    groups: list[Group]


@dataclass(frozen=True)
class Interventions:
    insertion: Effect | None  # Inserting the feature into rows of other labels, relative to inserting a placebo.
    removal: Effect | None  # Removing the feature from its supporting rows, relative to removing other words.
    rest: Effect | None  # The supporting rows without the feature, relative to same-label rows that never had it.


@dataclass(frozen=True)
class RelevanceJudgment:
    relevance: Literal["relevant", "irrelevant", "unsure"]
    reason: str
    meaning: float | None = None  # The semantic score: how strongly the phrase in isolation implies its label.
    context: float | None = None  # How far the phrase shifts the embeddings of its rows toward other rows of its label.
    abstained: bool = False  # The judge could not interpret the label or the text; `reason` gives the remedy.
    necessity: float | None = None  # The judge's mean loss of log-odds when it is removed from its rows.
    by: Literal["model", "default", "nobody"] = "model"  # `default` is the rule for the feature's kind.


@dataclass(frozen=True)
class Finding:
    phrase: str
    """The feature's name, of any kind. The key is a released one."""
    label: str
    verdict: Verdict
    reason: str
    decided_by: Literal["evidence", "user"]
    tie: Association
    """The feature and all its labels. The name is a released key."""
    variants: list[str]
    association: AssociationStatistics
    examples: list[Excerpt]
    relied_on: bool
    cost: float
    """The repaired member's loss under the feature's edit."""
    interventions: dict[str, Interventions]
    """By member."""
    importance: dict[str, dict[str, float]]
    """By member and method: the feature's mean fraction of its rows' importance."""
    explained_rows: list[str]
    vote: Vote | None
    judge: RelevanceJudgment
    kind: str = "phrase"
    terms: dict[str, TermEvidence] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    harm: Effect | None = None
    """The excess errors in the groups where the feature disagrees, as a fraction of all observed rows."""
    evidence: Literal["edits", "observed"] = "edits"
    """`observed` if no edit was tested, so that only `association`, `groups` and `harm` bear on it."""
    importance_share: float | None = None
    """The mean of `importance` over members and methods."""
    is_minor: bool = False
    """Its cost times its coverage is too small to ask the user about."""

    @property
    def needs_review(self) -> bool:
        return self.verdict == "undecided" and self.relied_on and self.decided_by != "user" and not self.is_minor

    @property
    def is_flagged(self) -> bool:
        return self.verdict == "shortcut" or self.needs_review


@dataclass(frozen=True)
class MemberStatistics:
    faithfulness: dict[str, dict[str, float]]  # By method, and for a random ranking.
    parts_of_speech: dict[str, float]
    median_convergence_error: float
    unconverged_rows: int
    explained_rows: int


@dataclass(frozen=True)
class EnsembleStatistics:
    members: dict[str, MemberStatistics]
    duplication: dict[str, dict[str, float]]  # By method and pair of members: the overlap of their top words.


@dataclass(frozen=True)
class Diagnosis:
    ensemble_statistics: EnsembleStatistics
    notes: list[str]
