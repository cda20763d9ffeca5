"""Using a saved run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tinynli import ranks, storage
from tinynli.classifier import Build, Classifier
from tinynli.data.pairs import Layout, Row, labelled, read_rows, to_rows
from tinynli.data.tables import Record
from tinynli.devices import choose_device
from tinynli.errors import InputError
from tinynli.models import MODELS
from tinynli.runs import RunFolder
from tinynli.scores import Scores, score

if TYPE_CHECKING:
    from tinynli.pictures.explanation import Explanation

Pairs = str | Path | Iterable[Sequence[Any]]  # a file, or (premise, hypothesis[, label]) tuples


@dataclass(frozen=True)
class Prediction:
    label: str
    probabilities: dict[str, float]


def _rows(pairs: Pairs, layout: Layout | None) -> Iterator[Row]:
    def record(number: int, pair: Sequence[Any]) -> Record:
        if isinstance(pair, str | dict) or len(pair) not in (2, 3):
            raise InputError(f"pair {number}: expected (premise, hypothesis), in a list of pairs")
        return f"pair {number}", pair[0], pair[1], pair[2] if len(pair) == 3 else None

    if isinstance(pairs, str | Path):
        return read_rows(pairs, layout)
    return to_rows(record(number, pair) for number, pair in enumerate(pairs, 1))


class Run:
    """A trained model. Several threads may use one at once."""

    def __init__(self, folder: RunFolder, classifier: Classifier) -> None:
        self.folder, self.classifier = folder, classifier
        self.model, self.classes = classifier.model, classifier.classes

    def __repr__(self) -> str:
        return f"Run({str(self.folder.path)!r}: {self.classifier.settings.model})"

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """One entry for each epoch."""
        return self.folder.read_metrics()

    @property
    def results(self) -> Any:
        """The chosen epoch, and its scores on each split."""
        return storage.read_json(self.folder.results)

    def to(self, device: str) -> "Run":
        self.model.to(choose_device(device))
        return self

    def _rows(self, pairs: Pairs, layout: Layout | None) -> Iterator[Row]:
        for row in _rows(pairs, layout):
            self.classifier.require_fit(row.tokens, row.where)
            yield row

    def stream(
        self, pairs: Pairs, layout: Layout | None = None
    ) -> Iterator[tuple[Row, Prediction]]:
        """Each row with its prediction, in order and in constant memory."""
        rows, ahead = tee(self._rows(pairs, layout))
        answers = self.classifier.probabilities(row.tokens for row in ahead)
        for answer, row in zip(answers, rows, strict=True):
            named = dict(zip(self.classes, answer.tolist(), strict=True))
            yield row, Prediction(self.classes[answer.argmax()], named)

    def predict(self, pairs: Pairs, layout: Layout | None = None) -> list[Prediction]:
        return [prediction for _, prediction in self.stream(pairs, layout)]

    def evaluate(self, pairs: Pairs, layout: Layout | None = None) -> Scores:
        found, skipped = ranks.current().from_leader(
            lambda: labelled(self._rows(pairs, layout), layout, self.classes)
        )
        if not found:
            name = pairs if isinstance(pairs, str | Path) else "the list"
            raise InputError(f"{name} has no labelled pairs. Name the column with --label-column")
        return score(self.classifier, found, skipped)

    def explain(self, premise: str, hypothesis: str) -> "Explanation":
        from tinynli.pictures.explanation import explain

        ((row, prediction),) = self.stream([(premise, hypothesis)])
        return explain(self.classifier, row, prediction.probabilities)


def load(path: str | Path, *, model: Build | None = None, device: str = "cpu") -> Run:
    """Open a run at its best epoch. One that trained your own class needs it again, as `model`."""
    folder = RunFolder(path)
    record = folder.read_record()
    name = record.settings.model
    if model is None and name not in MODELS:
        raise InputError(
            f"{path} was trained with your own class, and a run never imports code: open it in "
            f"Python with tinynli.load(path, model={name})"
        )
    if not (folder.weights.exists() or folder.metrics.exists()):
        raise InputError(f"{path} has not finished an epoch: continue it with train --resume")
    classifier = Classifier(record.settings, record.classes, folder.read_lexicon(), model)
    weights, _ = storage.read_arrays(folder.weights)
    try:
        classifier.load_weights(weights)
    except ValueError as error:
        raise InputError(f"{folder.weights} belongs to another model: {error}") from None
    classifier.model.eval()
    return Run(folder, classifier).to(device)
