"""Turn values into the text of a page."""

from base64 import b64encode

from mgc_ros.records.summary import colour_of
from mgc_ros.support.wording import counted

UNITS = {"day": 86400, "hour": 3600, "minute": 60}  # seconds


def ago(seconds: float) -> str:
    for unit, length in UNITS.items():
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def sentence(text: str) -> str:
    """An error's message as a sentence. One that starts with a file's name keeps its case."""
    first, _, rest = text.partition(" ")
    return f"{first.capitalize() if first.isalpha() else first} {rest}".rstrip(". ") + (
        "" if text.endswith(("?", "…")) else "."
    )


def jpeg_address(jpeg: bytes) -> str:
    """Pictures go inside the page: it then shows one state of the memory, and they have no address of their own."""
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


def css_colour(class_id: int) -> str:
    """The colour that the class has in RViz and in reports."""
    return "#" + bytes(round(255 * part) for part in colour_of(class_id)).hex()
