"""Cut a track into tracklets: find the one that a new appearance goes on from, or else start another."""

import numpy as np

from mgc_ros.identity.model import ONE_TRACK, REFUTED, SURE, SameObjectModel, probability_of
from mgc_ros.identity.views import Views
from mgc_ros.memory.recognition.tracklets import Appearances, TrackHistory, Tracklet
from mgc_ros.records import UNKNOWN

MAX_TRACKLETS = 6  # of one track; the shortest give way
USUAL_RIVALS = np.linspace(1.2, 2, 8)  # units; assumed, since looking the real ones up would take too long
BEYOND_DOUBT = 0.95  # by signatures alone. Below it the print is compared too, which takes longer


def continued(model: SameObjectModel, history: TrackHistory, frame: Appearances, row: int, stamp: int) -> Tracklet:
    """The tracklet that a whole appearance belongs to. It has taken the appearance in, and is in the history."""
    tracklets = history.tracklets = [tracklet for tracklet in history.tracklets if not tracklet.partial]
    unbroken = not history.returned  # else it is identified anew, among all its rivals
    history.returned = False
    latest_first = tracklets[::-1]
    latest_first.sort(key=lambda it: it.class_id == UNKNOWN)  # one with a class wins back the track as soon as it fits
    for tracklet in latest_first:
        if tracklet.fuse_if_duplicate(frame, row):
            return tracklet
        if unbroken and _goes_on(model, tracklet, frame, row):
            tracklet.add(frame, row)
            return tracklet
    new = Tracklet.of(frame, row, stamp)
    if unbroken and tracklets:
        new.after_jump = any(tracklet.class_id != UNKNOWN for tracklet in tracklets)
        new.presence.moved = tracklets[-1].presence.moved and tracklets[-1].class_id == UNKNOWN
    if len(tracklets) >= MAX_TRACKLETS:
        tracklets.remove(min(tracklets, key=lambda tracklet: tracklet.frames))
    tracklets.append(new)
    return new


def _goes_on(model: SameObjectModel, tracklet: Tracklet, frame: Appearances, row: int) -> bool:
    """Whether the signatures make it sure, and the print does not refute it."""
    if not tracklet.resembles(frame, row, model.farthest):
        return False
    comparison = model.cues(Views(frame.signatures[row, None], frame.patches[row, None]), tracklet.seen)
    rivals, prior = USUAL_RIVALS * model.unit, ONE_TRACK * frame.tracks[row].confidence
    quick = probability_of(model.log_odds(comparison, rivals, with_print=False) + prior)
    if not SURE <= quick < BEYOND_DOUBT:
        return quick >= SURE
    return probability_of(model.log_odds(comparison, rivals) + prior) >= REFUTED
