"""Choose the topics of a bag that make up one camera."""

import logging
import re
from dataclasses import replace
from itertools import takewhile
from typing import Any

from mgc_ros.errors import InputError
from mgc_ros.sources.bags.storage import Bag
from mgc_ros.sources.camera.calibration import ASPECT_RATIO_TOLERANCE, calibration_advice
from mgc_ros.sources.camera_presets import (
    NO_TOPIC,
    TRANSPORTS,
    info_beside,
    is_rectified,
    presets_for,
    topics_of,
    without_transport,
)
from mgc_ros.sources.decoding.image_messages import DEPTH_ENCODINGS, decode_colour, decode_depth, encoding_of
from mgc_ros.sources.projection.cloud_messages import PACKED_COLOUR
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.stamps import frame_id_of

IMAGE_TYPES = ("Image", "CompressedImage")
# Images that share depth's encodings without being depth, and this package's own outputs.
NOT_CAMERA = re.compile(
    r"(\b|_)(ir|confidence|disparity|thermal|annotated|masks|robot_mask)(\b|_)|/frame/(image|depth|labels|robot)$", re.I
)
OWN_CLOUD = re.compile(r"\bmgc/(.*/)?(segments|signatures|tracks|views|objects|supports)$")
GREY_ENCODINGS = ("mono8", "mono16", "8UC1")
log = logging.getLogger(__name__)


def find_topics(bag: Bag, settings: InputSettings) -> InputSettings:
    """The settings with every topic filled in: either `points_topic`, or the images' and their calibrations'."""
    if settings.points_topic:
        return replace(settings, points_topic=named_topic(bag, settings.points_topic, "PointCloud2"))
    first = bag.first_messages(bag.topics(*IMAGE_TYPES, "CameraInfo"))
    images = {topic: first[topic] for topic in bag.topics(*IMAGE_TYPES) if topic in first and len(first[topic].data)}
    if settings.masks_topic not in ("", NO_TOPIC):
        images.pop(named_topic(bag, settings.masks_topic, *IMAGE_TYPES), None)
    infos = {topic: first[topic] for topic in bag.topics("CameraInfo") if topic in first}
    wanted = topics_of(settings, images)
    depths, colours = _depth_and_colour_topics(images)
    if wanted.depth:
        depths = [named_topic(bag, wanted.depth, *IMAGE_TYPES)]
        colours = [topic for topic in colours if topic not in depths]
    if wanted.colour:
        colours = [] if wanted.colour == NO_TOPIC else [named_topic(bag, wanted.colour, *IMAGE_TYPES)]
    if unreadable := [topic for topic in depths + colours if topic not in images]:
        raise InputError(f"the images on {unreadable[0]} are empty or damaged")
    calibrated = bool(infos or settings.calibration or any(settings.intrinsics))
    if not (wanted.depth or wanted.colour or (depths and colours and calibrated)):
        # A coloured cloud is preferred to depth alone. A cloud with no colour, often a lidar's, is not.
        every = [topic for topic in bag.topics("PointCloud2") if not OWN_CLOUD.search(topic)]
        clouds = _coloured(bag, every) or ([] if depths and calibrated else every)
        if clouds:
            return replace(settings, points_topic=_only(clouds, "--points-topic"))
    if not depths:
        raise InputError(
            f"the bag has no depth image or cloud from a camera; its topics are {_listed(list(bag.types))}"
        )
    colour, depth = _best_pair(colours, depths, images)
    if not calibrated:
        raise InputError(f"the bag has no camera_info for {depth}; {calibration_advice()}")
    if not (infos or wanted.colour) and colours and _unrelated(images[colour], images[depth]):
        log.warning("using depth alone: %s is from another camera than %s, and has no camera_info", colour, depth)
        colour = NO_TOPIC
    info, depth_info = (
        named_topic(bag, given, "CameraInfo") if given else _info_for(topic, images, infos, only_one)
        for given, topic, only_one in [
            (settings.info_topic, colour, True),
            (settings.depth_info_topic, depth, colour == NO_TOPIC),
        ]
    )
    return replace(settings, colour_topic=colour, depth_topic=depth, info_topic=info, depth_info_topic=depth_info)


def _listed(topics: list[str]) -> str:
    return ", ".join(topics[:30]) + (", …" if len(topics) > 30 else "") if topics else "none"


