"""`--fewer-cases`, for a run that repeats the whole suite on a slower build."""

from itertools import groupby

import pytest

# Their cases are hostile inputs, each of which may reach code that no other does.
WHOLE_FOLDERS = {"importers", "safety"}


def pytest_addoption(parser):
    parser.addoption("--fewer-cases", action="store_true",
                     help="run only the first and last case of most tests that have several")


@pytest.hookimpl(trylast=True)  # after -k and -m
def pytest_collection_modifyitems(config, items):
    if not config.getoption("fewer_cases"):
        return
    left_out = []
    for _, group in groupby(items, lambda item: (item.path, item.originalname)):
        cases = list(group)
        if cases[0].path.parent.name not in WHOLE_FOLDERS:
            left_out += cases[1:-1]
    config.hook.pytest_deselected(items=left_out)
    unwanted = set(left_out)
    items[:] = [item for item in items if item not in unwanted]
