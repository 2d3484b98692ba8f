# durable-ralph has Python load this into a check that runs unittest. It writes each test's outcome to a report.
import os
import sys


def report_tests(folder):
    import atexit
    import json
    import time
    import unittest

    outcomes = {}

    def watch(method, outcome):
        original = getattr(unittest.TextTestResult, method)

        def noting(result, test, *details):
            # A subtest is reported only if it fails. Its test then has no outcome of its own.
            if method != "addSubTest" or details[1] is not None:
                outcomes[test.id()] = outcome
            return original(result, test, *details)

        setattr(unittest.TextTestResult, method, noting)

    def write():
        # A module that cannot be imported, and a set-up that fails, are reported as tests of these forms.
        tests = [
            {"path": [name], "outcome": outcome, "isWhole": "_FailedTest" in name or name.startswith(("setUp", "tearDown"))}
            for name, outcome in outcomes.items()
        ]
        if tests:
            with open(os.path.join(folder, "unittest-%d-%d.json" % (time.time() * 1000, os.getpid())), "w") as file:
                json.dump({"tests": tests}, file)

    for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        watch(method, "failed")
    for method in ("addSkip", "addExpectedFailure"):
        watch(method, "skipped")
    watch("addSuccess", "passed")
    atexit.register(write)


def load_hidden_module():
    """Runs the sitecustomize that this file stands in front of, if there is one."""
    import importlib.machinery
    import importlib.util

    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


load_hidden_module()
if os.environ.get("RALPH_TEST_REPORTS"):
    report_tests(os.environ["RALPH_TEST_REPORTS"])
