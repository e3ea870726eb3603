"""Writes a brief with no model: the job's contract, put in order for whoever writes the page."""

from jobs.content.fields import PURPOSE, REFERENCES, default_label
from jobs.sdk import Outputs, StepContext, step


@step("brief", reads=[PURPOSE, REFERENCES], writes=["brief"], quick=True, needless_with=["brief"])
def brief(context: StepContext) -> Outputs:
    purpose, references = context.fields.get(PURPOSE, {}), context.fields.get(REFERENCES, [])
    lines = [f"{default_label(term)}: {text}" for term, text in purpose.items()]
    return {"brief": "\n".join([*lines, *(f"Draw on: {each}" for each in references)])}
