"""A corpus: training, dev and test pairs, from a name, a folder, a zip or files."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tinynli.data import downloads, toy
from tinynli.data.files import files_in
from tinynli.data.pairs import Layout, Pair, labelled, read_rows
from tinynli.errors import InputError
from tinynli.terminal import say

HELD_OUT, MOST_HELD_OUT = 0.1, 10_000  # of train, when there is no dev file
FORMATS = [".jsonl", ".tsv", ".csv", ".txt", ".json", ".parquet"]  # preferred first
SPLITS = {
    "train": r"train(ing)?(set|data)?",
    "dev": r"dev[a-z]*|val(id(ation)?)?",
    "test": r"test[a-z]*",
}


@dataclass(frozen=True)
class Corpus:
    name: str
    train: list[Pair]
    dev: list[Pair]  # chooses the epoch
    others: dict[str, list[Pair]]  # test, and further dev files: scored once, after that choice

    @property
    def classes(self) -> list[str]:
        return sorted({pair.label for pair in self.train})

    @property
    def splits(self) -> dict[str, list[Pair]]:
        return {"train": self.train, "dev": self.dev, **self.others}

    def words(self) -> list[str]:
        pairs = (pair for split in self.splits.values() for pair in split)
        return list(dict.fromkeys(word for p, h, _ in pairs for word in p + h))

    def fingerprint(self) -> dict[str, dict[str, int | str]]:
        """Of tokens and labels, so a file may be moved or saved in another format."""
        return {name: {"pairs": len(s), "sha256": _hash(s)} for name, s in self.splits.items()}

    def prepared(self, limit: int | None, seed: int) -> "Corpus":
        """With dev held out if there is none, and a fixed sample of `limit` training pairs."""
        train, dev = self.train, self.dev
        if not dev:
            count = min(max(1, round(HELD_OUT * len(train))), MOST_HELD_OUT)
            dev, train = _hold_out(train, count, seed)
            say(f"No dev file: holding out {len(dev):,} of the training pairs")
        if limit is not None and limit < len(train):
            train = [
                train[i] for i in np.sort(np.random.default_rng(0).permutation(len(train))[:limit])
            ]
        corpus = replace(self, train=train, dev=dev)
        if lost := sorted(set(self.classes) - set(corpus.classes)):
            raise InputError(f"{len(train)} training pairs leave out the class {lost[0]!r}")
        return corpus


def _hash(pairs: Iterable[Pair]) -> str:
    digest = hashlib.sha256()
    for premise, hypothesis, label in pairs:
        line = f"{' '.join(premise)}\t{' '.join(hypothesis)}\t{label}\n"
        digest.update(line.encode(errors="replace"))
    return digest.hexdigest()


def _hold_out(pairs: list[Pair], count: int, seed: int) -> tuple[list[Pair], list[Pair]]:
    """Copies of a pair stay together, and every class keeps a pair to train on."""
    copies, left = Counter(pairs), Counter(pair.label for pair in pairs)
    distinct, chosen = list(copies), set()
    for i in np.random.default_rng(seed).permutation(len(distinct)):
        pair = distinct[i]
        if count > 0 and left[pair.label] > copies[pair]:
            chosen.add(pair)
            left[pair.label] -= copies[pair]
            count -= copies[pair]
    if not chosen:
        raise InputError(f"{len(pairs)} pairs are too few to hold any out: give a file with --dev")
    return [p for p in pairs if p in chosen], [p for p in pairs if p not in chosen]


def _find_splits(files: Sequence[Path], place: Path) -> dict[str, Path]:
    """Files by split: "train", "dev", then such as "dev_mismatched" and "test"."""
    found: dict[Path, dict[str, Path]] = {}  # by folder, then by the name from the split's word on
    for suffix in FORMATS:
        for path in files:
            name = re.sub(r"\.(gz|zip)$", "", path.name.lower())
            if not name.endswith(suffix):
                continue
            stem = name.removesuffix(suffix)
            hits = [
                (match.start(), split + stem[match.end() :])
                for split, word in SPLITS.items()
                if (match := re.search(rf"(?<![a-z])({word})(?![a-z])", stem))
            ]
            if hits:
                key = max(hits)[1]
                own_folder = re.fullmatch("|".join(SPLITS.values()), path.parent.name.lower())
                home = path.parent.parent if own_folder else path.parent  # as in dev/dev.csv
                other = found.setdefault(home, {}).setdefault(key, path)
                if not other.name.lower().startswith(stem):
                    raise InputError(f"{other} or {path}? Choose with --train, --dev and --test")
    trains = [
        path for named in found.values() for key, path in named.items() if key.startswith("train")
    ]
    trains = [path for path in trains if len(path.parts) == min(len(p.parts) for p in trains)]
    if len(trains) != 1:
        problem = (
            f"several training files ({', '.join(map(str, trains[:4]))})"
            if trains
            else 'no file with the word "train" in its name'
        )
        raise InputError(f"{place} has {problem}: name the files with --train, --dev and --test")
    together = next(named for named in found.values() if trains[0] in named.values())
    rest = {key: path for key, path in sorted(together.items()) if path != trains[0]}
    first_dev = next((key for key in rest if key.startswith("dev")), None)
    return {"train": trains[0], **{"dev" if k == first_dev else k: p for k, p in rest.items()}}


def from_files(name: str, files: dict[str, Path], layout: Layout | None = None) -> Corpus:
    splits: dict[str, list[Pair]] = {}
    classes = None
    for split, path in files.items():
        pairs, skipped = labelled(read_rows(path, layout), layout, classes)
        note = f", and {skipped:,} skipped that have no label" if skipped else ""
        say(f"{split}: {len(pairs):,} pairs from {path}{note}")
        if pairs:
            splits[split] = pairs
        elif split in ("train", "dev"):
            raise InputError(f"{path} has no labelled pairs. Name the column with --label-column")
        if classes is None:  # shown, so that a mistyped label stands out
            counts = Counter(pair.label for pair in pairs)
            classes = sorted(counts)
            say("classes: " + ", ".join(f"{name} ({counts[name]:,})" for name in classes))
        if len(classes) < 2:
            raise InputError(f"every pair in {path} has the label {classes[0]!r}: two are needed")
    return Corpus(name, splits.pop("train"), splits.pop("dev", []), splits)


def load_corpus(data: str | Path, layout: Layout | None = None) -> Corpus:
    """`data` is "toy", a name in downloads.CORPORA, a folder or a zip."""
    if data == "toy":
        splits = toy.generate()
        say(f"train: {len(splits['train']):,} pairs of the built-in synthetic corpus")
        return Corpus(toy.NAME, splits.pop("train"), splits.pop("dev"), splits)
    place = Path(data).expanduser()
    if isinstance(data, str) and data in downloads.CORPORA:
        downloads.fetch([downloads.CORPORA[data]])
        place = downloads.CORPORA[data].path
    if not place.exists():
        names = ", ".join(["toy", *downloads.CORPORA])
        raise InputError(f"{data} is not a folder, a zip or one of the names {names}")
    if not place.is_dir() and place.suffix.lower() != ".zip":
        raise InputError(f"{data} is one file: give it with --train, in place of --data")
    files = files_in(place)
    for known in downloads.CORPORA.values():  # an official layout holds each split several times
        if set(members := [place / member for member in known.members]) <= set(files):
            files, layout = members, layout or Layout()
            layout = replace(layout, labels=layout.labels or known.labels)
    name = str(data) if data in downloads.CORPORA else place.resolve().name  # a run keeps no path
    return from_files(name, _find_splits(files, place), layout)
