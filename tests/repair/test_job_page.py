import pytest

from jobs.content.diffs import difference
from jobs.models import Override, State
from repair.actions.claim import claim
from repair.actions.declaration import job_actions
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.batches import previewed
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import town


@pytest.fixture
def job(scenario):
    return scenario.conflict()


def opened(client, job):
    """Open the page now; the function that is returned sends its form later."""
    data = form_data(client.get(job.get_absolute_url()))

    def send(do="onward", reason="Because.", to="", **fields):
        typed = {f"f-{name}": value for name, value in fields.items()}
        return client.post(job.get_absolute_url() + to, data | typed | {"do": do, "reason": reason})

    return send


def test_the_first_screen_says_what_failed_where_and_whether_it_is_live(job, as_, editor):
    response = as_(editor).get(job.get_absolute_url())

    assert text_of(response, "#headline") == "Its URL is already used by “Ashford” (Kent)."
    assert text_of(response, ".strip .failed") == "Assign URL failed"
    assert "No. Readers cannot see it." in text_of(response, ".facts")
    assert parse(response).css_first("[data-field]").attrs["value"] == "/ashford/"
    assert text_of(response, "#main-button") == "Re-run from Assign URL"


def test_only_what_was_typed_becomes_an_override(scenario, as_, editor):
    job = scenario.run(town(1, "Ashford"), town(2, "Ashford", "Surrey", note="One\ntwo "))
    response = opened(as_(editor), job)(path="/surrey/")

    assert response.status_code == 302
    assert dict(Override.objects.values_list("field", "value")) == {"path": "/surrey/"}


def test_the_plan_follows_the_typing_and_stores_nothing(job, as_, editor):
    response = opened(as_(editor), job)(to="plan/", title="New title")

    assert text_of(response, "#main-button") == "Save and re-run from Validate"
    assert "Publish writes to atlas" in text_of(response, ".plan")
    assert not Override.objects.exists()


@pytest.mark.parametrize(
    ("button", "state"),
    [
        ("onward", State.QUEUED),
        ("step", State.QUEUED),
        ("job", State.QUEUED),
        ("save", State.NEEDS_MANUAL_REPAIR),
        ("pause", State.PAUSED),
        ("abandon", State.ABANDONED),
    ],
)
def test_each_button_does_what_it_says(scenario, job, as_, editor, button, state):
    client = as_(editor)

    typed = {} if button in ("pause", "abandon") else {"path": "/new/"}
    assert opened(client, job)(do=button, **typed).status_code == 302
    assert scenario.job(2).state == state
    assert client.get(job.get_absolute_url()).status_code == 200


@pytest.mark.parametrize("button", sorted(name for name, a in job_actions().items() if a.route))
def test_no_declared_button_loses_typed_text(scenario, job, as_, lead, button):
    response = opened(as_(lead), job)(do=button, title="Typed")

    assert form_data(response)["f-title"] == "Typed"
    assert "Yours is above, and is not saved. The page has: Ashford" in text_of(response, ".saved")
    assert (scenario.job(2).is_open, scenario.job(2).run) == (True, 1)


def test_enter_only_saves_a_draft_that_was_ready_to_send_before_the_typing(scenario, as_, editor):
    job = revise(editor, scenario.run(town(1)), reason="Update.")
    opened(as_(editor), job)(do="main", title="Half a tit")

    assert (scenario.fields(1)["title"], scenario.job(1).state) == ("Half a tit", State.PAUSED)


def test_text_from_a_closed_job_is_carried_to_the_open_one_unsaved(scenario, job, as_, editor):
    send = opened(as_(editor), job)
    repair(editor, job, values={"path": "/first/"}, reason="Fix.")
    scenario.run()
    later = revise(editor, job, reason="More.")
    repair(editor, later, values={"title": "Theirs"}, rerun=None, reason="More.")
    response = send(do="carry_on", title="Mine")

    assert parse(response).css_first("#repair").attrs["action"] == later.get_absolute_url()
    assert (form_data(response)["f-title"], text_of(response, ".saved.warn pre")) == (
        "Mine",
        "Theirs",
    )


@pytest.mark.parametrize(
    ("sent", "error"),
    [({"reason": " "}, "Give a reason"), ({"path": "/a b/"}, "has a space")],
)
def test_a_refusal_stands_beside_its_input_and_keeps_the_text(job, as_, editor, sent, error):
    response = opened(as_(editor), job)(title="Typed", **sent)

    assert response.status_code == 422
    assert error in text_of(response, ".errorlist")
    assert form_data(response)["f-title"] == "Typed"


def test_a_double_click_makes_one_change_and_one_run(scenario, job, as_, editor):
    send = opened(as_(editor), job)

    assert [send(path="surrey").status_code for _ in range(2)] == [302, 302]
    assert (job.events.filter(action="edited").count(), scenario.job(2).run) == (1, 2)


