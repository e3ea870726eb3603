"""Pages that were stored before links and spellings were recorded get both from the migration."""

import pkgutil
from importlib import import_module

from django.apps import apps

from jobs import migrations
from jobs.models import Page, PageLink, Reservation
from jobs.publishing.redirects import old_to_new
from repair.actions.hide import withdraw
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.scenario import town

WHY = {"reason": "Because."}


def migrate():
    names = (each.name for each in pkgutil.iter_modules(migrations.__path__))
    [name] = (name for name in names if name.endswith("note_links_and_spellings"))
    for operation in import_module(f"jobs.migrations.{name}").Migration.operations:
        operation.code(apps, None)


def test_dead_links_are_mended_and_a_redirect_by_case_is_exported(scenario, editor):
    scenario.apply(links={"related": 2, "by": "region"})
    scenario.run(town(1), town(2), town(3))
    PageLink.objects.all().delete()
    withdraw(editor, scenario.job(1), **WHY)
    repair(editor, revise(editor, scenario.job(2), **WHY), values={"path": "/Town-2/"}, **WHY)
    scenario.run()
    PageLink.objects.all().delete()
    Reservation.objects.update(spellings={})
    Page.objects.update(check_at=None)
    assert "/town-1/" in scenario.html("/town-3/")

    migrate()
    assert scenario.page(1).check_at is not None
    scenario.run()
    html = scenario.html("/town-3/")
    assert ("/town-1/" in html, "/Town-2/" in html, scenario.breaches()) == (False, True, [])
    moved = ("https://atlas.example/town-2/", "https://atlas.example/Town-2/")
    assert list(old_to_new(scenario.page(2).site)) == [moved]
