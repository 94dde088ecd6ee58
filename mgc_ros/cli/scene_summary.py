"""What `mgc run` and `mgc segment` say of the scenes at the end."""

import sys
from collections import Counter

from mgc_ros.records.scene import Scene


class Tally:
    def __init__(self) -> None:
        self.frames = self.objects = 0
        self._problems: Counter[str] = Counter()
        self._first_frames: dict[str, str] = {}

    def add(self, scene: Scene) -> None:
        self.frames, self.objects = self.frames + 1, self.objects + len(scene.segments)
        if scene.problem:
            self._problems[scene.problem] += 1
            self._first_frames.setdefault(scene.problem, scene.frame.name)

    def print_problems(self) -> None:
        for problem, count in self._problems.most_common():
            print(f"{count} of {self.frames} frames, first {self._first_frames[problem]}: {problem}", file=sys.stderr)