def _only(candidates: list[str], option: str) -> str:
    if len(candidates) > 1:
        raise InputError(f"the bag has more than one camera; choose with {option} from {_listed(candidates)}")
    return candidates[0]


def named_topic(bag: Bag, name: str, *type_names: str) -> str:
    """The topic of this name, with or without its leading slash, or its compressed form."""
    present = {topic.lstrip("/"): topic for topic in bag.topics(*type_names)}
    for ending in "", *reversed(TRANSPORTS):
        if topic := present.get(name.lstrip("/") + ending):
            return topic
    raise InputError(
        f"the bag has no {type_names[0]} on {name}; topics of that type: {_listed(bag.topics(*type_names))}"
    )


def _depth_and_colour_topics(images: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The depth topics and the colour topics."""
    depths, colours = [], []
    for topic, message in images.items():
        encoding, named_depth = encoding_of(message), "depth" in without_transport(topic).lower()
        if NOT_CAMERA.search(topic):
            continue
        if (
            encoding in ("mono16", "png", "tiff") and named_depth
        ) or encoding in DEPTH_ENCODINGS.keys() - GREY_ENCODINGS:
            if "jpeg" not in getattr(message, "format", ""):  # JPEG cuts depth to eight bits
                depths.append(topic)
        else:
            colours.append(topic)
    return depths, colours


def _coloured(bag: Bag, clouds: list[str]) -> list[str]:
    first = bag.first_messages(clouds)
    return sorted(topic for topic, cloud in first.items() if any(field.name in PACKED_COLOUR for field in cloud.fields))


def _unrelated(colour: Any, depth: Any) -> bool:
    """Whether the images differ in both frame id and aspect ratio, so that no one calibration can serve both."""
    if frame_id_of(colour) == frame_id_of(depth):
        return False
    (height, width, _), (depth_height, depth_width) = decode_colour(colour).shape, decode_depth(depth).shape
    return abs(width * depth_height / (height * depth_width) - 1) > ASPECT_RATIO_TOLERANCE


def _namespace(*topics: str) -> tuple[str, ...]:
    levels = zip(*(without_transport(topic).split("/")[:-1] for topic in topics), strict=False)
    return tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))


def _best_pair(colours: list[str], depths: list[str], images: dict[str, Any]) -> tuple[str, str]:
    """The best (colour, depth) pair of topics. Raises `InputError` if the topics belong to several cameras."""

    def is_preset(colour: str, depth: str) -> bool:
        return bool(presets_for([colour, depth]))

    def preference(pair: tuple[str, str]) -> tuple[Any, ...]:
        colour, depth = pair
        picture = images.get(colour, images[depth])
        return (
            encoding_of(picture) not in GREY_ENCODINGS,
            len(_namespace(*pair)),
            frame_id_of(picture) == frame_id_of(images[depth]),
            is_preset(*pair),
            is_rectified(colour) == is_rectified(depth),
            sum(topic == without_transport(topic) for topic in pair),
        )

    pairs = [max(((colour, depth) for colour in colours or [NO_TOPIC]), key=preference) for depth in depths]
    best = max(pairs, key=preference)

    def is_other_camera(pair: tuple[str, str]) -> bool:
        if pair[0] == best[0]:
            return preference(pair)[:3] == preference(best)[:3] and frame_id_of(images[pair[1]]) != frame_id_of(
                images[best[1]]
            )
        # One driver may give several sizes, each in a namespace of its own; its preset says which to take.
        return _namespace(*pair) != _namespace(*best) and not (is_preset(*best) and _namespace(*pair, *best)[1:])

    _only([depth for colour, depth in pairs if depth == best[1] or is_other_camera((colour, depth))], "--depth-topic")
    return best


def _info_for(topic: str, images: dict[str, Any], infos: dict[str, Any], only_one: bool) -> str:
    """The `CameraInfo` topic of an image topic, or an empty text.

    The one beside the images is preferred, then the nearest by name that has the same frame id. Failing both, and if
    `only_one` is set, a bag's only `CameraInfo` topic is taken.
    """
    if topic == NO_TOPIC:
        return ""
    for beside in info_beside(topic), topic.replace("/image/data", "/info/camera_info"):  # the second: RealSense SDK
        if beside in infos:
            return beside
    same = [name for name, info in infos.items() if frame_id_of(info) == frame_id_of(images[topic])]
    candidates = same or (list(infos) if only_one and len(infos) == 1 else [])
    return max(candidates, key=lambda name: len(_namespace(name, topic)), default="")
