"""Settings of manifold growing."""

from dataclasses import dataclass

from mgc_ros.support.settings import StageSettings, setting

DISTANCES = ("euclidean", "l1", "cemd", "cemd-exact", "precomputed")
SIGNED_DISTANCES = ("euclidean", "l1")  # the others take no negative values


@dataclass(frozen=True)
class ClusteringSettings(StageSettings):
    distance: str = setting(
        "auto",
        "Distance that ranks neighbours. `auto` is `cemd` for published signatures, and otherwise `euclidean`",
        choices=("auto", *DISTANCES),
    )
    branching: str = setting(
        "dynamic",
        "`static` takes the k_min nearest and looks no further; `dimension` sets k_min from the local dimension",
        choices=("dynamic", "static", "dimension"),
    )
    k_min: int = setting(1, "Branches from each point, in published or static growth", limits=(1, 100))
    k_max: int = setting(30, "Neighbours that a point may grow into", limits=(2, 200))
    k_patch: int = setting(10, "Points of the tangent patch, in published growth", limits=(2, 100))
    alpha: float = setting(0.5, "Weight of distance against embedding error, in published growth", limits=(0, 1))

    @property
    def metric(self) -> str:
        """The distance, with `auto` decided as for signatures."""
        if self.distance != "auto":
            return self.distance
        return "cemd" if self.method == "published" else "euclidean"
