"""A directory of completed chunks, from which a sweep resumes."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from lab.errors import InputError
from lab.storage.atomic import write_atomically

Chunk = dict[str, NDArray[Any]]


class Checkpoint:
    """Stores each chunk of one process atomically, in its own file.

    `settings` maps each setting that affects the results to a digest. An existing checkpoint with
    different digests raises an `InputError`.
    """

    def __init__(
        self, path: str | os.PathLike[str], settings: Mapping[str, str], process: int
    ) -> None:
        directory = Path(path).expanduser()
        self._directory, self._process, manifest = directory, process, directory / "sweep.json"
        try:
            # Hidden files are ignored, because another process may be writing the manifest.
            has_files = directory.exists() and any(p.name[0] != "." for p in directory.iterdir())
            saved = dict(json.loads(manifest.read_bytes())) if has_files else None
        except (OSError, TypeError, ValueError):
            raise InputError(f"{path} exists and is not a checkpoint. Use a new path.") from None
        if saved is None:
            write_atomically(manifest, lambda file: file.write_text(json.dumps(settings)))
        elif changed := [name for name in settings if saved.get(name) != settings[name]]:
            raise InputError(
                f"The checkpoint {path} is from a sweep that differs in: {', '.join(changed)}. "
                "Use a new directory, or delete that one."
            )

    def load_chunks(self) -> Iterator[Chunk]:
        """Yield the saved chunks in order, up to the first that is missing or corrupt."""
        offset = 0
        while (path := self._get_chunk_path(offset)).exists():
            try:
                with path.open("rb") as file, np.load(file) as arrays:
                    chunk = dict(arrays)
            except (BadZipFile, ValueError, EOFError):
                return
            offset += len(chunk["value"])
            yield chunk

    def save_chunk(self, offset: int, chunk: Chunk) -> None:
        """Save a chunk. `offset` is the number of runs in the preceding chunks."""

        def write_arrays(path: Path) -> None:
            with path.open("wb") as file:
                np.savez(file, allow_pickle=False, **chunk)

        write_atomically(self._get_chunk_path(offset), write_arrays)

    def _get_chunk_path(self, offset: int) -> Path:
        return self._directory / f"process-{self._process}-from-{offset}.npz"
