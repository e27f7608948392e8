"""A heading tells whether its amounts are paid for each event or for each unit of time."""

import pytest

from bellmap.parsing.periods import is_rate, split_period


@pytest.mark.parametrize(
    ("heading", "name", "period"),
    [
        ("cost_rate", "cost", "time"),
        ("Reward Rate", "Reward", "time"),
        ("rewardRate", "reward", "time"),
        ("costrate", "cost", "time"),
        ("rate of profit", "profit", "time"),
        ("Cost rate (EUR/h)", "Cost (EUR)", "hour"),
        ("cost_per_hour", "cost", "hour"),
        ("costPerDay", "cost", "day"),
        ("Cost (per week)", "Cost", "week"),
        ("cost per machine-hour", "cost", "hour"),
        ("cost per 24 hours", "cost", "hour"),
        ("cost per unit of time", "cost", "time"),
        ("cost/time", "cost", "time"),
        ("Hourly holding cost", "holding cost", "hour"),
        ("Cost per event", "Cost", "event"),
        ("cost per unit", "cost per unit", None),
        ("paper dues", "paper dues", None),
        ("corporate cost", "corporate cost", None),
        ("profit/loss", "profit/loss", None),
    ],
)
def test_a_heading_is_split_into_its_amount_and_its_period(heading, name, period):
    assert split_period(heading) == (name, period)


def test_only_a_rate_of_nothing_else_is_the_rate():
    assert all(map(is_rate, ["Rate", "rates", "rate per hour", "Transition rate (1/day)"]))
    assert not any(map(is_rate, ["cost rate", "Rate (%)", "discount_rate", "crate"]))
