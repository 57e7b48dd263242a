"""Opens the HTML page in a browser, and reads and works its parts."""

from pathlib import Path

from harness import sprof

FRAME_HEIGHT = 18


def wait_for_page(browser):
    browser.wait(lambda: "Loading" not in browser.text("#summary"))
    assert "could not" not in browser.text("#summary")


def show_page(browser, *arguments, address=""):
    sprof("export", "--format", "html", "-o", "page.html", *arguments)
    browser.open(Path("page.html"), address)
    wait_for_page(browser)


def table(browser, name):
    return browser.run("return [...document.querySelectorAll(arguments[0])]"
                       ".map((row) => [...row.cells].map((cell) => cell.textContent))",
                       f"#{name} tbody tr")


def children(browser):
    return {name: share for share, _, name, _ in table(browser, "functions")}


def point(actions, canvas, across, y):
    """Moves to a share of the width of a canvas, and y pixels below its top."""
    size = canvas.rect
    return actions.move_to_element_with_offset(canvas, round(size["width"] * (across - 0.5)),
                                               round(y - size["height"] / 2))


def at_frame(browser, across, depth):
    return point(browser.actions(), browser.find("#flame canvas"), across,
                 (depth + 0.5) * FRAME_HEIGHT)


def tooltip(browser, across, depth):
    at_frame(browser, across, depth).perform()
    return browser.run("return [...document.querySelector('#tooltip').children]"
                       ".map((line) => line.textContent).filter(Boolean)")


def drag(browser, start, end):
    canvas = browser.find("#timeline")
    point(point(browser.actions(), canvas, start, 20).click_and_hold(), canvas, end,
          20).release().perform()
    browser.wait(lambda: "100.00%" not in browser.text("#selection"))


def choose_threads(browser, text):
    browser.run("const menu = document.querySelector('#thread');"
                "menu.selectedIndex = [...menu.options].findIndex((o) => o.text === arguments[0]);"
                "menu.dispatchEvent(new Event('change'))", text)
