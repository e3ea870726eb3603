"""Other people's scripts, plugins and files rely on what each release offered."""

import pytest

from tests.released.offered import HERE, broken_promises, released_facts
from tests.released.offered.current import current_facts

RELEASED = {"f", "f takes a", "f needs a", "f takes b"}


@pytest.mark.database("sqlite")
def test_all_that_a_release_offered_is_still_offered(scenario, watching, cms, engineer, as_):
    current = current_facts(scenario, cms, as_(engineer))
    releases = sorted(file.stem for file in HERE.glob("*.txt"))

    assert "0.1" in releases
    for release in releases:
        if broken := broken_promises(released_facts(release), current):
            pytest.fail("\n".join([f"Users of {release} would notice:", *broken]), pytrace=False)


@pytest.mark.parametrize(
    ("current", "broken"),
    [
        (RELEASED | {"f takes c", "g", "g takes a", "g needs a"}, []),
        (RELEASED - {"f needs a"}, []),
        (RELEASED - {"f takes b"}, ["Gone: f takes b"]),
        (RELEASED | {"f needs b"}, ["Newly required: f needs b"]),
        (RELEASED | {"f takes c", "f needs c"}, ["Newly required: f needs c"]),
    ],
)
def test_only_a_loss_or_a_new_demand_breaks_a_promise(current, broken):
    assert broken_promises(RELEASED, current) == broken
