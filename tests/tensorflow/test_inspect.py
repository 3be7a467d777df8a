"""`grapnel inspect`: the overview and --shapes."""

import pytest

from harness import TESTDATA, control_flow_v2, grapnel, grapnel_json, save_graph, tf


@pytest.fixture
def model(tmp_path):
    x = tf.placeholder(tf.float32, [None, 3], "x")
    weights = tf.Variable(tf.zeros([3, 5]), name="weights")

    def outer(rows):
        with control_flow_v2():
            return tf.while_loop(lambda r: r[0, 0] < 9, lambda r: r + 1, [rows], name="inner")

    y = tf.while_loop(lambda r: r[0, 0] < 9, outer, [x @ weights], name="outer")
    tf.shape(y, name="size")
    return save_graph(tf.get_default_graph().as_graph_def(), tmp_path / "model.pb")


def test_overview(model):
    overview = grapnel_json("inspect", model)
    assert overview["inputs"] == [
        {"name": "x:0", "op": "Placeholder", "type": "float32", "shape": [-1, 3]}
    ]
    assert {"name": "size:0", "op": "Shape", "type": "int32", "shape": [2]} in overview["outputs"]
    assert [(loop["kind"], loop["depth"]) for loop in overview["loops"]] == [
        ("While", 2),
        ("frame", 1),
    ]
    assert overview["ops"]["MatMul"] == 1
    assert overview["variable_elements"] == 15
    text = grapnel("inspect", model).stdout
    assert "x:0  float32[-1,3]  Placeholder" in text
    assert "Likely outputs:" in text


def test_named_fetches_and_feeds_are_the_ends(model):
    overview = grapnel_json("inspect", model, "--fetch=matmul", "--feed=zeros")
    assert [end["name"] for end in overview["inputs"]] == ["x:0", "zeros:0"]
    assert [(end["name"], end["shape"]) for end in overview["outputs"]] == [("matmul:0", [-1, 5])]


def test_shapes_and_values(model):
    listing = grapnel_json("inspect", model, "--shapes")
    assert listing["shapes"]["outer/Exit:0"] == [-1, 5]
    assert listing["values"]["size:0"] == [None, 5]
    assert any([-1, 5] in shapes.values() for shapes in listing["function_shapes"].values())
    assert "int32[2] = [?,5]" in grapnel("inspect", model, "--shapes").stdout


def test_a_recorded_shape_is_shown_apart_from_the_inferred_ones(tmp_path):
    tf.py_func(lambda: 0.0, [], tf.float32, name="y").set_shape([2, 3])
    path = save_graph(tf.get_default_graph().as_graph_def(add_shapes=True), tmp_path / "graph.pb")
    listing = grapnel_json("inspect", path, "--shapes")
    assert (listing["shapes"], listing["recorded_shapes"]) == ({"y:0": None}, {"y:0": [2, 3]})
    assert "float32[...], recorded as [2,3]" in grapnel("inspect", path, "--shapes").stdout


def test_a_hostile_name_stays_text(tmp_path):
    graph = tf.GraphDef()
    graph.node.add(name='a\x1b[2J\n"', op="Placeholder").attr["dtype"].type = 1
    path = save_graph(graph, tmp_path / "graph.pb")
    assert grapnel_json("inspect", path, "--shapes")["shapes"] == {'a\x1b[2J\n":0': None}
    for flags in ([], ["--shapes"]):
        assert "a\\x1b[2J" in grapnel("inspect", path, *flags).stdout


@pytest.mark.parametrize(
    "path", sorted(TESTDATA.glob("invalid/*/graph.pbtxt")), ids=lambda p: p.parent.name
)
def test_a_broken_graph_is_listed_too(path):
    assert grapnel_json("inspect", path, "--shapes")["shapes"]
