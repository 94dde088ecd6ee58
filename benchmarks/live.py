"""The nodes at camera rate: frames labelled, latency from image to marker, CPU, RAM and start-up.

`python -m benchmarks.live WORD…` runs only the cases whose names hold those words.
"""

import sys
import time

from std_srvs.srv import Trigger

from benchmarks.common import table
from benchmarks.live_rig import OBJECTS, RATE_HZ, TIMEOUT_SECONDS, VIEWS, Bench, Case, bench

STEADY_SECONDS, RECLUSTERING_SECONDS, IDLE_SECONDS = 6, 4, 3  # seconds
CASES = {
    "four processes, 640×480": Case(),
    "mgc live, 640×480": Case(together=True),
    "four processes, cloud": Case(as_cloud=True),
    "four processes, 1280×720": Case(resolution=(1280, 720)),
}


def measure(place: Bench, name: str) -> tuple[list[object], list[object]]:
    with place.running(CASES[name]) as camera:
        recluster = camera.player.create_client(Trigger, "clustering/recluster")
        steady, load = camera.run_with_load(STEADY_SECONDS)
        ram, busy, start = [camera.shared_once(), camera.take_peak()], [], time.monotonic()
        while time.monotonic() - start < RECLUSTERING_SECONDS:
            busy += camera.run(TIMEOUT_SECONDS, until=recluster.call_async(Trigger.Request()).done)
        ram.append(camera.take_peak())
        camera.run(0.3)
        time.sleep(1)
        before = camera.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        idle = (camera.cpu_seconds() - before).sum() / IDLE_SECONDS
    costs = [load, f"{idle:.1%}", *ram, f"{camera.first_label:.1f}"]
    return [name, *camera.speed(steady), *camera.speed(busy)], [name, *costs]


def main() -> None:
    with bench() as place:
        chosen = [name for name in CASES if all(word in name for word in sys.argv[1:])]
        speeds, costs = zip(*(measure(place, name) for name in chosen), strict=True)
    times = ["median, ms", "95%, ms"]
    title = f"Image to marker at {RATE_HZ} Hz: {OBJECTS} simulated objects, learning on, {VIEWS:,} views in memory"
    table(title, ["Case", "Labelled", *times, "Labelled while reclustering", *times], speeds)
    ram = ["RAM, MB", "Resident sets at their peak, MB", "while reclustering"]
    header = ["Case", "CPU of each process", "Idle, all", *ram, "First label, s"]
    table("What the nodes use (CPU as a share of one core)", header, costs)


if __name__ == "__main__":
    main()
