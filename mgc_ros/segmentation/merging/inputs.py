"""Turn the features of regions and boundaries into the models' inputs: shares, angles, and compressed lengths.

A change here needs a new fit: `python -m fitting.segmentation`.
"""

import numpy as np

from mgc_ros.segmentation.jit import fastmath_helper
from mgc_ros.segmentation.merging.boundary_features import BoundaryFeatures
from mgc_ros.segmentation.merging.graph import Graph
from mgc_ros.segmentation.merging.region_features import COLOUR_BINS, RegionFeatures

Values = tuple[float, ...]
Vector = tuple[float, float, float]
LENGTH_SCALE = 0.04  # metres: `compress` tells lengths apart best below this


@fastmath_helper
def append(inputs: np.ndarray, count: int, values: Values) -> int:
    for index in range(len(values)):
        inputs[count + index] = values[index]
    return count + len(values)


@fastmath_helper
def share(part: float, whole: float) -> float:
    """The mean of a sum over `whole` pixels; 0 if there are none."""
    return part / max(whole, 1.0)


@fastmath_helper
def compress(value: float, scale: float = LENGTH_SCALE) -> float:
    """Map any number into (-1, 1), and `scale` to 1/2."""
    return value / (abs(value) + scale)


@fastmath_helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@fastmath_helper
def centre_and_normal(region: RegionFeatures) -> tuple[Vector, Vector]:
    """The means over its smooth pixels. The normal is the shorter, the more the surface turns."""
    n = 1 / max(region.smooth, 1.0)
    return (region.px * n, region.py * n, region.pz * n), (region.nx * n, region.ny * n, region.nz * n)


@fastmath_helper
def curvature(region: RegionFeatures) -> float:
    """In 1/m, negative if hollow: how fast the normals spread with position."""
    if region.smooth < 5:
        return 0.0
    centre, normal = centre_and_normal(region)
    spread = max(region.pp / region.smooth - dot(centre, centre), 1e-5)
    return (region.np / region.smooth - dot(centre, normal)) / spread


@fastmath_helper
def ellipse(pixels: float, n: float, u: float, v: float, uu: float, uv: float, vv: float) -> tuple[float, float]:
    """For the ellipse with these moments of n sampled pixels: the share that `pixels` fill, and its roundness."""
    u, v = u / n, v / n
    uu, uv, vv = uu / n - u * u + 0.25, uv / n - u * v, vv / n - v * v + 0.25
    root = np.sqrt(max(uu * vv - uv * uv, 1e-3))
    return pixels / (4 * np.pi * root), 2 * root / (uu + vv)


@fastmath_helper
def colour_similarity(a: RegionFeatures, b: RegionFeatures) -> float:
    """The Bhattacharyya coefficient of their colour histograms."""
    shared = np.float32(0)
    for i in range(COLOUR_BINS):
        shared += np.sqrt(np.float32(a.colours[i] * b.colours[i]))
    return shared / np.sqrt(a.sampled * b.sampled)


@fastmath_helper
def colour_difference(a: RegionFeatures, b: RegionFeatures) -> tuple[float, float]:
    """By how much a's mean log colour is brighter than b's, and how far apart their hues are."""
    red, blue = a.redness / a.sampled - b.redness / b.sampled, a.blueness / a.sampled - b.blueness / b.sampled
    return a.brightness / a.sampled - b.brightness / b.sampled, np.sqrt(red * red + blue * blue)


@fastmath_helper
def overhang(region: RegionFeatures, other: RegionFeatures) -> float:
    """How far the first reaches past the bounds of the second, sideways, in metres."""
    sideways = max(region.right - other.right, region.minus_left - other.minus_left)
    return max(sideways, region.back - other.back, region.minus_front - other.minus_front)


@fastmath_helper
def describe_region(r: RegionFeatures) -> Values:
    known, (_, normal) = 1.0 * (r.samples > 0), centre_and_normal(r)
    fill, roundness = ellipse(r.pixels, r.sampled, r.u, r.v, r.uu, r.uv, r.vv)
    brightness = r.brightness / r.sampled
    return (
        # size and shape
        np.log(r.pixels),
        np.log(r.area + 1e-5),
        known * compress(r.top),
        known * compress(-r.minus_bottom),
        compress(share(r.height, r.samples), 0.01),
        known * compress(r.top + r.minus_bottom),
        known * compress(r.right + r.minus_left, 0.1),
        known * compress(r.back + r.minus_front, 0.1),
        fill,
        roundness,
        share(np.sqrt(r.pixels), r.edge),
        # surface
        known,
        r.measured / r.pixels,
        r.flat / r.pixels,
        share(r.smooth, r.samples),
        share(r.bend, r.samples),
        normal[2],
        dot(normal, normal),
        compress(curvature(r), 10.0),
        # colour
        r.colour_outlier / r.sampled,
        brightness,
        np.sqrt(max(r.brightness_squared / r.sampled - brightness * brightness, 0.0)),
        compress(r.shade / r.sampled, 40.0),
        compress(r.tint / r.sampled, 20.0),
        share(r.contrast, r.edge_on_table),
        share(r.hole_contrast, r.edge_beside_hole),
        # surroundings
        share(r.inside, r.samples),
        known * compress(r.max_inset),
        share(r.edge_on_table, r.edge),
        np.sqrt(share(r.edge_at_base, r.edge)),
        np.sqrt(share(r.edge_into_wall, r.edge)),
        np.sqrt(share(r.edge_at_image_border, r.edge)),
        share(r.edge_at_hole, r.edge),
        share(r.edge_beside_hole, r.edge),
        np.sqrt(share(r.edge_under_wall, r.edge)),
        np.sqrt(share(r.like_wall, r.edge)),
    )


