"""Read a folder of crops as signatures, with the true labels that their names or their folders give."""

import logging
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.features.embedding import BATCH, Embedder, append_embeddings
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.sources.crops import crop_paths, read_crops
from mgc_ros.sources.files.listing import natural

CROP_NAME = re.compile(r"(?P<identity>(?P<category>.+)_\d+)_(?P<height>\d+)_(?P<frame>\d+)_crop")
log = logging.getLogger(__name__)


class Truth(NamedTuple):
    identity: str
    height: int
    frame: str  # sorts in the order of the turn
    category: str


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
        truths = _chosen(_truths(Path(folder)), every, leave_out)
        describer, thesis = Describer(settings), Describer(FeatureSettings(method="published"))
        embedder = Embedder(settings.embedding) if settings.embedding else None
        names, signatures, histograms, embeddings = [], [], [], []
        stream = read_crops(folder, progress(list(truths)))
        while some := dict(islice(stream, BATCH)):
            names += [truths[Path(folder, sample)] for sample in some]
            histograms += [thesis.signature(crop) for crop in some.values()]
            if settings.method != "published":
                signatures += [describer.signature(crop) for crop in some.values()]
            if embedder:
                embeddings.append(embedder.embed(list(some.values())))
        if len({name.identity for name in names}) < 2:
            raise InputError(f"{folder} must hold at least two objects to measure anything")
        return cls(
            describer.blocks,
            np.array(signatures or histograms),
            np.array(histograms),
            categories=np.array([name.category for name in names]),
            identities=np.array([name.identity for name in names]),
            heights=np.array([name.height for name in names]),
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


def _truths(folder: Path) -> dict[Path, Truth]:
    """By Washington's file names, unless more pictures lie in folders without such names."""
    paths = crop_paths(folder)
    by_name = {
        path: Truth(name["identity"], int(name["height"]), natural(name["frame"]), name["category"])
        for path in paths
        if (name := CROP_NAME.fullmatch(path.stem))
    }
    by_folder = {}
    for path in paths:
        ours = path.name == "confusion.png" and path.with_name("results.json").exists()  # of an earlier evaluation
        if (parts := path.relative_to(folder).parent.parts) and not ours:
            by_folder[path] = Truth("/".join(parts), 1, natural(path.stem), "/".join(parts[:-1] or parts))
    truths = by_name if len(by_name) >= len(by_folder.keys() - by_name.keys()) else by_folder
    if not truths:
        raise InputError(
            f"{paths[0]} is not named <category>_<number>_<height>_<frame>_crop, nor in a folder named after its "
            "object, so its truth is unknown"
        )
    if strays := [path for path in paths if path not in truths]:
        log.warning("pictures whose names give no truth are skipped: %d, such as %s", len(strays), strays[0])
    return truths


def _chosen(truths: dict[Path, Truth], every: int, leave_out: Collection[str]) -> dict[Path, Truth]:
    if every < 1:
        raise InputError(f"every must be 1 or more, not {every}")
    if unknown := set(leave_out) - {truth.category for truth in truths.values()}:
        raise InputError(f"there is no category {min(unknown)} to leave out")
    kept = sorted((truth, path) for path, truth in truths.items() if truth.category not in leave_out)
    if not kept:
        raise InputError("every category is left out")
    return {path: truth for _, turn in groupby(kept, lambda row: row[0][:2]) for truth, path in list(turn)[::every]}
