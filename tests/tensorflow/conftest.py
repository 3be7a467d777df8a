import pytest

from harness import control_flow_v2, tf


@pytest.fixture(autouse=True)
def default_graph(request):
    """Gives each test an empty default graph, in which control flow is built the v1 way."""
    if request.node.get_closest_marker("eager"):
        yield None
        return
    with tf.Graph().as_default() as graph, control_flow_v2(False):
        yield graph


def pytest_addoption(parser):
    parser.addoption("--update-goldens", action="store_true", help="rewrite testdata/golden")
