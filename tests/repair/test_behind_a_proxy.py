"""With an https address, as `mendery web` runs behind a TLS proxy."""

import httpx
import pytest

from tests.conftest import PASSWORD
from tests.support.pages import form_data

URL = "https://console.example"
FORWARDED = {"Host": "console.example", "X-Forwarded-Proto": "https", "Origin": URL}


def test_one_setting_makes_it_safe_to_deploy(mendery, editor):
    mendery.env["MENDERY_URL"] = URL
    checked = mendery.command("check", "--deploy", "--fail-level=DEBUG")
    client = httpx.Client(base_url=mendery.web())
    page = client.get("/accounts/login/", headers=FORWARDED)
    typed = form_data(page, "form") | {"username": "editor", "password": PASSWORD}
    cookie = {"Cookie": page.headers["Set-Cookie"].partition(";")[0]}
    signed_in = client.post("/accounts/login/", data=typed, headers=FORWARDED | cookie)

    assert (checked.returncode, checked.stderr) == (0, "")
    assert "no issues (0 silenced)" in checked.stdout
    assert signed_in.status_code == 302
    assert all("; Secure" in each for each in signed_in.headers.get_list("Set-Cookie"))
    assert page.headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert client.get("/jobs/").headers["Location"] == f"{URL}/jobs/"
    assert client.get("/healthz").status_code == 200
    assert client.get("/", headers=FORWARDED | {"Host": "other.example"}).status_code == 400


@pytest.mark.parametrize(
    "unsafe",
    [{"MENDERY_DEBUG": "1"}, {"MENDERY_SIGNING_KEY": "short"}, {"MENDERY_URL": "console.example"}],
)
def test_an_unsafe_setting_is_refused_at_the_start(mendery, unsafe):
    mendery.env |= {"MENDERY_URL": URL} | unsafe
    result = mendery.command("web")

    assert (result.returncode, result.stderr.split()[0]) == (1, next(iter(unsafe)))
