from itertools import count

import pytest
from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from jobs.content.losses import losses_in
from jobs.models import State
from repair.actions.waive import waive
from tests.support.pages import parse
from tests.support.scenario import AS_GIVEN, article

FRAME = '<iframe src="https://www.v.example/1"></iframe>'


def said(job):
    problems = [p["message"] for failure in job.failures.all() for p in failure.problems]
    return [*problems, *(w for attempt in job.attempts.all() for w in attempt.warnings)]


@pytest.mark.parametrize(
    ("markup", "named"),
    [
        (FRAME, "a frame (<iframe>) from https://www.v.example/1"),
        ('<form action="/x"><input name="a"><button>Go</button></form>', "a form (<form>)"),
        ('<svg><path d="M0 0"/></svg>', "a drawing (<svg>)"),
        ('<object data="/a.pdf"></object>', "an embedded object (<object>) from /a.pdf"),
        ('[gallery ids="1,2"]', 'the shortcode [gallery ids="1,2"]'),
        ("[embed]https://v.example/1[/embed]", "the shortcode [embed]"),
        ('[contact-form-7 id="9" title="Write"]', "the shortcode [contact-form-7"),
        ("<!-- wp:latest-posts /-->", "the shortcode <!-- wp:latest-posts"),
        ("{:toc}", "the shortcode {:toc}"),
        ("Use List<String> here.", "<String>, which is no HTML"),
        ('<img data-src="/a.jpg">', "an <img> that only a script would load"),
        ('<a href="slack://open">Chat</a>', "the address slack://open"),
        ("<!-- to do", "<!-- to do"),
        ("<script>go()", "<script> that is never closed"),
        ("<?php echo 1; ?>", "the code <?php"),
    ],
)
def test_what_a_reader_would_miss_is_named_with_its_line(markup, named):
    [loss] = [each for each in losses_in(f"# A\n\n{markup}\n\nMore.", ()) if each.is_missed]

    assert (loss.line, named in loss.said) == (3, True), loss.said


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("One\ntwo <button>Go</button>", [2]),
        ("```\na\n```\n\n> - x\n>\n>   <embed src='/a'>", [7]),
        ("| a |\n|---|\n| 1 | 2 |\n| <svg></svg> |", [3, 4]),
        ("A[^1]\n\n[^1]: <canvas></canvas>\n\nB", [3]),
        ("`[gallery]` and `<form>`\n\n    [gallery]\n\n<!-- [gallery] <form> -->", []),
        ("[sic], [T any], [1], [video](/v), [audio][a], \\[gallery], a[x y=1]\n\n[a]: /a", []),
    ],
)
def test_lines_are_counted_as_the_editor_sees_them_and_text_is_left_alone(text, lines):
    assert [each.line for each in losses_in(text, ()) if each.is_missed] == lines


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (
            '<script src="/a.js"></script><style>p {}</style>',
            "<script> from /a.js (line 1), <style>",
        ),
        ('<p onclick="x" style="position:fixed">A</p>', "the style position (line 1), onclick="),
        ("[a](#gone) [b](#here)\n\n## Here", "Line 1 links to #gone, which is not in the page."),
        ("A.\n\n[^1]: Unused.", "The footnote [^1] is left out"),
        ("<div>\n![](/a.png)\n</div>", "Line 2 has Markdown inside HTML"),
        ("`{% raw %}{{ a }}{% endraw %}`", "{% raw %}, which is printed as it is"),
        ('A {{code "a.go"', "{{code, which is printed as it is"),
        ("A.[^2]", "There is no footnote [^2]"),
    ],
)
def test_what_they_would_not_miss_is_one_warning(text, warning):
    [loss] = losses_in(text, ())

    assert (loss.is_missed, warning in loss.said) == (False, True), loss.said


def test_a_frame_stops_its_job_until_it_is_waived_and_is_then_still_named(scenario, editor):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(
        article(1, body=f'Watch:\n\n{FRAME}\n\n<audio controls src="/a.mp3"></audio>')
    )
    assert (job.code, job.failure.problems[0]["line"]) == ("unsupported_markup", 3)

    waive(editor, job, code="unsupported_markup", field="body", reason="The audio will do.")
    scenario.run()
    html = scenario.html("/article-1/")
    assert ("<iframe" in html, "<audio" in html) == (False, True)
    assert "www.v.example/1" in job.attempts.get(step="preflight").warnings[0]


def test_an_allowed_frame_reaches_the_site_and_no_preview(scenario, reviewer, as_):
    scenario.apply(**AS_GIVEN, markup={"frames": ["v.example"]}, gates=["approval"])
    job = scenario.run(article(1, body=FRAME))
    screen = as_(reviewer).get(reverse("job_review", args=[job.pk]))
    preview = parse(as_(reviewer).get(parse(screen).css_first("iframe").attrs["src"]))
    assert preview.css("iframe") == []
    assert preview.css_first("[data-frame]").attrs["data-frame"] == "https://www.v.example/1"

    scenario.approve_everything(1, reviewer)
    assert FRAME in scenario.html("/article-1/")


