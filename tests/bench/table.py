"""Results as Markdown, a row at a time, on stdout. Progress goes to stderr."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median

COMPARISON = ["Work", "tagsync", "Against", "Its figure", "Result", "Target", "Met"]


def progress(text: str) -> None:
    print(f"... {text}", file=sys.stderr, flush=True)


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(columns: list[str]) -> None:
    print()
    print_row(columns)
    print_row("---" for _ in columns)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def rate(per_second: float) -> str:
    return f"{per_second:,.0f}/s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def spread(values: list[float], show: Callable[[float], str] = duration) -> str:
    """The median, and the range if there is one."""
    middle = show(median(values))
    return middle if len(values) == 1 else f"{middle} ({show(min(values))} to {show(max(values))})"


@dataclass
class Target:
    """A bound on a figure. With neither bound, the figure is there for reference."""

    at_least: float | None = None
    at_most: float | None = None

    def judge(self, value: float, show: Callable[[float], str]) -> list[str]:
        if self.at_least is not None:
            return [f"at least {show(self.at_least)}", "yes" if value >= self.at_least else "**no**"]
        if self.at_most is not None:
            return [f"at most {show(self.at_most)}", "yes" if value <= self.at_most else "**no**"]
        return ["", ""]


def print_times(work: str, ours: list[float], peer: str, theirs: list[float], target: Target) -> None:
    """A lower bound is on how many times as fast tagsync is, an upper one on its share of the peer's time."""
    ratio = median(theirs) / median(ours)
    value, words = (ratio, "as fast") if target.at_most is None else (1 / ratio, "the time")
    verdict = target.judge(value, lambda bound: f"{bound:g}×")
    print_row([work, spread(ours), peer, spread(theirs), f"{value:.3g}× {words}", *verdict])


def print_memory(work: str, ours: float, peer: str = "", theirs: float = 0) -> None:
    verdict = Target(at_most=400e6).judge(ours, megabytes)
    print_row(
        [f"Peak memory of {work}", megabytes(ours), peer, megabytes(theirs) if peer else "", "", *verdict]
    )
