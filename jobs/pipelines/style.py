from jobs.content.style import Style
from jobs.pipelines.schema import PipelineDefinition


def style_of(pipeline: PipelineDefinition) -> Style:
    rules = pipeline.eligibility
    style = Style(
        language=pipeline.language,
        links_heading=pipeline.links.heading if "link" in pipeline.steps else None,
        unlisted_under_words=rules.min_words if rules.thin == "unlist" else 0,
        compared=list(rules.compare),
    )
    if pipeline.markup.frames:
        style["frames"] = list(pipeline.markup.frames)
    if pipeline.markup.shortcodes:
        style["shortcodes"] = list(pipeline.markup.shortcodes)
    if pipeline.seo:
        style["seo"] = True
    if pipeline.site_fields:
        style["site_fields"] = dict(pipeline.site_fields)
    return style
