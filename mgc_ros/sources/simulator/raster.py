"""A z-buffer rasteriser for textured, lit triangles."""

import numpy as np

from mgc_ros.support.jit import kernel

NEAR_PLANE_M = 0.05
AMBIENT_LIGHT_SHARE = 0.62


@kernel(fastmath=True)
def draw(
    mesh: np.ndarray,
    texture: np.ndarray,
    intrinsics: np.ndarray,
    light: np.ndarray,
    label: int,
    colour: np.ndarray,
    inverse_depth: np.ndarray,
    facing: np.ndarray,
    truth: np.ndarray,
) -> None:
    """Draw a mesh, given in the optical frame, into the last four arrays. `facing` is the cosine of incidence."""
    fx, fy, cx, cy = intrinsics[0], intrinsics[1], intrinsics[2], intrinsics[3]
    height, width = inverse_depth.shape
    at = np.empty(8)
    for corners in mesh:
        if min(corners[0, 2], corners[1, 2], corners[2, 2]) < NEAR_PLANE_M:
            continue
        w0, w1, w2 = 1 / corners[0, 2], 1 / corners[1, 2], 1 / corners[2, 2]
        x0, x1, x2 = fx * corners[0, 0] * w0 + cx, fx * corners[1, 0] * w1 + cx, fx * corners[2, 0] * w2 + cx
        y0, y1, y2 = fy * corners[0, 1] * w0 + cy, fy * corners[1, 1] * w1 + cy, fy * corners[2, 1] * w2 + cy
        area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
        if abs(area) < 1e-9:
            continue
        for y in range(max(int(min(y0, y1, y2)), 0), min(int(max(y0, y1, y2)) + 1, height)):
            for x in range(max(int(min(x0, x1, x2)), 0), min(int(max(x0, x1, x2)) + 1, width)):
                b1 = ((x - x0) * (y2 - y0) - (x2 - x0) * (y - y0)) / area
                b2 = ((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) / area
                b0 = 1 - b1 - b2
                w = b0 * w0 + b1 * w1 + b2 * w2
                if min(b0, b1, b2) < -1e-7 or w <= inverse_depth[y, x]:
                    continue
                for k in range(8):
                    at[k] = (b0 * w0 * corners[0, k] + b1 * w1 * corners[1, k] + b2 * w2 * corners[2, k]) / w
                along = (at[0] * at[3] + at[1] * at[4] + at[2] * at[5]) / np.sqrt(at[0] ** 2 + at[1] ** 2 + at[2] ** 2)
                lit = (light[0] * at[3] + light[1] * at[4] + light[2] * at[5]) * (1 if along < 0 else -1)
                shade = AMBIENT_LIGHT_SHARE + (1 - AMBIENT_LIGHT_SHARE) * max(lit, 0.0)
                row = min(max(int(at[7] * texture.shape[0]), 0), texture.shape[0] - 1)
                column = min(max(int(at[6] * texture.shape[1]), 0), texture.shape[1] - 1)
                for channel in range(3):
                    colour[y, x, channel] = texture[row, column, channel] * shade
                inverse_depth[y, x], facing[y, x], truth[y, x] = w, abs(along), label
