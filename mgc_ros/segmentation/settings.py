"""What a user can set about segmentation."""

from dataclasses import dataclass

from mgc_ros.errors import InputError
from mgc_ros.support.settings import StageSettings, setting

EVERYWHERE = (-1000.0, 1000.0) * 3


@dataclass(frozen=True)
class SegmentationSettings(StageSettings):
    """The settings of a `Segmenter`, in metres. A value that is out of range raises `InputError`."""

    workspace: tuple[float, ...] = setting(
        EVERYWHERE,
        "Keep objects whose centre is in this box of the output frame: x from, x to, y from, y to, z from, z to",
        "m",
        (-1e6, 1e6),
    )
    min_size: float = setting(0.025, "Drop objects whose longest side is shorter", "m", (0.0, 10.0))
    max_size: float = setting(0.7, "Drop objects whose longest side is longer", "m", (0.01, 10.0))
    flat_objects: bool = setting(True, "Also find, by colour, things too flat to show in depth, such as pens")
    range_cut: float = setting(1.6, "The published method drops points with a greater depth", "m", (0.1, 100.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_size >= self.max_size:
            raise InputError(f"min_size ({self.min_size} m) must be less than max_size ({self.max_size} m)")
        for axis, low, high in zip("xyz", self.workspace[::2], self.workspace[1::2], strict=True):
            if low >= high:
                raise InputError(f"workspace is empty: {axis} runs from {low} to {high}")
