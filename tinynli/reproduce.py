"""Running a study: each of its rows with each seed, then one table and the learning curves."""

import time
from collections.abc import Sequence
from pathlib import Path

from tinynli import batches, storage
from tinynli.classifier import Classifier
from tinynli.data import downloads
from tinynli.data.corpora import Corpus, load_corpus
from tinynli.data.vectors import Vectors, vectors_for
from tinynli.devices import choose_device
from tinynli.epochs import MOST_EPOCHS, PATIENCE, Place
from tinynli.learner import Learner
from tinynli.pictures.curves import learning_curves
from tinynli.pictures.table import results_table
from tinynli.runs import RunFolder
from tinynli.scores import score
from tinynli.settings import require_count, resolve
from tinynli.studies import Entry
from tinynli.terminal import duration, say
from tinynli.training import train


def _epoch_seconds(entry: Entry, corpus: Corpus, vectors: Vectors, device: str) -> float:
    """From a second or so of real steps, on a model that is then thrown away."""
    settings = resolve(entry.model, "paper", entry.changes)
    classifier = Classifier(settings, corpus.classes, vectors)
    classifier.model.to(device)
    learner = Learner(classifier)
    sample = batches.shuffled(corpus.train, settings.batch_size, [0])[:8]
    float(learner.step(sample[0]))  # compiles the kernels
    start = time.perf_counter()
    float(sum(learner.step(batch) for batch in sample))
    middle = time.perf_counter()
    scored = score(classifier, corpus.dev[:256]).pairs
    training = (middle - start) * len(corpus.train) / sum(map(len, sample))
    return training + (time.perf_counter() - middle) * len(corpus.dev) / len(scored)


def _epochs_left(folder: RunFolder, epochs: int | None) -> tuple[int, int]:
    """The fewest and the most."""
    place = Place(folder.read_metrics() if folder.metrics.exists() else [])
    if place.finished(epochs):
        return 0, 0
    done = len(place.epochs)
    return (epochs - done,) * 2 if epochs else (max(1, PATIENCE + 1 - done), MOST_EPOCHS - done)


def _announce_time(
    runs: dict[str, list[RunFolder]],
    entries: Sequence[Entry],
    corpus: Corpus,
    vectors: Vectors,
    epochs: int | None,
    device: str,
) -> None:
    least = most = 0.0
    for entry in entries:
        fewest, longest = zip(*(_epochs_left(run, epochs) for run in runs[entry.name]), strict=True)
        if sum(longest):
            seconds = _epoch_seconds(entry, corpus, vectors, device)
            least, most = least + seconds * sum(fewest), most + seconds * sum(longest)
    span = f"about {duration(most)}" if least == most else f"{duration(least)} to {duration(most)}"
    say(f"Expected time on this machine: {span}" if most else "Every run is already finished")


def reproduce(
    entries: Sequence[Entry],
    data: str,
    vectors: str | None,
    out: Path,
    seeds: int = 1,
    limit: int | None = None,
    epochs: int | None = None,
    device: str = "auto",
) -> str:
    """Finished runs are kept and a stopped one is continued. Returns the table, as Markdown."""
    require_count("limit", limit)
    require_count("epochs", epochs)
    device = choose_device(device)
    named = downloads.CORPORA.get(data), downloads.VECTORS.get(vectors or "")
    downloads.fetch([download for download in named if download])
    corpus = load_corpus(data).prepared(limit, seed=0)
    runs = {e.name: [RunFolder(out / e.name / f"seed-{n}") for n in range(seeds)] for e in entries}
    _announce_time(runs, entries, corpus, vectors_for(corpus, vectors), epochs, device)

    for seed in range(seeds):
        for entry in entries:
            say(f"\n{entry.name}, seed {seed}")
            train(
                entry.model, corpus, out=runs[entry.name][seed].path, vectors=vectors,
                recipe="paper", epochs=epochs, device=device, resume=True, seed=seed, limit=limit,
                **entry.changes,
            )  # fmt: skip

    table = results_table(entries, runs)
    storage.write_atomically(out / "results.md", table)
    curves = {name: [run.read_metrics() for run in folders] for name, folders in runs.items()}
    storage.write_atomically(out / "curves.svg", learning_curves(curves))
    say(f"\nWrote {out / 'results.md'} and {out / 'curves.svg'}")
    return table
