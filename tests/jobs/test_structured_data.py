import json

import pytest
from django.urls import reverse
from selectolax.lexbor import LexborHTMLParser

from jobs.errors import Refusal
from jobs.models import Decision, State
from repair.actions.repair import repair
from repair.actions.review import review
from tests.support.pages import text_of
from tests.support.scenario import AS_GIVEN, article

OFFER = {"@type": "Offer", "price": "{{ price }}", "priceCurrency": "GBP"}
PRODUCT = {"@type": "Product", "name": "{{ title }}", "url": "{{ page_url }}", "offers": OFFER}
ANSWER = {"@type": "Answer", "text": "{{ item.a }}"}
QUESTION = {"@each": "faq", "@type": "Question", "name": "{{ item.q }}", "acceptedAnswer": ANSWER}
FAQ = {"@type": "FAQPage", "mainEntity": [QUESTION]}


def own_data(scenario, path):
    scripts = LexborHTMLParser(scenario.html(path)).css("script")
    return [json.loads(each.text()) for each in scripts[1:]]


def test_it_is_built_as_json_so_no_value_breaks_out(scenario):
    scenario.apply(**AS_GIVEN, structured_data=PRODUCT)
    title = 'A "hoe"</script><script>alert(1)</script>'
    scenario.run(article(1, title=title, path="/hoe/", price="7.15"))

    filled = {
        "name": title,
        "url": "https://atlas.example/hoe/",
        "offers": OFFER | {"price": "7.15"},
    }
    assert own_data(scenario, "/hoe/") == [{"@context": "https://schema.org"} | PRODUCT | filled]


def test_a_list_repeats_and_what_is_empty_is_left_out(scenario):
    scenario.apply(**AS_GIVEN, structured_data=[FAQ])
    faq = "faq: [{q: 'When?', a: May}, {q: '', a: ''}, {q: 'Where?', a: Sun}]"
    scenario.add_files({"a.md": f"---\n{faq}\n---\n# A\n\nText.", "b.md": "# B\n\nText."})
    scenario.run()

    [page] = own_data(scenario, "/a/")
    asked = [(each["name"], each["acceptedAnswer"]["text"]) for each in page["mainEntity"]]
    assert (asked, own_data(scenario, "/b/")) == ([("When?", "May"), ("Where?", "Sun")], [])


@pytest.mark.parametrize(
    ("price", "fault"),
    [("£7", "The Offer's price is “£7”, not a number"), ("", "The Product has no offers or")],
)
def test_a_fault_in_it_names_the_field_to_correct(scenario, price, fault):
    scenario.apply(**AS_GIVEN, structured_data=PRODUCT)
    failure = scenario.run(article(1, price=price)).failure

    assert (failure.fields, failure.message.startswith(fault)) == (["price"], True)


@pytest.mark.parametrize("shape", [{"name": "x"}, PRODUCT | {"name": "{{ title"}, ["Product"]])
def test_a_shape_that_no_page_could_fill_is_refused(scenario, shape):
    with pytest.raises(Refusal, match="structured_data"):
        scenario.apply(**AS_GIVEN, structured_data=shape)


@pytest.mark.parametrize("gate", ["source", "approval"])
def test_reviewers_see_it_and_their_approval_binds_it(scenario, reviewer, editor, as_, gate):
    scenario.apply(**AS_GIVEN, structured_data=PRODUCT, gates=[gate])
    job = scenario.run(article(1, price="7"))
    address = reverse("job_review", args=[job.pk])
    assert '"price": "7"' in text_of(as_(reviewer).get(address), "pre")

    review(reviewer, job, Decision.APPROVE)
    repair(editor, job, values={"price": "1"}, reason="A sale.")
    scenario.run()
    assert (scenario.job(1).state, scenario.sitemap()) == (State.AWAITING_REVIEW, [])
    assert text_of(as_(reviewer).get(address), ".changes dt") == "Structured data"


def test_a_webhook_gets_it_as_json(scenario, cms):
    scenario.use_webhook(cms)
    scenario.apply(**AS_GIVEN, structured_data=PRODUCT)
    scenario.run(article(1, price="7"))

    [sent] = [body["data"] for _, body in cms.requests if body["type"] == "page.publish"]
    assert sent["structured_data"][0]["offers"]["price"] == "7"