# In each piece, W is a word and U an address that stand nowhere else, and X holds other pieces.
# One that may be lost with what it holds has the name by which the job must then speak of it.
INLINE = [
    *("W", "*X*", "**X**", "~~X~~", "`W`", "[W](U)", "![W](U)", "<U>", "U", "W[^note]"),
    *('<a href="U" rel="nofollow">W</a>', '<img src="U" alt="W">', "<span>X</span>", "<W>"),
    *("<font>X</font>", "<label>X</label>", "<button>X</button>", '[W id="1"]', '<embed src="U">'),
    *('<a href="odd:W">W</a>', '<audio src="U"></audio>', '<iframe src="U"></iframe>'),
    ("<svg><text>W</text></svg>", "<svg>"),
    ("<select><option>W</option></select>", "<select>"),
    ("<textarea>W</textarea>", "<textarea>"),
    ("<math><mi>W</mi></math>", "<math>"),
]
BLOCKS = [
    *("X", "## X", "## X {#W}", "> X", "- X\n- X", "1. X", "- [ ] X", "> [!NOTE]\n> X", "W\n: X"),
    *("```\nW\n```", "W\n\n    W", "| X | W |\n|---|---|\n| W | X |", "| W |\n|---|\n| W | W |"),
    *("<div>\n\n    <p>W</p>\n\n</div>", "<details><summary>W</summary>\n\nX\n\n</details>"),
    *('<video poster="U"><source src="U">W</video>', '<object data="U">W</object>', "[W]: U"),
    *('<picture><source srcset="U 2x"><img src="U"></picture>', "<table><tfoot><tr><td>W</table>"),
    *('<iframe src="https://allowed.example/W"></iframe>', '<script src="U"></script>'),
    ('<form action="U"><input value="W">W</form>', "<form>"),
    ('<noscript><img src="U"></noscript>', "<noscript>"),
    ("<template>W</template>", "<template>"),
    ("[^spare]: W", "[^spare]"),
]
LEFT_OPEN = ["", "<!-- ", "<style>", "<title>", '<iframe src="https://allowed.example/">']


@st.composite
def pages(draw):
    """A text, and for each of its words and addresses the names that may stand for it."""
    numbers, wanted = count(100), {}

    def filled(choices, depth=0):
        piece = draw(st.sampled_from(choices if depth < 3 else ["W"]))
        pattern, *names = piece if isinstance(piece, tuple) else (piece,)

        def part(char):
            if char == "X":
                return " ".join(filled(INLINE, depth + 1) for _ in range(draw(st.integers(1, 2))))
            if char not in "WU":
                return char
            word = f"word{next(numbers)}x"
            wanted[word] = names
            return word if char == "W" else f"https://{word}.example/a"

        return "".join(map(part, pattern))

    blocks = [filled(["W"]), *(filled(BLOCKS) for _ in range(draw(st.integers(1, 6))))]
    blocks[1:] = [f"{block}\n\nThen." for block in blocks[1:]]
    if "[^note]" in "".join(blocks):
        blocks.append(f"[^note]: {filled(['W'])}")
    if left_open := draw(st.sampled_from([""] * 10 + LEFT_OPEN)):
        blocks.append(left_open + filled([("W\n\nW", "never closed")]))
    return "\n\n".join(blocks), wanted


@pytest.mark.slow
def test_every_word_link_and_medium_reaches_the_site_or_is_named_on_its_job(
    scenario, editor, pytestconfig
):
    scenario.apply(**AS_GIVEN, markup={"frames": ["allowed.example"]})
    keys = count()

    @settings(
        max_examples=3 * pytestconfig.getoption("examples"),
        deadline=None,
        database=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(pages())
    @transaction.atomic
    def check(page):
        (body, wanted), key = page, next(keys)
        job = scenario.run(article(key, body=body, description="Its own."))
        if job.in_repair:
            waive(editor, job, code="unsupported_markup", field="body", reason="Publish the rest.")
            scenario.run()
        assert scenario.job(key).state == State.COMPLETED
        site = LexborHTMLParser(scenario.html(f"/article-{key}/")).css_first("main").html
        told = " ".join(said(job))

        lost = [w for w, names in wanted.items() if not any(n in told for n in (w, *names))]
        assert [word for word in lost if word not in site] == []

    check()


def test_an_embed_block_stops_and_a_waiver_of_it_lasts_as_long_as_the_text(scenario, editor):
    body = "<!-- wp:embed {} -->\n<figure>https://video.example/1</figure>\n<!-- /wp:embed -->"
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, body=body))
    assert "Line 1 has an embed" in job.failure.message
    waive(editor, job, code="unsupported_markup", field="body", reason="The address will do.")
    scenario.run()

    assert scenario.run(article(1, body=body, title="Renamed")).state == State.COMPLETED
    assert scenario.run(article(1, body=f"{body}\n\nMore.")).code == "unsupported_markup"


def test_a_footnote_that_is_defined_twice_is_a_warning(scenario):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, body="A[^1]\n\n[^1]: First\n\n[^1]: Second"))

    assert any("[^1] is defined twice" in said for a in job.attempts.all() for said in a.warnings)
