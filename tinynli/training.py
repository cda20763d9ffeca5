"""train: from a model's name and some data to a finished run."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import Any

from tinynli import storage
from tinynli.autograd import get_num_threads, set_num_threads
from tinynli.classifier import Build, Classifier
from tinynli.data.corpora import Corpus, from_files, load_corpus
from tinynli.data.pairs import Layout
from tinynli.data.vectors import vectors_for
from tinynli.devices import choose_device
from tinynli.epochs import Training
from tinynli.errors import InputError
from tinynli.learner import Learner
from tinynli.models import MODELS
from tinynli.pictures.report import report_page
from tinynli.prediction import Run, load
from tinynli.runs import Record, RunFolder
from tinynli.scores import score
from tinynli.settings import require_choice, require_count, resolve
from tinynli.terminal import say

File = str | Path | None


def _corpus(data: File | Corpus, files: dict[str, File], layout: Layout | None) -> Corpus:
    given = {split: Path(file) for split, file in files.items() if file is not None}
    if data is not None and not given:
        return data if isinstance(data, Corpus) else load_corpus(data, layout)
    if data is not None or "train" not in given:
        raise InputError("give either --data, or --train with an optional --dev and --test")
    return from_files(given["train"].name, given, layout)


def _write_results(run: Run, corpus: Corpus, facts: dict[str, Any]) -> None:
    """Score the chosen epoch. This is the only time that training reads test."""
    splits = {"dev": corpus.dev, **corpus.others}
    scores = {name: score(run.classifier, pairs) for name, pairs in splits.items()}
    results = facts | {"scores": {name: each.summary() for name, each in scores.items()}}
    storage.write_atomically(run.folder.report, report_page(run.folder, results, scores["dev"]))
    storage.write_json(run.folder.results, results)


def train(
    model: str | Build,
    data: File | Corpus = None,
    *,
    out: str | Path,
    train: File = None,
    dev: File = None,
    test: File = None,
    layout: Layout | None = None,
    vectors: File = None,
    recipe: str = "best",
    epochs: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    resume: bool = False,
    **changes: Any,
) -> Run:
    """Train `model`, a name or your own class, and return the run at its best epoch on dev.

    Arguments are those of `tinynli train`. `changes` are fields of Settings, such as lr or seed,
    and arguments of the model, such as hidden.
    """
    if isinstance(model, str):
        require_choice("model", model, MODELS)
    build = MODELS[model] if isinstance(model, str) else model
    settings = resolve(model if isinstance(model, str) else model.__name__, recipe, changes)
    if vectors is None:
        settings = replace(settings, train_vectors=True)
    try:
        inspect.signature(build).bind(None, 0, **settings.options)
    except TypeError as error:
        raise InputError(f"{settings.model} {error}") from None
    require_count("epochs", epochs)
    require_count("threads", threads)
    if threads:
        set_num_threads(threads)
    device, folder = choose_device(device), RunFolder(out)

    with folder.claimed(resume):
        corpus = _corpus(data, {"train": train, "dev": dev, "test": test}, layout)
        corpus = corpus.prepared(settings.limit, settings.seed)
        table = vectors_for(corpus, vectors, settings.width, settings.standardise)
        classifier = Classifier(settings, corpus.classes, table, build)
        classifier.model.to(device)
        folder.begin(Record.of(settings, corpus, table, vectors), table)
        size = sum(p.size for p in classifier.model.parameters() if p.requires_grad)
        size -= sum(p.size for p in classifier.embed.parameters() if p.requires_grad)
        where = f"cpu ({get_num_threads()} threads)" if device == "cpu" else device
        say(f"{settings.model}: {size:,} parameters, {len(corpus.train):,} pairs, on {where}")

        training = Training(Learner(classifier), corpus, folder)
        training.run(epochs)
        run = load(folder.path, model=build, device=device)
        if not folder.results.exists():
            facts = {"epoch": training.place.best["epoch"], "parameters": size, "device": where}
            _write_results(run, corpus, facts)
    return run
