"""MMD between sets of scenes, class by class, in the frozen extractors' features."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from scipy.spatial import distance

from lw_core.evaluation.crops import GROUPS, crops
from lw_core.evaluation.extractors import VIEWS, extracted
from lw_core.evaluation.tables import Table

CROPS = 8
"""Of each class in each scene."""
LEAST_SCENES = 3
MEAN = "mean of classes"
Features = dict[tuple[str, str], np.ndarray]
"""By view and class: (scenes that have the class, CROPS, features)."""


def features(scenes: Iterable[np.ndarray], kind: str) -> Features:
    """From each scene's labels (T, *GRID)."""
    rng, rows = np.random.default_rng(0), defaultdict(list)
    for labels in scenes:
        for group, some in crops(labels, CROPS, rng).items():
            for view in VIEWS:
                rows[view, group].append(extracted(some, kind, view))
    return {key: np.array(values) for key, values in rows.items() if len(values) >= LEAST_SCENES}


def mmd(reference: np.ndarray, other: np.ndarray) -> float:
    """100 × the unbiased MMD² of features (scenes, crops, width), which can fall a little below 0.

    The kernel is `exp(−d² / m)`, with m the reference's median d². Pairs from one scene are left out, since they are
    not independent.
    """
    scale = max(float(np.median(distance.pdist(reference[:, 0], "sqeuclidean"))), 1e-9)

    def between_scenes(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        squares = distance.cdist(np.concatenate(a), np.concatenate(b), "sqeuclidean")
        return np.exp(-squares / scale).reshape(*a.shape[:2], *b.shape[:2]).mean((1, 3))

    within = (between_scenes(some, some)[~np.eye(len(some), dtype=bool)].mean() for some in (reference, other))
    return 100 * float(sum(within) - 2 * between_scenes(reference, other).mean())


def by_class(reference: Features, others: Mapping[str, Features], view: str) -> Table:
    """A row for each class that every set has, and for their mean; a column for each of `others`."""
    shared = [group for group in GROUPS if all((view, group) in some for some in (reference, *others.values()))]
    table = {g: {name: mmd(reference[view, g], some[view, g]) for name, some in others.items()} for g in shared}
    return {MEAN: {name: float(np.mean([row[name] for row in table.values()])) for name in others}, **table}


def by_view(reference: Features, others: Mapping[str, Features]) -> Table:
    """A row for each of `others`, with its mean over the classes in each view."""
    means = {view: by_class(reference, others, view)[MEAN] for view in VIEWS}
    return {name: {f"MMD, {view}": means[view][name] for view in VIEWS} for name in others}
