"""Reports everything that is wrong with the fields, at once."""

from typing import cast

from jobs.content import checks
from jobs.sdk import Outputs, StepContext, StepError, step


@step(
    "validate",
    reads=checks.checked_fields,
    settings=checks.rules_of,
    codes=checks.CODES,
    quick=True,
)
def validate(context: StepContext) -> Outputs:
    if problems := checks.problems(context.fields, cast(checks.Rules, context.settings)):
        raise StepError.of(problems)
    return {}
