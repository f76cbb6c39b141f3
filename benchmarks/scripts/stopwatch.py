"""Run a command, and print its seconds, CPU seconds and megabytes. Its output goes to stderr.

A child's peak memory starts at its parent's size, so the parent must be as small as this.
"""

import os
import subprocess
import sys
import time

started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=sys.stderr)
_, status, usage = os.wait4(child.pid, 0)
unit = 2**20 if sys.platform == "darwin" else 2**10
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)
sys.exit(os.waitstatus_to_exitcode(status))
