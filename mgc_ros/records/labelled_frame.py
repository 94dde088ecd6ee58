"""One labelled frame of running nodes, as the teaching page takes it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    colour: np.ndarray  # (height, width, 3) BGR
    labels: np.ndarray  # (height, width): each object's `label`, and 0 elsewhere
    objects: np.ndarray  # the rows of the `objects` topic
    memory: str  # the `file_identity` of the memory that the classes belong to; empty if it has no file
    memory_path: str
