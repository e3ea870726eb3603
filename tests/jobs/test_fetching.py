import gzip
import socket
import time
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone

from jobs import addresses
from jobs.models import Attachment, State
from jobs.pipelines.schema import STANDARD_STEPS
from jobs.sdk import StepError
from jobs.web.download import Download, Limits, download
from jobs.web.text import title_and_text
from repair.actions.repair import repair
from repair.actions.set_contract import set_contract
from tests.support.scenario import AS_GIVEN, article
from tests.support.web import Web, html, redirect


def fetching(scenario, **options):
    scenario.apply(
        steps=["fetch", *STANDARD_STEPS], step={"fetch": {"options": options}}, **AS_GIVEN
    )


def code_of(url, *hosts, seconds=5, most_bytes=1000):
    with pytest.raises(StepError) as raised:
        download(url, Limits(seconds, most_bytes, hosts))
    return raised.value.code


def test_references_are_kept_as_evidence_and_read_as_text(scenario, web, as_, viewer):
    page = "<nav>Menu</nav><main>Sow in <b>May</b>.<script>x()</script></main>"
    web.pages = {"/a": redirect("/b"), "/b": html(page, "<title>Sowing</title>")}
    web.pages["/c.pdf"] = (200, b"%PDF-1.7", {"Content-Type": "application/pdf"})
    fetching(scenario, allow_hosts=[web.host])

    job = scenario.run(article(1, references=f"{web.url}/a | A book, p. 12 | {web.url}/c.pdf"))

    assert job.state == State.COMPLETED
    assert scenario.fields(1)["_sources"][0] == {
        "url": f"{web.url}/a",
        "title": "Sowing",
        "text": "Sow in May .",
    }
    first, second = Attachment.objects.order_by("id")
    assert (first.title, second.file_name[-4:]) == ("Sowing", ".pdf")
    copy = as_(viewer).get(f"/evidence/{first.pk}/")
    assert (copy.getvalue(), copy["Content-Type"]) == (
        web.pages["/b"][1],
        "application/octet-stream",
    )
    assert "has no text" in job.attempts.get(step="fetch").warnings[0]


def test_a_source_that_is_gone_needs_a_person_and_one_that_is_down_is_retried(
    scenario, web, editor
):
    web.pages = {"/gone": (410,), "/down": (503, b"", {"Retry-After": "900"})}
    fetching(scenario, allow_hosts=[web.host])
    down, gone = f"{web.url}/down", f"{web.url}/gone"

    scenario.run(article(1, references=down), article(2, references=f"{down} | {gone}"))

    waiting, stuck = scenario.job(1), scenario.job(2)
    assert (waiting.state, waiting.failure.code) == (State.RETRY_WAIT, "source_unavailable")
    assert waiting.due_at > timezone.now() + timedelta(seconds=800)
    assert stuck.state == State.NEEDS_MANUAL_REPAIR
    assert [p["code"] for p in stuck.failure.problems] == ["source_gone", "source_unavailable"]

    set_contract(editor, stuck, {"references": []}, reason="It has gone for good.")
    repair(editor, stuck, reason="Without it.")
    scenario.run()
    assert scenario.job(2).state == State.COMPLETED


def test_a_private_address_is_refused_until_an_engineer_allows_its_host(scenario, web, editor):
    web.pages["/a"] = html("Inside.")
    fetching(scenario)
    job = scenario.run(article(1, references=f"{web.url}/a"))
    assert (job.failure.code, web.requests) == ("source_private", [])

    fetching(scenario, allow_hosts=["127.0.0.1"])
    repair(editor, job, reason="It is allowed now.")
    scenario.run()
    assert scenario.job(1).state == State.COMPLETED


def test_an_allowed_host_cannot_redirect_to_a_private_one(web, names):
    with Web() as inner:
        names["inner.test"] = ["127.0.0.1"]
        web.pages = {
            "/a": redirect(inner.url),
            "/b": redirect(f"http://inner.test:{inner.server_port}"),
        }

        assert [code_of(web.url + path, web.host) for path in web.pages] == ["source_private"] * 2
        assert inner.requests == []


