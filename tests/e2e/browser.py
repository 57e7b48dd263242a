"""Headless Chromium and Firefox, for the tests of what sprof draws."""

import contextlib
import json
import os
import signal
import subprocess

import pytest

from harness import need_program
from marionette import Marionette
from recording import wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage"]
# Firefox chooses a free port on loopback, and can reach no host.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
               "network.trr.mode": 5, "general.smoothScroll": False,
               "dom.ipc.processPrelaunch.enabled": False, "fission.autostart": False,
               "browser.newtabpage.enabled": False, "browser.startup.page": 0}
PATIENCE = 120
WINDOW = (1400, 1400)

BACKSPACE, TAB, ENTER, SHIFT, CONTROL, ESCAPE = "\ue003\ue004\ue007\ue008\ue009\ue00c"
END, HOME, LEFT, UP, RIGHT, DOWN = "\ue010\ue011\ue012\ue013\ue014\ue015"


class Browser:
    def __init__(self, driver):
        self.driver = driver
        driver.set_script_timeout(PATIENCE)

    def open(self, path, suffix=""):
        self.driver.get("about:blank")
        self.errors()
        self.driver.get(path.resolve().as_uri() + suffix)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0]).textContent", selector)

    def shows(self, selector):
        return self.run("return document.querySelector(arguments[0]).checkVisibility()", selector)

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait
        return WebDriverWait(self.driver, PATIENCE, 0.02).until(lambda _: condition())

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.driver, duration=0)

    def click(self, target):
        element = self.find(target) if isinstance(target, str) else target
        self.run("arguments[0].scrollIntoView({block: 'nearest'})", element)
        self.actions().move_to_element(element).click().perform()

    def type(self, keys, held=None):
        actions = self.actions()
        if held:
            actions.key_down(held).send_keys(keys).key_up(held).perform()
        else:
            actions.send_keys(keys).perform()

    def go(self, steps):
        """Goes back or forward within the page."""
        before = self.run("const before = location.href; history.go(arguments[0]); return before",
                          steps)
        self.wait(lambda: self.run("return location.href") != before)


class Chromium(Browser):
    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500})

    def set_scheme(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def errors(self):
        """Those of scripts, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]


class Firefox(Browser):
    def run_privileged(self, script, *arguments):
        self.driver.command_executor.call("Marionette:SetContext", {"value": "chrome"})
        try:
            return self.run(script, *arguments)
        finally:
            self.driver.command_executor.call("Marionette:SetContext", {"value": "content"})

    def resize(self, width, height):
        """Sizes the tab and not the window, which cannot be as narrow as a phone."""
        self.run_privileged("const {style} = gBrowser.selectedBrowser;"
                            "style.minWidth = style.maxWidth = `${arguments[0]}px`;"
                            "style.minHeight = style.maxHeight = `${arguments[1]}px`",
                            width, height)
        self.wait(lambda: self.run("return [innerWidth, innerHeight]") == [width, height])

    def set_scheme(self, scheme):
        self.run_privileged("Services.prefs.setIntPref("
                            "'layout.css.prefers-color-scheme.content-override', arguments[0])",
                            int(scheme == "light"))
        self.wait(lambda: self.run("return matchMedia(arguments[0]).matches",
                                   f"(prefers-color-scheme: {scheme})"))

    def errors(self):
        return self.run_privileged(
            "const all = Services.console.getMessageArray(); Services.console.reset();"
            "return all.filter((m) => m instanceof Ci.nsIScriptError && !m.flags &&"
            "                  m.sourceName.startsWith('file:')).map(String)")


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
        browser = Chromium(driver)
        browser.resize(*WINDOW)
        yield browser
    finally:
        driver.quit()


@contextlib.contextmanager
def firefox(folder):
    webdriver = pytest.importorskip("selenium.webdriver")
    (folder / "user.js").write_text("".join(
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
    port = folder / "MarionetteActivePort"
    environment = dict(os.environ, HOME=str(folder), MOZ_REMOTE_ALLOW_SYSTEM_ACCESS="1",
                       MOZ_HEADLESS_WIDTH="1600", MOZ_HEADLESS_HEIGHT="1600")
    process = subprocess.Popen(
        [need_program("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile",
         folder], env=environment, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        number = int(wait_until(lambda: port.exists() and port.read_text().strip()))
        with contextlib.closing(Marionette(number, PATIENCE)) as connection:
            driver = webdriver.Remote(connection, options=webdriver.FirefoxOptions(),
                                      file_detector=webdriver.remote.file_detector
                                      .UselessFileDetector())
            driver.set_window_size(1600, 1600)
            browser = Firefox(driver)
            browser.resize(*WINDOW)
            yield browser
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


BROWSERS = {"chromium": chromium, "firefox": firefox}
