"""The report, as a user works it in a browser."""

import pytest

import bellmap as bm
from tests.support.by_hand import exam
from tests.support.models import LARGE_LAKE, random_map, room
from tests.support.pages import fits_across, numbers_in, picture, place, shown_value
from tests.support.timed import RandomTimes

SUMS = ".action tfoot td:last-child"


def test_a_run_opens_on_its_result_and_explains_a_picked_state(open_report, folder):
    run = bm.learn(LARGE_LAKE, steps=200_000)
    page = open_report(run)
    assert (folder / "report.html").stat().st_size < 2_000_000
    assert bm.verdict(bm.audit(LARGE_LAKE, run))[1:] in page.locator("h1").inner_text()
    assert "200,000 steps" in page.locator("#caption").inner_text()
    assert page.locator("#optimal-board").is_visible()

    page.mouse.click(*place(page, 6, 7, (8, 8)))
    assert run.value(55) == shown_value(page, 55)
    assert run.Q[55] == numbers_in(page, ".action .q")
    backups = [
        sum(p * (r + 0.99 * run.value(s)) for p, s, r, _ in LARGE_LAKE.outcomes(55, a))
        for a in range(4)
    ]
    assert backups == numbers_in(page, SUMS)
    assert page.locator("#path").inner_text().endswith("55 → 63")
    page.keyboard.press("ArrowUp")
    assert run.value(47) == shown_value(page, 47)


def test_every_layer_draws_something_else(open_report):
    page = open_report(bm.learn(LARGE_LAKE, steps=100_000))
    pictures = [picture(page)]
    for name in ("Wrong actions", "Numbers", "Arrows", "Path"):
        page.get_by_label(name, exact=True).uncheck()
        pictures.append(picture(page))
    for name in ("Q-values", "Visits", "Error"):
        page.get_by_role("button", name=name).click()
        pictures.append(picture(page))
    assert len(set(pictures)) == 8


def test_the_slider_and_play_move_through_the_sweeps(open_report):
    page = open_report(bm.solve(room(), "value-iteration"))
    slider, cursor = page.locator("#moment"), page.locator(".cursor").first
    at_the_end, box = float(cursor.get_attribute("x1")), slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] - 5, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + box["height"] / 2, steps=5)
    page.mouse.up()
    assert shown_value(page, "(0,0)") == 0
    slider.press("ArrowRight")
    slider.press("ArrowRight")
    assert (shown_value(page, "(0,0)"), page.locator("#caption").inner_text()) == (
        -1.9,
        "sweep 2 of value-iteration",
    )
    assert float(cursor.get_attribute("x1")) < at_the_end
    page.locator("#play").click()
    page.get_by_text("sweep 5 of").wait_for()
    assert shown_value(page, "(0,0)") == 4.58


@pytest.mark.parametrize(
    "mdp", [bm.load("inventory"), bm.load("forest", average=True)], ids=["horizon", "average"]
)
def test_the_sums_give_the_q_values_under_other_objectives(open_report, mdp):
    best = bm.solve(mdp)
    assert best.Q[0] == numbers_in(open_report(best), SUMS)


@pytest.mark.parametrize("in_continuous_time", [False, True])
@pytest.mark.parametrize("objective", [{"gamma": 0.9}, {"average": True}])
def test_the_sums_give_the_q_values_if_steps_take_time(open_report, in_continuous_time, objective):
    best = bm.solve(RandomTimes(0, in_continuous_time=in_continuous_time).model(**objective))
    assert best.Q[0] == numbers_in(open_report(best), SUMS)


def test_a_click_on_a_plan_explains_that_state_at_that_stage(open_report):
    best = bm.solve(exam())
    page = open_report(best)
    page.locator("#stages").get_by_text("tutor").nth(1).click()
    assert best.value(1, stage=3) == shown_value(page, 1)
    q_values = [best.q_value(1, action, stage=3) for action in ("sit", "rest", "tutor")]
    assert q_values == numbers_in(page, SUMS)
    page.locator("#moment").fill("0")
    assert "no such state at this stage" in page.locator("#explanation").inner_text()


