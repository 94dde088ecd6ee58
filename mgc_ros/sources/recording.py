"""Open whatever a user gives as INPUT, and read its frames."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.folders import frames_folder, tum_folder
from mgc_ros.sources.settings import InputSettings

log = logging.getLogger(__name__)


class Recording:
    """Frames, decoded ahead on a thread. A bad frame is logged, counted in `skipped` and left out."""

    def __init__(self, jobs: list) -> None:
        self._jobs = jobs
        self.count: int | None = len(jobs)
        self.skipped = 0

    def __iter__(self) -> Iterator[Frame]:
        with ThreadPoolExecutor(1) as pool:
            ahead = [pool.submit(job) for _, job in self._jobs[:3]]
            for index, (name, _) in enumerate(self._jobs):
                ahead += [pool.submit(job) for _, job in self._jobs[index + 3 : index + 4]]
                try:
                    frame = ahead.pop(0).result()
                except (InputError, OSError) as error:
                    self.skipped += 1
                    log.warning("skipped frame %s: %s", name, error)
                else:
                    yield frame


def open_recording(path: Path | str, settings: InputSettings | None = None) -> Recording:
    path, settings = Path(path), settings or InputSettings()
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if (path / "rgb.txt").is_file():
        return Recording(tum_folder(path, settings))
    if (path / "rgb").is_dir():
        return Recording(frames_folder(path, settings))
    raise InputError(f"{path} is not a bag, a frames folder, a TUM folder or a cloud")