def test_the_address_that_was_checked_is_the_one_that_is_opened(web, names):
    answers = [["127.0.0.1"]]
    names["news.test"] = answers.pop  # A second look-up would raise.
    web.pages["/a"] = html("News.")

    download(f"http://user:word@news.test:{web.server_port}/a", Limits(5, 1000, ["NEWS.test"]))

    [request] = web.requests
    assert request.headers["Host"] == f"news.test:{web.server_port}"
    assert "Authorization" not in request.headers


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "::1", "::", "fe80::1%eth0", "fc00::1", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::", "::10.0.0.1"),
    ],
)
def test_a_name_with_any_private_address_is_refused(names, address):
    """Only the guard is called, so nothing is opened."""
    url, names["mixed.test"] = httpx.URL("http://mixed.test/"), ["1.2.3.4", "2600::1"]
    assert addresses.addresses_of(url, []) == names["mixed.test"]

    names["mixed.test"].append(address)
    with pytest.raises(addresses.Private):
        addresses.addresses_of(url, [])


def trickle(handler):
    handler.send_response(200)
    handler.end_headers()
    for _ in range(200):
        handler.wfile.write(b".")
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ((404,), "source_gone"),
        ((429,), "source_unavailable"),
        ((500,), "source_unavailable"),
        (lambda handler: None, "source_unavailable"),
        ((403,), "source_unusable"),
        ((200, b"x" * 1001), "source_unusable"),
        ((200, gzip.compress(b"x" * 500_000), {"Content-Encoding": "gzip"}), "source_unusable"),
        ((200, b"not zipped", {"Content-Encoding": "gzip"}), "source_unusable"),
        (redirect("/a"), "source_unusable"),
        (redirect("file:///notes.txt"), "source_unusable"),
        (redirect("http://unknown.test/"), "source_gone"),
    ],
)
def test_each_reply_has_its_code(web, reply, code):
    web.pages["/a"] = reply
    assert code_of(f"{web.url}/a", web.host) == code


def test_a_reply_that_trickles_in_meets_the_time_limit(web):
    web.pages["/a"] = trickle
    assert code_of(f"{web.url}/a", web.host, seconds=0.3) == "source_unavailable"


def test_a_resolver_that_is_down_is_not_a_source_that_is_gone(names):
    names["news.test"] = socket.gaierror(socket.EAI_AGAIN, "Try again")
    assert code_of("http://news.test/") == "source_unavailable"


@pytest.mark.parametrize(
    "found",
    [
        Download("Café".encode(), "text/plain"),
        Download("Café".encode("cp1252"), "text/html"),
        Download("Café".encode("utf-16"), "text/html", "utf-16"),
        Download("<meta charset=mac-roman>Café".encode("mac-roman"), "text/html", "nonsense"),
    ],
)
def test_text_is_read_in_its_own_encoding(found):
    assert title_and_text(found) == ("", "Café")


def test_a_reference_is_read_again_once_it_is_old_and_copied_only_if_it_changed(
    scenario, web, monkeypatch
):
    web.pages["/a"] = html("One.")
    fetching(scenario, allow_hosts=[web.host], max_age_days=2)
    now = timezone.now

    def import_after(days):
        monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(days=days))
        scenario.run(article(1, references=f"{web.url}/a", body=f"Day {days}."))
        return len(web.requests), Attachment.objects.count()

    assert [import_after(days) for days in (0, 1, 3)] == [(1, 1), (1, 1), (2, 1)]
    web.pages["/a"] = html("Two.")
    assert import_after(6) == (3, 2)
    assert "has changed" in scenario.job(1).attempts.get(step="fetch").warnings[0]


def test_a_page_of_our_own_static_site_is_read_from_its_folder(scenario):
    fetching(scenario)
    scenario.run(article(1))

    scenario.run(article(2, references="https://atlas.example/article-1/"))
    outside = scenario.run(article(3, references="https://atlas.example/%2e%2e/rows.csv"))

    assert "Text 1." in scenario.fields(2)["_sources"][0]["text"]
    assert outside.failure.code == "source_gone"
