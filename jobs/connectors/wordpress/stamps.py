"""What a receipt remembers of a post, so that someone else's edit can be told from our write."""

from dataclasses import dataclass, field
from typing import Self

from jobs.connectors.wordpress.profile import Profile

MARK = "~"


@dataclass(frozen=True)
class Stamp:
    """As text it is core's digests, then NAME=DIGEST, ~NAME=DIGEST and ~=ROUTE."""

    core: str
    extras: dict[str, str] = field(default_factory=dict)
    """The digest of each SEO value that we wrote, and of each site field."""
    outdated: dict[str, str] = field(default_factory=dict)
    """The digest of each SEO value of ours that is still to be replaced or cleared."""
    route: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        core = " ".join(part for part in text.split() if "=" not in part)
        pairs = dict(part.split("=", 1) for part in text.split() if "=" in part)
        route = pairs.pop(MARK, "")
        outdated = {name[1:]: pairs.pop(name) for name in list(pairs) if name.startswith(MARK)}
        return cls(core, pairs, outdated, route)

    def __str__(self) -> str:
        marked = {MARK + name: value for name, value in self.outdated.items()}
        pairs = self.extras | marked | ({MARK: self.route} if self.route else {})
        return " ".join([self.core, *(f"{name}={value}" for name, value in sorted(pairs.items()))])

    def is_rerouted(self, profile: Profile) -> bool:
        return self.route not in ("", profile.seo_route)
