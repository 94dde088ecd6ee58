"""`memory_kills.py FILE COUNT`: kill a learner COUNT times, and check its file after each.

It is a program of its own because it forks, which spares each learner the imports, and which pytest's threads forbid.
"""

import itertools
import json
import os
import random
import signal
import sys
import time

from memory_helpers import Shown, learn, tracking

from mgc_ros.memory.memory import Memory

LONG_EVERY = 6  # some kills must come after more than a second


def work(path, run, report):
    """Learn and name for ever, saying what has been acknowledged."""
    with Memory(path) as memory:
        for step in itertools.count():
            thing = 1000 * run + step // 8
            (label,) = memory.observe(tracking(Shown(thing, thing, 0.4 * step)))
            if label.class_id > 0:
                views = memory.store.snapshot.views_by_class[label.class_id].ids.tolist()
                report(time=time.monotonic(), class_id=label.class_id, thing=thing, views=views)
                if step % 8 == 7 and run % LONG_EVERY:  # an edit saves the views too, so long runs make none
                    memory.name(label.class_id, f"thing {thing}")
                    report(time=time.monotonic(), class_id=label.class_id, thing=thing, name=f"thing {thing}")
            time.sleep(0.002 if run % LONG_EVERY else 0.03)


def killed(path, run, rng):
    """What a learner had said by the time that it was killed."""
    log = f"{path}.log"
    with open(log, "w", buffering=1) as file:
        if not (child := os.fork()):
            try:
                work(path, run, lambda **message: print(json.dumps(message), file=file))
            finally:
                os._exit(1)
    if run % 5 != 1 or not run % LONG_EVERY:  # the other kills come as the file is made or opened
        progress = rng.randrange(1500) if run % LONG_EVERY else 0
        while os.path.getsize(log) <= progress and not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            time.sleep(0.005)
    time.sleep(rng.uniform(0, 0.02) if run % LONG_EVERY else rng.uniform(1.2, 1.6))
    os.kill(child, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the learner failed by itself"
    with open(log) as file:
        return [json.loads(line) for line in file if line.endswith("\n")]


def main(path, count):
    with Memory() as memory:  # loads the kernels once for all
        learn(memory, 1, 2)
        memory.recluster()
    rng, things, names, views = random.Random(0), {}, {}, set()
    for run in range(1, count + 1):
        said = killed(path, run, rng)
        for message in said:
            assert things.setdefault(message["class_id"], message["thing"]) == message["thing"], "an id was used twice"
            if "name" in message:
                names[message["class_id"]] = message["name"]
            elif message["time"] < said[-1]["time"] - 1:
                views.update(message["views"])
        if things or os.path.exists(path):
            with Memory(path, learning=False) as memory:
                assert names.items() <= {row["id"]: row["name"] for row in memory.listing()}.items()
                assert all(memory.resolve(class_id) > 0 for class_id in things)
                assert views <= {view for (view,) in memory.store.file.rows("SELECT view FROM pictures")}
    print(count, len(names), len(views))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
