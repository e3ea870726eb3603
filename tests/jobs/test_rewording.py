import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.content import passages
from jobs.content.markdown import to_html
from jobs.content.passages import Mark, Span, find, follow, shown
from jobs.content.rewording import reworded

LINKED = (
    'See the [rate table](https://bank.example/rates_(2027) "rates") for **current prices** now.'
)


def reword(source, quote, replacement, occurrence=0):
    return reworded(source, find(shown(to_html(source)), quote)[occurrence], replacement)


@pytest.mark.parametrize(
    ("source", "quote", "replacement", "result"),
    [
        (
            LINKED,
            "rate table for current",
            "fee table for today's",
            LINKED.replace("[rate", "[fee").replace("current", "today's"),
        ),
        (
            LINKED,
            "table for current prices now",
            "table for current prices and fees now",
            LINKED.replace("** now", "** and fees now"),
        ),
        (LINKED, "the rate table for", "", "See **current prices** now."),
        (LINKED, "current", "", LINKED.replace("current ", "")),
        (
            LINKED,
            "for current",
            "to compare all",
            LINKED.replace("for **current ", "to compare all **"),
        ),
        ("[the bank](/rates) rates", "rates", "fees", "[the bank](/rates) fees"),
        ("A ***very big*** deal", "very big", "", "A deal"),
        ("**Bold** start", "Bold start", "A Bold start", "A **Bold** start"),
        ("> One line\n> and the next.", "line and", "row or", "> One row\n> or the next."),
        ("1. 1990 was dry\n2. Next", "1990", "1991", "1. 1991 was dry\n2. Next"),
        ("- One\n- Two\n- Three\n", "Two", "", "- One\n- Three\n"),
        ("## Old name\n\nText.", "Old name", "New", "## New\n\nText."),
        ("One ends.\n\nTwo begins.", "ends. Two", "stops. Three", "One stops.\n\nThree begins."),
        (
            "| a | b |\n|---|---|\n| x \\| y | x z |",
            "x z",
            "w z",
            "| a | b |\n|---|---|\n| x \\| y | w z |",
        ),
        ("Run `a_b *c*` now", "*c*", "*d*", "Run `a_b *d*` now"),
        ("```py\npy = 1\n```", "py", "x", "```py\nx = 1\n```"),
        ("Fish &amp; chips, 5 \\* 3", "& chips, 5 *", "& peas, 5 *", "Fish &amp; peas, 5 \\* 3"),
        ("Plain text", "text", "*not* <b>bold</b>", "Plain \\*not\\* \\<b\\>bold\\</b\\>"),
        (
            '<p class="p">A <a href="/p">p q</a> r</p>',
            "p q r",
            "z q <i>",
            '<p class="p">A <a href="/p">z q</a> &lt;i&gt;</p>',
        ),
        ("![a cat](cat.png) a cat", "a cat", "a dog", "![a cat](cat.png) a dog"),
        ("See [old].\n\n[old]: /x", "old", "new", "See [new][old].\n\n[old]: /x"),
        ("東京は**大きい**。", "大きい", "広い", "東京は**広い**。"),
    ],
)
def test_the_markup_around_and_within_a_passage_is_kept(source, quote, replacement, result):
    assert reword(source, quote, replacement) == result


def test_only_the_chosen_occurrence_is_replaced():
    assert reword("A cat, a *cat*, a cat.", "cat", "dog", 1) == "A cat, a *dog*, a cat."


def test_a_result_that_would_read_otherwise_is_refused():
    assert reword("`code`", "code", "a ` b") is None


WRAPS = ["{}", "{}", "**{}**", "*{}*", "`{}`", "[{}](/to/{})", "<b>{}</b>", "[**{}** too](/x)"]
STARTS = [" ", " ", " ", "\n", "\n\n", "\n\n- ", "\n\n> ", "\n\n## "]


@settings(deadline=None, derandomize=True, max_examples=150)
@given(st.data())
def test_any_passage_can_be_reworded_and_links_outside_it_stay(data):
    parts = data.draw(st.lists(st.tuples(*map(st.sampled_from, (STARTS, WRAPS))), min_size=2))
    source = "".join(a + b.format(f"w{n}x", f"w{n}x") for n, (a, b) in enumerate(parts)).strip()
    text = shown(to_html(source))
    first, last = sorted(data.draw(st.integers(0, len(parts) - 1)) for _ in range(2))
    span = Span(text.index(f"w{first}x"), text.index(f"w{last}x") + len(f"w{last}x"))
    new = data.draw(st.lists(st.sampled_from([*span.of(text).split(), "new", "words"]), max_size=4))

    html = to_html(reworded(source, span, " ".join(new)))

    assert shown(html).split() == [*text[: span.start].split(), *new, *text[span.end :].split()]
    for number, (_, wrap) in enumerate(parts):
        if "/to/" in wrap and not first <= number <= last:
            assert f'<a href="/to/w{number}x">w{number}x</a>' in html


THEN = "The bank sets rates.\nOverpaying is guaranteed to save you money.\nAsk the bank first."


@pytest.mark.parametrize(
    ("quote", "now", "found"),
    [
        ("guaranteed to save", f"A new opening.\n{THEN}", "guaranteed to save"),
        ("guaranteed to save", "\n".join(THEN.split("\n")[::-1]), "guaranteed to save"),
        ("guaranteed to save", THEN.replace("guaranteed", "likely"), "likely to save"),
        ("guaranteed", THEN.replace("guaranteed", "likely"), "likely"),
        ("guaranteed to save", "The bank sets rates.\nAsk the bank first.", None),
        ("bank", THEN.partition("\n")[2], None),
        ("guaranteed to save", "Quite another article, " * 20, None),
    ],
)
def test_a_passage_is_followed_through_edits_and_never_mistaken(quote, now, found):
    place = follow(THEN, find(THEN, quote)[0], now)

    assert (place and place.of(now)) == found


def test_a_mark_crosses_tags_and_entities_and_its_attributes_stay_text():
    html = '<p>A <a href="/x" title="a > b">big &amp; bold</a> claim</p>\n<p>Next</p>'
    [span] = find(shown(html), "& bold claim Ne")

    assert passages.marked(html, shown(html), [Mark(span, {"title": '"><b>'})]).replace(
        ' title="&quot;&gt;&lt;b&gt;"', ""
    ) == (
        '<p>A <a href="/x" title="a > b">big <mark>&amp; bold</mark></a><mark> claim</mark></p>\n'
        "<p><mark>Ne</mark>xt</p>"
    )
