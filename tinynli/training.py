"""train: from a model's name and some data to a finished run."""

import inspect
import json
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tinynli import ranks, storage
from tinynli.autograd import get_num_threads, set_num_threads
from tinynli.classifier import Build, Classifier
from tinynli.data.corpora import Corpus, from_files, load_corpus
from tinynli.data.pairs import Layout
from tinynli.data.vectors import Vectors, vectors_for
from tinynli.devices import choose_device
from tinynli.epochs import Training
from tinynli.errors import InputError
from tinynli.learner import Learner
from tinynli.models import MODELS
from tinynli.pictures.report import report_page
from tinynli.prediction import Run
from tinynli.runs import Record, RunFolder
from tinynli.scores import score
from tinynli.settings import Settings, require_choice, require_count, resolve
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
    if ranks.current().leads:
        storage.write_atomically(run.folder.report, report_page(run.folder, results, scores["dev"]))
        storage.write_json(run.folder.results, results)


def _settings(model: str | Build, recipe: str, changes: dict[str, Any]) -> tuple[Settings, Build]:
    if isinstance(model, str):
        require_choice("model", model, MODELS)
        name, build = model, MODELS[model]
    else:
        name, build = getattr(model, "func", model).__name__, model  # it may be a partial
    settings = resolve(name, recipe, changes)
    try:
        inspect.signature(build).bind(None, 0, **settings.options)
        json.dumps(settings.options)
    except TypeError as error:
        raise InputError(
            f"{name}: {error}. Options are the model's own arguments, as plain values; give it "
            "layers with functools.partial"
        ) from None
    return settings, build


def _describe(device: str) -> str:
    where = f"cpu (threads: {get_num_threads()})" if device == "cpu" else device
    return where if (size := ranks.current().size) == 1 else f"{size} ranks, each on {where}"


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
    if vectors is None:
        changes["train_vectors"] = True
    settings, build = _settings(model, recipe, changes)
    require_count("epochs", epochs)
    require_count("threads", threads)
    folder = RunFolder(out)

    def begin() -> tuple[Corpus, Vectors]:
        corpus = _corpus(data, {"train": train, "dev": dev, "test": test}, layout)
        corpus = corpus.prepared(settings.limit, settings.seed)
        table = vectors_for(corpus, vectors, settings.width, settings.standardise)
        folder.begin(Record.of(settings, corpus, table, vectors), table)
        return corpus, table

    with ranks.joined() as team, folder.claimed(resume) if team.leads else nullcontext():
        if threads:
            set_num_threads(threads)
        device = choose_device(device)
        corpus, table = team.from_leader(begin)
        classifier = Classifier(settings, corpus.classes, table, build)
        classifier.model.to(device)
        size, where = classifier.size(), _describe(device)
        say(f"{settings.model}: {size:,} parameters, {len(corpus.train):,} pairs, on {where}")

        training = Training(Learner(classifier), corpus, folder)
        training.run(epochs)
        classifier.load_weights(team.from_leader(lambda: storage.read_arrays(folder.weights)[0]))
        classifier.model.eval().zero_grad()
        run = Run(folder, classifier)
        if not team.from_leader(folder.results.exists):
            facts = {"epoch": training.place.best["epoch"], "parameters": size, "device": where}
            _write_results(run, corpus, facts)
        team.wait()
    return run
