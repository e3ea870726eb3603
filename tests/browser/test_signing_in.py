from playwright.sync_api import expect

from tests.support.sign_in import code_for, running_provider

PRESS_TWICE = "button => { button.click(); setTimeout(() => button.click(), 15); }"


def test_a_person_signs_in_through_the_provider_and_with_a_code(mendery, browser):
    def arrive(path):
        page = browser.new_context(base_url=address).new_page()
        page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
        # The provider's own page names a stylesheet on the internet.
        page.route(
            lambda url: not url.startswith((address, provider.url)), lambda route: route.abort()
        )
        page.goto(path)
        page.get_by_role("link", name="Continue with Atlas ID").click()
        page.get_by_placeholder("sub").fill("7")
        page.get_by_role("button", name="Authorize", exact=True).click()
        return page

    def give(page, code):
        page.get_by_label("Code", exact=True).fill(code)
        page.keyboard.press("Enter")

    errors = []
    with running_provider() as provider:
        provider.knows("7", "platform@team.example", groups=["it"])
        mendery.env |= provider.variables(NAME="Atlas ID", ROLES="it=engineer")
        mendery.env |= {"MENDERY_REQUIRE_OIDC": "yes", "MENDERY_REQUIRE_SECOND_FACTOR": "yes"}
        address = mendery.web(processes=2)

        page = arrive("/admin/")
        secret = page.locator("#secret").inner_text()
        assert page.locator("img.qr").evaluate("picture => picture.decode().then(() => true)")
        page.get_by_label("Code", exact=True).fill(code_for(secret))
        page.get_by_role("button", name="Turn it on").evaluate(PRESS_TWICE)
        expect(page.locator(".recovery code")).to_have_count(10)
        page.get_by_role("link", name="I have kept them").click()
        expect(page.get_by_role("heading", name="Set-up and evidence")).to_be_visible()

        page = arrive("/admin/")
        expect(page.get_by_role("heading", name="Give your code")).to_be_visible()
        page.goto("/admin/accounts/user/")
        give(page, code_for(secret, next_one=True))
        expect(page.get_by_role("link", name="platform", exact=True)).to_be_visible()

    assert errors == []
