"""Families of look-alike things: the members of one differ in a single respect."""

from collections.abc import Callable

import cv2
import numpy as np

from mgc_ros.sources.simulator.meshes import Mesh
from mgc_ros.sources.simulator.things import SHAPES, TEXTURE_SHAPE, Thing, hsv_to_bgr

LETTERS = list("ABCDEFGHKLMNOPRSTUVWXZaeghkmnrs2458")
Look = tuple[Mesh, np.ndarray]  # a mesh and its texture


def random_colour(rng: np.random.Generator) -> np.ndarray:
    """Hue, saturation and value. A third are white, grey or black, as many household things are."""
    saturation = rng.uniform(0, 0.15) if rng.random() < 1 / 3 else rng.uniform(0.3, 0.9)
    return np.array([rng.random(), saturation, rng.uniform(0.2, 0.95)])


def random_mesh(rng: np.random.Generator, shape: str) -> Mesh:
    return SHAPES[shape](*rng.uniform(0.75, 1.25, 2))


def plain(rng: np.random.Generator, colour: np.ndarray) -> np.ndarray:
    """One colour with faint mottling, as of glaze or peel."""
    height, width, _ = TEXTURE_SHAPE
    mottling = cv2.resize(
        rng.normal(1, rng.uniform(0, 0.05), (5, 9, 3)), (width, height), interpolation=cv2.INTER_CUBIC
    )
    return (mottling * hsv_to_bgr(*colour)).clip(0, 255).astype(np.uint8)


def overprint(rng: np.random.Generator, texture: np.ndarray, inks: np.ndarray, marks: int) -> np.ndarray:
    """A copy of `texture` with `marks` panels, ovals and words on it, in the colours `inks`."""
    texture = texture.copy()
    for mark in range(marks):
        ink = hsv_to_bgr(*inks[rng.integers(len(inks))])
        x, y, wide, tall = rng.integers((0, 10, 5, 4), (TEXTURE_SHAPE[1], TEXTURE_SHAPE[0], 24, 22)).tolist()
        if mark >= marks // 2:  # the words come last, so that no panel hides them
            word = "".join(rng.choice(LETTERS, rng.integers(3, 7)))
            cv2.putText(texture, word, (x - 20, y), 0, wide / 24, ink, 1 + wide // 10, cv2.LINE_AA)
        elif mark % 2:
            cv2.ellipse(texture, (x, y), (wide, tall), rng.uniform(0, 180), 0, 360, ink, -1, cv2.LINE_AA)
        else:
            cv2.rectangle(texture, (x - wide, y - tall), (x + wide, y + tall), ink, -1)
    return texture


def random_palette(rng: np.random.Generator) -> np.ndarray:
    return np.array([random_colour(rng) for _ in range(4)])


def random_texture(rng: np.random.Generator) -> np.ndarray:
    """Plain, with a small logo, or printed all over."""
    palette = random_palette(rng)
    return overprint(rng, plain(rng, palette[0]), palette[1:], rng.choice([0, 0, 3, 14, 30]))


def other_print(rng: np.random.Generator, shape: str, members: int) -> list[Look]:
    """One brand's packages: the same shape, colours and background, with other words and pictures on top."""
    mesh, palette = random_mesh(rng, shape), random_palette(rng)
    brand = overprint(rng, plain(rng, palette[0]), palette[1:], int(rng.integers(0, 14)))
    return [(mesh, overprint(rng, brand, palette, int(rng.integers(14, 30)))) for _ in range(members)]


def other_shape(rng: np.random.Generator, shape: str, members: int) -> list[Look]:
    """A set of tableware: the same colour on different shapes."""
    texture, shapes = plain(rng, random_colour(rng)), [shape, *rng.permutation([s for s in SHAPES if s != shape])]
    return [(random_mesh(rng, shapes[i % len(shapes)]), texture) for i in range(members)]


def other_size(rng: np.random.Generator, shape: str, members: int) -> list[Look]:
    """The same product in sizes that are 12% to 25% apart."""
    proportions, texture, step = rng.uniform(0.85, 1.15, 2), random_texture(rng), rng.uniform(1.12, 1.25)
    return [(SHAPES[shape](*proportions * step ** (i - (members - 1) / 2)), texture) for i in range(members)]


def near_colour(rng: np.random.Generator, shape: str, members: int) -> list[Look]:
    """Plain things of one shape, with hues that are 11° to 25° apart."""
    mesh, first = random_mesh(rng, shape), rng.uniform((0, 0.4, 0.5), (1, 0.8, 0.85))
    step = rng.uniform(0.03, 0.07)
    return [(mesh, plain(rng, first + np.r_[i * step, rng.uniform(-0.1, 0.1, 2)])) for i in range(members)]


def twins(rng: np.random.Generator, shape: str, members: int) -> list[Look]:
    """Identical things, which are one class."""
    return [(random_mesh(rng, shape), random_texture(rng))] * members


def unrelated(rng: np.random.Generator, shape: str, members: int) -> list[Look]:
    """Things of one kind with nothing else in common."""
    return [(random_mesh(rng, shape), random_texture(rng)) for _ in range(members)]


FAMILIES: dict[str, Callable[[np.random.Generator, str, int], list[Look]]] = {
    make.__name__: make for make in (other_print, other_shape, other_size, near_colour, twins, unrelated)
}


def family(likeness: str, seed: int, members: int = 3, shape: str | None = None) -> list[Thing]:
    """Look-alike things. Only twins share a name.

    likeness: one of `FAMILIES`.
    shape: one of `SHAPES`; by default the seed chooses.
    """
    rng = np.random.default_rng([list(FAMILIES).index(likeness), seed])
    shape = shape or str(rng.choice(list(SHAPES)))
    looks = FAMILIES[likeness](rng, shape, members)
    return [
        Thing(f"{likeness}_{shape}_{seed}_{0 if likeness == 'twins' else i}", *look) for i, look in enumerate(looks)
    ]
