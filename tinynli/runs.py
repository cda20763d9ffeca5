"""A run folder: what it holds, and who may write it. docs/runs.md describes the format."""

import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tinynli import __version__, storage
from tinynli.data import lexicons
from tinynli.data.corpora import Corpus
from tinynli.data.lexicons import Lexicon
from tinynli.errors import InputError
from tinynli.settings import Settings

FORMAT = 2  # format 1 lacks only settings whose defaults say what it did


@dataclass(frozen=True)
class Record:
    """run.json: what was trained, on what, and by which versions."""

    settings: Settings
    classes: list[str]
    data: dict[str, Any]
    vectors: dict[str, Any]
    versions: dict[str, str]

    @staticmethod
    def of(settings: Settings, corpus: Corpus, vectors: Lexicon, source: object) -> "Record":
        libraries = {name: version(name) for name in ("numpy", "numba")}
        return Record(
            settings,
            corpus.classes,
            {"name": corpus.name, "splits": corpus.fingerprint()},
            {
                "name": None if source is None else Path(str(source)).name,
                "width": vectors.width,
                "sha256": vectors.sha256(),
            },
            {"tinynli": __version__, "python": platform.python_version(), **libraries},
        )

    def differences(self, new: "Record") -> list[str]:
        """What keeps `new` from being a continuation of this run."""
        was, now = (
            json.loads(json.dumps(vars(record.settings) | record.settings.options))
            for record in (self, new)
        )
        changed = [
            f"{name} was {was.get(name)} and is now {now.get(name)}"
            for name in was | now
            if name != "options" and was.get(name) != now.get(name)
        ]
        old_splits, new_splits = self.data["splits"], new.data["splits"]
        for split in old_splits | new_splits:
            if old_splits.get(split) != new_splits.get(split):
                changed.append(f"the {split} data has changed")
        if not changed and self.vectors["sha256"] != new.vectors["sha256"]:
            changed.append("the vectors have changed")
        return changed


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.record = self.path / "run.json"
        self.vectors = self.path / "vectors.safetensors"
        self.weights = self.path / "weights.safetensors"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.metrics = self.path / "metrics.jsonl"
        self.results = self.path / "results.json"
        self.report = self.path / "report.html"

    def read_record(self) -> Record:
        if not self.record.is_file():
            raise InputError(f"{self.path} is not a run, or is damaged: it has no run.json")
        stored = storage.read_json(self.record)
        try:
            if (found := stored.pop("format")) not in range(1, FORMAT + 1):
                raise InputError(
                    f"{self.path} has format {found}, and this release reads up to {FORMAT}: "
                    "upgrade tinynli"
                )
            if stored.pop("checksum") != storage.checksum_of(stored):
                raise storage.damaged(self.record, "its checksum does not match")
            return Record(**stored | {"settings": Settings(**stored["settings"])})
        except (AttributeError, KeyError, TypeError) as error:
            raise storage.damaged(self.record, repr(error)) from None

    def read_lexicon(self) -> Lexicon:
        return lexicons.from_stored(*storage.read_arrays(self.vectors))

    def read_checkpoint(self) -> tuple[dict[str, Any], Any] | None:
        """None if training has not begun. Weights are never written before a checkpoint is."""
        reached = any(path.exists() for path in (self.checkpoint, self.weights))
        return storage.read_arrays(self.checkpoint) if reached else None

    def read_metrics(self) -> list[dict[str, Any]]:
        try:
            return [json.loads(line) for line in self.metrics.read_bytes().splitlines()]
        except (ValueError, FileNotFoundError) as error:
            raise storage.damaged(self.metrics, error) from None

    def write_metrics(self, epochs: list[dict[str, Any]]) -> None:
        storage.write_atomically(self.metrics, "".join(json.dumps(e) + "\n" for e in epochs))

    @contextmanager
    def claimed(self, resume: bool) -> Iterator[None]:
        """The sole right to write here. The system frees it however the process ends."""
        from filelock import FileLock, Timeout

        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file: --out names a folder")
        held = [p for p in self.path.glob("*") if not p.name.startswith(".")]
        if held and not self.record.exists():
            raise InputError(f"{self.path} holds other files: choose a new or empty folder")
        new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"another process is writing {self.path}") from None
        with lock:
            if self.record.exists() and not resume:
                raise InputError(
                    f"{self.path} already holds a run: continue it with --resume, or choose "
                    "another --out"
                )
            try:
                yield
            finally:
                if new and not self.record.exists():  # refused before it began
                    shutil.rmtree(self.path, ignore_errors=True)

    def continued_by(self, record: Record) -> bool:
        """Whether a run has begun here. One that `record` does not continue is refused."""
        if self.record.exists() and (changed := self.read_record().differences(record)):
            raise InputError(f"cannot resume {self.path}: {'; '.join(changed)}")
        return self.vectors.exists()

    def begin(self, record: Record, lexicon: Lexicon) -> None:
        """Write what a run starts with, unless it is there."""
        if not self.record.exists():
            content = asdict(record)
            stamp = {"format": FORMAT, "checksum": storage.checksum_of(content)}
            storage.write_json(self.record, stamp | content)
        if not self.vectors.exists():
            storage.write_arrays(self.vectors, *lexicon.stored())
