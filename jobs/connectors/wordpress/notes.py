"""What a WordPress site's screen says that it can and cannot be sent."""

from collections.abc import Iterator

from jobs.connectors.wordpress.profile import Profile
from jobs.connectors.wordpress.writing import PHP_NOTICE
from jobs.sdk import Note

ALL_FOUR = "The SEO title, meta description, canonical URL and noindex"
SEO_PLUGINS = {"yoast": "Yoast", "rank_math": "Rank Math", "none": "Mendery's plugin"}
WITHOUT_THE_PLUGIN = {
    "yoast": "Yoast takes the SEO title and meta description of posts alone, and only since "
    "version 27.7. Other types, the canonical URL and noindex need Mendery's plugin, "
    "and so does Unlist.",
    "rank_math": "Rank Math's values can only be read from the live page. So for a post that is "
    "not public, Mendery sends only those that it has sent before.",
    "none": f"{ALL_FOUR} cannot be set, and pages cannot be unlisted, without Mendery's plugin.",
}


def notes_on(site: str, profile: Profile) -> Iterator[Note]:
    if profile.read_at is None:
        yield Note("Mendery has not been able to read what the site has yet.", True)
        return
    yield Note(f"Post types: {', '.join(profile.types)}.")
    of_posts = (n for n, each in profile.taxonomies.items() if {*each.types} & {*profile.types})
    yield Note(f"Taxonomies: {', '.join(of_posts)}.")
    if profile.seo != "other":
        found = SEO_PLUGINS[profile.seo] if profile.seo != "none" else "no SEO plugin"
        yield Note(f"It has {found}.")
    if profile.seo == "other":
        yield Note(f"{ALL_FOUR} cannot be set: Mendery does not know the site's SEO plugin.", True)
    elif profile.sets_all_seo:
        yield Note(f"{ALL_FOUR} are set through {SEO_PLUGINS[profile.seo]}.")
    if profile.plugin:
        yield Note(f"Mendery's plugin {profile.plugin} is active, so no edit there is overwritten.")
    else:
        yield Note(WITHOUT_THE_PLUGIN[profile.seo], True)
        yield Note(
            "An edit that is made there in the very moment of a write can be overwritten.", True
        )
    if not profile.lists_users:
        yield Note(
            "It does not list its users, so an author needs an id in the site's authors.", True
        )
    if profile.notice:
        yield Note(PHP_NOTICE.format(site, profile.notice), True)
