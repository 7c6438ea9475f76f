"""Every speed ratio, with the agreement beside it.

Run it on an idle machine. Both sides may use all cores; times are medians.
"""

import os
import subprocess
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

from benchmarks import tables
from benchmarks.common import data_folder_parser
from benchmarks.speed import (
    comparison,
    fit,
    large,
    linear,
    main_job,
    memory,
    reasons,
    scoring,
    search,
    shapes,
    start,
    timing,
)
from skewsvm.core.simd import LANES
from skewsvm.core.threads import thread_budget

PARTS = {
    "main": main_job.run,
    "pruning": main_job.run_pruning,
    "main-large": main_job.run_large,
    "tables": tables.run_tables,
    "shapes": shapes.run,
    "fit": fit.run,
    "noisy": fit.run_noisy,
    "search": search.run,
    "compare": comparison.run,
    "scoring": scoring.run,
    "reasons": reasons.run,
    "large": large.run_exact,
    "approximate": large.run_approximate,
    "rows": memory.run_rows,
    "cache": memory.run_cache,
    "linear": linear.run,
    "start": start.run,
}
# Numba reads these as it is imported. LIBSVM uses no AVX-512 anyway; intelex may go on using it.
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plot", type=Path, help="where to draw time and memory against rows")
    parser.add_argument("--avx2", action="store_true", help="compile our loops without AVX-512")
    parser.set_defaults(seeds=[0], jobs=-1, peers=None)  # for the twelve tables
    options = parser.parse_args()
    if options.avx2 and not AVX2.items() <= os.environ.items():
        command = [sys.executable, "-m", "benchmarks.speed", *sys.argv[1:]]
        raise SystemExit(subprocess.run(command, env=os.environ | AVX2).returncode)
    warnings.simplefilter("ignore")
    peers = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "imbalanced-learn"))
    print(f"{thread_budget()} threads, {LANES} lanes; {peers}")
    if timing.intelex_svc() is None:
        print("scikit-learn-intelex is not installed, so its columns are empty.")
    for name in options.only:
        print(f"\n## {name}\n", flush=True)
        PARTS[name](options)


if __name__ == "__main__":
    main()
