"""The conditions of rules read truly, and in order."""

import pytest

import bellmap as bm


def test_thresholds_of_one_variable_are_listed_in_order():
    names = ["both"] * 4 + ["premium only"] * 15 + ["none"] * 12
    rows = [(n, action, n, 1, action == names[n]) for n in range(31) for action in set(names)]
    queue = bm.from_table([(*row[:4], float(row[4])) for row in rows], gamma=0.9)
    assert str(bm.rules(queue)) == "state <= 3: both\nstate 4-18: premium only\nstate >= 19: none"


def ring(labels, fixed):
    rows = [
        (state, action, following, 1, float((action == "fix") == (state in fixed)))
        for state, following in zip(labels, [*labels[1:], labels[0]], strict=True)
        for action in ("wait", "fix")
    ]
    return bm.from_table(rows, gamma=0.9)


@pytest.mark.parametrize(
    ("labels", "fixed", "wordings"),
    [
        (["0", "1", "2", "3", "4+"], ["4+"], ["state = 4+", "state is not 4+"]),
        (["500", "1,000", "1,500", "2,000"], ["2,000"], ["state = 2000", "state <= 1500"]),
        ([f"stock {n}" for n in range(9)], ["stock 0", "stock 1"], ["stock <= 1", "stock >= 2"]),
        (["1.1", "1.10", "1.2"], ["1.10"], ["state = 1.10", "state is not 1.10", "1.1 or 1.2"]),
    ],
)
def test_labels_of_text_give_rules_that_read_truly(labels, fixed, wordings):
    found = bm.rules(ring(labels, fixed))
    assert (found.loss, len(found)) == (0, 2)
    assert any(each in str(found) for each in wordings), str(found)
