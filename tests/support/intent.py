"""What people meant a page to say. It knows the promises, and nothing of how Mendery keeps them."""

from copy import deepcopy
from dataclasses import dataclass, field

FIELDS = ("title", "body", "author")


@dataclass
class Values:
    source: dict = field(default_factory=dict)
    edits: dict = field(default_factory=dict)
    hidden: str = ""

    @property
    def words(self):
        return {name: self.edits.get(name, self.source.get(name)) for name in FIELDS}


@dataclass
class Intent:
    accepted: Values = field(default_factory=Values)
    working: Values = field(default_factory=Values)
    row: dict = field(default_factory=dict)
    """As it was last imported."""
    aside: dict = field(default_factory=dict)
    """For each abandoned job, its source's changes and its edits. None stands for a reset."""
    published: dict = field(default_factory=dict)
    """The words of each revision that readers were meant to get, in order."""

    @property
    def has_pending_work(self):
        return self.working != self.accepted

    @property
    def live(self):
        return next(reversed(self.published.values()), None)

    @property
    def ever_published(self):
        return {word for words in self.published.values() for word in words.values()}

    def import_words(self, words):
        self.row |= words
        self.working.source |= words

    def hide(self, how):
        self.working.hidden = self.accepted.hidden = how

    def accept(self):
        self.accepted = deepcopy(self.working)

    def set_aside(self, job):
        now, then = self.working, self.accepted
        self.aside[job] = Values(_changed(then.source, now.source), _changed(then.edits, now.edits))
        self.working = deepcopy(self.accepted)

    def pick_up(self, job, *, only_source=False):
        aside = self.aside[job]
        self.working.source |= {n: word for n, word in aside.source.items() if self.row[n] == word}
        aside.source = {}
        if not only_source:
            edits, aside.edits = self.working.edits | aside.edits, {}
            self.working.edits = {name: word for name, word in edits.items() if word}


def _changed(old, new):
    return {name: new.get(name) for name in {**old, **new} if old.get(name) != new.get(name)}
