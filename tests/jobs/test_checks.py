import pytest

from jobs.content.leftovers import find_leftovers
from jobs.models import State
from tests.support.scenario import town


def test_every_problem_is_reported_at_once(scenario):
    scenario.apply(limits={"title": {"max": 5}, "body": {"min": 500}})
    failure = scenario.run(town(1, "Long {{ x }} name", region="")).failure

    assert [(p["code"], p["field"]) for p in failure.problems] == [
        ("missing_field", "region"),
        ("too_short", "body"),
        ("too_long", "title"),
        ("leftover_template", "title"),
        ("leftover_template", "body"),
    ]
    assert (failure.step, failure.code, failure.retryable) == ("validate", "missing_field", False)
    assert failure.summary == "“Region” is empty, and the page needs it. (4 more problems)"


def test_a_required_column_that_is_absent_is_the_pages_fault_not_the_templates(scenario):
    job = scenario.run({"id": "1", "name": "Deal"})

    assert (job.state, job.failure.code) == (State.NEEDS_MANUAL_REPAIR, "missing_field")


def test_a_template_that_uses_an_unknown_field_needs_an_engineer(scenario):
    scenario.apply(templates={"title": "{{ nmae }}", "body": "Text"})
    job = scenario.run(town(1))

    assert (job.state, job.failure.code) == (State.FAILED_PERMANENT, "template_error")
    assert "“nmae”" in job.failure.message


def test_templates_can_test_for_a_field_and_use_each_other(scenario):
    body = "{{ title }}{% if note %}!{% endif %}{% if absent %}?{% endif %} {{ x | default: 'y' }}"
    scenario.apply(templates={"body": body, "title": "Visit {{ name }}"})
    scenario.run(town(1, "Deal", note=""))

    assert scenario.fields(1)["body"] == "Visit Deal y"


def test_a_template_cannot_run_for_ever(scenario):
    scenario.apply(templates={"title": "T", "body": "{% for i in (1..999999999) %}x{% endfor %}"})

    assert scenario.run(town(1)).failure.code == "template_error"


def test_text_that_renders_to_nothing_stops_at_preflight(scenario):
    scenario.apply(templates={"title": "T", "body": "<script>x</script><!-- y -->"})
    failure = scenario.run(town(1)).failure

    assert (failure.step, failure.code, failure.fields) == ("preflight", "missing_field", ["body"])


@pytest.mark.parametrize(
    ("field", "value"), [("canonical", "javascript:alert(1)"), ("robots", "no index")]
)
def test_indexing_fields_must_make_sense(scenario, field, value):
    failure = scenario.run(town(1, **{field: value})).failure

    assert (failure.code, failure.fields) == ("invalid_field", [field])


@pytest.mark.parametrize(
    "text",
    [
        "Use `{{ x }}` here",
        "Use ``a ` {{ x }}`` here",
        "Use `{{ a\nb }}` here",
        "```liquid\n{% if x %}\n```",
        "~~~\n{{ x }}\n~~~",
        "Text\n\n    {{ x }}",
        "Text\n\n\t{{ x }}",
        "- item\n\n  ```\n  {{ x }}\n  ```",
        "> ```\n> {{ x }}\n> ```",
        "<pre>\n\n{{ x }}\n\n</pre>",
        "A <code>{{ x }}</code> b",
        "<style>@media print {a {b:c}} x{{y}}</style>",
        "<!-- {{ x }} -->",
        "| a |\n|---|\n| `{{ x }}` |",
        r"Escaped \{{ x }}",
        "Never closed {{ x",
        "A set {1, {2}}",
    ],
)
def test_braces_in_code_stop_nothing(text):
    assert list(find_leftovers(text)) == []


@pytest.mark.parametrize(
    ("text", "call", "line"),
    [
        ("One\n\nTwo {{ site.url }}/x", "{{ site.url }}", 3),
        ("```\ncode\n```\n{% include a.html %}", "{% include a.html %}", 4),
        ("[a]({{ site.repository }}/issues)", "{{ site.repository }}", 1),
        ("[a]: {{ site.url }}", "{{ site.url }}", 1),
        ("`code` and {{ x }} and `more`", "{{ x }}", 1),
        ("A lone ` tick\n\n{{ x }}\n\nanother ` tick", "{{ x }}", 3),
        ("{{raw `\n\tcode\n`}}", "{{raw `…", 1),
        ('<img src="{{ x }}">', "{{ x }}", 1),
    ],
)
def test_a_call_outside_code_is_named_with_its_line(text, call, line):
    assert [(found.call, found.line) for found in find_leftovers(text)] == [(call, line)]