@fastmath_helper
def describe_boundary(b: BoundaryFeatures, small_nearer: float, large_nearer: float) -> Values:
    return (
        np.log(b.length + 1),
        share(small_nearer, b.length),
        share(large_nearer, b.length),
        share(b.across_hole, b.length),
        share(b.bridged, b.length),
        share(b.beside_flat, b.length),
        share(b.near, b.length),
        compress(share(b.gap, b.measured), 0.01),
        compress(share(b.upper - b.lower, b.measured), 0.01),
        share(b.smooth, b.length),
        compress(b.smooth, 10.0),
        share(b.groove, b.length),
        share(b.unclear, b.length),
        share(b.concavity, b.joined),
        share(b.bend, b.joined),
        share(b.turn, b.joined - b.smooth - b.unclear),
        share(b.colour_edge, b.length),
        share(b.contrast, b.length),
        share(b.hue_contrast, b.length),
        compress(share(b.dark_line, b.length), 5.0),
        compress(b.aligned, 8.0),
        compress(b.misaligned, 8.0),
    )


@fastmath_helper
def compare_regions(a: RegionFeatures, b: RegionFeatures, boundary: BoundaryFeatures) -> Values:
    """How the smaller region, a, lies to b, how alike they are, and what shape they would have together."""
    known, oriented = 1.0 * (min(a.samples, b.samples) > 0), 1.0 * (min(a.smooth, b.smooth) > 0)
    (centre_a, normal_a), (centre_b, normal_b) = centre_and_normal(a), centre_and_normal(b)
    way = centre_b[0] - centre_a[0], centre_b[1] - centre_a[1], centre_b[2] - centre_a[2]
    distance, (brighter, hue) = np.sqrt(dot(way, way)) + 1e-3, colour_difference(a, b)
    pixels, level = a.pixels + b.pixels, share(boundary.lower + boundary.upper, 2 * boundary.measured)
    fill, roundness = ellipse(
        pixels, a.sampled + b.sampled, a.u + b.u, a.v + b.v, a.uu + b.uu, a.uv + b.uv, a.vv + b.vv
    )
    right, left, touching = a.right - b.right, a.minus_left - b.minus_left, 1.0 * (boundary.measured > 0)
    length = max(
        max(a.right, b.right) + max(a.minus_left, b.minus_left), max(a.back, b.back) + max(a.minus_front, b.minus_front)
    )
    return (
        share(boundary.length, a.edge),
        share(boundary.length, b.edge),
        compress(boundary.length / np.sqrt(a.pixels), 1.0),
        share(boundary.aligned, a.edge),
        colour_similarity(a, b),
        compress(abs(brighter), 30.0),
        compress(brighter, 30.0),
        compress(hue, 15.0),
        known * compress(a.top - b.top, 0.02),
        known * compress(abs(a.top - b.top), 0.01),
        known * compress(b.minus_bottom - a.minus_bottom, 0.02),
        known * compress(a.top + b.minus_bottom, 0.02),
        known * compress(b.top + a.minus_bottom, 0.02),
        known * compress(max(right, left), 0.02),
        known * compress(min(right, left), 0.02),
        known * compress(a.back - b.back, 0.02),
        known * compress(a.minus_front - b.minus_front, 0.02),
        known * compress(overhang(a, b), 0.02),
        known * compress(overhang(b, a), 0.02),
        touching * compress(a.top - level, 0.02),
        touching * compress(b.top - level, 0.02),
        touching * compress(level + a.minus_bottom, 0.02),
        touching * compress(level + b.minus_bottom, 0.02),
        oriented * dot(normal_a, normal_b),
        oriented * dot(normal_a, way) / distance,
        oriented * dot(normal_b, way) / distance,
        oriented * compress(abs(dot(normal_b, way)), 0.01),
        oriented * compress(distance, 0.1),
        known * compress(length, 0.4),
        known * compress(length - max(b.right + b.minus_left, b.back + b.minus_front)),
        fill,
        fill - ellipse(b.pixels, b.sampled, b.u, b.v, b.uu, b.uv, b.vv)[0],
        roundness,
        share(np.sqrt(pixels), a.edge + b.edge - 2 * boundary.length),
    )


@fastmath_helper
def pair_inputs(graph: Graph, row: int, inputs: np.ndarray) -> int:
    """Write the inputs of "same object" for boundary `row`, and give their count."""
    small, large = graph.regions[graph.pairs[row, 0]], graph.regions[graph.pairs[row, 1]]
    boundary = graph.boundaries[row]
    small_nearer, large_nearer = boundary.first_nearer, boundary.second_nearer
    if small.pixels > large.pixels:
        small, large, small_nearer, large_nearer = large, small, large_nearer, small_nearer
    count = append(inputs, 0, describe_region(small))
    count = append(inputs, count, describe_region(large))
    count = append(inputs, count, describe_boundary(boundary, small_nearer, large_nearer))
    return append(inputs, count, compare_regions(small, large, boundary))
