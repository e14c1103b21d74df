"""The registry of repair methods, with their requirements and costs. Their modules are imported only when they run."""

from dataclasses import dataclass, replace
from typing import Literal

WordSource = Literal["diagnosis", "vote", "llm"]
CONTROL_METHOD = "random"
"""Names a method's control in its gains. In `repair.methods` it repairs nothing."""
EXTRA_EXAMPLES = "extra_examples"


@dataclass(frozen=True)
class RepairMethod:
    module: str  # In `spurless.repair`; defines `build_spec(context)`.
    rewrites_sources: bool = False  # Works on the source rows, which all such methods share.
    loss_order: int = 0  # Positive for a method that changes the loss. Those run last, in this order.
    generates_variations: bool = False  # Adds `perturb.max_copies` rows per training row, whatever the findings.
    needs_infiller: bool = False  # Fine-tunes `autocad.model`.
    needs_wordnet: bool = False
    needs_revisions: bool = False  # Human revisions of the training rows.
    word_source: WordSource | Literal["setting"] | None = None  # What annotates CoBA's principal and spurious words.
    # The cost, in forward passes per token of the source rows. A method needs each model that it has passes of.
    language_model_passes: int = 0
    judge_passes: tuple[int, int] = (0, 0)  # For single texts and for pairs.

    @property
    def needs_language_model(self) -> bool:
        return self.language_model_passes > 0

    @property
    def needs_judge(self) -> bool:
        return any(self.judge_passes)


_COBA = RepairMethod("coba.method", rewrites_sources=True, language_model_passes=20, judge_passes=(8, 8))
REPAIR_METHODS = {
    "auto": RepairMethod("auto", loss_order=2),
    "logit_adjustment": RepairMethod("logit_adjustment", loss_order=2),
    "reweight": RepairMethod("reweight", loss_order=1),
    "counterfactual": RepairMethod("counterfactual"),
    EXTRA_EXAMPLES: RepairMethod(EXTRA_EXAMPLES),
    "rebalance": RepairMethod("rebalance"),
    "graft": RepairMethod("graft.method", rewrites_sources=True, judge_passes=(4, 9)),
    "coba": replace(_COBA, word_source="setting"),
    "coba_vote": replace(_COBA, word_source="vote"),
    "coba_llm": replace(_COBA, word_source="llm"),
    "auggpt": RepairMethod("baselines.auggpt", rewrites_sources=True, language_model_passes=4),
    "autocad": RepairMethod("baselines.autocad", rewrites_sources=True, needs_infiller=True),
    "eda": RepairMethod("baselines.eda", rewrites_sources=True, needs_wordnet=True),
    "human_cad": RepairMethod("baselines.human_cad", rewrites_sources=True, needs_revisions=True),
    "variations": RepairMethod("variations", generates_variations=True),
}
_COMBINATIONS = {"coba_rebalance": ["coba", "rebalance"], CONTROL_METHOD: []}


def split_method_name(name: str) -> list[str]:
    """Return the keys of `REPAIR_METHODS` that `name`, an item of `repair.methods`, joins with `+`."""
    return _COMBINATIONS.get(name, name.split("+"))


def get_method_parts(name: str) -> list[RepairMethod]:
    """Return the parts of `name` in the order in which they run. The user's rows join after those that write rows."""
    names = split_method_name(name)
    parts = [REPAIR_METHODS[part] for part in names if part != EXTRA_EXAMPLES]
    return sorted([*parts, REPAIR_METHODS[EXTRA_EXAMPLES]], key=lambda part: part.loss_order) if names else []
