"""From the labels that a file has to the names of classes."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from tinynli.data.tokens import normalise
from tinynli.errors import InputError

MAX_CLASSES = 1_000
NO_LABEL = {"", "-", "n/a", "#n/a", "nan", "null", "hidden"}
NLI_NAMES = {
    spelling: name
    for name, others in {
        "entailment": ["e", "entail", "entails", "entailed"],
        "neutral": ["n"],
        "contradiction": ["c", "contradict", "contradicts", "contradictory"],
    }.items()
    for spelling in [name, *others]
}


def clean(label: Any) -> str | None:
    """One spelling for a label, or None for a row that has none."""
    text = unicodedata.normalize("NFKC", normalise(str(label))).lower()
    text = " ".join(text.replace("\u200b", "").split()).rstrip(".")
    if label is None or text in NO_LABEL:
        return None
    whole = re.fullmatch(r"\+?(-?\d+)(\.0+)?", text)  # a spreadsheet may save 1 as 1.0
    return whole[1] if whole else text


def is_number(label: str) -> bool:
    return label.lstrip("-").isdecimal()


def _given_names(names: Sequence[str] | Mapping[str, str]) -> dict[str | None, str | None]:
    if isinstance(names, str):  # as typed: "no,yes" or "-1=no,1=yes"
        parts = [part.rpartition("=") for part in names.split(",")]
        names = {key or str(i): name for i, (key, _, name) in enumerate(parts)}
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {clean(key): clean(name) for key, name in pairs}


def name_classes(
    found: Mapping[str, str],
    given: Sequence[str] | Mapping[str, str] | None,
    classes: Sequence[str] | None,
) -> dict[str, str | None]:
    """The class of each label that was `found` (with where it first stands); None to skip it.

    `given` is the user's --labels. `classes` are the run's, or None if this file defines them.
    """
    names: dict[str, str | None] = {label: label for label in found}
    renamed = _given_names(given) if given else {}
    for label, where in found.items():
        if label in renamed:
            names[label] = renamed[label]
        elif label == "-1" and (renamed or _minus_one_is_missing(found, classes)):
            names[label] = None
        elif renamed and is_number(label):
            raise InputError(f"{where}: --labels gives no name to label {label}")

    # Only among inference labels does "n" mean neutral: beside "y" it does not.
    inference = all(name in NLI_NAMES for name in classes or filter(None, names.values()))
    for label, name in names.items():
        if name in NLI_NAMES and (inference or len(name) > 1) and name not in (classes or ()):
            names[label] = name = NLI_NAMES[name]
        if classes is not None and name is not None and name not in classes:
            raise InputError(f"{found[label]}: {_not_a_class(name, classes)}")
    return names


def _minus_one_is_missing(found: Mapping[str, str], classes: Sequence[str] | None) -> bool:
    """Hugging Face marks a row with no label as -1, but others use -1 as a class."""
    if classes is not None:
        return "-1" not in classes
    if set(found) == {"-1", "0", "1"}:
        raise InputError(
            f"{found['-1']}: -1 could be a class, or mean no label. Say which with --labels, as in "
            "--labels=-1=against,0=unsure,1=for or --labels=no,yes"
        )
    return set(found) != {"-1", "1"}


def _not_a_class(name: str, classes: Sequence[str]) -> str:
    message = f"label {name[:40]!r} is not one of the classes ({', '.join(classes[:20])})"
    if is_number(name) and not all(map(is_number, classes)):
        message += (
            ". Numbers are never guessed onto names: give the names of 0, 1, 2... with --labels. "
            "For Hugging Face's SNLI that is --labels entailment,neutral,contradiction"
        )
    elif all(map(is_number, classes)):
        message += f". Say which number it is with --labels, as in --labels {name[:40]}=0"
    return message
