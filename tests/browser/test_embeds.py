"""An embed in a frame of any size. The window stands for the frame."""

import json
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from helpers import fetch

VIEW = "study=sweep&metric=loss&where.dataset=math&where.method=base"
TWO_MODELS = f"{VIEW}&where.model=large&where.model=small"
PAINTED = ".main-svg >> nth=0"


def resize(tab, width, height):
    tab.page.set_viewport_size({"width": width, "height": height})


def embed_of(url, view, on_board):
    if not on_board:
        return f"{url}embed?{view}"
    made = fetch(f"{url}api/boards", urlencode({"board_title": "B", "view": view}).encode())
    return f"{url}boards/{json.loads(made[1])['board']}/embed"


def lose_a_model(results):
    (results / "sweep.csv").write_text((results / "sweep.csv").read_text().replace("large,", "x,"))


def far_corner(tab):
    box = tab.page.locator(PAINTED).bounding_box()
    return box["x"] + box["width"], box["y"] + box["height"]


@pytest.mark.parametrize("on_board", [False, True])
def test_no_frame_shows_the_chart_without_its_warning(tab, serve, results, on_board):
    resize(tab, 340, 280)
    tab.open(embed_of(serve(results).url, TWO_MODELS, on_board))
    lose_a_model(results)
    warning = tab.page.locator(".warning")
    expect(warning).to_contain_text("no model “large”")
    expect(warning).to_be_in_viewport(ratio=1)
    box = warning.bounding_box()
    assert box["y"] + box["height"] <= tab.page.locator(PAINTED).bounding_box()["y"]


def test_a_new_warning_is_shown_to_a_reader_who_has_scrolled(tab, serve, results):
    resize(tab, 340, 120)
    tab.open(f"{serve(results).url}embed?{TWO_MODELS}")
    tab.page.evaluate("scrollTo(0, 100)")
    assert tab.page.evaluate("scrollY") == 100
    lose_a_model(results)
    expect(tab.page.locator(".warning")).to_be_in_viewport(ratio=1)


def test_a_short_frame_holds_the_warning_and_the_whole_chart(tab, serve, results):
    lose_a_model(results)
    tab.open(f"{serve(results).url}embed?{TWO_MODELS}")
    expect(tab.page.locator(".warning")).to_be_visible()
    for height in (280, 240):
        resize(tab, 340, height)
        tab.until(lambda height=height: far_corner(tab)[1] == pytest.approx(height, abs=1))


@pytest.mark.parametrize("on_board", [False, True])
def test_a_narrow_frame_shows_the_last_layer(tab, serve, results, on_board):
    page = tab.page
    resize(tab, 260, 600)
    tab.open(embed_of(serve(results).url, f"{VIEW}&where.model=large", on_board))
    tab.until(lambda: far_corner(tab)[0] <= 260)
    assert page.evaluate("document.documentElement.scrollWidth") == 260
    expect(page.locator(".too-wide")).to_be_hidden()

    # Pointing must allow for the scale, or it would report another layer's number.
    last = page.locator(".scatterlayer .trace:has(.js-line) .point").last
    expect(last).to_be_in_viewport(ratio=0.99)
    box = last.bounding_box()
    page.locator(".plot").evaluate(
        "(p) => p.on('plotly_hover', (e) => (window.at = e.points[0].x))"
    )
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    layer = page.locator(".plot").evaluate("(p) => Math.max(...p.data.flatMap((t) => t.x ?? []))")
    tab.until(lambda: page.evaluate("window.at") == layer)

    resize(tab, 160, 600)
    expect(page.locator(".too-wide")).to_be_in_viewport(ratio=1)
    assert page.locator(".plot").evaluate("(p) => (p.scrollLeft = 50, p.scrollLeft)") == 50
    resize(tab, 600, 600)
    expect(page.locator(".too-wide")).to_be_hidden()
    expect(page.locator(".plot")).to_have_css("transform", "none")


def test_an_embed_with_an_error_asks_as_often_as_any_other(tab, serve, results, tmp_path):
    page = tab.page
    shutil.move(results / "sweep.csv", tmp_path)
    page.add_init_script(
        """window.pauses = [];
        const later = setTimeout;
        window.setTimeout = (task, ms) =>
          (task.name === "follow" && pauses.push(ms), later(task, ms));"""
    )
    page.goto(f"{serve(results).url}embed?{VIEW}")
    alert = page.get_by_role("alert").element_handle()
    tab.until(lambda: page.evaluate("pauses.length") > 1)
    assert set(page.evaluate("pauses")) == {3000}
    assert alert.evaluate("(alert) => alert.isConnected")  # A screen reader says it once.
    shutil.move(tmp_path / "sweep.csv", results)
    expect(page.locator(".ytitle")).to_have_text("loss")
    tab.errors[:] = [error for error in tab.errors if "status of 404" not in error]
