"""The five places of the menu, and the screens that each one holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobs.accounts.models import User
from jobs.accounts.roles import Ability


@dataclass(frozen=True)
class Screen:
    label: str
    route: str
    within: Sequence[str] = ()
    """The routes of the screens that it leads to."""

    def holds(self, route: str) -> bool:
        return route == self.route or route in self.within


BATCHES = ("new_batch", "batch", "batch_sample")
PLACES = {
    "Repair": [
        Screen("Jobs", "queue", ("job", "job_contract", "grid")),
        Screen("Causes", "causes"),
        Screen("Batches", "batches", BATCHES),
    ],
    "Reviews": [Screen("Reviews", "reviews", ("job_review",))],
    "Pages": [
        Screen("Pages", "pages", ("page", "disagreements", "gone")),
        Screen("Board", "board", ("propose",)),
        Screen("All jobs", "jobs"),
    ],
    "Insights": [
        Screen("Dashboard", "dashboard"),
        Screen("Alerts", "alerts"),
        Screen("Audit log", "audit"),
    ],
}
SITES = Screen("Sites", "sites", ("site", "new_site", "site_settings"))
SET_UP = [
    Screen("Import", "uploads", ("upload",)),
    Screen("Pipelines", "pipelines", ("pipeline", "pipeline_source")),
    SITES,
    Screen("People", "people", ("person",)),
    Screen("Routing", "routing", ("new_team", "team", "new_rule", "rule")),
    Screen("Channels", "channels", ("new_channel", "channel")),
]
ADMIN = Screen("Admin", "admin:index")


def places_for(user: User) -> dict[str, list[Screen]]:
    if Ability.MANAGE not in user.abilities:
        return PLACES | {"Pages": [*PLACES["Pages"], SITES]}
    return PLACES | {"Set-up": SET_UP + ([ADMIN] if user.is_staff else [])}


def screens_beside(user: User, route: str) -> list[Screen]:
    """Return the screens of the place that a route is in."""
    places = places_for(user).values()
    return next((screens for screens in places if any(s.holds(route) for s in screens)), [])
