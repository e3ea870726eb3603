import pytest
from selectolax.lexbor import LexborHTMLParser

from jobs.content.markdown import opening_text, to_html
from jobs.content.passages import find, shown
from jobs.content.rewording import reworded
from tests.support.scenario import AS_GIVEN, png


@pytest.mark.parametrize(
    ("markdown", "selector", "text"),
    [
        ("Rye.[^a]\n\n[^a]: Dry.", "sup a[href='#fn1']", "[1]"),
        ("Rye.[^a]\n\n[^a]: Dry.", "li#fn1", "Dry. ↩︎"),
        ("## Sowing times", "h2#sowing-times", "Sowing times"),
        ("## What's `new`?\n\n## What's new", "h2#whats-new-1", "What's new"),
        ("## हिंदी में", "h2#हिंदी-में", "हिंदी में"),
        ("## Tools {#kit .wide}", "h2#kit.wide", "Tools"),
        ("## Sets {a, b}", "h2", "Sets {a, b}"),
        ('<a name="old"></a>Here.', "p:has(a[name=old])", "Here."),
        ("- [x] Dig", "li:has(input[checked][disabled])", "Dig"),
        ("> [!WARNING]\n> Sharp.", ".markdown-alert-warning p:last-child", "Sharp."),
        ("Hoe\n: A tool.", "dl dd", "A tool."),
        ("See www.a.example/x.", "a[href='http://www.a.example/x']", "www.a.example/x"),
        ("| a |\n|--:|\n| 1 |", "td[style='text-align:right']", "1"),
        ("~~old~~, 10~20, 30~40", "p:has(s)", "old, 10~20, 30~40"),
        ("Done :tada: at 10:100:30 `:tada:`", "p", "Done 🎉 at 10:100:30 :tada:"),
        ("Careful.\n{: .note #n}", "p.note#n", "Careful."),
        ('[Buy](/x){: rel="sponsored"} it', "a[rel=sponsored]", "Buy"),
        ('Buy <a href="/x" rel="sponsored nofollow">it</a>.', "a[rel='sponsored nofollow']", "it"),
        ("<div>\n    <h2>Care</h2>\n\n    <p>Oil it.</p>\n</div>", "div > h2 + p", "Oil it."),
        ("<p>One.</p>\n\n    <p>Two.</p>\n\nAnd **three**.", "p:nth-child(2)", "Two."),
        ("<span>5*3*2 cm, a_b_ c</span>", "span", "5*3*2 cm, a_b_ c"),
        ("<details>\n<summary>S</summary>\n\n**In**\n\n</details>", "details strong", "In"),
        ("Like so:\n\n    <p>Code</p>", "pre code", "<p>Code</p>"),
        ('<figure class="w"><img src="/a" srcset="/b 2x"><figcaption>C', ".w [srcset] + *", "C"),
        ('<video controls poster="/p"><source src="/v">Old</video>', "[poster]:has([src])", "Old"),
        ('<p style="display:none;position:fixed">Held</p>', "p[style='display:none']", "Held"),
        ('<aside class="related-pages x">Mine</aside>', "aside[class=x]", "Mine"),
    ],
)
def test_it_renders_as_its_author_expects(markdown, selector, text):
    assert LexborHTMLParser(to_html(markdown)).css_first(selector).text().strip() == text


@pytest.mark.parametrize(
    "hostile",
    [
        '<iframe src="https://v.example/1" srcdoc="<script>alert(1)</script>" onload="alert(1)">',
        '<iframe src="https://v.example/1"><script>alert(1)</script></iframe>',
        '<iframe src="javascript://v.example/%0aalert(1)"></iframe>',
        '<iframe src="https://v.example@evil.example/alert"></iframe>',
        '<iframe src="https://evil.example\\@v.example/alert"></iframe>',
        '<iframe src="https://notv.example/alert"></iframe>',
        '<video src="javascript:alert(1)" poster="java\tscript:alert(1)" onerror="alert(1)">',
        '<a href="data:text/html,alert(1)">x</a> <img src="data:image/svg+xml,alert(1)">',
        '[x](/a){: onclick="alert(1)" href="javascript:alert(1)"}',
        '## x {onclick="alert(1)"}',
        '<p style="background-color:url(alert);background:url(alert)" data-hx-on="alert(1)">x</p>',
        "<svg><script>alert(1)</script></svg><noscript><script>alert(1)</script></noscript>",
        '<input type="image" src="/alert"><input type="checkbox" disabled onfocus="alert(1)">',
    ],
)
def test_nothing_that_could_run_is_left(hostile):
    assert "alert" not in to_html(hostile, ["v.example"])


def test_a_description_has_no_marker_note_or_hidden_text():
    text = "Rye is dry.[^1]\n\n<p hidden>Held</p>\n\n[^1]: Measured."

    assert opening_text(text, 70) == "Rye is dry."
    assert opening_text("<div>Oil it.<br>Hang it.</div>", 70) == "Oil it. Hang it."


def test_a_replacement_can_cross_a_note_and_an_emoji():
    text = "Rye[^a] is dry :tada: and cheap.\n{: .note}\n\n[^a]: Mostly."
    [span] = find(shown(to_html(text)), "Rye[1] is dry 🎉 and cheap")

    assert reworded(text, span, "Oat[1] is dry 🎉 and dear") == (
        text.replace("Rye", "Oat").replace("cheap", "dear")
    )


def test_every_size_of_an_image_and_a_poster_come_with_their_page(scenario):
    body = '<img src="a.png" srcset="a.png 1x,b.png 2x"><video poster="c.png" src="v.mp4"></video>'
    images = {name: png(shade) for shade, name in enumerate(["a.png", "b.png", "c.png"])}
    scenario.apply(**AS_GIVEN)
    scenario.add_files({"p.md": f'# P\n\n{body}\n\n`<img src="a.png">`', **images})
    scenario.run()

    html = scenario.html("/p/")
    assert html.count("https://atlas.example/uploads/") == 4
    assert '<code>&lt;img src="a.png"&gt;</code>' in html
    assert len(list((scenario.folder / "uploads").iterdir())) == 3
    warnings = scenario.job("p.md").attempts.get(step="preflight").warnings
    assert "The file v.mp4 was not imported with the page, so it may not play." in warnings
