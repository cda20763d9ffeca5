"""train: from a model's name and some data to a finished run."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tinynli import ranks, storage
from tinynli.autograd import get_num_threads, set_num_threads
from tinynli.classifier import Build
from tinynli.data.corpora import Corpus, from_files, load_corpus
from tinynli.data.lexicons import Lexicon
from tinynli.data.pairs import Layout
from tinynli.data.vectors import Vectors
from tinynli.devices import choose_device
from tinynli.epochs import Training
from tinynli.errors import InputError
from tinynli.learner import Learner
from tinynli.pictures.report import report_page
from tinynli.plans import Plan
from tinynli.prediction import Run
from tinynli.runs import Record, RunFolder
from tinynli.scores import Scores, score
from tinynli.settings import Settings, require_count
from tinynli.terminal import say

File = str | Path | None


def _corpus(data: File | Corpus, files: dict[str, File], layout: Layout | None) -> Corpus:
    given = {split: Path(file) for split, file in files.items() if file is not None}
    if data is not None and not given:
        return data if isinstance(data, Corpus) else load_corpus(data, layout)
    if data is not None or "train" not in given:
        raise InputError("give either --data, or --train with an optional --dev and --test")
    return from_files(given["train"].name, given, layout)


def _write_results(run: Run, corpus: Corpus, dev: Scores | None, facts: dict[str, Any]) -> None:
    """Score the chosen epoch. This is the only time that training reads test."""
    scores = {"dev": dev or score(run.classifier, corpus.dev)}
    scores |= {name: score(run.classifier, pairs) for name, pairs in corpus.others.items()}
    results = facts | {"scores": {name: each.summary() for name, each in scores.items()}}
    if ranks.current().leads:
        storage.write_atomically(run.folder.report, report_page(run.folder, results, scores["dev"]))
        storage.write_json(run.folder.results, results)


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
    require_count("epochs", epochs)
    require_count("threads", threads)
    folder = RunFolder(out)

    def begun() -> Settings | None:
        return folder.read_record().settings if resume and folder.record.exists() else None

    def read() -> tuple[Corpus, Lexicon, Record]:
        corpus = _corpus(data, {"train": train, "dev": dev, "test": test}, layout)
        corpus = corpus.prepared(settings.limit, settings.seed)
        lexicon = plan.lexicon(corpus)
        record = Record.of(settings, corpus, lexicon, plan.source)
        if folder.continued_by(record) and isinstance(lexicon, Vectors):
            lexicon = folder.read_lexicon()  # another machine may have rounded them otherwise
        return corpus, lexicon, record

    with ranks.joined() as team, folder.claimed(resume) if team.leads else nullcontext():
        plan = Plan.of(model, recipe, vectors, changes, team.from_leader(begun))
        settings = plan.settings
        if threads:
            set_num_threads(threads)
        device = choose_device(device)
        corpus, lexicon, record = team.from_leader(read)
        classifier = plan.classifier(corpus, lexicon)  # may refuse, so before anything is written
        team.from_leader(lambda: folder.begin(record, lexicon))
        classifier.model.to(device)
        size, where = classifier.size(), _describe(device)
        say(f"{settings.model}: {size:,} parameters, {len(corpus.train):,} pairs, on {where}")

        training = Training(Learner(classifier, len(corpus.train)), corpus, folder)
        training.run(epochs)
        classifier.load_weights(team.from_leader(lambda: storage.read_arrays(folder.weights)[0]))
        classifier.model.eval().zero_grad()
        run = Run(folder, classifier)
        if not team.from_leader(folder.results.exists):
            facts = {"epoch": training.place.best["epoch"], "parameters": size, "device": where}
            _write_results(run, corpus, training.best_dev, facts)
        team.wait()
    return run
