"""Seeded random kills of searches on a cluster in network namespaces. Needs root and SeaweedFS.

python -m benchmarks.faults [KILLS] [SEED] [WORKERS]

Studies of up to 27 faults take turns between one worker and two, starting with WORKERS.
"""

import signal
import sys
import time
from collections import Counter
from random import Random

from benchmarks.harness import simulate
from tests.search.faults import Ordeal
from tests.search.testbed import Testbed

FAULTS = {
    "kill_trainer": 22,
    "replace_node": 6,
    "ctrl_c": 6,
    "sigterm": 6,
    "sigkill": 4,
    "kill_ray_driver": 6,
}


def main(kills=50, seed=0, first_workers=1):
    random, dataset, done = Random(seed), simulate(300, hours=12), Counter()
    deck = random.sample(list(FAULTS), counts=FAULTS.values(), k=sum(FAULTS.values()))
    pending = (deck * kills)[:kills]
    pending[len(pending) // 3 : len(pending) // 3] = ["storage_outage"]
    pending[-len(pending) // 4 : -len(pending) // 4] = ["full_storage"]
    with Testbed() as testbed:
        testbed.add_worker()
        testbed.add_worker()
        studies = 0
        while pending:
            studies += 1
            workers = 2 - (first_workers + studies + 1) % 2
            settings = ["trials=10", "train.max_epochs=40", "train.patience=40", f"seed={studies}"]
            settings += ["asha.grace_epochs=5"] if workers == 1 else ["trials=3"]
            ordeal = Ordeal(testbed, dataset, f"study-{studies}", *settings, workers=workers)
            for _ in range(min(len(pending), 27)):
                ordeal.wait_for_progress()
                time.sleep(random.random())
                if not ordeal.command.running:
                    break
                fault = pending.pop(0)
                print(f"{time.strftime('%X')} {fault}", flush=True)
                getattr(ordeal, fault)()
                done[fault, workers] += 1
            trials = ordeal.finish().trials.status.value_counts().to_dict()
            testbed.assert_idle()
            print(f"Right: {workers} worker(s), {trials}, {ordeal.restarts} restarts", flush=True)
    print(dict(sorted(done.items())))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main(*map(int, sys.argv[1:]))
