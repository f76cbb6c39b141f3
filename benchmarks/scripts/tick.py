"""Print the seconds that a tick of one of our sensors takes."""

import sys
import time

import dagster as dg
from our_definitions import defs

sensor = defs.resolve_sensor_def(sys.argv[1])
with dg.build_sensor_context(dg.DagsterInstance.get(), definitions=defs) as context:
    started = time.perf_counter()
    sensor.evaluate_tick(context)
    print(time.perf_counter() - started)
