"""Lets Selenium drive Firefox without geckodriver, which Debian 12 lacks.

Firefox's own protocol, Marionette, carries WebDriver's commands as JSON, each after its length.
"""

import json
import socket

# Selenium's name for each command that the tests use, and Marionette's.
COMMANDS = {
    "actions": "PerformActions", "get": "Navigate", "getCurrentUrl": "GetCurrentURL",
    "goBack": "Back", "goForward": "Forward", "refresh": "Refresh", "findElement": "FindElement",
    "getElementRect": "GetElementRect", "sendKeysToElement": "ElementSendKeys",
    "w3cExecuteScript": "ExecuteScript", "screenshot": "TakeScreenshot",
    "setWindowRect": "SetWindowRect", "newSession": "NewSession", "setTimeouts": "SetTimeouts",
}


class Marionette:
    """A command executor for selenium.webdriver.Remote."""

    def __init__(self, port, patience):
        with socket.create_connection(("127.0.0.1", port), patience) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()

    def receive(self):
        digits = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(digits)))

    def call(self, command, parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command}: {error['error']}: {error['message']}")
        return result

    def execute(self, command, parameters):
        given = {key: value for key, value in (parameters or {}).items()
                 if key not in ("sessionId", "capabilities")}
        result = self.call(f"WebDriver:{COMMANDS[command]}", given)
        return result if result and "value" in result else {"value": result}

    def close(self):
        self.stream.close()
