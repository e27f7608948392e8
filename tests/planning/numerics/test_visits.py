"""The visits of a large chain satisfy its equations."""

import numpy as np
import pytest

import bellmap as bm


@pytest.mark.parametrize(("height", "width"), [(75, 75), (8, 3000)], ids=["BiCGSTAB", "LU"])
@pytest.mark.parametrize("goal", ["G", "."])
def test_the_shares_of_a_field_too_large_for_elimination(height, width, goal):
    """A walk spreads over a square in few enough steps for BiCGSTAB, but not along a strip."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    rows = ["S" + "." * (width - 1), *["." * width] * (height - 2), "." * (width - 1) + goal]
    field = bm.gridworld(rows, slip=0.3, step_reward=-1)
    story = bm.explain(field, "uniform")
    # Without a goal the moves are symmetric, so that every cell has the same share.
    visits = np.ones(field.n_states)
    if goal == "G":
        moves = story.transition_matrix()[:-1, :-1]
        visits[:-1] = spsolve((eye_array(field.n_states - 1) - moves.T).tocsc(), field.start[:-1])
        visits[-1] = 0
    assert story.shares == pytest.approx(visits / visits.sum(), abs=1e-9)


def test_a_large_chain_that_mixes_fast():
    from scipy import sparse

    n, draw = 6000, np.random.default_rng(0)
    P = sparse.csr_array(
        (np.full(5 * n, 0.2), draw.integers(n, size=5 * n), np.arange(0, 5 * n + 1, 5))
    )
    shares = bm.explain(bm.from_pairs(P, np.zeros(n), np.arange(n), start=0, gamma=0.9)).shares
    assert shares.sum() == pytest.approx(1)
    assert np.abs(shares @ P - shares).sum() < 1e-10
