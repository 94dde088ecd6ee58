"""Masks as other programs save them all give the same labels."""

from dataclasses import replace

import cv2
import drivers
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from recordings import TYPES, calibration_text, camera, read, record, small, write_folder

from mgc_ros.errors import InputError
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.masks.labels import with_masks

LABELS = np.zeros((30, 40), np.uint8)
LABELS[2:10, 3:12], LABELS[14:25, 5:15], LABELS[12:28, 22:36] = 1, 2, 3
STACK = np.arange(1, 4)[:, None, None] == LABELS
COLOURS = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [255, 255, 0]], np.uint8)


def picture(pixels):
    return lambda path: cv2.imwrite(str(path), pixels)


def array(values):
    return lambda path: np.save(path, values)


def palette(path):
    image = Image.fromarray(LABELS)
    image.putpalette([68, 1, 84, 9, 9, 9, 9, 9, 9, 250, 0, 0])  # no black, and two objects of one colour
    image.save(path)


def yolo(ending):
    rows = []
    for mask in STACK:
        corners = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0] / (40, 30)
        rows.append("41 " + " ".join(f"{number:g}" for number in corners.flat) + ending)
    return lambda path: path.write_text("\r\n".join(rows))


FORMS = {
    "8 bits": {"7.png": picture(LABELS)},
    "16 bits, padded name": {"000007.png": picture(LABELS * np.uint16(1000))},
    "a suffix": {"7_mask.png": picture(LABELS)},
    "colours": {"7.png": picture(COLOURS[LABELS])},
    "transparent": {"7.png": picture(np.dstack([255 - COLOURS[LABELS], 255 * np.sign(LABELS)]))},
    "palette": {"7.png": palette},
    "foreground": {"7.png": picture(255 * np.sign(LABELS))},
    "twice the size": {"7.png": picture(LABELS.repeat(2, 0).repeat(2, 1))},
    "pybullet": {"7.npy": array(LABELS.astype(np.int32) - 1)},
    "float tiff": {"7.tif": picture(LABELS.astype(np.float32))},
    "sam stack": {"7.npy": array(STACK[:, None])},
    "sam logits": {"7.npz": lambda path: np.savez(path, masks=STACK * 9.5 - 4, scores=np.ones(3))},
    "sam folder": {f"7/{index}.png": picture(mask * np.uint8(255)) for index, mask in enumerate(STACK)},
    "bop": {f"000007_00000{index}.png": picture(mask * np.uint8(255)) for index, mask in enumerate(STACK)},
    "yolo": {"labels/7.txt": yolo(""), "7.jpg": picture(COLOURS[LABELS])},
    "yolo with confidence": {"7.txt": yolo(" 0.93")},
    "yolo with tracks": {"7.txt": yolo(" 0.93 12")},
}
REFUSED = {
    "JPEG blurs": {"7.jpg": picture(LABELS)},
    "named as the frames are": {"other.png": picture(LABELS)},
    "not the shape": {"7.png": picture(LABELS[:20])},
    "boxes, not outlines": {"7.txt": lambda path: path.write_text("0 .5 .5 .2 .2 .9")},
    "fractions": {"7.npy": array(LABELS / 7)},
    "photograph": {"7.png": picture(np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8))},
    "plain numbers": {"7.npy": array(np.array([{"segmentation": LABELS}]))},
}


def same_objects(labels, expected=LABELS):
    pairs = set(zip(labels.flat, expected.flat, strict=True))
    return (0, 0) in pairs and len(pairs) == len(np.unique(expected)) == len(np.unique(labels))


def read_with(tmp_path, files, names=("7",)):
    write_folder(tmp_path / "in", [small() for _ in names], names)
    for name, write in files.items():
        (tmp_path / "masks" / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / "masks" / name)
    return read(tmp_path / "in", masks=str(tmp_path / "masks"))


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_the_same_objects(tmp_path, form):
    assert same_objects(read_with(tmp_path, FORMS[form])[0].masks)


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_label_image_is_refused_with_the_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read_with(tmp_path, REFUSED[cause])


def test_a_frame_with_no_file_is_skipped_unless_yolo_found_nothing(tmp_path):
    assert len(read_with(tmp_path / "a", FORMS["8 bits"], ("7", "8"))) == 1
    assert [frame.masks.max() for frame in read_with(tmp_path / "b", FORMS["yolo"], ("7", "8"))] == [3, 0]


def test_yolos_padding_is_cut_off():
    assert same_objects(with_masks(small(), np.pad(STACK.repeat(4, 1).repeat(4, 2), [(0, 0), (4, 4), (0, 0)])).masks)


def test_a_flush_part_joins_its_whole_and_a_raised_thing_does_not():
    frame = replace(small(), depth=np.ones((30, 40), np.float32))
    part = np.zeros((1, 30, 40), bool)
    part[0, 16:23, 26:32] = True
    stack = np.r_[part, STACK]
    assert same_objects(with_masks(frame, stack).masks)
    assert same_objects(with_masks(replace(frame, depth=frame.depth - 0.03 * part[0]), stack).masks, LABELS + part[0])


@given(st.lists(st.integers(1, 2**31 - 1), min_size=3, max_size=3, unique=True))
def test_the_labels_values_do_not_matter(values):
    assert same_objects(with_masks(small(), np.array([0, *values])[LABELS]).masks)


def test_masks_are_undistorted_with_their_image(tmp_path):
    frame = replace(small(), colour=COLOURS[LABELS])
    write_folder(tmp_path / "in", [frame], ["7"])
    (tmp_path / "in" / "camera.yaml").write_text(calibration_text(frame, (-0.6, 0, 0, 0, 0)))
    (found,) = read(tmp_path / "in", masks=str(tmp_path / "in" / "rgb"))
    assert not same_objects(found.masks)
    assert np.mean((found.masks > 0) == (found.colour.max(axis=2) > 127)) > 0.99


@pytest.mark.parametrize(("topic", "setting"), [("/mgc/masks", ""), ("/sam/labels", "/sam/labels")])
def test_a_bags_masks_go_with_the_frames_of_their_stamps(tmp_path, topic, setting):
    frames = [small(index) for index in range(6)]

    def publish(frame):
        late = frames.index(frame) - 2  # for every other frame, and two frames late
        if late < 0 or late % 2:
            return camera(frame)
        head, labels = drivers.header(TYPES, frames[late].stamp, "camera"), np.roll(LABELS, late).astype("<i4")
        message = TYPES.Image(header=head, width=40, height=30, step=160, encoding="32SC1", data=labels.view("u1").flat)
        return [*camera(frame), (topic, message)]

    found = read(record(tmp_path / "bag", frames, publish), masks_topic=setting)
    assert [frame.name for frame in found] == ["0", "2"]
    assert all(same_objects(frame.masks, np.roll(LABELS, int(frame.name))) for frame in found)
    assert [frame.masks for frame in read(tmp_path / "bag", masks_topic="none")] == [None] * 6


def test_a_written_bag_keeps_the_masks_and_the_robot(tmp_path):
    write_frames(tmp_path / "bag", [replace(small(), masks=LABELS, robot=LABELS == 2)])
    (frame,) = read(tmp_path / "bag")
    assert same_objects(frame.masks)
    assert np.array_equal(frame.robot, LABELS == 2)
