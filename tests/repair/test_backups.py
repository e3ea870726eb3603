"""`mendery backup` and `mendery restore`, between real installations."""

import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from jobs import files
from jobs.models import Job, Lease
from repair.operations.backups import archive
from tests.support.scenario import town, with_step
from tests.support.waiting import until


def ok(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def refusal(result):
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    return result.stderr


def test_a_backup_made_while_work_goes_on_restores_whole(scenario, mendery, another, editor):
    scenario.apply(steps=with_step("act"))
    scenario.run(town("done"))
    scenario.add(town("slow", act="wait"), *(town(n) for n in range(15)))
    mendery.up(slots=2)
    until(lambda: Lease.objects.filter(progress=0.5).exists(), "a step to be under way")
    ok(mendery.command("backup", backup := scenario.home / "backup.zip"))
    assert "has data" in refusal(mendery.command("restore", backup))

    new = another()
    (new.home / "go").touch()
    assert "On hold until compared with it: atlas." in ok(new.command("restore", backup))
    slow = json.loads(ok(new.command("job", scenario.job("slow").pk, "--json")))
    assert (slow["state"], slow["failure"]["code"]) == ("retry_wait", "worker_lost")
    ok(new.command("repair", slow["id"], "--reason=Now.", "--as=editor"))

    assert ok(new.command("drain")) == "17 completed\n"
    assert len(list(new.home.glob("atlas/town-*/index.html"))) == Job.objects.count() == 17
    assert "fault" not in ok(new.command("doctor"))
    assert backup.stat().st_mode & 0o777 == 0o600


@pytest.mark.database("sqlite")
def test_what_cannot_be_backed_up_or_restored_is_refused_and_changes_nothing(
    scenario, mendery, another
):
    scenario.run(town(1))
    (folder := scenario.home / "backups").mkdir()
    call_command("backup", str(folder))
    [good] = folder.iterdir()
    places = {good: "exists already", scenario.folder: "could fetch it", "none/": "no folder"}
    for place, why in places.items():
        with pytest.raises(CommandError, match=why):
            call_command("backup", str(place))

    new, damaged, newer = another(), scenario.home / "damaged", scenario.home / "newer"
    damaged.write_bytes(good.read_bytes()[:9000] + bytes(8) + good.read_bytes()[9008:])
    with zipfile.ZipFile(good) as old, zipfile.ZipFile(newer, "w") as copy:
        manifest = json.loads(old.read("manifest.json"))
        manifest["migrations"].append(["jobs", "9999_later"])
        copy.writestr("manifest.json", json.dumps(manifest))
        copy.writestr("database", old.read("database"))
    assert "damaged" in refusal(new.command("restore", damaged))
    assert "a later Mendery" in refusal(new.command("restore", newer))

    with closing(sqlite3.connect(new.home / ".private/mendery.sqlite3")) as database:
        database.execute("CREATE TABLE orders (x)")
        assert "not Mendery's, such as orders" in refusal(new.command("restore", good))
        database.execute("CREATE TABLE mendery_restore_under_way (x)")  # As if it was cut off.
    assert "run it again" in refusal(new.command("drain"))
    said = ok(new.command("restore", folder, "--planned"))
    assert ("hold" in said, "Move it there first." in said) == (False, True)
    assert ok(new.command("drain")) == "1 completed\n"


def test_a_backup_clears_the_drafts_of_killed_ones_and_no_other(tmp_path):
    killed, busy, other = (
        tmp_path / name for name in (".a.zip.7.draft", ".b.zip.8.draft", ".c.draft")
    )
    for each in (killed, busy, other):
        each.touch()
    made = archive.Manifest(
        format=1, mendery="0", made_at=timezone.now(), database="sqlite", migrations=[]
    )
    with files.locked(busy):
        archive.write(tmp_path / "new.zip", made, other)

    assert {each.name for each in tmp_path.iterdir()} == {"new.zip", busy.name, other.name}
