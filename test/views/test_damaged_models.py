"""A detector model with any byte of its archive's structure changed is read or refused, and never gives a traceback."""

from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.ferns.detection.model import ObjectModel

MODEL = (Path(__file__).parent / "card_v1.model").read_bytes()


def test_each_byte_of_a_directory_entry(tmp_path):
    entry, refused = MODEL.index(b"PK\1\2"), 0
    for place in [*range(entry, entry + 46), *range(len(MODEL) - 22, len(MODEL))]:
        (tmp_path / "bad").write_bytes(MODEL[:place] + bytes([MODEL[place] ^ 0xE1]) + MODEL[place + 1 :])
        try:
            ObjectModel.load(tmp_path / "bad")
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused > 20
