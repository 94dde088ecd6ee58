"""A simulated colour video: a card with two printed sides, moving over a cluttered wall."""

import cv2
import numpy as np

SIZE = (200, 150)
CARD = (36, 44)


def blotches(seed, size, grain):
    coarse = np.random.default_rng(seed).integers(20, 236, (size[1] // grain + 1, size[0] // grain + 1, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def card(turned):
    """`turned` runs from 0, the front, to 1, the back. The rim and the bar are on both."""
    face = cv2.addWeighted(blotches(1, CARD, 9), 1 - turned, blotches(2, CARD, 9), turned, 0)
    face[18:24] = 250
    return cv2.rectangle(face, (0, 0), (CARD[0] - 1, CARD[1] - 1), (10, 10, 10), 5)


def scene(*cards, wall=0, size=SIZE, seed=0):
    """Each card is (x, y, turned, scale). Gives the image and the boxes."""
    image, boxes = blotches(100 + wall, size, 12), []
    for x, y, turned, scale in cards:
        face = cv2.resize(card(turned), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        image[y : y + face.shape[0], x : x + face.shape[1]] = face
        boxes.append((x, y, face.shape[1], face.shape[0]))
    noise = np.random.default_rng(seed).normal(0, 2, image.shape)
    return (image + noise).clip(0, 255).astype(np.uint8), boxes


def clip(frames=48):
    """The card shows its front, turns over in the middle of the clip, and shows its back."""
    for index in range(frames):
        turned = float(np.clip((index - frames / 2) / 8 + 0.5, 0, 1))
        image, (box,) = scene((30 + 2 * index, 50 + round(12 * np.sin(index / 6)), turned, 1), seed=index)
        yield image, box
