"""Open the memory for each request, so that the page follows a file that has been replaced or has come back."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from flask import current_app

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.support.file_identity import file_identity
from mgc_ros.teaching.catalogue import Catalogue


class Opener:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._checked = ""  # the identity of the file that was found whole
        self._check_lock = threading.Lock()
        MemoryFile(path).close()  # what is no memory is refused at once
        threading.Thread(target=self._check_ahead, name="check", daemon=True).start()

    @contextmanager
    def reading(self) -> Iterator[Catalogue]:
        """One state of the file."""
        with closing(MemoryFile(self.path)) as file, file.reading():
            yield Catalogue(file)

    @contextmanager
    def for_editing(self) -> Iterator[MemoryFile]:
        with closing(MemoryFile(self.path)) as file:
            with self._check_lock:
                if (identity := file_identity(self.path)) != self._checked:
                    file.check_pages()
                    self._checked = identity
            yield file

    def _check_ahead(self) -> None:
        """Nothing is written on top of damage. Looking for it takes seconds in a large file, so only edits wait."""
        with suppress(InputError), self.for_editing():  # the first edit meets the same fault, and shows it
            pass


def opener() -> Opener:
    """That of the page that is being served."""
    return current_app.extensions["opener"]
