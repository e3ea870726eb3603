"""Each action: who may take it, and how it is asked for at each entry point."""

from base64 import b64encode
from dataclasses import dataclass, field
from datetime import timedelta

from django.utils import timezone

from jobs.accounts.roles import Role
from jobs.models import Batch, Upload

EDITORS = {"editor", "lead", "engineer"}
LEADS = {"lead", "engineer"}
ENGINEERS = {"engineer"}
REVIEWERS = {"reviewer", "lead"}
CONTRIBUTORS = EDITORS | REVIEWERS
WHY = {"reason": "Because."}
NEXT_WEEK = str(timezone.now().date() + timedelta(days=7))
VIEW = {"name": "Mine", "address": "/?q=x", "shared": True}
SEARCH = "Page,Clicks,Impressions,Position\nhttps://atlas.example/ashford/,1,2,3\n"
SHOP = {"kind": "external", "base_url": "https://shop.example", "url": "https://shop.example/"}
SHOP |= {"secret_env": "MENDERY_SECRET_SHOP"}


@dataclass
class Case:
    """`{}` in an address is the job's id. An entry point that is None does not offer the action.

    A preview has no event: the row that it `made` shows that it was allowed.
    """

    allowed: set
    event: str
    api: str | None
    body: dict = field(default_factory=lambda: WHY)
    command: str | None = None
    console: tuple | None = None
    admin: tuple | None = None
    job: str = "stuck"
    made: type | None = None


def button(name, roles, event, job="stuck", *, command=None, admin=False):
    form = ("/jobs/{}/", {"do": name} | WHY)
    in_admin = ("job", name) if admin else None
    api = f"jobs/{{}}/{name.replace('_', '-')}"
    return Case(roles, event, api, WHY, f"{command or name} {{}} --reason=x", form, in_admin, job)


def small_form(name, roles, event, body, command, job="stuck", admin=None):
    return Case(
        roles, event, f"jobs/{{}}/{name}", body, command, (f"/jobs/{{}}/{name}/", body), admin, job
    )


def in_a_thread(name, event, job="with a thread", **more):
    body, action = {"thread": "THREAD"} | more, name.partition("-")[0]
    command = " ".join([name.replace("-", ""), "{}", *(f"--{k}={v}" for k, v in body.items())])
    form = ("/jobs/{}/threads/", {"do": action} | body)
    return Case(CONTRIBUTORS, event, f"jobs/{{}}/{name}", body, command, form, job=job)


def stored(what, api, query, table):
    form = (f"/new/{what}/{query}", {"name": "new"} | table)
    return Case(LEADS, f"{what}_saved", api, {"definition": table} | WHY, console=form)


