"""Where the tracks are and how they move, in metres and seconds in the gravity-aligned frame, with a row for each."""

import math
from collections.abc import Sequence

import numpy as np

from mgc_ros.ferns.tracking.association.ego_motion import UNRELATED_DISTANCE_METRES, moved

DRIFT_METRES = 0.05  # the uncertainty gained in one second unseen; it grows with the square root of time
VELOCITY_DECAY_SECONDS = 0.7  # the time constant with which an unseen object is assumed to stop


class Kinematics:
    def __init__(self) -> None:
        self.positions, self.whole_positions, self.velocities = np.zeros((3, 0, 3))  # the second: when last seen whole
        self.sigmas = np.zeros(0)  # by how much each position may be off

    def keep(self, rows: Sequence[int]) -> None:
        """Keep only these rows, in this order."""
        self.positions, self.whole_positions, self.velocities, self.sigmas = (
            values.take(rows, axis=0) for values in (self.positions, self.whole_positions, self.velocities, self.sigmas)
        )

    def extend(self, positions: np.ndarray) -> None:
        """Add rows for new tracks, which are at rest."""
        self.positions = np.concatenate([self.positions, positions])
        self.whole_positions = np.concatenate([self.whole_positions, positions])
        self.velocities = np.concatenate([self.velocities, np.zeros(positions.shape)])
        self.sigmas = np.concatenate([self.sigmas, np.zeros(len(positions))])

    def predict(self, elapsed: float) -> None:
        fade = math.exp(-elapsed / VELOCITY_DECAY_SECONDS)
        steps = self.velocities * (VELOCITY_DECAY_SECONDS * (1 - fade))
        self.positions, self.velocities = self.positions + steps, self.velocities * fade
        grown = np.sqrt(self.sigmas**2 + DRIFT_METRES**2 * elapsed) + np.sqrt(np.einsum("ij,ij->i", steps, steps)) / 2
        self.sigmas = np.minimum(grown, UNRELATED_DISTANCE_METRES / 3)

    def move(self, motion: np.ndarray) -> None:
        """Follow a motion of the camera, (yaw, x, y, z)."""
        self.positions, self.whole_positions = moved(self.positions, motion), moved(self.whole_positions, motion)
        self.velocities = moved(self.velocities, motion * (1, 0, 0, 0))

    def correct(
        self, rows: np.ndarray, positions: np.ndarray, sigmas: np.ndarray, whole: np.ndarray, intervals: np.ndarray
    ) -> None:
        """Record sightings, each `intervals` seconds after its track's last; infinite if that was not the frame before.

        Only a whole one updates the velocity, since occlusion shifts a segment's centre.
        """
        gains = whole / (intervals + VELOCITY_DECAY_SECONDS / 4)
        kept = self.velocities[rows] * np.isfinite(intervals)[:, None]
        self.velocities[rows] = kept + gains[:, None] * (positions - self.positions[rows])
        self.positions[rows], self.sigmas[rows] = positions, sigmas
        self.whole_positions[rows[whole]] = positions[whole]
