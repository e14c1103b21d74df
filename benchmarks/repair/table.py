"""The benchmark's record as the rows of a table."""

from collections.abc import Mapping
from typing import Any

from benchmarks.project import ROOT

RECORD = ROOT / "benchmarks/repair/record.json"
_PEER_TITLES = {"group_dro": "GroupDRO", "fairlearn": "Fairlearn", "never_planted": "Never planted"}


def build_repair_rows(records: Mapping[str, Any]) -> list[list[str]]:
    """Tabulate `records`, by case, in percent and points."""
    rows = [
        ["Data", "Measure", "Baseline", "spurless", "Change", "Against the control", "Others, and spurless minus them"]
    ]
    for record in records.values():
        name = record["title"] + _format_seed_count(len(record["strengths"]))
        for index, (title, figure) in enumerate(record["figures"].items()):
            peers = [_format_peer(_PEER_TITLES[key], figure[key]) for key in _PEER_TITLES if key in figure]
            scores = [f"{100 * figure[name]:.1f}" for name in ("baseline", "auto")]
            gains = [_format_gain(figure[name]) if name in figure else "" for name in ("gain", "gain_over_control")]
            rows.append([name * (not index), title, *scores, *gains, "; ".join(peers)])
    return rows


def _format_seed_count(count: int) -> str:
    return "" if count == 3 else f" ({count} of 3 seeds)"


def _format_gain(gain: Mapping[str, float]) -> str:
    return f"{100 * gain['value']:+z.1f} ({100 * gain['low']:z.1f} to {100 * gain['high']:z.1f})"


def _format_peer(title: str, peer: Mapping[str, Any]) -> str:
    seeds = _format_seed_count(peer["seeds"])
    return f"{title}{seeds}: {100 * peer['value']:.1f}, {_format_gain(peer['lead'])}"
