"""Write a memory's views as crops and clouds, with all that an import needs beside them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.memory.editing.class_folders import checksum_of, write_beside_crops
from mgc_ros.memory.editing.shape_export import ShapeWriter, write_pcd
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.map.map_rows import read_instances
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.storage.user_edits.portable import PortableClass, read_classes
from mgc_ros.records.scene import Crop
from mgc_ros.sources.crops import write_crop
from mgc_ros.support.prefetch import parallel_map
from mgc_ros.support.private_files import OWNER_ONLY_FOLDER

MAX_SLUG_LENGTH = 40  # letters of the name in a folder's name; at four bytes each, any file system takes them


def export(file: MemoryFile, folder: Path, class_ids: list[int] | None = None) -> Iterator[Path]:
    """Write `<id>_<name>/<view>_crop.png`, its companions, `<view>.pcd` and the shapes. Yields each view's stem."""
    classes = Registry.read(file).classes
    chosen = classes.members if class_ids is None else {classes.display_id(classes.require(item)) for item in class_ids}
    folder.mkdir(OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: export to a new folder")

    members = read_classes(file, [member for shown in chosen for member in classes.members[shown]])
    instances, shapes = defaultdict(list), ShapeWriter()
    for instance in read_instances(file, clouds=True):
        instances[instance.class_id].append(instance)
    for shown, namesakes in groupby(members, lambda member: classes.display_id(member.record.id)):
        slug = "".join(letter if letter.isalnum() else "_" for letter in classes.name(shown)[:MAX_SLUG_LENGTH])
        yield from _write_class(own := folder / f"{shown}_{slug}".rstrip("_"), list(namesakes))
        for instance in instances.pop(shown, ()):
            shapes.write(own, instance)


def _write_class(folder: Path, members: list[PortableClass]) -> Iterator[Path]:
    pictures = {view: it for one in members for view, it in zip(one.views.ids.tolist(), one.pictures, strict=True)}
    written = parallel_map(lambda view: _write_view(folder / str(view), pictures[view]), pictures)
    checksums = {}
    for view, checksum in zip(pictures, written, strict=True):
        checksums[view] = checksum
        yield folder / str(view)
    write_beside_crops(folder, members, checksums)


def _write_view(stem: Path, pictures: Pictures) -> int:
    write_crop(stem, crop := pictures.crop())
    _write_cloud(stem.with_suffix(".pcd"), crop)
    return checksum_of(crop)


def _write_cloud(path: Path, crop: Crop) -> None:
    """The object's points in the optical frame."""
    if crop.depth is None or crop.camera is None:
        return
    v, u = np.nonzero(crop.mask & (crop.depth > 0))
    write_pcd(path, crop.camera.lift(u, v, crop.depth[v, u]), crop.colour[v, u])
