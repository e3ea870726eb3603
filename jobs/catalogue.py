"""Mendery's own failure codes. They are stored and matched on, so none is ever renamed."""

from functools import partial

from jobs.sdk.codes import FailureType, Handling, register_code


def _codes(failure_type: FailureType, handling: Handling) -> "partial[None]":
    return partial(register_code, failure_type=failure_type, handling=handling)


invalid = _codes(FailureType.VALIDATION, Handling.REPAIR)
conflict = _codes(FailureType.CONFLICT, Handling.REPAIR)
brief = _codes(FailureType.DEPENDENCY, Handling.BRIEF)
outage = _codes(FailureType.DEPENDENCY, Handling.BACKOFF)
refused = _codes(FailureType.DEPENDENCY, Handling.PERMANENT)
broken = _codes(FailureType.VALIDATION, Handling.PERMANENT)
unknown = _codes(FailureType.UNKNOWN, Handling.GUARDED)

TRY_AGAIN = "No field needs to change. Re-run it; if it fails again, tell an engineer."

invalid(
    "missing_field",
    label="A required field is empty",
    symptom="has|have no {field}",
    advice="Fill it in and re-run.",
)
invalid(
    "too_long",
    label="A field is too long",
    symptom="has|have too long a {field}",
    advice="Shorten it to the limit and re-run.",
)
invalid(
    "too_short",
    label="A field is too short",
    symptom="has|have too short a {field}",
    advice="Add to it and re-run.",
)
invalid(
    "leftover_template",
    label="Template syntax is left in the text",
    symptom="has|have template syntax left in the {field}",
    advice="Readers would see it as it is. Replace each call with the text it stood for, "
    "or put it in `backticks` if it is meant as code.",
)
invalid(
    "invalid_path",
    label="The URL path cannot be used",
    symptom="has|have a URL path that cannot be used",
    advice="Give it a path such as /guides/my-page/ and re-run.",
)
invalid(
    "invalid_field",
    label="A field has a value that cannot be used",
    symptom="has|have a {field} that cannot be used",
    advice="Correct it and re-run.",
)
invalid(
    "ambiguous_value",
    label="A date or a number has two readings",
    symptom="has|have a {field} with two readings",
    advice="Type it here as 2027-03-31 or 1234.5. For the whole file, have a lead choose the "
    "reading and import it again.",
)
invalid(
    "too_complex",
    label="The text is too complex to render",
    symptom="has|have a text that is too complex to render",
    advice="Look for tags that are never closed, or a stretch that was pasted many times. Remove "
    "it, or split the page.",
)
invalid(
    "unsupported_mdx",
    label="The page uses MDX components",
    symptom="uses|use MDX components",
    advice="Mendery renders Markdown and runs no JavaScript. Replace each component with text, or "
    "have an engineer add a rewrite rule and import it again.",
)
invalid(
    "unsupported_markup",
    label="Part of the text would not reach readers",
    symptom="has|have markup that would not reach readers",
    advice="Replace it with text, a link or an image. If the page can do without it, waive the "
    "check. A lead can allow a frame's host.",
)
invalid(
    "not_public",
    label="Its source says that it is not public",
    symptom="is|are marked as not public",
    advice="Nothing new was published. If the page is live, withdraw it. If the mark is wrong, "
    "correct it in the source or here.",
)
invalid(
    "command_failed",
    label="A tool found a fault",
    symptom="was|were turned down by a tool",
    advice="Correct what it names and re-run.",
)
invalid(
    "task_failed",
    label="A task turned down its input",
    advice="Correct the fields and re-run. The task then runs again with them.",
)
conflict(
    "correction_refused",
    label="A correction was refused",
    advice="Nothing was saved there, and no task ran. Check the fields and re-run.",
)
broken(
    "task_error",
    label="A task's code failed",
    advice="An engineer must look at it; then re-run. If a field has something unusual, "
    "correcting that may help.",
)
register_code(
    "no_report",
    FailureType.TIMEOUT,
    Handling.REPAIR,
    "The other system has not said how it went",
    "Look there first, since the task may have run. Re-running asks for it again.",
)
invalid(
    "thin_content",
    label="The page has too little text",
    symptom="has|have too little text",
    advice="Add to it, or set Robots to “noindex” to publish it unlisted.",
)
invalid(
    "invalid_canonical",
    label="The canonical URL cannot be used",
    symptom="has|have a canonical URL that cannot be used",
    advice="Name a page that is live and indexable, or empty the field. If that page is on its "
    "way, this job runs again by itself once it is live.",
)
invalid(
    "cannot_unlist",
    label="The site cannot hide a page from search engines",
    symptom="asks|ask for a noindex or a canonical that the site cannot express",
    advice="To publish it as an ordinary page, set Robots to “index, follow” and empty the "
    "canonical URL. Otherwise do what the message says and re-run, or abandon the job.",
)
invalid(
    "unreadable_source",
    label="The source could not be read",
    symptom="has|have a source that cannot be read",
    advice="Correct the file and import it again, or correct the fields here and re-run.",
)
invalid(
    "work_set_aside",
    label="Part of its row is set aside",
    symptom="has|have part of a row set aside",
    advice="The page was abandoned or rejected before it was ever published. If it is wanted after "
    "all, pick that work up and re-run. If not, abandon this job too.",
)
invalid(
    "content_refused",
    label="The site refused the page",
    symptom="was|were refused by the site",
    advice="Correct what the site objects to and re-run.",
)
invalid(
    "field_dropped",
    label="The site did not keep a field",
    symptom="has|have a {field} that the site did not keep",
    advice="Have the site changed as the message says, or correct or empty the field. Then re-run.",
)
invalid(
    "image_unusable",
    label="An image cannot be fetched",
    symptom="has|have an image that cannot be fetched",
    advice="Correct its address, upload the image here, or take it out. Then re-run.",
)
outage("image_unavailable", label="An image's server is down", advice=TRY_AGAIN)
invalid(
    "changes_requested",
    label="A reviewer asked for changes",
    symptom="was|were sent back by a reviewer",
    advice="Make the changes and re-run. The page goes back to its reviewers, who see the "
    "difference.",
)
IN_THE_CONTRACT = "under References in the job's assignment, and re-run."
invalid(
    "source_gone",
    label="A reference is gone",
    symptom="has|have a reference that is gone",
    advice=f"Replace or remove it {IN_THE_CONTRACT}",
)
invalid(
    "source_unusable",
    label="A reference cannot be read",
    symptom="has|have a reference that cannot be read",
    advice=f"Add a copy as evidence, name it in words and not by its address {IN_THE_CONTRACT}",
)
register_code(
    "source_private",
    FailureType.SCOPE,
    Handling.REPAIR,
    "A reference is on a private network",
    f"An engineer can allow its host in the pipeline. Otherwise remove it {IN_THE_CONTRACT}",
    symptom="has|have a reference on a private network",
)
outage(
    "source_unavailable",
    label="A reference is down for now",
    symptom="has|have a reference that is down",
    advice=f"Re-run it later. If it stays down, replace it {IN_THE_CONTRACT}",
)
invalid(
    "model_cut_off",
    label="The model's answer was cut off",
    symptom="has|have a draft that was cut off",
    advice="None of it is used. Ask for a shorter text in the brief, or have an engineer raise "
    "max_tokens; then re-run. You can also write the text yourself.",
)
invalid(
    "model_refused",
    label="The model refused to write it",
    symptom="was|were refused by the model",
    advice="Reword the brief and re-run, or write the text yourself.",
)
invalid(
    "model_format",
    label="The model's answer was in the wrong format",
    symptom="has|have a draft in the wrong format",
    advice="None of it is used. Re-run to ask again, or write the text yourself.",
)
invalid(
    "model_input_too_long",
    label="The model cannot take in that much",
    advice="Shorten the brief or remove references, or have an engineer lower source_characters; "
    "then re-run.",
)
register_code(
    "model_link",
    FailureType.SCOPE,
    Handling.REPAIR,
    "The draft links to an address that it was not given",
    "The model may have made it up, or a reference may have told it to. Correct or remove the "
    "link and re-run. Re-running with no edit asks for a new draft.",
    symptom="has|have a link that the model was not given",
)
register_code(
    "token_cap",
    FailureType.RATE_LIMIT,
    Handling.BACKOFF,
    "The day's tokens are used up",
    "The job goes on by itself after midnight UTC. An engineer can raise daily_tokens.",
)
PUBLISH_AGAIN = "Re-run to publish it again. If it comes back, look at the site's theme, plugins "
PUBLISH_AGAIN += "and settings. If it is meant that way, dismiss the finding."
conflict(
    "page_missing",
    label="The live page is missing",
    symptom="is|are missing from the site",
    advice=PUBLISH_AGAIN,
)
conflict(
    "unexpected_noindex",
    label="The live page says noindex",
    symptom="says|say noindex on the site",
    advice=PUBLISH_AGAIN,
)
conflict(
    "missing_noindex",
    label="The unlisted page lacks its noindex",
    symptom="has lost its|have lost their noindex on the site",
    advice=PUBLISH_AGAIN,
)
conflict(
    "unexpected_canonical",
    label="The live page names another canonical URL",
    symptom="has|have the wrong canonical URL on the site",
    advice=PUBLISH_AGAIN,
)
conflict(
    "invalid_structured_data",
    label="The live page has invalid structured data",
    symptom="has|have invalid structured data on the site",
    advice=PUBLISH_AGAIN,
)
invalid(
    "broken_link",
    label="The live page has a broken link",
    symptom="has|have a broken link",
    advice="Correct or remove the link in the text, and re-run. If it is not in the text, "
    "re-running publishes the page without it.",
)
invalid(
    "review_due",
    label="The page is due for review",
    symptom="is|are due for review",
    advice="Check that it is still true, set the date of its next review, and re-run.",
)
conflict(
    "duplicate_key",
    label="Two rows have the same key",
    symptom="repeats|repeat another row's key",
    advice="If this is a page of its own, give it another key. If not, abandon it.",
)
conflict(
    "url_conflict",
    label="The URL is taken",
    symptom="wants|want a URL that is taken",
    advice="Give this page another path, or drop the alias that is taken, and re-run. The other "
    "page is not touched.",
)
conflict(
    "duplicate_content",
    label="Another page has the same text",
    symptom="has|have the same text as another",
    advice="If this is a different page, change its text so that readers can tell, and give it "
    "a path of its own. If it is a copy, abandon it.",
)
conflict(
    "cms_conflict",
    label="The site already has something there",
    symptom="conflicts|conflict with something on the site",
    advice="Mendery never overwrites what others put on the site unless someone chooses to. "
    "Compare the two and choose, or give this page another path.",
)
conflict(
    "live_page_differs",
    label="The live page is not what was published",
    advice="Re-run the job to publish it again.",
)
conflict(
    "changed_since_backup",
    label="The site has changed since the backup",
    symptom="was|were changed after the backup",
    advice="Mendery was restored from a backup, and has left the site as it is. Look at the live "
    "page. To publish what is here, bring its fields up to date and re-run. Or abandon the job.",
)
conflict(
    "live_page_faulty",
    label="Visitors do not get the page as it was published",
    symptom="is|are not shown as published",
    advice="The site has the page, so look at its cache, plugins and settings. Then re-run.",
)
conflict(
    "outcome_unknown",
    label="It is not known whether a write arrived",
    advice="Look at the site. Re-running sends it again, so do that only if it is not there; "
    "otherwise abandon the job.",
)

