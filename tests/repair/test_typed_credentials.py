"""A credential that is typed into the console is used at once, and is never seen again."""

import logging
from io import BytesIO, StringIO
from subprocess import check_output
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.management import call_command

from jobs.errors import Refusal
from jobs.models import Credential, Site, State
from jobs.pipelines import toml
from repair.actions.apply import apply
from repair.actions.repair import repair
from repair.actions.save_site import save_site
from tests.support.cms import SECRET
from tests.support.pages import form_data, text_of
from tests.support.scenario import TOWNS, town

WHY = {"reason": "Because."}
KEY = SECRET.removeprefix("whsec_")
NEW_SITE, SETTINGS = "/new/site/?kind=webhook", "/sites/atlas/settings/"


@pytest.fixture
def typed(scenario, cms, engineer, as_, monkeypatch):
    """An engineer's console, with a site whose secret is in no variable."""
    monkeypatch.delenv("MENDERY_SECRET_CMS")
    client = as_(engineer)

    def send(address, **values):
        return client.post(address, form_data(client.get(address), "#table") | WHY | values)

    site = {"name": "Atlas", "base_url": "atlas.example", "url": cms.url}
    assert send(NEW_SITE, **site, credential=f" {SECRET}\n").status_code == 302
    scenario.configure(pipeline={"towns": toml.loads(TOWNS)})
    client.send = send
    return client


def test_it_is_in_no_row_page_log_or_export(scenario, watching, typed, cms, api, engineer, caplog):
    caplog.set_level(logging.DEBUG, logger="jobs")
    assert scenario.run(town(1)).state == State.COMPLETED
    cms.outage = (422, {"error": f"Bad secret {SECRET}"})
    job = scenario.run(town(2))
    assert "[credential of site atlas]" in job.failure.message

    replies = [typed.send(SETTINGS, do="try", credential=SECRET)]
    replies.append(typed.send(SETTINGS, base_url="no address", credential=SECRET))
    site = Site.objects.get().pk
    addresses = ["/", SETTINGS, "/sites/atlas/", job.get_absolute_url(), "/audit/?show=all"]
    addresses += ["/audit/export/?show=all", f"/admin/jobs/site/{site}/change/"]
    replies += map(typed.get, [*addresses, f"/admin/jobs/site/{site}/history/"])
    replies += [api(engineer, route, get={}) for route in (f"jobs/{job.pk}", "events")]
    seen = [reply.getvalue().decode("latin-1") for reply in replies]
    seen += [str(list(model._base_manager.values())) for model in apps.get_models()]
    sheet = ZipFile(BytesIO(typed.get("/failing-rows/?pipeline=towns").getvalue()))
    seen += [sheet.read(name).decode() for name in sheet.namelist()]
    call_command("job", job.pk, "--json", stdout=(out := StringIO()))

    assert {reply.status_code for reply in replies} <= {200, 422}
    assert [text[:200] for text in [*seen, out.getvalue(), caplog.text] if KEY in text] == []


def test_a_new_one_is_in_force_for_the_next_job(scenario, typed, editor):
    typed.send(SETTINGS, do="anyway", credential="whsec_d3Jvbmcga2V5IGZvciB0aGlz")
    assert scenario.run(town(1)).code == "auth_failed"

    typed.send(SETTINGS, credential=SECRET)
    repair(editor, scenario.job(1), **WHY)
    scenario.run()
    assert scenario.job(1).state == State.COMPLETED


def test_it_never_goes_to_another_address(scenario, typed, web, engineer):
    refused = typed.send(SETTINGS, url=web.url, do="try")
    assert "only ever sent to the address that it was typed for" in text_of(refused)

    save_site(engineer, "atlas", Site.objects.get().definition | {"url": web.url}, **WHY)
    assert "atlas has no credential" in scenario.run(town(1)).failure.message
    assert (Credential.objects.count(), web.requests) == (0, [])


def test_a_sealed_one_that_is_copied_to_another_address_does_not_open(scenario, typed, web):
    site, row = Site.objects.get(), Credential.objects.get()
    Credential.objects.update(address=row.address.replace(site.options["url"], web.url))
    scenario.configure(site={"atlas": site.definition | {"url": web.url}})

    assert (scenario.run(town(1)).code, web.requests) == ("auth_failed", [])


def test_under_another_key_it_is_asked_for_again(scenario, typed, settings, editor):
    settings.MENDERY_CREDENTIAL_KEY = "the key of another machine, as after a restore"
    assert "A lead must type it again." in scenario.run(town(1)).failure.message
    assert "Type the credential of the site atlas again." in text_of(typed.get("/"), "body")

    typed.send(SETTINGS, credential=SECRET)
    repair(editor, scenario.job(1), **WHY)
    scenario.run()
    assert scenario.job(1).state == State.COMPLETED
    assert "Type the credential" not in text_of(typed.get("/"), "body")


def test_no_site_can_name_the_key(engineer, cms):
    site = {"kind": "webhook", "base_url": "https://a.example", "url": cms.url}
    with pytest.raises(Refusal, match="starts with MENDERY_SECRET_"):
        save_site(engineer, "a", site | {"secret_env": "MENDERY_CREDENTIAL_KEY"}, **WHY)


def test_a_file_keeps_it_and_names_the_edits_that_it_replaces(scenario, typed, engineer):
    table, notes = Site.objects.get().definition | {"secret_env": "MENDERY_SECRET_UNSET"}, []
    typed.send(SETTINGS, idempotent="", reason="It doubles.")
    apply(engineer, {"site": {"atlas": table}}, tell=notes.append, **WHY)

    assert scenario.run(town(1)).state == State.COMPLETED
    replaced, kept = notes
    assert replaced.startswith("This replaces “idempotent” of the site atlas, which engineer set")
    assert kept.endswith("that engineer typed, and not MENDERY_SECRET_UNSET.")


def in_clear(content):
    is_a_dump = content.startswith(b"PGDMP")
    return check_output(["pg_restore", "--file=-"], input=content) if is_a_dump else content


@pytest.mark.slow
def test_a_backup_holds_neither_it_nor_the_key(scenario, mendery, typed, another, settings):
    mendery.env["MENDERY_CREDENTIAL_KEY"] = settings.MENDERY_CREDENTIAL_KEY
    backup = scenario.home / "backup.zip"
    assert mendery.command("backup", backup).returncode == 0
    with ZipFile(backup) as archive:
        inside = b"".join(map(in_clear, map(archive.read, archive.namelist())))
    assert Credential.objects.get().sealed.encode() in inside
    assert not any(each.encode() in inside for each in (KEY, settings.MENDERY_CREDENTIAL_KEY))

    said = another().command("restore", backup).stdout
    assert "The credential of site atlas is not in the backup in a form" in said
