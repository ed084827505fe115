"""The HTML leaderboard, in a real browser."""

import shutil
from contextlib import contextmanager

import pytest

import suite
from tests.suite.report.commands import board
from tests.suite.report.synthetic import AWKWARD, CPU, write_awkward, write_run, write_seeds, write_varied

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FLAGSHIP = "cnn-transformer + dgcnn + bica"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*FLAGS, "--disable-sync"])


@contextmanager
def opened(browser, results, *options, **screen):
    """The page, which must raise no error, open no alert and request nothing but itself."""
    board(results, "--out", file := results / "board.html", *options)
    page, problems = browser.new_page(offline=True, **screen), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda request: request.url.startswith(file.as_uri()) or problems.append(request))
    page.goto(file.as_uri())
    yield page
    page.close()
    assert not problems


def press(page, name):
    page.get_by_role("button", name=name).first.dispatch_event("click")


def names(page):
    return page.locator("td.model button").all_text_contents()


def test_sorting_filtering_charts_and_details(browser, tmp_path):
    rows = suite.leaderboard(write_varied(tmp_path), split="angle:9")
    with opened(browser, tmp_path, "--papers") as page:
        assert names(page) == [row["name"] for row in rows]
        shown = page.text_content(".board")
        for words in ("95.0 ± 0.8", "2≈", "conformer↑", "6.00*", "1.00 k+", "70.0", "accumulates", CPU):
            assert words in shown
        press(page, "Latency ms")
        assert names(page) == ["cnn", "conformer", "dgcnn:k=16", FLAGSHIP]
        press(page, "Latency ms")
        assert names(page)[0] == FLAGSHIP

        for axis in ("Latency", "FLOPs"):  # dgcnn is beaten in latency, and its FLOPs are incomplete
            press(page, axis)
            kinds = page.eval_on_selector_all(".optimal", "dots => dots.map(dot => dot.style.color)")
            assert kinds == ["var(--HRRP)", "var(--HRRP)", "var(--Fused)"]
        assert (page.locator(".dot").count(), page.locator("#splits circle").count()) == (4, 8)

        page.fill("#search", "DGCNN")
        assert names(page) == [FLAGSHIP, "dgcnn:k=16"] and page.locator(".dot").count() == 2
        page.check("text=Tied with the best")
        assert names(page) == [FLAGSHIP]

        page.click("td.model")
        assert page.text_content("dialog pre") == rows[0]["command"]
        counts = page.locator(".confusion td[style]").all_text_contents()
        assert counts == [str(count) for line in rows[0]["confusion"] for count in line]
        assert page.locator("dialog path").count() == 3 * 3 + 1  # three curves a seed, and one of stress
        page.keyboard.press("Escape")

        press(page, "By split")
        assert "65.0 ± 0.8" in page.text_content("#table")
        press(page, "Papers")
        assert "from other data" in page.text_content("#table")
        assert not page.locator("select, #search, #filters, #choices, figure").filter(visible=True).count()


def test_awkward_names_stay_text_on_a_dark_phone(browser, tmp_path):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    with opened(browser, write_awkward(tmp_path), "--recall", **phone) as page:
        assert names(page) == AWKWARD
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.get_attribute("html", "class") == "dark"
        page.click("td.model >> nth=1")
        assert page.text_content("dialog h2") == AWKWARD[1]
        assert page.locator(".classes b").all_text_contents() == AWKWARD
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_many_classes_leave_the_latency_in_sight(browser, tmp_path):
    write_run(tmp_path, "cnn-transformer", "dgcnn", "bica", classes=[f"vehicle{n}" for n in range(20)])
    with opened(browser, tmp_path, "--recall", viewport={"width": 1280, "height": 800}) as page:
        box = page.get_by_role("button", name="Latency ms").bounding_box()
        assert box["x"] + box["width"] < 1280 < page.locator("#table table").bounding_box()["width"]


def test_a_long_board_of_untimed_classical_models_is_drawn_a_page_at_a_time(browser, tmp_path):
    for size in range(120):
        write_run(tmp_path, f"template:k={size}", device=None, epochs=0, params=0)
    with opened(browser, tmp_path) as page:
        assert len(names(page)) == 100
        press(page, "Show more")
        assert len(names(page)) == 120
        press(page, "Latency")
        assert "No model shown has a figure" in page.text_content("#tradeoff")
        press(page, "template")
        assert "no epochs" in page.text_content("dialog")


SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 800}}
on_each_screen = pytest.mark.parametrize("viewport", SCREENS.values(), ids=SCREENS)


