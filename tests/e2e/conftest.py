import os

import pytest

pytest.register_assert_rewrite("support")

from support import cache  # noqa: E402 (after the line above, for readable failures)

# No test may write to the user's cache folder. One that needs such a folder names its own.
os.environ["XDG_CACHE_HOME"] = os.devnull


@pytest.fixture(scope="session")
def case():
    """case(NAME, version=22) is the folder that tests/cases/NAME.sh built. Do not write to it."""
    return cache.case


@pytest.fixture(scope="session")
def llvm_probes():
    """LLVM's own decoder: llvm_probes(MODE, FILE, input=None) returns what it prints."""
    return cache.reference_decoder()


@pytest.fixture(scope="session")
def lbrtrace():
    """The path of the branch tracer."""
    return cache.tool("lbrtrace", "lbrtrace.c")


@pytest.fixture(scope="session")
def fault():
    """fault(CALL, errno=N or signal=N) is the environment in which that libc call fails."""
    library = cache.tool("fault.so", "fault.c")
    return lambda call, errno=0, signal=0: {
        "LD_PRELOAD": str(library), "FAULT_CALL": call, "FAULT_ERRNO": str(int(errno)),
        "FAULT_SIGNAL": str(int(signal))}


def pytest_addoption(parser):
    parser.addoption("--one-of-each", action="store_true",
                     help="run each test function with one of its sets of parameters")


def pytest_collection_modifyitems(config, items):
    """A module that asks sanitized() tests more without a sanitizer, so it is kept whole."""
    if not config.getoption("--one-of-each"):
        return
    last = {item.function: item for item in items}
    kept, dropped = [], []
    for item in items:
        is_kept = last[item.function] is item or hasattr(item.module, "sanitized")
        (kept if is_kept else dropped).append(item)
    items[:] = kept
    config.hook.pytest_deselected(items=dropped)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skip would hide a hole."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure when CI is set: {report.longrepr}"