brief("connection_lost", label="A connection was dropped", advice=TRY_AGAIN)
brief("lock_contention", label="Something else was using it", advice=TRY_AGAIN)
outage(
    "dependency_unavailable",
    label="A service is unavailable",
    symptom="needs|need a service that was unavailable",
    advice=TRY_AGAIN,
)
outage(
    "disk_full",
    label="The disk is full",
    advice="Nothing was half written. Ask an engineer to free some space, then re-run.",
)
register_code(
    "not_visible_yet",
    FailureType.CONFLICT,
    Handling.BACKOFF,
    "The site is slow to show a page",
    TRY_AGAIN,
)
register_code(
    "revision_outdated",
    FailureType.CONFLICT,
    Handling.BRIEF,
    "Something changed between the checks and publishing",
    TRY_AGAIN,
)
register_code("timeout", FailureType.TIMEOUT, Handling.BACKOFF, "It took too long", TRY_AGAIN)
register_code(
    "rate_limited", FailureType.RATE_LIMIT, Handling.BACKOFF, "A rate limit was hit", TRY_AGAIN
)

refused(
    "auth_failed",
    label="Credentials were refused",
    symptom="was|were refused for our credentials",
    advice="No edit helps. An engineer must correct the credentials; then re-run.",
)
refused(
    "quota_exceeded",
    label="A quota has run out",
    advice="No edit helps. An engineer must raise the quota or top up the balance; then re-run.",
)
refused(
    "misconfigured",
    label="A site or step is set up wrongly",
    advice="No edit helps. An engineer must correct the settings; then re-run.",
)
broken(
    "template_error",
    label="A template is broken",
    symptom="has|have a broken {field} template",
    advice="A lead or an engineer must correct the pipeline's template; then re-run.",
)
broken(
    "broken_layout",
    label="The site's layout spoils the page",
    advice="No edit helps. An engineer must correct the site's layout; then re-run.",
)
broken(
    "unsupported_page_type",
    label="The site has no such type of page",
    advice="An engineer must correct the pipeline or its source; then re-run.",
)
broken(
    "step_missing",
    label="A step is no longer installed",
    advice="An engineer must install the step or take it out of the pipeline; then re-run.",
)
broken(
    "pipeline_removed",
    label="The pipeline was removed",
    advice="Abandon the job, or ask an engineer to bring the pipeline back and re-run.",
)
broken(
    "unstorable_output",
    label="A step's result cannot be stored",
    advice="No edit helps. An engineer must correct the step; then re-run.",
)

unknown(
    "unknown_error",
    label="An unexpected error",
    advice="Look for anything unusual in the fields. If there is nothing, send this job's link "
    "to an engineer.",
)
register_code(
    "worker_lost",
    FailureType.CRASH,
    Handling.GUARDED,
    "The worker stopped in mid-step",
    "Re-run it. If the worker stops again, one of the fields may be the cause: send this job's "
    "link to an engineer.",
)
register_code(
    "undeclared_output",
    FailureType.SCOPE,
    Handling.REPAIR,
    "A step wrote a field that it did not declare",
    "Its result was thrown away. An engineer must add the field to the step's `writes`; "
    "then re-run.",
)
register_code(
    "action_not_allowed",
    FailureType.SCOPE,
    Handling.REPAIR,
    "A step would go beyond the job's assignment",
    "The step did not run. A lead can allow the action in the job's assignment, or an engineer in "
    "its pipeline; then re-run. Otherwise abandon the job.",
)
