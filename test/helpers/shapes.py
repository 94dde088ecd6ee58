"""Generated point sets with known manifolds. Each takes a random generator and gives points and labels."""

import cv2
import numpy as np

TURN = 2 * np.pi


def stack(rng, parts, noise):
    points = np.concatenate(parts)
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    order = rng.permutation(len(points))
    return (points + rng.normal(0, noise, points.shape))[order], labels[order]


def lifted(rng, points, dimension=100, noise=0.001):
    """The same points, turned into a larger space."""
    axes = np.linalg.qr(rng.normal(size=(dimension, points.shape[1])))[0]
    return points @ axes.T + rng.normal(0, noise, (len(points), dimension))


def ellipse(rng, count, centre=(0, 0), radii=(1, 1)):
    angle = rng.uniform(0, TURN, count)
    return np.c_[np.cos(angle), np.sin(angle)] * radii + centre


def segment(rng, count, start, end):
    return np.add(start, rng.random((count, 1)) * np.subtract(end, start))


def polygon(rng, count, corners):
    sides = zip(corners, np.roll(corners, 1, axis=0), strict=True)
    return np.concatenate([segment(rng, count // len(corners), *side) for side in sides])


def sphere(rng, count, centre=(0, 0, 0)):
    points = rng.normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True) + centre


def sheet(rng, count, height, half_width=1.0):
    x, y = rng.uniform(-half_width, half_width, (2, count))
    return np.c_[x, y, height(x, y)]


def with_gaps(rng, points, count, width):
    for centre in points[rng.choice(len(points), count)]:
        points = points[np.linalg.norm(points - centre, axis=1) > width / 2]
    return points


def rings(rng, count=600, noise=0.008):
    centres = [(0, 0), (rng.uniform(0.9, 1.3), 0), (0.5, rng.uniform(0.8, 1.1))]
    return stack(rng, [ellipse(rng, count, centre) for centre in centres], noise)


def star(rng, count=600, noise=0.008):
    angles = np.arange(4) * TURN / 8 + rng.uniform(-0.1, 0.1, 4)
    tips, shifts = 2 * np.c_[np.cos(angles), np.sin(angles)], rng.normal(0, 0.15, (4, 2))
    lines = [segment(rng, count, shift - tip, shift + tip) for tip, shift in zip(tips, shifts, strict=True)]
    return stack(rng, lines, noise)


def wave_and_line(rng, count=700, noise=0.008):
    x = rng.uniform(-3, 3, count)
    return stack(rng, [np.c_[x, 0.8 * np.sin(2 * x)], segment(rng, count, (-3, 0.1), (3, -0.2))], noise)


def eight_and_ring(rng, count=800, noise=0.008):
    angle = rng.uniform(0, TURN, count)
    return stack(rng, [np.c_[2 * np.sin(angle), np.sin(2 * angle)], ellipse(rng, count, radii=(1.2, 1.5))], noise)


def broken_outlines(rng, count=600, noise=0.008):
    triangle = polygon(rng, count, [(-1, -1), (1.2, -1), (0, 1.2)])
    return stack(rng, [with_gaps(rng, part, 4, 0.15) for part in (triangle, ellipse(rng, count, (2.5, 0)))], noise)


def square_and_ring(rng, count=700, noise=0.008):
    square = polygon(rng, count, [(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return stack(rng, [square, ellipse(rng, count, (1.2, 0.1), (0.7, 0.6))], noise)


def three_spirals(rng, count=800, noise=0.008):
    turns = [rng.uniform(1, 9, count) for _ in range(3)]
    arms = [0.2 * t * np.exp(1j * (t + arm * TURN / 3)) for arm, t in enumerate(turns)]
    return stack(rng, [np.c_[arm.real, arm.imag] for arm in arms], noise)


def double_helix(rng, count=600, noise=0.008):
    turns = rng.uniform(0, 2 * TURN, (2, count))
    return stack(rng, [np.c_[np.cos(t + np.pi * i), np.sin(t + np.pi * i), t / 5] for i, t in enumerate(turns)], noise)


def three_sheets(rng, count=1800, noise=0.008):
    heights = [lambda x, y: 0.9 * x, lambda x, y: 0.2 * y * y - 0.8 * x, lambda x, y: 1.2 * y + 0.1]
    return stack(rng, [sheet(rng, count, height) for height in heights], noise)


def sphere_and_plane(rng, count=2000, noise=0.008):
    return stack(rng, [sphere(rng, count), sheet(rng, count, lambda x, y: 0.2 + 0.1 * x, 1.7)], noise)


def two_spheres(rng, count=2000, noise=0.008):
    return stack(rng, [sphere(rng, count), sphere(rng, count, (1.1, 0, 0))], noise)


def line_through_plane(rng, count=1500, noise=0.008):
    line = segment(rng, count // 4, (-0.5, 0, -1), (0.5, 0.2, 1))
    return stack(rng, [line, sheet(rng, count, lambda x, y: 0.1 * x * y)], noise)


def roll_and_plane(rng, count=2500, noise=0.008):
    turn = np.sqrt(rng.uniform(4.7**2, 14**2, count))
    roll = np.c_[turn * np.cos(turn) / 10, rng.uniform(-0.7, 0.7, count), turn * np.sin(turn) / 10]
    return stack(rng, [roll, sheet(rng, count, lambda x, y: 0 * x + 0.1, 1.5)], noise)


def moons(rng, count=400, noise=0.07):
    arcs = np.exp(1j * rng.uniform(0, np.pi, (2, count)))
    return stack(rng, [np.c_[arc.real, arc.imag] for arc in (arcs[0], 1 + 0.5j - arcs[1])], noise)


def blobs(rng, count=150, noise=1.0, dimension=2):
    centres = np.zeros((6, dimension))
    centres[:, :2] = [(6.5 * (i % 3), 6.5 * (i // 3)) for i in range(6)]
    return stack(rng, [np.tile(centre, (count, 1)) for centre in centres], noise)


def turning_objects(rng, objects=12, views=60, dimension=200, noise=0.01):
    """Like the signatures of objects on a turntable: closed, winding curves, evenly sampled."""
    angles, harmonics = np.arange(views)[:, None] * TURN / views, np.arange(1, 7)
    waves = np.hstack([np.cos(angles * harmonics) / harmonics, np.sin(angles * harmonics) / harmonics])
    parts = [rng.normal(size=dimension) + 0.6 * waves @ rng.normal(size=(12, dimension)) for _ in range(objects)]
    return stack(rng, [part / np.sqrt(dimension) for part in parts], noise / np.sqrt(dimension))


CURVES = (rings, star, wave_and_line, eight_and_ring, broken_outlines, square_and_ring, three_spirals, double_helix)
SURFACES = (three_sheets, sphere_and_plane, two_spheres, line_through_plane, roll_and_plane)


def exercise_video(rng, frames=150):
    """A stick figure in a fixed room that walks, hops, waves and balances. Gives the images and each one's activity."""
    room = cv2.resize(rng.integers(90, 200, (6, 8, 3), dtype=np.uint8), (160, 120), interpolation=cv2.INTER_CUBIC)
    activities = np.repeat(np.arange(4), frames)
    images = []
    for time, activity in enumerate(activities):
        swing = np.sin(time * 0.43)
        x, y, arms, legs = [
            (80 + 55 * np.sin(time * 0.045), 70, (0.5 * swing, -0.5 * swing), (0.4 * swing, -0.4 * swing)),
            (80, 62 - 14 * abs(swing), (0.6, -0.6), (0.1, -0.1)),
            (80, 70, (2.3 + 0.6 * swing, -2.3 - 0.6 * swing), (0.35, -0.35)),
            (80 + 2 * swing, 70, (1.57 + 0.2 * swing, -1.57 + 0.2 * swing), (0, 1.3 + 0.1 * swing)),
        ][activity]
        image, hip = room.copy(), np.array([x, y]) + rng.normal(0, 0.4, 2)
        neck = hip - (0, 28)
        limbs = [(hip, np.pi, 40), *((neck, angle, 26) for angle in arms), *((hip, angle, 36) for angle in legs)]
        for start, angle, length in limbs:
            ends = (16 * np.array([start, start + length * np.array([np.sin(angle), np.cos(angle)])])).astype(int)
            cv2.line(image, *ends.tolist(), (60, 30, 20), 7, cv2.LINE_AA, 4)
        images.append((image + rng.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8))
    return images, activities
