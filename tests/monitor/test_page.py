"""What the page shows and does, in Chromium."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline.protocol.status import Status
from support.stores import Base, island

LAND = "<img src=x onerror=alert(1)>"
MISSION = Mission.covering(
    Area(False, 179, -17, -179, -15), above=LAND, below="sea", price_per_mb=4
)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Boundary 1 has only the western sea, and boundary 2 the island on the antimeridian."""
    with Base(tmp_path_factory.mktemp("base"), MISSION) as base:
        base.survey(island, where=lambda x, y: x < 0.2)
        base.survey(island, where=lambda x, y: x > 0.2)
        base.hear("a", status=Status(1_000_000, 500_000, 100_000, 250_000, position=(0, 900)))
        yield base


def wait_for_version(page, version):
    expect(page.locator("canvas")).to_have_attribute("data-version", str(version))


def test_a_click_gives_the_class_and_names_stay_text(base, serve, visit):
    page = visit(serve(base))
    wait_for_version(page, 2)
    page.locator("canvas").click()
    expect(page.locator("#probe b")).to_have_text(LAND)
    expect(page.locator("#probe")).to_contain_text(re.compile(r"99% likely1[56]\.\d+°S 1(79|80)\."))
    expect(page.locator("#name-above")).to_have_text(LAND)
    assert page.locator("img").count() == 1
    page.locator("canvas").click(position={"x": 5, "y": 200})
    expect(page.locator("#probe b")).to_have_text("Not surveyed")


def test_the_map_and_its_history_work_by_keyboard(base, serve, visit):
    page = visit(serve(base))
    wait_for_version(page, 2)
    canvas, answer = page.locator("canvas"), page.locator("#probe b")
    for key in ["ArrowLeft"] * 3 + ["Enter"]:
        canvas.press(key)
    expect(answer).to_have_text("sea")
    scale = page.inner_text("#scale")
    for key in "++++":
        canvas.press(key)
    expect(page.locator("#scale")).not_to_have_text(scale)
    canvas.press("0")
    canvas.press("Enter")
    expect(answer).to_have_text(LAND)

    page.get_by_label("History").press("ArrowLeft")
    wait_for_version(page, 1)
    expect(answer).to_have_text("Not surveyed")
    page.get_by_role("button", name="Latest").press("Enter")
    wait_for_version(page, 2)


def test_dragging_moves_the_map_by_what_the_scale_bar_says(base, serve, visit):
    page = visit(serve(base))
    wait_for_version(page, 2)
    kilometres = float(page.inner_text("#scale").removesuffix(" km"))
    pixels = page.locator("#scale").bounding_box()["width"]
    page.mouse.move(400, 400)
    page.mouse.down()
    page.mouse.move(400, 400 + pixels, steps=4)
    page.mouse.up()
    page.locator("canvas").press("Enter")
    south = float(page.inner_text("#coordinates").partition("°S")[0])
    assert (16 - south) * 111.2 == pytest.approx(kilometres, rel=0.02)


def test_the_pages_projection_is_the_missions(base, serve, visit):
    world = np.array([(179.2, -16.9), (-179.1, -15.2), (170, 10)])
    script = """async ([mission, places]) => {
        const frame = new (await import("./page/frame.js")).Frame(mission);
        return places.map((place) => [frame.toCells(place), frame.toWorld(frame.toCells(place))]);
    }"""
    found = np.array(visit(serve(base)).evaluate(script, [vars(MISSION.frame), world.tolist()]))
    assert found[:, 0] == pytest.approx(MISSION.frame.to_cells(world))
    assert found[:, 1] == pytest.approx(world)


def test_on_a_phone_with_a_token_a_loss_shows_as_a_loss_and_downloads_work(base, serve, visit):
    token = "0123456789abcdef"
    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    page = visit(serve(base, token), http_credentials={"username": "", "password": token}, **phone)
    rows = page.locator("#verdicts tbody tr")
    expect(rows.locator(".gain")).to_have_text(["3.3× less", "2.2× less", "7.20 saved"])
    expect(rows.locator(".loss")).to_have_text(["4.0× more", "6.0× more", "5.00 lost"])
    page.locator("canvas").tap()
    expect(page.locator("#probe b")).to_have_text(LAND)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_text("Download", exact=True).tap()
    page.get_by_label("Polygons").select_option("95% sure")
    files = {}
    for link in page.locator("#downloads a").all():
        with page.expect_download(timeout=60_000) as started:
            link.tap()
        files[started.value.suggested_filename] = started.value.path().read_bytes()
    assert json.loads(files["boundary.geojson"])["features"][0]["properties"]["confidence"] == 0.95
    assert files["sites.csv"].count(b"\n") == 1601
    assert b"MULTIPOLYGON" in files["shapes.csv"] and files["map.png"].startswith(b"\x89PNG")


def test_a_thousand_nodes_sort_filter_and_page(tmp_path, serve, visit):
    with Base(tmp_path, MISSION) as base:
        for number in range(1000):
            status = Status(backlog=number * 7 % 1000, position=(number, -number))
            base.hear(f"n{number}", status=status, age=10_000 * (number == 500))
        page = visit(serve(base))
    names = page.locator("#nodes tbody th")
    expect(names.first).to_have_text("n500")
    assert names.count() == 50
    page.get_by_role("button", name="Backlog").click()
    expect(names.first).to_have_text("n857")
    page.get_by_role("button", name="Backlog").click()
    page.get_by_role("button", name="Next").click()
    expect(names.first).to_have_text("n150")
    page.get_by_label("Filter the nodes").fill("silent")
    expect(names).to_have_text(["n500"])
