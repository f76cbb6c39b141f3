"""The project in the working directory. As a script, it prints the seconds of a sensor's tick."""

import sys
import time

import dagster as dg

from dbt_assets import load_definitions

defs = load_definitions(".")

if __name__ == "__main__":
    sensor = defs.resolve_sensor_def(sys.argv[1])
    with dg.build_sensor_context(dg.DagsterInstance.get(), definitions=defs) as context:
        started = time.perf_counter()
        sensor.evaluate_tick(context)
        print(time.perf_counter() - started)
