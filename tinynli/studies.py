"""The papers' tables, as data."""

from dataclasses import dataclass, field
from typing import Any

from tinynli.settings import require_choice


@dataclass(frozen=True)
class Entry:
    """One row: a model, what is changed from the paper's recipe, and the accuracy it reports."""

    name: str
    model: str
    paper: str
    changes: dict[str, Any] = field(default_factory=dict)


STUDIES = {
    "snli": [
        Entry("mean-pool", "mean-pool", "83.3"),
        Entry("inner-attention", "inner-attention", "84.2"),
        Entry("remove-shared", "inner-attention", "85.0", {"strategy": "remove-shared"}),
        Entry("single-step", "single-step", "88.3 (dev)"),
        Entry("san", "san", "88.7"),
    ],
}


def choose(study: str, names: str | None) -> list[Entry]:
    """A study's rows, or those of them that `names` lists, with commas or spaces between."""
    require_choice("study", study, STUDIES)
    entries = {entry.name: entry for entry in STUDIES[study]}
    chosen = (names or "").replace(",", " ").split() or list(entries)
    for name in chosen:
        require_choice("model", name, entries)
    return [entries[name] for name in dict.fromkeys(chosen)]
