"""Headless Chromium, for the tests of what sprof draws."""

import contextlib
import os

import pytest

from harness import need_program

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--window-size=1400,1400"]
PATIENCE = 120


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, suffix=""):
        self.driver.get("about:blank")
        self.driver.get_log("browser")
        self.driver.get(path.resolve().as_uri() + suffix)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0]).textContent", selector)

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait
        return WebDriverWait(self.driver, PATIENCE, 0.05).until(lambda _: condition())

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.driver, duration=0)

    def click(self, target):
        element = self.find(target) if isinstance(target, str) else target
        self.actions().move_to_element(element).click().perform()

    def type(self, keys):
        self.actions().send_keys(keys).perform()

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]


@contextlib.contextmanager
def chromium(folder):
    webdriver = pytest.importorskip("selenium.webdriver")
    from selenium.webdriver.chrome.service import Service
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    # Chromium does not start as root with its sandbox.
    for flag in FLAGS + [f"--user-data-dir={folder}"] + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    driver = webdriver.Chrome(service=Service(need_program("chromedriver")), options=options)
    try:
        yield Browser(driver)
    finally:
        driver.quit()
