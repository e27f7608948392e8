"""A log takes its costs from a price list."""

import pandas as pd
import pytest

import bellmap as bm

LOG = pd.DataFrame(
    [("new", "keep", "old"), ("old", "swap", "new")] * 20, columns=["state", "action", "next_state"]
)


def table(heading, *rows):
    return pd.DataFrame(rows, columns=heading.split(","))


def cost_when_new(log=LOG, **options):
    """With a cost of 1 and then one of 4, it is (1 + 4 / 2) / (1 - 1 / 4) = 4."""
    mdp = bm.from_log(log, gamma=0.5, **options)
    assert mdp.objective.minimize
    return bm.solve(mdp).value("new")


BY_PAIR = table("state,action,cost", ("new", "keep", 1), ("old", "swap", 4))
UNTRIED = table("state,action,cost", ("new", "swap", 9), ("ancient", "keep", 7), ("old", "sell", 2))


@pytest.mark.parametrize(
    "prices",
    [
        BY_PAIR,
        pd.concat([UNTRIED, BY_PAIR]),
        table("state,cost", ("new", 1), ("old", 4), ("ancient", 9)),
        table("action,cost", ("keep", 1), ("swap", 4), ("sell", 9)),
        table("state,next_state,cost", ("new", "old", 1), ("old", "new", 4), ("old", "old", 9)),
        table("cost,keep,swap,sell", ("new", 1, 9, 9), ("old", 9, 4, 9), ("ancient", 9, 9, 9)),
    ],
)
def test_prices_by_state_pair_or_outcome(folder, prices):
    prices.to_csv("prices.csv", index=False)
    with pd.ExcelWriter("book.xlsx") as book:
        prices.to_excel(book, sheet_name="Prices", index=False)
        LOG.to_excel(book, sheet_name="Log", index=False)
    assert cost_when_new(reward_table=prices) == pytest.approx(4)
    assert cost_when_new(reward_table="prices.csv") == pytest.approx(4)
    assert cost_when_new("book.xlsx", reward_table="Prices") == pytest.approx(4)
    in_order = LOG.drop(columns="next_state")
    advice = bm.improve(in_order, gamma=0.5, reward_table=prices)
    assert advice.current.estimate == pytest.approx(4)


def test_a_logged_pair_without_a_price_is_refused_unless_there_is_a_default():
    prices = pd.concat([UNTRIED, BY_PAIR[:1]])
    with pytest.raises(bm.ModelError, match="no cost is listed for state old action swap"):
        cost_when_new(reward_table=prices)
    assert cost_when_new(reward_table=prices, default_reward=4) == pytest.approx(4)
    with pytest.raises(bm.ModelError, match="swapp"):
        cost_when_new(reward_table=BY_PAIR.replace("swap", "swapp"), default_reward=0)
    with pytest.raises(bm.ModelError, match="--reward-table"):
        cost_when_new()


def test_a_price_list_in_the_words_of_the_log():
    log = LOG.rename(columns={"state": "Condition", "action": "Work"}).drop(columns="next_state")
    prices = BY_PAIR.set_axis(["Condition", "Work", "Fee"], axis=1)
    assert cost_when_new(log, reward_table=prices, reward_columns="cost=Fee") == pytest.approx(4)


def test_prices_beside_the_logs_own_revenue():
    mdp = bm.from_log(
        LOG.assign(revenue=5), gamma=0.5, reward_table=BY_PAIR, reward="revenue - cost"
    )
    assert bm.solve(mdp).value("new") == pytest.approx(10 - 4)


def test_the_price_of_a_terminal_state_is_not_lost():
    log = table("state,action,next_state", *[("new", "keep", "scrap")] * 5)
    options = {"reward_table": table("state,cost", ("new", 1), ("scrap", 6)), "terminal": "scrap"}
    with pytest.raises(bm.ModelError, match=r"terminal.rewards"):
        cost_when_new(log, **options)
    assert cost_when_new(log, terminal_rewards="once", **options) == pytest.approx(4)


@pytest.mark.parametrize("command", ["improve log.csv", "solve log.csv --log"])
def test_no_output_replaces_the_price_list(run_cli, folder, command):
    LOG.to_csv("log.csv", index=False)
    BY_PAIR.to_csv("prices.csv", index=False)
    words = f"{command} --gamma 0.5 --reward-table prices.csv -o"
    assert run_cli(f"{words} advice.csv")[0] == 0
    assert run_cli(f"{words} prices.csv")[0] == 2
    with pytest.raises(bm.BellmapError, match=r"prices\.csv"):
        bm.save(bm.improve("log.csv", gamma=0.5, reward_table="prices.csv"), "prices.csv")
    assert pd.read_csv("prices.csv").equals(BY_PAIR)


def workbook_of_frames(**sheets):
    with pd.ExcelWriter("book.xlsx") as book:
        for title, frame in sheets.items():
            frame.to_excel(book, sheet_name=title, index=False)
    return "book.xlsx"


@pytest.mark.parametrize("prices", [BY_PAIR, table("action,cost", ("keep", 1), ("swap", 4))])
@pytest.mark.parametrize(
    "options", [{}, {"sheet": "Log"}, {"reward_table": "Costs"}, {"reward_table": "book.xlsx"}]
)
def test_a_sheet_of_prices_beside_the_log_is_found(folder, prices, options):
    book = workbook_of_frames(Costs=prices, Log=LOG, Notes=table("remark", ("checked in May",)))
    assert cost_when_new(book, **options) == pytest.approx(4)


def test_other_sheets_do_not_add_to_a_log_that_has_its_amounts(folder):
    book = workbook_of_frames(Log=LOG.assign(cost=[1, 4] * 20), Costs=BY_PAIR)
    assert cost_when_new(book) == pytest.approx(4)


def test_a_workbook_without_prices_is_refused(folder):
    book = workbook_of_frames(Log=LOG, Notes=table("remark", ("checked in May",)), Costs=BY_PAIR)
    with pytest.raises(bm.ModelError, match="--reward-table"):
        cost_when_new(book, ignore="Costs")
