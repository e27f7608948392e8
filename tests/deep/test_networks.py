"""The targets of the networks, against numbers worked by hand."""


def test_double_targets_pick_with_one_network_and_value_with_the_other(torch):
    from bellmap.deep.networks import td_targets

    numbers = [1.0], [0.5], [[0.0, 9.0]], [[8.0, 2.0]]
    assert td_targets(*map(torch.tensor, numbers)).tolist() == [2.0]
