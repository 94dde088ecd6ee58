"""Draw the picture in teaching.md: the page on a laptop and on a phone, with simulated things."""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from mgc_ros.memory.memory import Memory

sys.path.append(str(Path(__file__).parents[1] / "test" / "helpers"))
from browsing import LAPTOP, PHONE, chromium, teaching
from household import BOTTLE, BOWL, OTHER_BOX, household

SHAPES = ("can", "mug", "ball", "bottle", "box", "can", "mug", "bowl", "bottle", "box", "can", "ball")
NAMES = {OTHER_BOX: "tea", BOWL: "fruit bowl", BOTTLE: "shampoo", 7: "soup", 11: "cereal", 8: "Ada’s mug"}
BORDER, GREY = 16, (200, 204, 200)

with tempfile.TemporaryDirectory() as folder, chromium() as browser:
    path = household(Path(folder, "memory.db"), [(shape, seed) for seed, shape in enumerate(SHAPES, 10)])
    with Memory(path) as memory:
        memory.name_kind(1, "box")
        for class_id, name in NAMES.items():
            memory.name(class_id, name)
    screens = []
    with teaching(browser, path) as page:
        for size, address in ((LAPTOP[0], PHONE[1]), "/"), (PHONE, "/questions"):
            page.resize(size)
            page.open(address)
            screen = cv2.imdecode(np.frombuffer(browser.get_screenshot_as_png(), np.uint8), cv2.IMREAD_COLOR)
            screens.append(cv2.copyMakeBorder(screen, *[BORDER] * 4, cv2.BORDER_CONSTANT, value=GREY))
cv2.imwrite(str(Path(__file__).with_name("teaching.jpg")), np.hstack(screens), [cv2.IMWRITE_JPEG_QUALITY, 85])