def test_other_text_from_a_second_tab_is_a_conflict_not_a_double_click(job, as_, editor):
    first_tab, second_tab = opened(as_(editor), job), opened(as_(editor), job)
    first_tab(path="/one/")

    assert second_tab(path="/two/").status_code == 409


def test_the_second_person_keeps_their_text_and_sees_both_values(
    scenario, job, as_, editor, colleague
):
    client = as_(colleague)
    first, second = opened(as_(editor), job), opened(client, job)
    first(do="save", path="/first/", title="First's title")
    response = second(path="/second/", reason="Mine.")

    assert response.status_code == 409
    assert "editor edited the page while you had it open" in text_of(response, "#refusal")
    assert "/first/" in text_of(response, ".aside.warn")
    data = form_data(response)
    assert (data["f-path"], data["f-title"], data["reason"]) == (
        "/second/",
        "First's title",
        "Mine.",
    )

    assert client.post(job.get_absolute_url(), data).status_code == 302
    assert (scenario.fields(2)["path"], scenario.fields(2)["title"]) == (
        "/second/",
        "First's title",
    )


def test_text_is_kept_even_if_the_job_has_finished_meanwhile(scenario, job, as_, editor, colleague):
    send = opened(as_(colleague), job)
    repair(editor, job, values={"path": "/first/"}, reason="Fix.")
    scenario.run()
    response = send(body="An hour's work")

    assert (response.status_code, form_data(response)["f-body"]) == (409, "An hour's work")


def test_an_override_shows_what_lies_beneath_and_can_be_reset(scenario, job, as_, editor):
    repair(editor, job, values={"region": "Middlesex"}, rerun=None, reason="Older county.")
    scenario.run(town(2, "Ashford", "Sussex"))
    client = as_(editor)
    response = client.get(job.get_absolute_url())
    assert "has changed since. Their edit still wins over: Sussex" in text_of(
        response, ".aside.warn"
    )

    client.post(job.get_absolute_url(), form_data(response) | {"reset": "region", "reason": "x"})
    assert scenario.fields(2)["region"] == "Sussex"


def test_a_list_is_edited_a_line_at_a_time(scenario, as_, editor):
    scenario.apply(templates=None, required=[])
    (scenario.home / "a.md").write_text("---\ntags: [a, b]\nitems: {x: y}\n---\nText")
    scenario.import_path(scenario.home / "a.md")
    scenario.run()
    opened(as_(editor), scenario.job("a.md"))(tags="a\r\nc, d\r\n")

    assert dict(Override.objects.values_list("field", "value")) == {"tags": ["a", "c, d"]}


def test_a_job_that_a_colleague_has_is_read_only(job, as_, editor, colleague):
    claim(colleague, job)
    response = as_(editor).get(job.get_absolute_url())

    assert parse(response).css("#main-button") == []
    assert "colleague has claimed this job" in text_of(response, ".decide")


def test_users_text_stays_text_on_every_screen(scenario, as_, editor):
    attack = '"><script>alert(1)</script>'
    job = scenario.run(town(1, attack), town(2, attack, attack))
    repair(editor, job, values={"title": attack + "!"}, rerun=None, reason=attack)
    batch = previewed(editor, "edit", field="description", value=attack)

    for address in [
        "/",
        "/jobs/",
        f"/?q={attack}",
        job.get_absolute_url(),
        "/audit/",
        *("/causes/", "/pages/", scenario.page(1).get_absolute_url(), "/batches/", "/batches/new/"),
        *(f"/batches/{batch.pk}/{end}" for end in ("", f"sample/{batch.items.get().pk}/")),
    ]:
        response = as_(editor).get(address)
        assert parse(response).css("script:not([src])") == [], address
        assert "&lt;script&gt;" in response.text, address
        assert "default-src 'self'" in response["Content-Security-Policy"]


def test_differences_are_by_word_and_leave_out_long_unchanged_stretches():
    filler = "word " * 100
    pieces = difference(f"{filler}an old red hat {filler}", f"{filler}a new blue hat {filler}")

    assert [piece for piece in pieces if piece.kind != "same"] == [
        ("removed", "an old red"),
        ("added", "a new blue"),
    ]
    assert sum(len(piece.text) for piece in pieces) < 200


def test_another_button_from_a_stale_form_is_no_double_click(job, as_, editor):
    send = opened(as_(editor), job)
    send(do="save", path="/new/")

    assert send(do="onward", path="/new/").status_code == 409


def test_text_kept_from_an_older_page_overwrites_nothing_unseen(
    scenario, job, as_, editor, colleague
):
    client = as_(editor)
    old = form_data(client.get(job.get_absolute_url()))
    newer = repair(colleague, job, values={"title": "Theirs"}, rerun=None, reason="Edit.")
    sent = old | {"version": newer.version, "f-title": "Mine", "reason": "Edit too."}

    assert client.post(job.get_absolute_url(), sent).status_code == 409
    assert scenario.fields(2)["title"] == "Theirs"
