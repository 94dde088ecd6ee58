"""The settings of the memory."""

from dataclasses import dataclass

from mgc_ros.support.settings import StageSettings, setting


@dataclass(frozen=True)
class MemorySettings(StageSettings):
    """How alike the views of one class must be, and how many views are kept."""

    tolerance: float = setting(
        1.0, "How unlike two views of one class may be: lower it to tell look-alikes apart", limits=(0.25, 4.0)
    )
    max_class_views: int = setting(
        200, "Most views kept of one class. It can only raise an existing memory's cap", limits=(1, 2000)
    )
    max_views: int = setting(
        50_000, "Most views kept in all. It can only raise an existing memory's cap", limits=(1, 1_000_000)
    )
