"""Read folders of crops as classes, and write what an export keeps beside the crops so that nothing is lost."""

import json
import logging
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import PATCH_SIZE, patch_of, sketch_of
from mgc_ros.memory.editing.rebuilding import describer_for
from mgc_ros.memory.storage import capacity
from mgc_ros.memory.storage.class_model import ClassModel
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.user_edits.decisions import clean_name
from mgc_ros.memory.storage.user_edits.portable import ClassRecord, Merged, PortableClass
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP, DistanceScale
from mgc_ros.records import UNKNOWN
from mgc_ros.records.scene import Crop
from mgc_ros.sources.crops import crop_paths, read_crops
from mgc_ros.support.prefetch import prefetch

RECORDS, ARRAYS, FORMAT = "class.json", "views.npz", 1
MAX_ID = 2**31 - 1
BARE_EXPORT_FOLDER = re.compile(r"\d+(?:_(?P<name>.+))?")  # version 0.2.0 exported nothing but crops and clouds
EXPORTED_CROP = re.compile(r"\d+_crop\.png")
log = logging.getLogger(__name__)


class _View(NamedTuple):
    id: int
    tracklet: int
    pinned: bool
    origin: int
    signature: np.ndarray
    patch: np.ndarray
    embedding: np.ndarray | None = None


class _Exported(NamedTuple):
    """What lies beside one folder's crops. Classes that share a name share a folder."""

    records: list[ClassRecord]
    models: list[ClassModel | None]
    views: dict[tuple[str, int], tuple[int, _View]]  # by a crop's file name and checksum; with its record's index


def checksum_of(crop: Crop) -> int:
    """By which a crop that has been replaced since the export is told from its stored signature."""
    return zlib.crc32(crop.mask.tobytes(), zlib.crc32(crop.colour.tobytes()))


def write_beside_crops(folder: Path, classes: Sequence[PortableClass], checksums: dict[int, int]) -> None:
    """`checksums` gives that of each view's crop, by its id."""
    arrays: dict[str, Any] = {}
    for index, member in enumerate(classes):
        views = member.views
        sums = [checksums[view] for view in views.ids.tolist()]
        table = np.c_[views.ids, views.tracklets, views.pinned, views.origins, sums]
        own = {"table": table, "signatures": views.signatures, "patches": member.patches}
        if views.embeddings is not None:
            own["embeddings"] = views.embeddings
        if views.model:
            own["graph"] = np.frombuffer(views.model.packed_graph, np.uint8)
            own["ferns"] = np.frombuffer(views.model.packed_ferns, np.uint8)
        arrays |= {f"{name}_{index}": array for name, array in own.items()}
    np.savez(folder / ARRAYS, **arrays)
    content = {"format": FORMAT, "folder": folder.name, "classes": [asdict(member.record) for member in classes]}
    (folder / RECORDS).write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


def read_folders(
    top: Path, identity: str, max_class_views: int, progress: Callable[[list[Path]], Iterable[Path]] = iter
) -> list[PortableClass]:
    """A class for each folder of pictures below `top`, with signatures of `identity`, or of the export if it is ""."""
    paths = defaultdict(list)
    for path in crop_paths(top):
        paths[path.parent].append(path)
    exported = {folder: _read_beside_crops(folder) for folder in paths if (folder / RECORDS).exists()}
    if top in paths and top not in exported:
        if len(paths) == 1:
            raise InputError(f"{top} has no folders: put the pictures of each class in a folder with its name")
        log.warning("pictures in no class's folder are skipped: %d, such as %s", len(paths[top]), paths.pop(top)[0])
    names = _names(top, {folder: inside for folder, inside in paths.items() if folder not in exported})
    identity = identity or next((found.records[0].signature for found in exported.values()), "")
    describer = describer_for(identity) or Describer()
    crops = prefetch(read_crops(top, progress([path for inside in paths.values() for path in inside])))
    classes: list[PortableClass] = []
    for folder, some in groupby(crops, lambda pair: (top / pair[0]).parent):
        by_file = ((Path(sample).name, crop) for sample, crop in some)
        if folder in exported:
            classes += _exported_classes(exported[folder], by_file, describer)
        else:
            classes.append(_plain_class(*names[folder], (crop for _, crop in by_file), describer, max_class_views))
    return classes


def _names(top: Path, paths: dict[Path, list[Path]]) -> dict[Path, tuple[str, bool]]:
    """Each folder's name, and whether a person gave it for this import. Equal names would join classes, so none are."""
    bare_export = all(
        BARE_EXPORT_FOLDER.fullmatch(folder.name) and all(EXPORTED_CROP.fullmatch(path.name) for path in inside)
        for folder, inside in paths.items()
    )
    names = {folder: folder.name.partition("_")[2] if bare_export else folder.name for folder in paths}
    names = {folder: _checked(name, folder) for folder, name in names.items()}
    uses = Counter(filter(None, names.values()))
    return {
        folder: (_checked(folder.relative_to(top).as_posix(), folder) if uses[name] > 1 else name, not bare_export)
        for folder, name in names.items()
    }


def _checked(name: str, folder: Path) -> str:
    try:
        return clean_name(name)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None


