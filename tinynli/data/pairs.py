"""The one reader of sentence pairs, for training, evaluation and prediction."""

import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tinynli.data import labels
from tinynli.data.columns import Layout
from tinynli.data.files import MAX_LINE, open_bytes, open_text, read_lines, single_file
from tinynli.data.objects import json_lines_records, json_records, parquet_records
from tinynli.data.tables import Record, table_records
from tinynli.data.tokens import Sentence, tokenise
from tinynli.errors import InputError

__all__ = ["Labelled", "Layout", "Pair", "Row", "labelled", "read_rows"]


class Pair(NamedTuple):
    premise: Sentence
    hypothesis: Sentence
    label: str = ""


class Row(NamedTuple):
    """A pair as its file has it, and its tokens."""

    where: str
    premise: str
    hypothesis: str
    label: str | None
    tokens: Pair


class Labelled(NamedTuple):
    pairs: list[Pair]
    skipped: int  # rows that had no label


def _records(path: Path, name: str, layout: Layout) -> Iterator[Record]:
    """The format is known by what the file holds, because names mislead: SciTail's .txt is JSON."""
    with open_bytes(path) as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return parquet_records(path, name, layout)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is a workbook or an archive: save the sheet as CSV (UTF-8)")
    with open_text(path, layout.encoding) as text:
        start = text.read(MAX_LINE + 2).lstrip()
    if not re.match(r'(\[\s*)?\{\s*["}]|\[\s*[]["]', start):
        return table_records(lambda: read_lines(path, name, layout.encoding), name, layout)
    if re.match(r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\S", start):
        return json_lines_records(read_lines(path, name, layout.encoding), name, layout)
    return json_records(path, name, layout)


def to_rows(records: Iterable[Record]) -> Iterator[Row]:
    for where, *sentences, label in records:
        texts = [json.dumps(s) if type(s) in (int, float) else s for s in sentences]
        try:
            if any(s is None or s != s for s in sentences):  # pandas writes NaN for nothing
                raise InputError("a sentence is missing")
            if isinstance(label, list | dict):
                raise InputError("a label must be a name or a number")
            premise, hypothesis = texts
            tokens = Pair(tokenise(premise), tokenise(hypothesis))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        yield Row(where, premise, hypothesis, labels.clean(label), tokens)


def read_rows(file: str | Path, layout: Layout | None = None) -> Iterator[Row]:
    """Every row of a file, or of standard input for "-", in order and a few at a time."""
    with ExitStack() as stack:
        path = Path(file).expanduser()
        if str(file) == "-" or path.is_fifo():  # the reader goes through a file more than once
            source = sys.stdin.buffer if str(file) == "-" else stack.enter_context(path.open("rb"))
            path = Path(stack.enter_context(TemporaryDirectory()), "input")
            with path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        name = "standard input" if str(file) == "-" else str(file)
        yield from to_rows(_records(single_file(path), name, layout or Layout()))


def labelled(
    rows: Iterable[Row], layout: Layout | None = None, classes: Sequence[str] | None = None
) -> Labelled:
    """The rows that have a label, under their classes' names. Labels must fit `classes`, if any."""
    read, count = [], 0
    found: dict[str, str] = {}
    for row in rows:
        count += 1
        if row.label is not None:
            found.setdefault(row.label, row.where)
            read.append((row.tokens, sys.intern(row.label)))
        if len(found) > labels.MAX_CLASSES:
            raise InputError(
                f"{row.where}: over {labels.MAX_CLASSES:,} different labels. Check --label-column"
            )
    names = labels.name_classes(found, layout.labels if layout else None, classes)
    pairs = [Pair(p, h, name) for (p, h, _), label in read if (name := names[label])]
    return Labelled(pairs, count - len(pairs))
