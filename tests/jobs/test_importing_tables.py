import pytest

from jobs.errors import Refusal
from jobs.models import Event, Job, Page, State
from jobs.models.blob import unpack
from repair.actions.abandon import abandon
from repair.actions.pause import pause
from repair.actions.repair import repair
from tests.support.scenario import town
from tests.support.threads import at_once

CLEAN = 'id,name,region\n007,Zürich,"North, East"\n2,Nan,NA\n'
SOURCES = {
    "007": {"id": "007", "name": "Zürich", "region": "North, East"},
    "2": {"id": "2", "name": "Nan", "region": "NA"},
}


def load(scenario, content, name="rows.csv"):
    path = scenario.home / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return scenario.import_path(path)


def counts(report):
    assert report.rows == report.created + report.updated + report.unchanged + report.skipped
    return report.created, report.updated, report.unchanged, report.skipped


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ü", "u\u0308"),
        "id;name;region\n007;Zürich;North, East\n2;Nan;NA\n",
        "id\tname\tregion\n007\tZürich\tNorth, East\n2\tNan\tNA",
        "sep=;\nid;name;region\n007;Zürich;North, East\n2;Nan;NA\n",
        "Our towns, 2026\n\n" + CLEAN + "\n,,\n",
        ' ID , Name ,REGION,\n007, Zürich , "North, East",\n2,Nan,NA,\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_pages(scenario, content):
    assert counts(load(scenario, content)) == (2, 0, 0, 0)
    assert {page.key: unpack(page.source)[0] for page in Page.objects.all()} == SOURCES


def test_a_column_is_a_field_in_lower_case_with_underscores(scenario):
    load(scenario, "id,Post Title,Price (€),_revision\n1,A,2,9\n")

    assert scenario.fields(1) == {"id": "1", "post_title": "A", "price": "2", "revision": "9"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("idd,name\n1,A\n", "no column “id”.*Did you mean “idd”"),
        ("id,Name,name\n1,A,B\n", "two columns"),
        ('id,name\n1,A\n2,"B\n3,C\n', "from line 3"),
        ("id,name\n1,Zürich\n2,".encode() + "Genève\n".encode("cp1252"), "mixes encodings"),
    ],
)
def test_a_fault_of_the_whole_file_imports_nothing(scenario, content, cause):
    with pytest.raises(Refusal, match=cause):
        load(scenario, content)
    assert not Page.objects.exists()


@pytest.mark.parametrize(
    ("row", "code", "fix"),
    [
        ("1,Other,Kent", "duplicate_key", {"id": "9"}),
        (",Other,Kent", "missing_field", {"id": "9"}),
        ("2,Other,Town,Kent", "unreadable_source", {"name": "Other Town", "region": "Kent"}),
        ("2,Ot\x00her,Kent", "unreadable_source", {"name": "Other"}),
    ],
)
def test_a_faulty_row_becomes_a_job_that_an_editor_can_repair(scenario, editor, row, code, fix):
    content = f"id,name,region\n1,Deal,Kent\n{row}\n"
    assert counts(load(scenario, content)) == (2, 0, 0, 0)
    scenario.run()
    job = Job.objects.get(state=State.NEEDS_MANUAL_REPAIR)
    assert (job.failure.code, job.page.origin) == (code, "rows.csv, line 3")

    repair(editor, job, values=fix, reason="Corrected.")
    scenario.run()
    assert Job.objects.filter(state=State.COMPLETED).count() == 2
    assert counts(load(scenario, content)) == (0, 0, 2, 0)


def test_an_old_repair_does_not_excuse_a_new_fault(scenario, editor):
    repair(editor, scenario.run(town(1, region="")), values={"region": "Kent"}, reason="Filled in.")
    scenario.run()
    load(scenario, "id,name,region\n1,Deal,on,Sea\n")
    scenario.run()

    assert scenario.job(1).failure.code == "unreadable_source"


def test_a_row_that_is_repeated_word_for_word_is_skipped_with_a_note(scenario):
    report = scenario.add(town(1), town(1))

    assert counts(report) == (1, 0, 0, 1)
    assert report.notes == [
        "rows.csv, line 3: skipped, because it repeats an earlier row word for word."
    ]


def test_importing_again_creates_nothing(scenario, editor):
    rows = [town(1), town(2, region=""), town(3, region="")]
    abandon(editor, scenario.run(*rows), reason="No.")
    events = Event.objects.count()

    assert counts(scenario.add(*rows)) == (0, 0, 3, 0)
    assert (Job.objects.count(), Event.objects.count()) == (3, events)


def test_a_changed_row_requeues_its_job_from_repair_but_not_from_pause(scenario, editor):
    pause(editor, scenario.run(town(1, region=""), town(2, region="")), reason="Wait.")

    assert counts(scenario.add(town(1), town(2))) == (0, 2, 0, 0)
    assert (scenario.job(1).state, scenario.job(2).state) == (State.QUEUED, State.PAUSED)
    changed = scenario.job(2).events.get(action="source_changed")
    assert changed.changes == [{"field": "region", "old": "", "new": "Kent"}]
    assert Job.objects.count() == 2


def test_a_dry_run_counts_and_changes_nothing(scenario):
    scenario.run(town(1), town(2))

    assert counts(scenario.add(town(1), town(2, "New"), town(3), dry_run=True)) == (1, 1, 1, 0)
    assert Job.objects.count() == Page.objects.count() == 2


def test_a_key_of_another_pipeline_on_the_site_is_left_alone(scenario):
    scenario.add(town(1))

    assert counts(scenario.add(town(1, "Other"), pipeline="villages")) == (0, 0, 0, 1)


def test_two_imports_at_once_make_each_page_once(committed, scenario):
    scenario.apply()
    path = scenario.table([town(n) for n in range(30)])
    reports = at_once(lambda: scenario.import_path(path), lambda: scenario.import_path(path))

    assert sorted(report.created for report in reports) == [0, 30]
    assert Job.objects.count() == 30


def test_a_repaired_row_with_a_repeated_key_keeps_its_page_when_it_changes(scenario, editor):
    scenario.run(town(1, "Deal"), town(1, "Dover"))
    repair(editor, scenario.job("1~2"), values={"id": "2", "title": "Mine"}, reason="Its own id.")
    scenario.run()

    assert counts(scenario.add(town(1, "Deal"), town(1, "Dover", "Essex"))) == (0, 1, 1, 0)
    assert (scenario.fields("1~2")["title"], Page.objects.count()) == ("Mine", 2)
