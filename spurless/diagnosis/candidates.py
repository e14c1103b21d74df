"""Combines phrases, proposed features, clusters and tracked features into one list of candidates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from spurless.config.schema import CandidateSettings
from spurless.config.verdict_overrides import Verdict
from spurless.data.splits import compute_content_key
from spurless.diagnosis.feature_search import build_candidate, find_feature_candidates
from spurless.diagnosis.ngrams import Corpus
from spurless.diagnosis.phrase_search import find_phrase_candidates
from spurless.diagnosis.results import Candidate, Candidates, ClusterProposal
from spurless.diagnosis.tracking import InferLabel, infer_associations, select_tracked_associations
from spurless.examples import Example
from spurless.features.association import Association
from spurless.features.base import DOMINANT_FRACTION, Feature, exclude_terms
from spurless.features.clusters import Cluster
from spurless.features.phrases import Phrase

_DEFAULT_PLACEBO = "the"
_COVERAGE_SAMPLE_ROWS = 20


@dataclass(frozen=True)
class TrackedFeatures:
    """What is tested whatever its association."""

    previous: Sequence[Association] = ()
    overrides: Mapping[str, Verdict] = frozendict()
    watchlist: Sequence[Feature] = ()
    infer_label: InferLabel = lambda feature: None


def find_candidates(
    train: list[Example],
    settings: CandidateSettings,
    tracked: TrackedFeatures | None = None,
    clusters: Sequence[ClusterProposal] = (),
    only_phrases: bool = False,
) -> Candidates:
    """Return the features of `train` that are associated with a label under `settings`, `clusters`, and `tracked`."""
    tracked = tracked or TrackedFeatures()
    # Duplicate rows are not independent evidence.
    corpus = Corpus(list({(compute_content_key(row), row.label): row for row in train}.values()))
    watched_names = {feature.name for feature in tracked.watchlist}
    user_names = {*tracked.overrides, *watched_names}
    previous_names = {association.feature.name for association in tracked.previous}
    names = user_names | previous_names
    # An earlier finding that is no longer associated is tested below, as it was stored and against the same labels.
    features = [] if only_phrases else find_feature_candidates(corpus, settings, names - previous_names, user_names)
    features = [candidate for candidate in features if candidate.feature.name not in watched_names]
    for proposal in clusters:
        used_names = {candidate.feature.name for candidate in features}
        if cluster := _name_cluster(proposal.cluster, names, tracked.previous, used_names).exclude_terms(user_names):
            features.append(build_candidate(corpus, Association(cluster, (proposal.label,)), proposal.q_value))
    phrases = find_phrase_candidates(corpus, settings)
    phrase_names = {candidate.feature.name for candidate in phrases.items}
    for feature in exclude_terms((item for item in tracked.watchlist if item.name not in phrase_names), user_names):
        features += [build_candidate(corpus, item) for item in infer_associations(feature, corpus, tracked.infer_label)]
    items = _merge_covered_phrases(phrases.items, features, corpus.rows, user_names) + features
    previous = [
        Association(remainder, item.labels)
        for item in tracked.previous
        if (remainder := item.feature.exclude_terms(user_names))
    ]
    associations = select_tracked_associations(previous, tracked.overrides, items, corpus)
    items += [build_candidate(corpus, association) for association in associations]
    tested_words = {name for item in items for name in (item.feature.name, *item.feature.list_terms())}
    neutral_words = [word for word in phrases.neutral_words if word not in tested_words]
    return Candidates(items, neutral_words or [_DEFAULT_PLACEBO], phrases.complete)


def _name_cluster(
    cluster: Cluster, names: Collection[str], previous: Sequence[Association], used_names: Collection[str]
) -> Cluster:
    """Keep the name under which `names` or a cluster in `previous` refers to one of the terms of `cluster`.

    An earlier cluster can split in two, and only the first part may take its name, which is then among `used_names`.
    """
    anchors = [term for term in cluster.terms if replace(cluster, anchor=term).name in names]
    earlier = [item.feature for item in previous if isinstance(item.feature, Cluster)]
    anchors += [other.anchor for other in earlier if not set(other.terms).isdisjoint(cluster.terms)]
    renamed = (replace(cluster, anchor=anchor) for anchor in (*anchors, cluster.anchor, *cluster.terms))
    return next((item for item in renamed if item.name not in used_names), cluster)


def _merge_covered_phrases(
    phrases: Sequence[Candidate], features: Sequence[Candidate], rows: Sequence[Example], user_names: Collection[str]
) -> list[Candidate]:
    """Return `phrases`, less those that lie within one of `features`. These become its variants."""
    remaining, covering = [], [candidate for candidate in features if candidate.feature.covers_phrases()]
    for candidate in phrases:
        may_be_covered = covering and candidate.feature.name not in user_names
        sample = candidate.association.find_supporting_rows(rows, _COVERAGE_SAMPLE_ROWS if may_be_covered else 0)
        if parent := next((other for other in covering if sample and _is_covered(candidate, other, sample)), None):
            parent.variants.append(candidate.feature.name)
        else:
            remaining.append(candidate)
    return remaining


def _is_covered(candidate: Candidate, parent: Candidate, supporting_rows: Sequence[Example]) -> bool:
    """Return whether, in nearly all `supporting_rows`, a part of `parent` with the same label holds the phrase."""
    phrase, label = candidate.feature, candidate.association.labels[0]
    assert isinstance(phrase, Phrase)
    for part in (part for part in parent.all_parts if label in part.labels and part.feature.segment == phrase.segment):
        rows = [row for row in supporting_rows if part.feature.detect(row)]
        if len(rows) >= DOMINANT_FRACTION * len(supporting_rows):
            covered_count = sum(
                all(
                    any(s.start <= span.start and span.end <= s.end for s in spans) for span in phrase.find_spans(texts)
                )
                for texts, spans in ((row.texts, part.feature.find_spans(row.texts)) for row in rows)
            )
            if covered_count >= DOMINANT_FRACTION * len(supporting_rows):
                return True
    return False
