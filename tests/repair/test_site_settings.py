"""What a lead may set of a site or a channel, and what stays with an engineer."""

import pytest

from jobs.errors import NotAllowed, Refusal
from jobs.models import Channel, Credential, Site
from jobs.sdk import http
from repair.actions.save_channel import save_channel, try_channel
from repair.actions.save_site import save_site, try_site
from tests.support.cms import SECRET
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import STATIC, town

WHY = {"reason": "Because."}
HOOK = {"kind": "webhook", "base_url": "https://atlas.example", "url": "https://cms.example/hook"}


def test_an_empty_installation_leads_a_lead_step_by_step(scenario, lead, editor, as_):
    client = as_(lead)

    def current():
        return parse(client.get("/")).css_first("[aria-current=step] h2").text().strip()

    assert current() == "Connect a site"
    assert "Connect a site" not in text_of(as_(editor).get("/"))
    form = {"name": "Our Atlas", "base_url": "atlas.example"}
    assert client.post("/new/site/?kind=static", form).url == "/imports/"
    site = Site.objects.get()
    assert (site.name, site.base_url) == ("our-atlas", "https://atlas.example")
    assert current() == "Bring a file"


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (HOOK | {"secret_env": "MENDERY_SECRET_CMS"}, "engineer to set “secret_env”"),
        (HOOK | {"url": "http://127.0.0.1:9/hook"}, "private address"),
        (HOOK | {"url": "https://inside.example/"}, "private address"),
        (HOOK | {"public_only": False}, "engineer to set “public_only”"),
        (STATIC | {"folder": "/srv/www"}, "folder outside"),
        (STATIC | {"deploy": "rsync"}, "rsync|deploy"),
    ],
)
@pytest.mark.parametrize("action", [try_site, lambda *given: save_site(*given, **WHY)])
def test_a_lead_names_nothing_of_the_servers(scenario, lead, names, action, table, said):
    names["inside.example"] = ["10.0.0.5"]
    with pytest.raises(Refusal, match=said):
        action(lead, "new", table)
    assert not Site.objects.exists()


def test_a_lead_cannot_send_the_servers_credential_elsewhere(scenario, lead):
    scenario.configure(site={"atlas": (table := HOOK | {"secret_env": "MENDERY_SECRET_CMS"})})
    with pytest.raises(NotAllowed, match="only an engineer can change its address"):
        save_site(lead, "atlas", table | {"url": "https://other.example/"}, **WHY)

    assert save_site(lead, "atlas", table | {"idempotent": False}, **WHY)


# The guard's look-up is substituted and the connection's is not, so they can disagree.
LOOKED_UP = pytest.mark.parametrize("looked_up", ["127.0.0.1", "93.184.215.14"])


@LOOKED_UP
def test_a_leads_address_that_turns_private_is_not_called(scenario, lead, names, web, looked_up):
    table = HOOK | {"url": f"http://localhost:{web.server_port}/hook"}
    save_site(lead, "atlas", table, credential=SECRET, **WHY)  # It has no address yet.
    scenario.site = Site.objects.get().definition
    scenario.apply()
    names["localhost"] = [looked_up]

    assert "is a private one" in scenario.run(town(1)).failure.message
    assert web.requests == []


@LOOKED_UP
def test_nor_is_a_leads_wordpress_or_slack(scenario, lead, names, web, looked_up):
    address = f"http://localhost:{web.server_port}"
    table = {"kind": "wordpress", "base_url": address, "username": "editor"}
    save_site(lead, "atlas", table, credential="a password", **WHY)
    save_channel(
        lead, "desk", {"kind": "slack"}, credential=f"https://localhost:{web.server_port}/", **WHY
    )
    scenario.site = Site.objects.get().definition
    scenario.apply()
    names["localhost"] = [looked_up]

    assert "is a private one" in scenario.run(town(1)).failure.message
    with pytest.raises(Refusal, match="is a private one"):
        try_channel(lead, Channel.objects.get())
    assert web.requests == []


def test_a_proxy_may_have_a_private_address(names, web, monkeypatch):
    monkeypatch.setenv("http_proxy", web.url)
    monkeypatch.setenv("no_proxy", "")
    web.pages["http://cms.example/"] = (200, b"Hello.")

    reply = http.request("It", "GET", "http://cms.example/", timeout=5, public_only=True)

    assert reply.body == b"Hello."


def test_a_connection_that_fails_is_saved_only_on_request(scenario, engineer, as_, cms):
    client, address = as_(engineer), "/new/site/?kind=webhook"
    wrong = "whsec_d3Jvbmcga2V5IGZvciB0aGlz"
    form = {"name": "atlas", "base_url": "atlas.example", "url": cms.url, "credential": wrong}

    assert "Not saved" in text_of(client.post(address, form), "#trial")
    tried = client.post(address, form | {"credential": SECRET, "do": "try"})
    assert ("The connection works." in text_of(tried), Site.objects.count()) == (True, 0)
    client.post(address, form | {"do": "anyway"})
    assert Site.objects.count() == 1


def test_a_form_from_before_a_colleagues_save_is_refused_and_then_keeps_both(
    scenario, lead, engineer, as_
):
    scenario.apply()
    client, address = as_(lead), "/sites/atlas/settings/"
    mine = form_data(client.get(address), "#table") | {"title": "Mine"} | WHY
    save_site(engineer, "atlas", STATIC | {"index": False, "language": "fr"}, **WHY)

    refused = client.post(address, mine)
    assert "engineer saved the site atlas while you had this open" in text_of(refused)
    client.post(address, form_data(refused, "#table"))
    both = {"index": False, "language": "fr", "title": "Mine"}
    assert Site.objects.get().definition == STATIC | both


def test_a_new_site_cannot_replace_one_of_the_same_name(scenario, lead, as_):
    scenario.apply()
    refused = as_(lead).post("/new/site/?kind=static", {"name": "ATLAS", "base_url": "b.example"})

    assert "There is a site atlas already." in text_of(refused)
    assert Site.objects.get().definition == STATIC


def test_a_slack_address_is_a_credential(scenario, engineer, lead, web, as_):
    web.pages["/T0/secret-part"] = (200, b"ok")
    slack = {"credential": f"{web.url}/T0/secret-part"} | WHY
    with pytest.raises(NotAllowed, match="private address"):
        save_channel(lead, "desk", {"kind": "slack"}, **slack)
    save_channel(engineer, "desk", {"kind": "slack"}, **slack)

    try_channel(lead, Channel.objects.get())
    assert web.paths == ["/T0/secret-part"]
    assert "secret-part" not in as_(lead).get("/channels/desk/").text
    assert "secret-part" not in str([*Channel.objects.values(), *Credential.objects.values()])


def test_a_lead_cannot_readdress_a_channel_that_has_a_variable(scenario, lead):
    scenario.configure(
        channel={"desk": (table := {"kind": "slack", "url_env": "MENDERY_SECRET_S"})}
    )
    with pytest.raises(NotAllowed, match="only an engineer can change it"):
        save_channel(lead, "desk", table, credential="https://hooks.example/x", **WHY)
    with pytest.raises(NotAllowed, match="engineer to set “url_env”"):
        save_channel(lead, "other", table, **WHY)