@on_each_screen
def test_a_link_holds_the_whole_view(browser, tmp_path, viewport):
    with opened(browser, write_varied(tmp_path), viewport=viewport) as page:
        first, plain = page.url, page.inner_html("main")
        for name in ("angle:180", "FLOPs", "By split", "F1", "HRRP"):
            press(page, name)
        page.fill("#search", "c")
        page.click("th >> text=angle:9")
        page.click("th >> text=angle:9")
        page.click("td >> text=conformer")
        link, view, details = page.url, page.inner_html("main"), page.inner_text("dialog")
        assert names(page) == ["cnn", "conformer"] and "split angle:180" in details
        page.reload()
        assert (page.inner_html("main"), page.inner_text("dialog"), page.input_value("#search")) == (
            view,
            details,
            "c",
        )
        for address, expected in ((f"{first}#view=x&metric=constructor&limit=y&row=z", plain), (link, view)):
            page.goto(address)  # as when it is pasted: the page is not loaded again
            page.wait_for_function(
                "open => document.querySelector('dialog').open === open", arg=address == link
            )
            assert page.inner_html("main") == expected


@on_each_screen
@pytest.mark.parametrize("count", [3, 12, 40])
def test_all_of_a_confusion_matrix_can_be_read(browser, tmp_path, viewport, count):
    classes = [f"a long class name {n}" for n in range(count)]
    write_run(tmp_path, classes=classes, views=1500 * count)
    (row,) = suite.leaderboard(tmp_path)
    with opened(browser, tmp_path, viewport=viewport) as page:
        page.click("td.model")
        section = page.locator("dialog section").first
        text = section.inner_text()
        assert all(name in text for name in classes)
        assert all(str(n) in text for line in row["confusion"] for n in line if n)
        cut = "e => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth"
        assert not section.evaluate(f"s => [s, ...s.querySelectorAll('table, th, td, li')].some({cut})")


def test_highlights_and_protocols(browser, tmp_path):
    for split in ("angle:9", "angle:90"):
        write_seeds(tmp_path, "cnn", split=split, accuracy=0.8)
        write_seeds(tmp_path, "template", split=split, accuracy=0.79, params=0)
        write_seeds(tmp_path, "rnn", split=split, accuracy=0.9, overrides={"epochs": 99})
    with opened(browser, tmp_path) as page:
        press(page, "angle:90")
        assert "template" in page.get_by_role("button", name="Smallest tied").inner_text()
        assert "80.0%" in page.get_by_role("button", name="Most accurate under this protocol").inner_text()
        press(page, "Higher under another protocol")
        assert names(page) == ["rnn"] and "Higher" not in page.text_content("#highlights")
        page.select_option("[data-key=protocol]", "quick")
        assert (
            page.get_attribute("text=angle:90 >> nth=0", "aria-pressed") == "true" and len(names(page)) == 2
        )


def test_splits_that_were_not_run(browser, tmp_path):
    for split in ("angle:9", "angle:45", "angle:90"):
        write_run(tmp_path, "cnn", split=split)
    for split in ("angle:9", "angle:90"):
        write_run(tmp_path, "rnn", split=split, accuracy=0.5)
    with opened(browser, tmp_path, "--pivot") as page:
        paths = page.eval_on_selector_all(
            "#splits path", "paths => paths.map(path => path.getAttribute('d'))"
        )
        assert sorted(path.count("L") for path in paths) == [0, 2]
        cells = page.locator("tr", has_text="rnn").locator("td")
        cells.nth(3).click()
        assert not page.is_visible("dialog")
        cells.nth(4).click()
        assert "split angle:90" in page.inner_text("dialog")


@on_each_screen
def test_by_keyboard_and_the_details_stay_open(browser, tmp_path, viewport):
    with opened(browser, write_varied(tmp_path), viewport=viewport) as page:
        for typed in ("dgcnn+bica", "point-HRRP-net"):
            page.fill("#search", "")
            page.keyboard.type(typed)
            assert names(page) == [FLAGSHIP]
        focused = "document.activeElement.textContent"
        assert any(page.keyboard.press("Tab") or page.evaluate(focused) == FLAGSHIP for _ in range(30))
        page.keyboard.press("Enter")
        box = page.locator("dialog").bounding_box()
        page.mouse.click(box["x"] + 0.5, box["y"] + 200)  # on its border
        page.mouse.move(box["x"] + 50, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(2, 2)
        page.mouse.up()
        assert page.is_visible("dialog")
        page.keyboard.press("Escape")
        assert not page.is_visible("dialog") and page.evaluate(focused) == FLAGSHIP
        page.keyboard.press("Enter")
        page.mouse.click(2, 2)
        assert not page.is_visible("dialog")


def test_a_newcomer_is_told_of_the_board_beside_its_table(browser, tmp_path):
    with opened(browser, write_varied(tmp_path)) as page:
        about, above, table = (
            page.inner_text("#about"),
            *(page.locator(x).bounding_box() for x in ("#about", "#table")),
        )
        assert all(words in about for words in ("cone", "blocks", "40 epochs", "≈", "↑"))
        assert page.locator("#about a").count() and abs(above["y"] + above["height"] - table["y"]) < 2
