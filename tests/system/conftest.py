import os

import pytest

from support import package, perfetto, samples
from support.run import MODULE_TIMEOUT, Ctffs


@pytest.fixture
def ctffs(tmp_path_factory):
    runner = Ctffs(tmp_path_factory.mktemp("ctffs"))
    yield runner
    runner.close()


@pytest.fixture(scope="module")
def shared_ctffs(tmp_path_factory):
    """For fixtures that keep one mount for a whole module."""
    runner = Ctffs(tmp_path_factory.mktemp("ctffs"), mount_timeout=MODULE_TIMEOUT)
    yield runner
    runner.close()


@pytest.fixture(params=[1, 2], ids=["ctf1", "ctf2"])
def ctf(request):
    return request.param


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The README's synthetic trace. Tests must not change it."""
    return samples.make_trace(tmp_path_factory.mktemp("example") / "trace")


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """A synthetic trace with several index units in each stream. Tests must not change it."""
    directory = tmp_path_factory.mktemp("large") / "trace"
    return samples.make_trace(directory, "--size", "8M", "--cpus", 3)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A directory in which pip has installed the Python package."""
    return package.install(tmp_path_factory.mktemp("pip"))


@pytest.fixture(scope="module")
def viewer():
    """Perfetto's trace processor. Its time limit would not last a session with sanitizers."""
    with perfetto.trace_processor() as processor:
        yield processor


def forbid_skips():
    """CI has everything that the tests need, so there a skip hides a fault."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"skipped under CI: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    yield from forbid_skips()


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    yield from forbid_skips()