def _read_beside_crops(folder: Path) -> _Exported:
    try:
        content = json.loads((folder / RECORDS).read_text("utf-8-sig"))
        if content["format"] != FORMAT:
            raise ValueError(f"it has format {content['format']}, and this version reads {FORMAT}")
        records = [_record(fields) for fields in content["classes"]]
        own_name = folder.absolute().name
        if clean_name(own_name) != clean_name(content["folder"]):  # a person has renamed it
            name = clean_name(re.sub(rf"^{records[0].id}(_|$)", "", own_name))
            records = [replace(record, name=name) for record in records]
        if not records:
            raise ValueError("it lists no class")
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            models = [_model(arrays, index) for index in range(len(records))]
            views = {key: (index, view) for index in range(len(records)) for key, view in _views(arrays, index)}
        return _Exported(records, models, views)
    except (ValueError, TypeError, LookupError, EOFError, OSError, zipfile.BadZipFile) as error:
        cause = f"{RECORDS} and {ARRAYS} cannot be read ({error})"
        raise InputError(f"{folder}: {cause}. Export again, or delete both to import only the crops") from None


def _record(fields: dict[str, Any]) -> ClassRecord:
    record = ClassRecord(**fields)
    if wrong := [name for name, usual in asdict(ClassRecord()).items() if type(vars(record)[name]) is not type(usual)]:
        raise ValueError(f"{wrong[0]} has the wrong type")
    merged = [Merged(int(item), clean_name(str(name)), bool(gave_name)) for item, name, gave_name in record.merged]
    if max(record.id, record.kind, *(part.id for part in merged)) > MAX_ID:
        raise ValueError("an id is too large")
    return replace(
        record,
        name=clean_name(record.name),
        kind_name=clean_name(record.kind_name),
        apart=list(map(str, record.apart)),
        questions={key: float(probability) for key, probability in record.questions.items()},
        merged=merged,
    )


def _model(arrays: Any, index: int) -> ClassModel | None:
    if f"graph_{index}" not in arrays:
        return None
    return ClassModel(arrays[f"graph_{index}"].tobytes(), arrays[f"ferns_{index}"].tobytes())


def _views(arrays: Any, index: int) -> Iterator[tuple[tuple[str, int], _View]]:
    table, signatures = arrays[f"table_{index}"].tolist(), arrays[f"signatures_{index}"]
    patches = arrays[f"patches_{index}"].reshape(-1, PATCH_SIZE, PATCH_SIZE, 3)
    embeddings = arrays.get(f"embeddings_{index}", [None] * len(table))
    for (view, *numbers, checksum), *content in zip(table, signatures, patches, embeddings, strict=True):
        yield (f"{view}_crop.png", checksum), _View(view, *numbers, *content)


def _exported_classes(
    exported: _Exported, crops: Iterable[tuple[str, Crop]], describer: Describer
) -> Iterator[PortableClass]:
    """Crops that a person has deleted are left out, and those put into the folder are taken as that person's word."""
    members: dict[int, list[tuple[_View, Pictures]]] = defaultdict(list)
    for name, crop in crops:
        index, view = exported.views.get((name, checksum_of(crop))) or (0, _view_of(crop, describer))
        if exported.records[index].signature != describer.identity:
            view = view._replace(signature=describer.signature(crop))
        members[index].append((view, Pictures.of(crop, view.patch)))
    for index, views in sorted(members.items()):
        views.sort(key=lambda pair: pair[0].id)
        record = replace(exported.records[index], signature=describer.identity)
        stacked = _stacked([view for view, _ in views])
        yield PortableClass(record, replace(stacked, model=exported.models[index]), [it for _, it in views])


def _plain_class(name: str, by_hand: bool, crops: Iterable[Crop], describer: Describer, most: int) -> PortableClass:
    """Its most unlike views, since those that a person has taught are never thinned later."""
    views = [(view := _view_of(crop, describer), Pictures.of(crop, view.patch)) for crop in crops]
    points = _stacked([view for view, _ in views]).points(DistanceScale.of(describer))
    kept, spacing = capacity.farthest_point_sample(points, most, least=MIN_VIEW_GAP)
    views = [views[row] for row in sorted(kept)]
    stacked = _stacked([view._replace(pinned=bool(name)) for view, _ in views])
    record = ClassRecord(name=name, spacing=spacing, signature=describer.identity)
    return PortableClass(record, stacked, [pictures for _, pictures in views], by_hand)


def _view_of(crop: Crop, describer: Describer) -> _View:
    return _View(UNKNOWN, UNKNOWN, True, UNKNOWN, describer.signature(crop), patch_of(crop))


def _stacked(views: Sequence[_View]) -> ClassViews:
    ids, tracklets, pinned, origins, signatures, patches, embeddings = zip(*views, strict=True)
    blank = next((np.zeros_like(embedding) for embedding in embeddings if embedding is not None), None)
    return ClassViews(
        np.array(ids),
        np.array(tracklets),
        np.array(pinned, bool),
        np.array(signatures, np.float32),
        np.array([sketch_of(patch) for patch in patches]),
        None if blank is None else np.array([blank if embedding is None else embedding for embedding in embeddings]),
        origins=np.array(origins),
    )
