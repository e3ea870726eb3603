"""Tells whether one rate is really higher than another, given how many tries each rests on."""

import math
from dataclasses import dataclass

from jobs.content.reported import OUTCOME
from jobs.pipelines.gates import is_gate_step
from jobs.pipelines.schema import RECHECK

LEAST_FAILURES = 5
LEAST_RISE = 2


def has_rate(step: str) -> bool:
    """Say whether a step's attempts give a true failure rate.

    An approval and a sound live page leave no attempt, and nor does a system that reports
    only its failures.
    """
    return not is_gate_step(step) and step not in (RECHECK, OUTCOME)


@dataclass(frozen=True)
class Rate:
    hits: int = 0
    tried: int = 0

    @classmethod
    def of_share(cls, share: float) -> "Rate":
        """Return a rate that reads as this share does, where its counts are no longer known."""
        return cls(round(share * 10**9), 10**9)

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.hits + other.hits, self.tried + other.tried)

    def __sub__(self, other: "Rate") -> "Rate":
        return Rate(self.hits - other.hits, self.tried - other.tried)

    def __str__(self) -> str:
        """Return a percentage, never 0% or 100% unless it is exactly that."""
        if self.hits in (0, self.tried) or 0.0995 <= self.share < 0.995:
            return f"{self.share:.0%}"
        return (
            f"{min(self.share, 0.999):.1%}".replace(".0%", "%") if self.share >= 0.001 else "<0.1%"
        )

    @property
    def share(self) -> float:
        return self.hits / self.tried if self.tried else 0

    def rise_over(self, usual: "Rate") -> float:
        """Return the G statistic, or 0 unless there are enough failures and the rate has doubled.

        By chance alone it passes 15 about once in 20,000 looks, and 24 once in two million.
        """
        if self.hits < LEAST_FAILURES or not usual.tried or self.share < LEAST_RISE * usual.share:
            return 0
        return 2 * (self._fit + usual._fit - (self + usual)._fit)

    @property
    def _fit(self) -> float:
        """The log-likelihood of these tries under their own rate."""
        return sum(n * math.log(n / self.tried) for n in (self.hits, self.tried - self.hits) if n)
