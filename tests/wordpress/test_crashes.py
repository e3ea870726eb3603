"""A real worker, killed at each point of the sequence, on a site that holds years of posts."""

import os
import shutil
import signal
from collections import Counter
from datetime import timedelta
from itertools import product
from pathlib import Path

from django.db import connection
from django.db.models.functions import Now

from jobs.models import Job, Lease, Page, State
from tests.support.scenario import AS_GIVEN, png
from tests.support.waiting import PATIENCE, until

FIRST_TIME = ["search", "slug check", "make term", "upload", "create", "publish", "read", "visit"]
SECOND_TIME = ["read", "update", "visit"]
THE_OLD = (
    "SELECT MD5(GROUP_CONCAT(MD5(CONCAT_WS('|', {})) ORDER BY ID)) FROM wp_posts WHERE ID <= 250"
)
COLUMNS = "ID, post_title, post_name, post_content, post_status, post_modified_gmt"
QUICKLY = {"base_seconds": 0.01, "cap_seconds": 0.01, "codes": {"worker_lost": {"retries": 50}}}


class Saboteur:
    """Strikes once at each point: by losing the reply, and by killing the worker on either side."""

    def __init__(self, points):
        reads = {"search", "slug check", "read", "visit"}
        ways = [("after", "lose"), ("before", "kill"), ("after", "kill")]
        self.left = [
            (point, *way)
            for point, way in product(points, ways)
            if not (point in reads and way == ("before", "kill"))  # The same as after.
        ]

    def __call__(self, point, when):
        strike = next((each for each in self.left if each[:2] == (point, when)), None)
        if strike is None:
            return False
        self.left.remove(strike)
        if strike[2] == "kill":
            lease = Lease.objects.get()
            os.kill(int(lease.worker.rpartition(":")[2]), signal.SIGKILL)
            Lease.objects.filter(pk=lease.pk).update(expires_at=Now() - timedelta(seconds=1))
            connection.close()
        return True


def write_posts(folder, given):
    """Every post that can have one gets a tag and an image of its own, so each point comes up."""
    if given:
        shutil.copytree(given, folder)
    else:
        folder.mkdir()
        for number in range(4):
            (folder / f"post-{number}.md").write_text(
                f"---\ntitle: Post {number}\n---\nText {number}."
            )
    for number, file in enumerate(sorted(folder.iterdir())[:12]):
        (folder / f"{number}.png").write_bytes(png(number))
        text = file.read_text().replace("---\n", f"---\ntags: [tag {number}]\n", 1)
        file.write_text(f"{text}\n\n![]({number}.png)\n")
    return [file for file in folder.iterdir() if file.suffix != ".png"]


def test_each_page_has_one_post_and_the_others_are_untouched(scenario, wordpress, mendery, request):
    given, folder = request.config.getoption("--posts"), scenario.home / "posts"
    files, patience = write_posts(folder, given and Path(given)), PATIENCE * (10 if given else 2)
    wordpress.fill(250)
    the_old = wordpress.sql(THE_OLD.format(COLUMNS))
    scenario.apply(
        **AS_GIVEN, retry=QUICKLY | {"retries": 50}, dependency={"atlas": {"hold_after": 99}}
    )
    scenario.run()
    mendery.up()

    for points in (FIRST_TIME, SECOND_TIME):
        wordpress.proxy.fault = saboteur = Saboteur(points)
        scenario.import_path(folder)
        mendery.settle(patience)
        assert saboteur.left == []
        for file in files:
            file.write_text(file.read_text() + "\n\nOnce more.\n")

    stuck = Counter(Job.objects.exclude(stuck_at=None).values_list("failure__step", flat=True))
    live = Page.objects.filter(visibility="published")
    print(f"{live.count()} live; stopped at: {stuck}; writes: {Counter(wordpress.proxy.writes)}")
    assert set(stuck) <= {"validate"} if given else not stuck
    assert Job.objects.filter(state=State.COMPLETED).count() == 2 * live.count() > 0
    ours = wordpress.sql(
        "SELECT ID, post_status, post_content LIKE '%Once more.%' FROM wp_posts"
        " WHERE ID > 250 AND post_type = 'post'"
    )
    assert sorted(ours.splitlines()) == sorted(f"{page.remote_id}\tpublish\t1" for page in live)
    with_images = sum("_images" in page.source for page in live)
    assert wordpress.proxy.writes.count("upload") == len(wordpress.posts("media")) == with_images
    assert wordpress.sql(THE_OLD.format(COLUMNS)) == the_old
    assert until(lambda: scenario.breaches() == [], "the promises to hold")