def test_a_table_sorts_searches_and_keeps_labels_as_text(open_report):
    tricky = "</script><b>x"
    rows = [(f"s{n}", "<img src=a>", tricky, 1, n) for n in range(60)] + [
        (tricky, "${x}", tricky, 1, -1)
    ]
    page = open_report(bm.solve(bm.from_table(rows, gamma=0.5).replace(name="</title><i>")))
    first = page.locator("#listing tbody tr").first
    page.get_by_role("button", name="value").click()
    assert first.locator("td").all_inner_texts()[:3] == [tricky, "${x}", "-2"]
    page.locator("#search").fill("S42")
    first.press("Enter")
    assert shown_value(page, "s42") == 41
    assert (page.locator("img, #heading i").count(), page.title().startswith("</title><i>")) == (
        0,
        True,
    )


def test_a_comparison(open_report):
    found = bm.compare(room(), [bm.QLearning(), bm.Sarsa()], seeds=3, steps=400)
    page = open_report(found)
    page.locator("#moment").fill("10")
    readings = page.locator(".key").first.locator("b").all_inner_texts()
    assert list(map(float, readings)) == pytest.approx(
        [row.curve[0][10] for row in found.summary], rel=1e-3
    )
    assert page.locator("#listing tbody tr").count() == 2


def test_a_large_map_stays_small_and_can_be_picked(open_report, folder):
    best = bm.solve(bm.gridworld(random_map(200, 0), slip=0.2, step_reward=-1))
    page = open_report(best)
    assert (folder / "report.html").stat().st_size < 8_000_000
    page.locator("#board").press("ArrowRight")
    assert best.value((0, 1)) == shown_value(page, "(0,1)")


def test_phone_width_and_themes(open_report):
    page = open_report(
        bm.learn(LARGE_LAKE, steps=1000),
        viewport={"width": 360, "height": 700},
        color_scheme="dark",
    )
    background = "getComputedStyle(document.body).backgroundColor"
    assert (fits_across(page), page.evaluate(background)) == (True, "rgb(16, 19, 24)")
    page.locator("#theme").click()
    assert page.evaluate(background) == "rgb(245, 246, 248)"


def test_a_notebook_shows_it_in_a_frame(visit, folder):
    (folder / "cell.html").write_text(
        f'<meta charset="utf-8">{bm.report(bm.solve(room()))._repr_html_()}', "utf-8"
    )
    frame = visit((folder / "cell.html").as_uri()).frame_locator("iframe")
    assert frame.locator("#value b").inner_text() == "4.58"


def test_the_page_has_the_terminals_tables(open_report):
    mdp = bm.from_table([("s", "good", "s", 1, 1), ("s", "bad", "s", 1, 0)], horizon=3)
    page = open_report(bm.audit(mdp, policy={"s": {"good": 0.7, "bad": 0.3}}))
    cells = page.locator("#tables td").all_inner_texts()
    assert cells[2:] == ["good 70%, bad 30%", "good", "0.3", "0.9"]
    assert "good 70%, bad 30%" in page.locator("#listing").inner_text()


def test_a_simulation(open_report):
    played = bm.simulate(room(slip=0.2), "uniform")
    page = open_report(played)
    assert bm.verdict(played)[1:] in page.locator("h1").inner_text()
    assert (page.locator("#listing tbody tr").count(), page.locator("polyline").count()) == (7, 1)


def test_an_estimate_is_listed_beside_the_true_values(open_report):
    page = open_report(bm.estimate(bm.load("random-walk"), "uniform", episodes=200))
    headings = page.locator("#listing th").all_inner_texts()
    assert headings[:3] == ["state", "estimated value", "true value"]
    assert "the true value is 0.5" in page.locator("#value").inner_text()
    assert page.locator(".action").count() == 0
