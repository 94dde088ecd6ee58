"""The simulator's household things. Each is a mesh and a painted texture, both generated from a seed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from mgc_ros.sources.simulator.meshes import Mesh, cuboid, handle, lathe

TEXTURE_SHAPE = (128, 256, 3)


@dataclass(frozen=True, eq=False)
class Thing:
    name: str  # things of one name look the same, so it is their true class
    mesh: Mesh
    texture: np.ndarray  # BGR

    @cached_property
    def radius(self) -> float:
        """The radius of its footprint, in metres."""
        return float(np.linalg.norm(self.mesh[..., :2], axis=-1).max())

    @cached_property
    def height(self) -> float:
        return float(self.mesh[..., 2].max())


def can(wide: float, tall: float) -> Mesh:
    radius, height = 0.034 * wide, 0.115 * tall
    return lathe([(radius, 0), (radius, height)], [(radius, height), (1e-4, height)])


def box(wide: float, tall: float) -> Mesh:
    return cuboid(0.11 * wide, 0.05 * wide, 0.14 * tall)


def mug(wide: float, tall: float) -> Mesh:
    outer, height = 0.042 * wide, 0.095 * tall
    inner = outer - 0.005
    body = lathe(
        [(outer, 0), (outer, height)],
        [(outer, height), (inner, height)],
        [(inner, height), (inner, 0.008)],
        [(inner, 0.008), (1e-4, 0.008)],
    )
    return np.concatenate([body, handle(outer, height / 2, 0.3 * height, 0.007)])


def bowl(wide: float, tall: float) -> Mesh:
    angle = np.linspace(0.02, 1.4, 8)
    outside = np.c_[0.075 * wide * np.sin(angle), 0.07 * tall * (1 - np.cos(angle))]
    inside = (outside * (0.93, 0.9) + (0, 0.1 * outside[-1, 1]))[::-1]
    return lathe(outside, np.array([outside[-1], inside[0]]), inside)


def bottle(wide: float, tall: float) -> Mesh:
    side = np.array([(33, 0), (33, 100), (32, 115), (24, 135), (14, 150), (13, 160), (13, 180)]) * (wide, tall) / 1000
    return lathe(side, np.array([side[-1], (1e-4, side[-1, 1])]))


def ball(wide: float, _: float) -> Mesh:
    angle = np.linspace(0.01, np.pi - 0.01, 15)
    return lathe(0.04 * wide * np.c_[np.sin(angle), 1 - np.cos(angle)])


SHAPES: dict[str, Callable[[float, float], Mesh]] = {
    make.__name__: make for make in (can, box, mug, bowl, bottle, ball)
}


def hsv_to_bgr(hue: float, saturation: float, value: float) -> list[int]:
    """An 8-bit BGR colour from hue, saturation and value between 0 and 1."""
    hsv = np.array([[[hue % 1 * 179, saturation * 255, value * 255]]], np.uint8)
    return [int(channel) for channel in cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, 0]]


def packaging(rng: np.random.Generator, hue: float) -> np.ndarray:
    """A base colour with a band, spots and lettering, so that each side looks different."""
    height, width, _ = TEXTURE_SHAPE
    texture = np.full(TEXTURE_SHAPE, hsv_to_bgr(hue, rng.uniform(0.6, 0.9), rng.uniform(0.65, 0.95)), np.uint8)
    accent, ink = hsv_to_bgr(hue + rng.uniform(0.15, 0.85), 0.7, 0.9), hsv_to_bgr(hue, 0.15, rng.choice([0.12, 0.97]))
    top = int(rng.integers(16, height - 24))
    texture[top : top + int(rng.integers(6, 16))] = accent
    for x, y, radius in rng.integers((12, 30, 6), (width - 12, height - 20, 18), (4, 3)).tolist():
        cv2.circle(texture, (x, y), radius, accent, -1)
    word = "".join(rng.choice(list("AEHKMOSTXZ"), 4))
    cv2.putText(texture, word, (int(rng.integers(0, 130)), int(rng.integers(60, 100))), 0, 1.3, ink, 4)
    return texture


@lru_cache(maxsize=256)
def thing(shape: str, seed: int = 0, hue: float | None = None, plain: bool = False) -> Thing:
    """One of `SHAPES`. The seed sets its proportions and its print; a plain one has a single colour."""
    rng = np.random.default_rng([list(SHAPES).index(shape), seed])
    mesh = SHAPES[shape](*rng.uniform(0.85, 1.15, 2))
    hue = rng.random() if hue is None else hue
    texture = np.full(TEXTURE_SHAPE, hsv_to_bgr(hue, 0.85, 0.9), np.uint8) if plain else packaging(rng, hue)
    return Thing(f"{shape}_{seed}", mesh, texture)


@lru_cache(maxsize=16)
def wood_grain(colour: tuple[int, int, int]) -> np.ndarray:
    """Faint streaks, as of wood, on a BGR colour."""
    streaks = cv2.resize(np.random.default_rng(0).normal(1, 0.035, (96, 6)), (512, 512), interpolation=cv2.INTER_CUBIC)
    return (streaks[..., None] * colour).clip(0, 255).astype(np.uint8)
