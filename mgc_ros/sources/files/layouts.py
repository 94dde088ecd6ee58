"""Find and pair the colour and depth images of a frames folder, under the names that people and programs give them."""

import re
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.sources.files.listing import PICTURE_SUFFIXES, files_in, natural

COLOUR_WORDS = ("rgb", "color", "colour", "image", "images", "gray")  # in order of preference
DEPTH_WORDS = ("depth", "depths")
DEPTH_SUFFIXES = (*PICTURE_SUFFIXES, ".npy")
ROLE_WORDS = {*COLOUR_WORDS, *DEPTH_WORDS, "img", "frame"}
SEPARATORS = "._- "
Images = dict[str, Path]  # by the frame's name


def is_frames_folder(path: Path, loose: bool) -> bool:
    """Whether it has a folder of depth images or, if `loose` ones count, images with `depth` in their names."""
    return path.is_dir() and bool(
        _subfolder(path, DEPTH_WORDS) or (loose and _named(path, DEPTH_WORDS, DEPTH_SUFFIXES))
    )


def holds_images(folder: Path, other: Path) -> bool:
    """Whether `other` is where a frames folder keeps its colour or depth images."""
    if not is_frames_folder(folder, loose=True):
        return False
    depths = _subfolder(folder, DEPTH_WORDS) or folder
    return other.resolve() in (depths.resolve(), (_subfolder(folder, COLOUR_WORDS) or depths).resolve())


def paired_images(folder: Path, coloured: bool) -> list[tuple[str, Path | None, Path | None]]:
    """Each frame's name, colour image and depth image, in natural order. A missing image is None."""
    depths = _images(folder, DEPTH_WORDS, DEPTH_SUFFIXES)
    colours = _images(folder, COLOUR_WORDS, PICTURE_SUFFIXES) if coloured else {}
    colours = {stem: path for stem, path in colours.items() if path != depths.get(stem)}  # depth_image_0.png
    if colours and depths and not colours.keys() & depths.keys():
        colours, depths = _without_roles(colours), _without_roles(depths)
        if not colours.keys() & depths.keys():
            raise InputError(
                f"{folder}: colour and depth images must have the same names but for words such as rgb and depth, "
                f"and are called {min(colours.values()).name} and {min(depths.values()).name}"
            )
    return [(name, colours.get(name), depths.get(name)) for name in sorted(colours | depths, key=natural)]


def _images(folder: Path, words: tuple[str, ...], suffixes: tuple[str, ...]) -> Images:
    """The images in the subfolder that one of the words names, or else those with one of them in their own name."""
    subfolder = _subfolder(folder, words)
    return {
        path.stem: path for path in (files_in(subfolder, suffixes) if subfolder else _named(folder, words, suffixes))
    }


def _subfolder(folder: Path, words: tuple[str, ...]) -> Path | None:
    found = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir()}
    return next((found[word] for word in words if word in found), None)


def _named(folder: Path, words: tuple[str, ...], suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in files_in(folder, suffixes) if set(words) & set(re.findall("[a-z]+", path.stem.lower()))]


def _without_roles(images: Images) -> Images:
    """`rgb_000`, `000_depth` and `frame-000.color` all become `000`."""
    renamed: Images = {}
    for stem, path in images.items():
        name = re.sub("[A-Za-z]+", lambda word: "" if word[0].lower() in ROLE_WORDS else word[0], stem)
        name = re.sub(f"([{re.escape(SEPARATORS)}])\\1+", r"\1", name).strip(SEPARATORS) or "0"
        if renamed.setdefault(name, path) != path:
            raise InputError(f"{renamed[name]} and {path.name} both seem to be frame {name}; move one away")
    return renamed
