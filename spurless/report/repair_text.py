"""What a repair method changed in training, shared by the page and the model card."""

from spurless.report.artifacts import AuditArtifacts
from spurless.report.conclusion import format_count


def describe_spec(audit: AuditArtifacts, method: str) -> str:
    """Say what the trained `method` of `audit` changes, as predicates such as "adds 3 generated rows"."""
    spec = audit.specs[method]
    user_count = sum(row.source_id is None for row in spec.rows)
    replacement_count = len({row.source_id for row in spec.rows if spec.sample_weights.get(row.source_id or "") == 0})
    added_count = len(spec.rows) - user_count - replacement_count
    clauses = {
        f"replaces {format_count(replacement_count, 'training row')} by edited copies": replacement_count,
        f"adds {format_count(added_count, 'generated row')}": added_count,
        f"adds {format_count(user_count, 'user-supplied row')}": user_count,
        "gives more weight to the rows on which a shortcut misleads": any(spec.sample_weights.values()),
        "adjusts the training loss so that the shortcuts earn the model nothing": spec.logit_offsets,
    }
    *leading, last = (clause for clause, applies in clauses.items() if applies)
    return f"{', '.join(leading)} and {last}" if leading else last


def describe_strength(strength: float) -> str:
    """Say what weights a repair has at `strength`."""
    if strength == 1:
        return "It is used at full strength."
    return (
        f"It is used at strength {strength:g}: the weights are moved {strength:.0%} of the way "
        "from the original model's to the retrained one's."
    )
