"""A frame's points as the bytes of PCD and PLY files."""

import struct

import drivers
import numpy as np


def lzf(data):
    """Valid LZF that only knows how to repeat the last four bytes."""
    packed, at = bytearray(), 0
    while at < len(data):
        length = 0
        while at >= 4 and length < 264 and at + length < len(data) and data[at + length] == data[at + length - 4]:
            length += 1
        if length >= 3:
            packed += bytes([(length - 2) << 5, 3] if length < 9 else [7 << 5, length - 9, 3])
        else:
            length = min(4, len(data) - at)
            packed += bytes([length - 1]) + data[at : at + length]
        at += length
    return bytes(packed)


def pcd(frame, form, colour="U", viewpoint="0 0 0 1 0 0 0", points=None):
    """Organised unless `points` are given. `colour` is the declared type of the packed colour."""
    height, width = frame.depth.shape if points is None else (1, len(points))
    rows = np.zeros(height * width, [("label", "<u2", 2), ("xyz", "<f4", 3), ("rgb", f"<{colour.lower()}4")])
    rows["xyz"] = drivers.points_of(frame.depth, frame.camera).reshape(-1, 3) if points is None else points
    colours = frame.colour.reshape(-1, 3) if points is None else frame.colour[frame.depth > 0]
    rows["rgb"] = (colours @ [1, 1 << 8, 1 << 16]).astype("<u4").view(rows.dtype["rgb"])
    header = (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS label x y z rgb\nSIZE 2 4 4 4 4\nTYPE U F F F {colour}\nCOUNT 2 1 1 1 1\n"
        f"WIDTH {width}\nHEIGHT {height}\nVIEWPOINT {viewpoint}\nPOINTS {len(rows)}\nDATA {form}\n"
    ).encode()
    if form == "ascii":
        return header + "".join(f"0 0 {x} {y} {z} {rgb}\n" for _, (x, y, z), rgb in rows).encode()
    if form == "binary":
        return header + rows.tobytes()
    packed = lzf(rows["label"].tobytes() + rows["xyz"].T.tobytes() + rows["rgb"].tobytes())
    return header + struct.pack("<II", len(packed), rows.nbytes) + packed


def ply(frame, form):
    """A mesh with one face, and doubles, as Open3D writes them."""
    valid = frame.depth > 0
    rows = np.zeros(valid.sum(), [("xyz", ">f8" if "big" in form else "<f8", 3), ("rgb", "u1", 3)])
    rows["xyz"], rows["rgb"] = drivers.points_of(frame.depth, frame.camera)[valid], frame.colour[valid][:, ::-1]
    properties = [*(f"double {axis}" for axis in "xyz"), "uchar red", "uchar green", "uchar blue"]
    lines = ["ply", f"format {form} 1.0", "comment café", f"element vertex {len(rows)}"]
    lines += [*(f"property {line}" for line in properties), "element face 1", "property list uchar int vertex_indices"]
    header = "\n".join([*lines, "end_header\n"]).encode()
    if form == "ascii":
        return header + "".join(" ".join(map(str, [*xyz, *rgb])) + "\n" for xyz, rgb in rows).encode() + b"3 0 1 2\n"
    return header + rows.tobytes() + bytes(13)
