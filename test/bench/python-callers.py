"""Threads that each take leases in a loop. Arguments: threads, seconds to hold, seconds to count."""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from sluice_wlm import Sluice

threads, hold_seconds, counted_seconds = int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
sluice = Sluice()
count_from = time.monotonic() + 3
count_until = count_from + counted_seconds


def take_leases(_thread):
    waits = []
    while (asked_at := time.monotonic()) < count_until:
        with sluice.lease(cost=1):
            if count_from <= (granted_at := time.monotonic()) < count_until:
                waits.append(granted_at - asked_at)
            time.sleep(hold_seconds)
    return waits


with ThreadPoolExecutor(threads) as pool:
    waits = [wait for some in pool.map(take_leases, range(threads)) for wait in some]
median_ms = 1000 * statistics.median(waits)
print(json.dumps({"medianWaitMs": median_ms, "grantsPerSecond": len(waits) / counted_seconds}))
