"""Measures pacbound beside scipy, statsmodels and pandas: python -m tests.benchmarks [PART ...]"""

import os
import platform
import sys
import tempfile
from contextlib import chdir
from importlib.metadata import version

from tests.benchmarks import quality, speed, widths

PARTS = {
    "start-up": speed.start_up,
    "files": speed.files,
    "metrics": speed.metrics,
    "library": speed.library,
    "batch": speed.batch,
    "heavy": speed.heavy,
    "accuracy": quality.accuracy,
    "tightness": quality.tightness,
    "widths": widths.widths,
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"no part {min(unknown)}; choose from {', '.join(PARTS)}")
packages = ", ".join(
    f"{name} {version(name)}"
    for name in ("numpy", "scipy", "pandas", "statsmodels", "scikit-learn")
)
print(
    f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {packages}"
)
for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        header, *rows = PARTS[part]()
    print(f"\n## {part}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)
