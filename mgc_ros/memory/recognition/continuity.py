"""Cut a track into tracklets: find the one that a new appearance goes on from, or else start another."""

import numpy as np

from mgc_ros.identity.model import ONE_TRACK, REFUTED, SURE, SameObjectModel
from mgc_ros.identity.views import Views
from mgc_ros.memory.recognition.tracklets import MAX_APPEARANCES, MAX_FUSED_FRAMES, Appearance, TrackHistory, Tracklet
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP
from mgc_ros.records import UNKNOWN

MAX_TRACKLETS = 6  # of one track; the shortest give way
USUAL_RIVALS = np.linspace(1.2, 2, 8)  # units; assumed, since looking the real ones up would take too long
BEYOND_DOUBT = 0.95  # by signatures alone. Below it the print is compared too, which takes longer


def continued(model: SameObjectModel, history: TrackHistory, appearance: Appearance, stamp: int) -> Tracklet:
    """The tracklet that a whole appearance belongs to. It has taken the appearance in, and is in the history."""
    tracklets = history.tracklets = [tracklet for tracklet in history.tracklets if not tracklet.partial]
    unbroken = not history.returned  # else it is identified anew, among all its rivals
    history.returned = False
    # The latest first; but one with a class wins back the track as soon as it fits.
    for tracklet in sorted(tracklets, key=lambda it: (it.class_id == UNKNOWN, -tracklets.index(it))):
        if _fused_with_duplicate(tracklet, appearance):
            return tracklet
        if unbroken and _goes_on(model, tracklet, appearance):
            tracklet.appearances = (*tracklet.appearances[1 - MAX_APPEARANCES :], appearance)
            tracklet.changes += 1
            return tracklet
    after_jump = unbroken and any(tracklet.class_id != UNKNOWN for tracklet in tracklets)
    if len(tracklets) >= MAX_TRACKLETS:
        tracklets.remove(min(tracklets, key=lambda tracklet: tracklet.frames))
    tracklets.append(Tracklet((appearance,), stamp, stamp, after_jump=after_jump))
    return tracklets[-1]


def _fused_with_duplicate(tracklet: Tracklet, appearance: Appearance) -> bool:
    """If the tracklet has shown this before, average the two signatures, which lowers their noise."""
    known = tracklet.appearances
    offsets = np.array([it.point for it in known]) - appearance.point
    if (squares := np.einsum("ij,ij->i", offsets, offsets))[row := int(squares.argmin())] > MIN_VIEW_GAP**2:
        return False
    if (old := known[row]).frames < MAX_FUSED_FRAMES:
        signature = old.signature + (appearance.signature - old.signature) / (old.frames + 1)
        tracklet.appearances = (
            *known[:row],
            old._replace(signature=signature, frames=old.frames + 1),
            *known[row + 1 :],
        )
    return True


def _goes_on(model: SameObjectModel, tracklet: Tracklet, appearance: Appearance) -> bool:
    """Whether the signatures make it sure, and the print does not refute it."""
    signature, prior = appearance.signature[None], ONE_TRACK * appearance.confidence
    signatures = np.array([known.signature for known in tracklet.appearances])
    rivals = USUAL_RIVALS * model.unit
    quick = model.probability(Views(signature), Views(signatures), rivals, prior)
    if not SURE <= quick < BEYOND_DOUBT:
        return quick >= SURE
    return model.probability(Views(signature, appearance.patch[None]), tracklet.views(), rivals, prior) >= REFUTED
