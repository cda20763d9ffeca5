"""Small corpora, models and commands for the tests of the product."""

from functools import cache

from tests.support import DEVICE, python
from tinynli.classifier import Classifier
from tinynli.data import toy
from tinynli.data.corpora import Corpus
from tinynli.data.vectors import vectors_for
from tinynli.settings import resolve


@cache
def small_corpus(train=96):
    splits = toy.generate()
    return Corpus(
        toy.NAME, splits["train"][:train], splits["dev"][:30], {"test": splits["test"][:30]}
    )


def small_classifier(model, recipe="paper", device=DEVICE, **changes):
    settings = resolve(model, recipe, {"hidden": 4, "width": 6, "train_vectors": True} | changes)
    corpus = small_corpus()
    classifier = Classifier(settings, corpus.classes, vectors_for(corpus, None, settings.width))
    classifier.model.to(device)
    return classifier


def as_tsv(pairs):
    rows = (f"{label}\t{' '.join(p)}\t{' '.join(h)}\n" for p, h, label in pairs)
    return "label\tpremise\thypothesis\n" + "".join(rows)


def write_corpus(folder, corpus=None):
    folder.mkdir(exist_ok=True)
    for split, pairs in (corpus or small_corpus()).splits.items():
        (folder / f"{split}.tsv").write_text(as_tsv(pairs), "utf-8")
    return folder


def command(*arguments, **options):
    return python("-m", "tinynli", *arguments, **options)


def assert_refused(result, *phrases):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    for phrase in phrases:
        assert phrase in result.stderr
