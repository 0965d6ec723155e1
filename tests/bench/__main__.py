"""./dev bench: tagsync beside what a team would build instead, on one machine, in one run."""

import argparse
import os
import re
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.bench import aliases, loading, questions, reading, reports, serving, shapes, watching
from tests.bench.harness import Bench
from tests.bench.table import COMPARISON, print_header

# They run in this order. `watch` changes the store that the groups before it read.
GROUPS = {
    "sync": loading.measure_sync,
    "preview": loading.measure_preview,
    "aliases": aliases.measure,
    "export": reading.measure_export,
    "count": reading.measure_count,
    "reports": reports.measure,
    "questions": questions.measure,
    "api": serving.measure,
    "watch": watching.measure,
    "shapes": shapes.measure,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Measure tagsync beside its peers.")
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all but shapes")
    add("--events", type=int, default=20_000_000, help="the size of the workload (default: %(default)s)")
    add("--workload", type=Path, metavar="FOLDER", help="one that workload.py wrote; it is only read")
    add("--rounds", type=int, default=3, help="runs of each contestant (default: %(default)s)")
    add(
        "--seconds", type=int, default=10, help="length of each round of api and watch (default: %(default)s)"
    )
    add("--usual", action="store_true", help="also time the untuned pipeline, which is slow")
    add("--shape", action="append", choices=shapes.SHAPES, help="only this shape; may be repeated")
    add("--shape-events", type=int, default=1_000_000, help="the size of a shape (default: %(default)s)")
    options = parser.parse_intermixed_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    if min(options.rounds, options.seconds) < 1 or min(options.events, options.shape_events) < 1000:
        parser.error("there must be at least one round, one second and 1000 events")
    return options


def describe_machine(bench: Bench) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    engine = bench.engine.version
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine}), "
        f"{memory:.0f} GiB; "
        f"{engine.get('distribution', 'elasticsearch')} {engine['number']}; "
        f"medians of {bench.options.rounds}"
    )


def main() -> None:
    options = parse_options()
    chosen = [name for name in GROUPS if name in (options.groups or set(GROUPS) - {"shapes"})]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers and indexes are cleared away
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tagsync-bench-"))
        bench = Bench(options, Path(folder), cleanup)
        print(describe_machine(bench), flush=True)
        if chosen != ["shapes"]:
            print_header(COMPARISON)
        for name in chosen:
            GROUPS[name](bench)


main()
