"""Open whatever a user gives as INPUT, and read its frames."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mgc_ros.errors import InputError, option
from mgc_ros.records.frame import Frame
from mgc_ros.sources.camera_presets import NO_TOPIC
from mgc_ros.sources.files.cloud_files import CLOUD_SUFFIXES, cloud_jobs
from mgc_ros.sources.files.folders import frames_folder, tum_folder
from mgc_ros.sources.files.layouts import is_frames_folder
from mgc_ros.sources.files.listing import files_in
from mgc_ros.sources.jobs import FrameJobs
from mgc_ros.sources.masks.files import MaskFolder
from mgc_ros.sources.settings import InputSettings

BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".active", ".zstd")  # a ROS 1 recorder that is killed leaves NAME.bag.active
MAX_REPORTED_FRAMES = 10  # bad frames that are named one by one
log = logging.getLogger(__name__)


class Recording:
    """Frames, decoded as they are asked for. A bad frame is logged, counted in `skipped` and left out.

    If no frame at all can be read, iterating raises `InputError` with the first one's cause.
    """

    def __init__(self, jobs: FrameJobs, masks: MaskFolder | None = None) -> None:
        self._jobs, self._masks = jobs, masks
        self.count: int | None = len(jobs)  # for a bag, an upper bound
        self.skipped = 0

    def __iter__(self) -> Iterator[Frame]:
        self.skipped, readable = 0, False
        unreported: list[str] = []  # held back until a good frame shows that the input as a whole is not at fault
        for outcome in self._outcomes():
            if isinstance(outcome, str):
                self.skipped += 1
                unreported += [outcome] if self.skipped <= MAX_REPORTED_FRAMES else []
            else:
                readable = True
            while readable and unreported:
                log.warning("skipped %s", unreported.pop(0))
            if isinstance(outcome, Frame):
                yield outcome
        if not readable:
            raise InputError(unreported[0] if unreported else "the input has no frames")
        if self.skipped > MAX_REPORTED_FRAMES:
            log.warning("skipped %d more bad frames", self.skipped - MAX_REPORTED_FRAMES)

    def sample(self, count: int) -> Iterator[Frame]:
        """At most `count` frames, evenly spaced from the first on. Bad ones are left out in silence."""
        for _, run in islice(self._jobs, 0, None, len(self._jobs) // count + 1):
            with suppress(InputError, OSError):
                yield run()

    def _outcomes(self) -> Iterator[Frame | str]:
        for name, run in self._jobs:
            try:
                frame = run().with_metadata(name=name)
                yield self._masks.add_to(frame) if self._masks else frame
            except (InputError, OSError) as error:
                yield f"frame {name}: {error}"


def open_recording(path: Path | str, settings: InputSettings | None = None) -> Recording:
    """Open a recording. Its frames are decoded one by one, as the result is iterated over.

    path: a folder of colour and depth images, a bag or one of its files, or a PCD or PLY file or a folder of them.
    settings: what the input does not say itself, such as which topics to read or a calibration.

    Each `Frame` has rectified (height, width, 3) uint8 BGR `colour`, (height, width) float32 `depth` in metres that is
    registered to it and 0 where unknown, a pinhole `camera`, and a `stamp` in nanoseconds. Raises `InputError` if the
    path is none of these forms, or cannot be used with these settings.
    """
    path, settings = Path(path), settings or InputSettings()
    masks = MaskFolder(Path(settings.masks).expanduser()) if settings.masks else None
    jobs = _jobs(path, settings)
    if isinstance(jobs, list) and settings.robot_description not in ("", NO_TOPIC):
        raise InputError(
            f"{option('robot_description')} needs the links' poses from TF, which a bag has, and {path} has not"
        )
    if masks:
        masks.check_names([job.name for job in jobs] if isinstance(jobs, list) else list(map(str, range(len(jobs)))))
    return Recording(jobs, masks)


def _jobs(path: Path, settings: InputSettings) -> FrameJobs:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.name == "metadata.yaml":
        path = path.parent
    if (path / "rgb.txt").is_file():
        return tum_folder(path, settings)
    clouds, bags = _files(path, CLOUD_SUFFIXES), _files(path, BAG_SUFFIXES)
    if is_frames_folder(path, loose=not (clouds or bags)):
        return frames_folder(path, settings)
    if clouds:
        return cloud_jobs(clouds, settings)
    if bags:
        from mgc_ros.sources.bags.frames import BagFrames  # rosbags is slow to import

        return BagFrames(bags, settings)
    raise InputError(
        f"{path} is not a bag, a PCD or PLY file, or a folder with those, with rgb/ and depth/, or with rgb.txt"
    )


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return files_in(path, suffixes) if path.is_dir() else [path] if path.suffix.lower() in suffixes else []
