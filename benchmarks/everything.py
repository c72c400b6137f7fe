"""Run every benchmark in turn, which takes about an hour: python benchmarks/everything.py

Each script's own text says what it needs installed. Further words go to images.py, such as
--menpofit PYTHON. One that fails does not stop the rest.
"""

import subprocess
import sys
from pathlib import Path

RUNS = (
    ["facebench.py"],
    ["cohorts.py"],
    ["reading.py"],
    ["viewer.py"],
    ["analysis.py", "null"],
    ["analysis.py", "bump"],
    ["analysis.py", "speed"],
    ["images.py", *sys.argv[1:]],
)

if __name__ == "__main__":
    failures = 0
    for script, *words in RUNS:
        print(f"\n# {' '.join([script, *words])}\n", flush=True)
        failures += subprocess.call([sys.executable, Path(__file__).with_name(script), *words]) != 0
    sys.exit(failures)
