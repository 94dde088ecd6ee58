"""`mgc play`: publish a recording on the input topics, as a camera driver would."""

import argparse
import math
from itertools import chain, repeat
from pathlib import Path

from mgc_ros.cli.commands.live import add_ros_arguments
from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import progress
from mgc_ros.errors import InputError
from mgc_ros.nodes.ros.availability import require_ros
from mgc_ros.nodes.settings import PlaybackSettings
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.prefetch import prefetch
from mgc_ros.support.wording import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", type=Path, help="a bag, a frames folder, a TUM folder or clouds")
    parser.add_argument("--rate", metavar="HZ", type=float, help="frames a second (default: as recorded)")
    parser.add_argument("--loop", action="store_true", help="start again at the end, until Ctrl-C")
    parser.add_argument("--clock", action="store_true", help="keep the recorded stamps, and publish them on /clock")
    safety = parser.add_mutually_exclusive_group()
    safety.add_argument("--guarded", action="store_true", help="wait for all four nodes before playing")
    safety.add_argument(
        "--teach", action="store_true", help="play even to nodes that learn into the robot's own memory"
    )
    add_ros_arguments(parser)
    add_settings(parser, PlaybackSettings, InputSettings)


def run(args: argparse.Namespace) -> None:
    if args.rate is not None and not 0.001 <= args.rate < math.inf:
        raise InputError(f"--rate must be 0.001 Hz or more, not {args.rate}")
    playback = PlaybackSettings.pick(vars(args))
    from mgc_ros.cli.checked_input import open_checked

    recording = open_checked(args)
    require_ros()
    from mgc_ros.nodes.player import playing

    frames = chain.from_iterable(repeat(recording)) if args.loop else recording  # an empty one raises, not loops
    with playing(["--ros-args", *args.ros_args], playback) as player:
        if args.clock:
            player.keep_time()
        count = player.play(
            progress(prefetch(frames), "frames", None if args.loop else recording.count),
            args.rate,
            args.guarded,
            args.teach,
        )
    print(f"Played {counted(count, 'frame')}" + (f"; skipped {recording.skipped}" if recording.skipped else ""))