NEW_SITE = {"kind": "static", "base_url": "https://new.example", "folder": "new"}
ON_THE_TITLE = {"field": "title", "text": "x"}
WAIVER = {"code": "too_long", "field": "title"} | WHY
CASES = {
    "pick_up": small_form(
        "pick-up",
        EDITORS,
        "picked_up",
        WHY | {"fields": ["title"]},
        "pickup {} --reason=x",
        "set aside",
    ),
    "repair": Case(
        EDITORS,
        "rerun",
        "jobs/{}/repair",
        WHY,
        "repair {} --reason=x",
        ("/jobs/{}/", WHY),
        ("job", "repair"),
    ),
    "pause": button("pause", EDITORS, "paused", admin=True),
    "abandon": button("abandon", EDITORS, "abandoned", admin=True),
    "block": button("block", EDITORS, "blocked"),
    "unblock": button("unblock", EDITORS, "unblocked", "blocked"),
    "accept": button("accept", LEADS, "accepted", "proposed"),
    "take_url": button("take_url", EDITORS, "url_taken", command="takeurl"),
    "resume": Case(
        EDITORS,
        "resumed",
        "jobs/{}/resume",
        WHY,
        "resume {} --reason=x",
        ("/jobs/{}/", WHY),
        ("job", "resume"),
        "paused",
    ),
    "claim": small_form("claim", EDITORS, "claimed", {}, "claim {}"),
    "release": small_form("release", LEADS, "released", {}, "release {}", "claimed"),
    "take_over": small_form(
        "take-over",
        LEADS,
        "taken_over",
        WHY,
        "takeover {} --reason=x",
        "claimed",
        ("job", "take_over"),
    ),
    "hand_over": small_form(
        "hand-over",
        EDITORS,
        "handed_over",
        {"to": "colleague"} | WHY,
        "handover {} --to=colleague --reason=x",
    ),
    "revise": small_form("revise", EDITORS, "revised", WHY, "revise {} --reason=x", "live"),
    "claim_next": Case(EDITORS, "claimed", "jobs/next", {}, None, ("/jobs/next/", {})),
    "comment": Case(
        CONTRIBUTORS,
        "commented",
        "jobs/{}/comments",
        {"text": "x"},
        "comment {} --text=x",
        ("/jobs/{}/comment/", {"text": "x"}),
    ),
    "start_thread": Case(
        CONTRIBUTORS,
        "commented",
        "jobs/{}/threads",
        ON_THE_TITLE,
        "thread {} --field=title --text=x",
        ("/jobs/{}/threads/", ON_THE_TITLE),
    ),
    "reply": in_a_thread("reply", "commented", text="x"),
    "resolve_thread": in_a_thread("resolve-thread", "thread_resolved"),
    "reopen_thread": in_a_thread("reopen-thread", "thread_reopened", "with a resolved thread"),
    "accept_replacement": Case(
        EDITORS,
        "edited",
        "jobs/{}/accept-replacement",
        {"thread": "THREAD"},
        "acceptreplacement {} --thread=THREAD",
        ("/jobs/{}/", {"do": "accept_replacement:THREAD"}),
        job="with a thread",
    ),
    "draw_sample": Case(
        REVIEWERS,
        "",
        "batches",
        {"action": "approve", "selection": {"list": "reviews"}} | WHY,
        console=("/reviews/sample/", {"pipeline": "towns", "gate": "source"}),
        job="at a gate",
        made=Batch,
    ),
    "attach": small_form("evidence", CONTRIBUTORS, "attached", {"url": "https://a.example/"}, None),
    "waive": Case(
        EDITORS,
        "waived",
        "jobs/{}/waive",
        WAIVER,
        "waive {} --code=too_long --field=title --reason=x",
        ("/jobs/{}/", {"do": "waive:too_long:title"} | WHY),
        job="too long",
    ),
    "undo": Case(
        EDITORS,
        "edited",
        "jobs/{}/undo",
        {"event": "EDIT"} | WHY,
        "undo {} --event=EDIT --reason=x",
        ("/jobs/{}/", {"do": "undo:EDIT"} | WHY),
        job="edited",
    ),
    "set_contract": Case(
        EDITORS,
        "contract_changed",
        "jobs/{}/contract",
        {"terms": {"goal": "x"}} | WHY,
        'contract {} --terms={"goal":"x"} --reason=x',
        ("/jobs/{}/contract/", {"goal": "x"} | WHY),
    ),
    "review": Case(
        REVIEWERS,
        "approved",
        "jobs/{}/review",
        {"decision": "approve", "content_stamp": "STAMP"},
        "review {} --approve",
        ("/jobs/{}/review/", {"do": "approve", "gate": "source"}),
        job="at a gate",
    ),
    "propose": Case(
        CONTRIBUTORS,
        "proposed",
        "proposals",
        {"pipeline": "towns", "title": "x"},
        "propose x --pipeline=towns",
        ("/board/propose/", {"title": "x", "pipeline": "PIPELINE"}),
    ),
    "preview_batch": Case(
        EDITORS,
        "",
        "batches",
        {"action": "pause", "selection": {}} | WHY,
        "batch preview pause --reason=x",
        ("/batches/new/", {"action": "pause"} | WHY),
        made=Batch,
    ),
    "steer_batch": Case(
        LEADS,
        "batch_paused",
        "batches/BATCH/pause",
        WHY,
        "batch pause BATCH --reason=x",
        ("/batches/BATCH/", {"do": "pause"} | WHY),
        job="in a batch",
    ),
    "make_canonical": button("make_canonical", EDITORS, "edited", "duplicate", command="canonical"),
    "hide": Case(
        EDITORS,
        "withdrawn",
        "jobs/{}/withdraw",
        WHY,
        "withdraw {} --reason=x",
        ("/pages/PAGE/", {"do": "withdraw"} | WHY),
        job="live",
    ),
    "roll_back": Case(
        EDITORS,
        "rolled_back",
        "jobs/{}/roll-back",
        WHY,
        "rollback {} --reason=x",
        ("/pages/PAGE/", {"do": "roll_back"} | WHY),
        job="updated",
    ),
    "resolve_conflict": Case(
        EDITORS,
        "overwrite_chosen",
        "jobs/{}/resolve-conflict",
        {"choice": "overwrite"} | WHY,
        "resolve {} --choice=overwrite --reason=x",
        ("/jobs/{}/", {"do": "resolve:overwrite"} | WHY),
        job="in the inventory",
    ),
    "adopt": Case(
        LEADS,
        "adopted",
        "pipelines/posts/adopt",
        {"posts": ["8"]} | WHY,
        "adopt --post=8 --pipeline=posts --reason=x",
        ("/sites/blog/", {"do": "adopt", "pipeline": "posts", "post": "8"} | WHY),
        job="in the inventory",
    ),
    "mend_links": Case(
        EDITORS,
        "mending_asked",
        "sites/atlas/mend-links",
        {},
        console=("/sites/atlas/", {"do": "mend_links"}),
        job="with an inherited link",
    ),
    "read_inventory": Case(
        EDITORS,
        "inventory_asked",
        "sites/blog/read",
        {},
        "inventory blog",
        ("/sites/blog/", {"do": "read"}),
        job="in the inventory",
    ),
    "recheck": Case(
        EDITORS,
        "recheck_asked",
        "sites/atlas/recheck",
        {},
        "recheck",
        ("/pages/PAGE/", {"do": "recheck"}),
        job="live",
    ),
    "dismiss": Case(
        EDITORS,
        "dismissed",
        "jobs/{}/dismiss",
        {"code": "unexpected_noindex"} | WHY,
        "dismiss {} --code=unexpected_noindex --reason=x",
        ("/jobs/{}/", {"do": "dismiss:unexpected_noindex"} | WHY),
        job="found faulty",
    ),
    "import_measurements": Case(
        LEADS,
        "measured",
        "sites/atlas/measurements",
        {"file_name": "a.csv", "file": b64encode(SEARCH.encode()).decode()},
        "measure HOME/search.csv --site=atlas",
    ),
    "ask_model": small_form(
        "suggestions", CONTRIBUTORS, "model_asked", {"ask": "explain"}, None, "with a suggestion"
    ),
    "take_suggestion": Case(
        EDITORS,
        "edited",
        "jobs/{}/take-suggestion",
        {"suggestion": "SUGGESTION"} | WHY,
        console=("/jobs/{}/", {"do": "take:SUGGESTION"} | WHY),
        job="with a suggestion",
    ),
    "acknowledge_alert": Case(
        LEADS,
        "alert_muted",
        "alerts/ALERT/mute",
        {"hours": 1} | WHY,
        "alerts --mute=ALERT --reason=x",
        ("/alerts/ALERT/", {"hours": 1} | WHY),
    ),
    "choose_mail": Case(
        set(Role), "mail_chosen", "mail", {"wanted": []}, console=("/accounts/mail/", {})
    ),
    "prune": Case(ENGINEERS, "pruned", None, command="prune --older-than=1 --reason=x"),
    "upload": Case(
        LEADS, "", "imports", {"pipeline": "towns", "file_name": "a.csv", "file": ""}, made=Upload
    ),
    "start_pipeline": Case(LEADS, "pipeline_saved", "pipelines", {"label": "New", "site": "atlas"}),
    "stop_waiting": button(
        "stop_waiting", EDITORS, "stopped_waiting", "running elsewhere", command="stopwaiting"
    ),
    "snooze": Case(
        EDITORS,
        "snoozed",
        "jobs/{}/snooze",
        {"until": NEXT_WEEK} | WHY,
        f"snooze {{}} --until={NEXT_WEEK} --reason=x",
        ("/jobs/{}/snooze/", {"until": NEXT_WEEK} | WHY),
    ),
    "saved_views": Case(CONTRIBUTORS, "view_shared", "views", VIEW, console=("/views/", VIEW)),
    "reporting": Case(
        LEADS,
        "reported",
        "pipelines/feeds/reports",
        {"key": "1", "failure": {"task": "a", "message": "x", "fields": {}}},
        job="elsewhere",
    ),
    "submit": Case(LEADS, "created", "jobs", {"pipeline": "towns", "key": "9", "fields": {}}),
    "import_pages": Case(LEADS, "imported", None, command="import HOME/new.csv --pipeline=towns"),
    "edit_pipeline": Case(
        LEADS,
        "pipeline_saved",
        "pipelines/towns/edit",
        {"required": ["name"]} | WHY,
        console=("/pipelines/towns/", {"do": "save", "required": "name"} | WHY),
    ),
    "save_source": Case(
        LEADS,
        "pipeline_saved",
        "pipelines/towns/source",
        {"definition": {"gone": "keep"}} | WHY,
        console=("/pipelines/towns/source/", {"gone": "keep"} | WHY),
    ),
    "settle": Case(
        EDITORS,
        "override_kept",
        "jobs/{}/settle",
        {"winner": "ours"} | WHY,
        "settle {} --winner=ours --reason=x",
        ("/disagreements/", {"do": "PAGE:ours"} | WHY),
        job="disputed",
    ),
    "settle_gone": Case(
        EDITORS,
        "page_kept",
        "jobs/{}/settle-gone",
        {"fate": "keep"} | WHY,
        "settlegone {} --fate=keep --reason=x",
        ("/gone/", {"do": "PAGE:keep"} | WHY),
        job="gone",
    ),
    "apply": Case(
        ENGINEERS,
        "team_saved",
        "apply",
        {"document": {"team": {"x": {}}}} | WHY,
        "apply HOME/team.toml",
    ),
    "hold": Case(
        ENGINEERS,
        "held",
        "holds/pipelines/towns",
        WHY,
        "hold pipeline towns --reason=x",
        admin=("pipeline", "hold"),
    ),
    "remove_pipeline": Case(
        ENGINEERS,
        "pipeline_removed",
        "pipelines/towns/remove",
        admin=("pipeline", "remove_pipeline"),
    ),
    "passwords": Case(ENGINEERS, "invited", "users/colleague/invite"),  # Whose account is in use.
    "save_user": Case(
        LEADS,
        "user_saved",
        "users/new",
        {"roles": ["viewer"]} | WHY,
        console=("/people/", {"name": "new", "roles": "viewer"}),
    ),
    "save_site": stored("site", "sites/new/save", "?kind=static", NEW_SITE),
    "save_team": stored("team", "teams/new", "", {"members": ["editor"]}),
    "save_rule": stored("rule", "rules/new", "", {"person": "editor", "order": 1}),
    "save_channel": stored(
        "channel", "channels/new", "?kind=email", {"kind": "email", "to": ["desk@atlas.example"]}
    ),
    "tokens": Case(
        ENGINEERS, "token_revoked", "tokens/TOKEN/revoke", admin=("token", "revoke_token")
    ),
}
