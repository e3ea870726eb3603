"""Takes the list of what the current code offers."""

from django.test import Client

from tests.released.offered import declared
from tests.released.offered.observed import Tour
from tests.released.offered.python_names import python_facts
from tests.support.cms import CMS
from tests.support.scenario import Scenario


def current_facts(scenario: Scenario, receiver: CMS, signed_in: Client) -> set[str]:
    return {
        *python_facts(),
        *declared.command_facts(),
        *declared.route_facts(signed_in),
        *declared.openapi_facts(signed_in.get("/api/v1/openapi.json").json()),
        *declared.table_facts(),
        *declared.setting_facts(),
        *declared.name_facts(),
        *Tour(scenario, receiver).take(),
    }
