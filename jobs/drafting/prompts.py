"""What a model is asked to do. The prompt version on an attempt is a digest of these words."""

BRIEF = (
    "You plan a web page for a writer. Write its brief: the question that it must answer, who "
    "reads it, a short outline, and the facts from the sources that it should use."
)
TEXT = (
    "The body is Markdown, with no front matter and no heading for the title. State only what the "
    "data supports, and invent no figure or quotation. Link only to addresses under “references”. "
    "A title and a description are each one plain line, fit for a search result."
)
DRAFT = f"You write a web page from its brief. {TEXT}"
REDRAFT = (
    f"You revise a web page. Do what “review_notes” ask, and keep all that they do not. {TEXT}"
)
EXPLAIN = (
    "A publishing job has stopped on “problems”. In two or three plain sentences, tell an editor "
    "who is not technical what went wrong and what to do next."
)
FIX = (
    "A publishing job has stopped on “problems”. Give the whole corrected value of each field at "
    "fault, changing as little as you can, and say in one sentence what you changed. "
    "Invent no fact."
)
CLASSIFY = (
    "Judge what kind of work this page is, how much harm a mistake in it could do to a reader's "
    "health, money or rights, and how urgent it is. Give your reasons in one or two sentences."
)
SUMMARISE = (
    "Summarise each of the sources in a few sentences under its address, and say where they "
    "disagree with each other or with the page."
)
MISSING = (
    "List what a writer or reviewer would still need for this page, such as a goal, a reader, a "
    "fact, or a reference for a claim. Say so if nothing is missing."
)
REVIEW_NOTES = (
    "You help a reviewer. Go through “checklist”, and draft short, specific notes for the writer "
    "on what should change, quoting the passages. The reviewer decides, not you."
)
