"""A study's results beside the paper's, as Markdown."""

import re
from collections.abc import Mapping, Sequence
from statistics import mean, stdev

from tinynli import storage
from tinynli.runs import Record, RunFolder
from tinynli.scores import wilson_interval
from tinynli.studies import Entry
from tinynli.terminal import duration

SNLI = {"train": 549_367, "dev": 9_842, "test": 9_824}
GLOVE = r"glove\.840B\.300d(\.txt)?(\.zip|\.gz)?"


def _spread(accuracies: list[float]) -> str:
    deviation = f" ± {100 * stdev(accuracies):.1f}" if len(accuracies) > 1 else ""
    return f"{100 * mean(accuracies):.1f}{deviation}"


def _conditions(record: Record) -> list[str]:
    """Say plainly where data or vectors are not the papers'."""
    sizes = {name: split["pairs"] for name, split in record.data["splits"].items()}
    name, width = record.vectors["name"], record.vectors["width"]
    vectors = f"`{name}`, {width} wide" if name else "random and learned"
    counts = ", ".join(f"{pairs:,} {split}" for split, pairs in sizes.items())
    lines = [f"Data: `{record.data['name']}`, with {counts} pairs. Vectors: {vectors}."]
    if sizes != SNLI:
        lines.append(
            f"**The data is not the papers'.** They train on all {SNLI['train']:,} pairs of SNLI; "
            f"this has {sizes['train'] / SNLI['train']:.1%} as many."
        )
    if not re.fullmatch(GLOVE, name or "") or width != 300:
        lines.append("**The vectors are not the papers',** which are GloVe 840B, 300 wide.")
    return lines


def results_table(entries: Sequence[Entry], runs: Mapping[str, list[RunFolder]]) -> str:
    record = runs[entries[0].name][0].read_record()
    splits = [name for name in record.data["splits"] if name != "train"]
    header = ["model", *(f"our {split} %" for split in splits), "paper's test %", "seeds"]
    header += ["epochs", "parameters", "training time a run"]
    rows = [header, ["---", *["---:"] * (len(header) - 1)]]
    for entry in entries:
        results = [storage.read_json(run.results) for run in runs[entry.name]]
        metrics = [run.read_metrics() for run in runs[entry.name]]
        rows.append([
            entry.name,
            *(_spread([r["scores"][split]["accuracy"] for r in results]) for split in splits),
            entry.paper,
            str(len(results)),
            f"{mean(map(len, metrics)):.3g}",
            f"{results[0]['parameters'] / 1e6:.1f}M",
            duration(mean(sum(epoch["seconds"] for epoch in run) for run in metrics)),
        ])  # fmt: skip
    last = results[0]["scores"][splits[-1]]
    low, high = wilson_interval(round(last["accuracy"] * last["pairs"]), last["pairs"])
    notes = (
        f"Each run is scored at its best epoch on dev, on {results[0]['device']}. ± is the "
        f"standard deviation over seeds. Sampling alone leaves one {splits[-1]} figure uncertain "
        f"by about {50 * (high - low):.1f} points (95%)."
    )
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([table, *_conditions(record), notes]) + "\n"
