"""Where a chart's marks go. Positions are percentages, so its text keeps its size at any width."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

BAR_HEIGHT = 38
LINE_CHARACTERS = 46  # Of a label and its value together, on a phone.


@dataclass(frozen=True)
class Bar:
    label: str
    size: float
    value: str
    link: str
    tone: str = "busy"
    width: str = ""
    y: int = 0

    @property
    def short_label(self) -> str:
        fits = len(self.label) + len(self.value) <= LINE_CHARACTERS
        return (
            self.label
            if fits
            else f"{self.label[: LINE_CHARACTERS - 2 - len(self.value)].rstrip()}…"
        )


@dataclass(frozen=True)
class BarChart:
    title: str
    note: str
    bars: list[Bar]
    empty: str = "Nothing failed in this period."

    @property
    def height(self) -> int:
        return BAR_HEIGHT * len(self.bars)


def laid_out(bars: Iterable[Bar]) -> list[Bar]:
    """Place the bars, and scale them from zero to the longest. Anything above zero shows."""
    given = list(bars)
    longest = max((bar.size for bar in given), default=0) or 1
    return [
        replace(
            bar,
            y=BAR_HEIGHT * row,
            width=f"{max(100 * bar.size / longest, 0.6 if bar.size else 0):.2f}%",
        )
        for row, bar in enumerate(given)
    ]


@dataclass(frozen=True)
class Point:
    label: str
    count: int
    link: str
    share_of_time: float


@dataclass(frozen=True)
class LineChart:
    points: Sequence[Point]

    @property
    def top(self) -> int:
        """The top of the axis: a round, even number, so that the middle line is a whole one too."""
        highest = max(2, *(point.count for point in self.points))
        unit = 10 ** max(len(str(highest)) - 2, 0)
        return int(-(-highest // (2 * unit)) * 2 * unit)

    @property
    def grid(self) -> list[tuple[int, int]]:
        return [(0, self.top), (50, self.top // 2), (100, 0)]

    @property
    def marks(self) -> list[tuple[Point, str, str]]:
        return [
            (p, f"{100 * p.share_of_time:.2f}", f"{100 - 100 * p.count / self.top:.2f}")
            for p in self.points
        ]

    @property
    def line(self) -> str:
        return " ".join(f"{x},{y}" for _, x, y in self.marks)

    @property
    def summary(self) -> str:
        first, last, peak = self.points[0], self.points[-1], max(self.points, key=lambda p: p.count)
        return (
            f"From {first.count:,} at {first.label} to {last.count:,} at {last.label}. "
            f"The most was {peak.count:,}, at {peak.label}."
        )
