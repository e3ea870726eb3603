import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.content.paths import BadPath, clean_path, slug


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Łódź", "lodz"),
        ("Tromsø", "tromso"),
        ("St. John’s", "st-johns"),
        ("Biel/Bienne", "biel-bienne"),
        ("Cafe\u0301", "cafe"),
        ("Москва", "moskva"),
        ("Nan", "nan"),
    ],
)
def test_slugs(text, expected):
    assert slug(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a/b", "/a/b/"),
        (" /a/ ", "/a/"),
        ("/", "/"),
        ("/a/index.html", "/a/"),
        ("/about.html", "/about.html"),
        ("/go1.22", "/go1.22/"),
        ("/caf%C3%A9/", "/café/"),
    ],
)
def test_a_path_has_one_form(text, expected):
    assert clean_path(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "/../x/",
            "/a/%2e%2e/",
            "/.git/",
            "/a//b/",
            "/a b/",
            "/a?b",
            "/a#b",
            "/a\\b",
            "/a\x00",
        ),
        *("https://example.com/a/", "/sitemap.xml", "/Sitemap-1.xml/x/", "/a.html/b/"),
        *("/" + "x" * 300, "/abc" * 200),
    ],
)
def test_a_path_that_could_do_harm_is_refused(text):
    with pytest.raises(BadPath):
        clean_path(text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(st.sampled_from("ab/.%2eF é\u0301") | st.characters(), max_size=12))
def test_a_clean_path_stays_as_it_is_and_inside_the_site(text):
    try:
        path = clean_path(text)
    except BadPath:
        return
    assert clean_path(path) == path
    assert path.startswith("/")
    assert ".." not in path.split("/")
