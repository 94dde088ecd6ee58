"""Tell whether two processes, perhaps on two machines, mean the same file."""

import hashlib
from pathlib import Path

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")  # differs between machines; containers share their host's


def file_identity(path: Path) -> str:
    """A short text that is the same for every path to this file, and differs for a copy. Empty if there is no file."""
    if not path.exists():
        return ""
    status = path.stat()
    return hashlib.sha256(f"{BOOT_ID.read_text()} {status.st_dev} {status.st_ino}".encode()).hexdigest()[:12]
