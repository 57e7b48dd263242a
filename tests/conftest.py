"""Ends every run with a plain count."""


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput") or not reporter.stats:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, ())) for outcome in outcomes)

    print(f"{count('passed', 'xpassed')} passed, {count('failed', 'error')} failed, "
          f"{count('skipped', 'xfailed')} skipped")
