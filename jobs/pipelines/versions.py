from jobs.accounts.actors import Actor
from jobs.models import Pipeline, PipelineVersion


def add_version(pipeline: Pipeline, actor: Actor, reason: str) -> None:
    """Freeze a locked pipeline and its site as the version that jobs run from now on."""
    pipeline.current = PipelineVersion.objects.create(
        pipeline=pipeline,
        number=pipeline.versions.count() + 1,
        definition=pipeline.definition,
        site_definition=pipeline.site.definition,
        author=actor.name,
        reason=reason,
    )
    Pipeline.objects.filter(pk=pipeline.pk).update(current=pipeline.current)
