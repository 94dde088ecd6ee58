"""Open a command's INPUT, and stop before any work if its depth unit or fixed frame is plainly wrong."""

import argparse

from mgc_ros.segmentation.input_checks import check_recording
from mgc_ros.sources.recording import Recording, open_recording
from mgc_ros.sources.settings import InputSettings


def open_checked(args: argparse.Namespace) -> Recording:
    recording = open_recording(args.input, InputSettings.pick(vars(args)))
    check_recording(recording.sample)
    return recording
