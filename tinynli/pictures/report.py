"""A run's report page. Its details come from dev, so that looking at it does not wear out test."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np

from tinynli.pictures.curves import learning_curves
from tinynli.pictures.pages import page
from tinynli.runs import RunFolder
from tinynli.scores import Scores

MISTAKES, LENGTH_GROUPS = 20, 5


def _by_length(dev: Scores) -> Iterator[tuple[int, int, float, int]]:
    lengths = np.array([len(pair.premise) + len(pair.hypothesis) for pair in dev.pairs])
    cuts = np.quantile(lengths, np.arange(1, LENGTH_GROUPS) / LENGTH_GROUPS)
    groups, right = np.searchsorted(cuts, lengths), dev.answers == dev.targets
    for group in np.unique(groups):
        inside = groups == group
        yield lengths[inside].min(), lengths[inside].max(), right[inside].mean(), inside.sum()


def report_page(folder: RunFolder, results: dict[str, Any], dev: Scores) -> str:
    record, answers, confidence = folder.read_record(), dev.answers, dev.probabilities.max(1)
    wrong = sorted(np.flatnonzero(answers != dev.targets).tolist(), key=lambda i: -confidence[i])
    curves = learning_curves({"": [folder.read_metrics()]})
    return page(
        f"{record.settings.model}: report",
        "report.html",
        record=record,
        results=results,
        dev=dev,
        curves=base64.b64encode(curves.encode()).decode(),
        by_length=list(_by_length(dev)),
        mistakes=[(dev.pairs[i], dev.classes[answers[i]], confidence[i]) for i in wrong[:MISTAKES]],
    )
