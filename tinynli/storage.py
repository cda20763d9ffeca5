"""Files that are either whole or absent, and that say so when they are damaged."""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tinynli.errors import InputError
from tinynli.kernels.arrays import Array


def write_atomically(path: Path, content: str | bytes) -> None:
    """Whatever happens, `path` then holds the old content or the new."""
    draft = path.with_name(f".{path.name}.unfinished")
    try:
        with draft.open("wb") as stream:
            stream.write(content.encode(errors="replace") if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=2) + "\n")


def damaged(path: Path, reason: object) -> InputError:
    return InputError(f"{path} is damaged ({reason}): restore it from a copy, or train again")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, FileNotFoundError) as error:
        raise damaged(path, error) from None


def _checksum(arrays: Mapping[str, Array], facts: str) -> str:
    checksum = zlib.crc32(facts.encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(
            array, zlib.crc32(f"{name}{array.shape}{array.dtype}".encode(), checksum)
        )
    return str(checksum)


def write_arrays(path: Path, arrays: Mapping[str, Array], facts: Any) -> None:
    """A safetensors file, with JSON `facts` and a checksum in its header."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(facts)
    header = {"tinynli": f"{_checksum(arrays, text)} {text}"}  # one key: several have no set order
    write_atomically(path, safetensors.numpy.save(arrays, header))


def read_arrays(path: Path) -> tuple[dict[str, Array], Any]:
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
            checksum, _, text = (stored.metadata() or {}).get("tinynli", "").partition(" ")
    except (safetensors.SafetensorError, FileNotFoundError) as error:
        raise damaged(path, error) from None
    if checksum != _checksum(arrays, text):
        raise damaged(path, "its checksum does not match")
    return arrays, json.loads(text)


def checksum_of(value: Any) -> str:
    """Of JSON data, however it is laid out."""
    return _checksum({}, json.dumps(json.loads(json.dumps(value)), sort_keys=True))
