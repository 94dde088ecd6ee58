"""Read a folder of crops in the Washington layout, as signatures with their true labels."""

import logging
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.features.embedding import BATCH, Embedder, append_embeddings
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.sources.crops import crop_paths, read_crops

CROP_NAME = re.compile(r"(?P<identity>(?P<category>.+)_\d+)_(?P<height>\d+)_(?P<frame>\d+)_crop")
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LabelledSet:
    """Signatures and true labels, with a row for each view."""

    blocks: dict[str, slice]
    signatures: np.ndarray  # of the method that is being measured
    histograms: np.ndarray  # the thesis's signatures, which CEMD needs
    categories: np.ndarray
    identities: np.ndarray
    heights: np.ndarray
    embeddings: np.ndarray | None = None

    @classmethod
    def read(
        cls,
        folder: Path | str,
        settings: FeatureSettings | None = None,
        *,
        every: int = 1,
        leave_out: Collection[str] = (),
        progress: Callable[[list[Path]], Iterable[Path]] = iter,
    ) -> "LabelledSet":
        """Take one in `every` frames of each turn, except for the categories in `leave_out`."""
        settings = settings or FeatureSettings()
        paths = _chosen(crop_paths(folder), every, leave_out)
        describer, thesis = Describer(settings), Describer(FeatureSettings(method="published"))
        embedder = Embedder(settings.embedding) if settings.embedding else None
        names, signatures, histograms, embeddings = [], [], [], []
        stream = read_crops(folder, progress(paths))
        while some := dict(islice(stream, BATCH)):
            names += [_parsed(Path(sample)) for sample in some]
            histograms += [thesis.signature(crop) for crop in some.values()]
            if settings.method != "published":
                signatures += [describer.signature(crop) for crop in some.values()]
            if embedder:
                embeddings.append(embedder.embed(list(some.values())))
        if len({name["identity"] for name in names}) < 2:
            raise InputError(f"{folder} must hold at least two objects to measure anything")
        return cls(
            describer.blocks,
            np.array(signatures or histograms),
            np.array(histograms),
            categories=np.array([name["category"] for name in names]),
            identities=np.array([name["identity"] for name in names]),
            heights=np.array([int(name["height"]) for name in names]),
            embeddings=np.concatenate(embeddings) if embeddings else None,
        )

    @property
    def vectors(self) -> np.ndarray:
        """What is clustered: the signatures, joined with the embeddings if there are any."""
        return self.signatures if self.embeddings is None else append_embeddings(self.signatures, self.embeddings)

    def __len__(self) -> int:
        return len(self.signatures)

    def __getitem__(self, rows: np.ndarray | slice) -> "LabelledSet":
        columns: dict[str, Any] = {name: item for name, item in vars(self).items() if isinstance(item, np.ndarray)}
        return replace(self, **{name: item[rows] for name, item in columns.items()})


def _parsed(path: Path) -> re.Match[str]:
    if name := CROP_NAME.fullmatch(path.stem):
        return name
    raise InputError(f"{path} is not named <category>_<number>_<height>_<frame>_crop, so its truth is unknown")


def _chosen(paths: list[Path], every: int, leave_out: Collection[str]) -> list[Path]:
    if every < 1:
        raise InputError(f"every must be 1 or more, not {every}")
    # If no file name gives a label, parse them all, so that the error names the first.
    names = {path: _parsed(path) for path in [path for path in paths if CROP_NAME.fullmatch(path.stem)] or paths}
    if unknown := set(leave_out) - {name["category"] for name in names.values()}:
        raise InputError(f"there is no category {min(unknown)} to leave out")
    kept = sorted(
        (name["identity"], name["height"], int(name["frame"]), path)
        for path, name in names.items()
        if name["category"] not in leave_out
    )
    if not kept:
        raise InputError("every category is left out")
    if strays := [path for path in paths if path not in names]:
        log.warning("pictures whose names give no truth are skipped: %d, such as %s", len(strays), strays[0])
    return [row[-1] for _, turn in groupby(kept, lambda row: row[:2]) for row in list(turn)[::every]]
