from jobs.content.blame import Hand, Origin, Passages, revised, written

FIRST, SECOND = Hand(1, 1, Origin.EDIT, "body"), Hand(2, 2, Origin.EDIT, "body")


def test_a_word_gains_few_marks_however_often_it_was_moved():
    old = written("start " + "again " * 300 + "middle " * 400, FIRST)
    new = revised(old, "middle " * 400 + "again " * 300 + "end", SECOND, Passages())

    assert max(len(word.marks) for word in new) < 5
    assert all(FIRST in {mark.hand for mark in word.marks} for word in new[:-1])
