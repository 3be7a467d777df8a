"""The installed wheel. scripts/check-packages runs this outside the checkout."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import pytest

import grapnel

ROOT = Path(__file__).resolve().parents[2]
LOOP = ROOT / "testdata/control_flow/conv_loop/graph.pbtxt"
CYCLE = ROOT / "testdata/invalid/data_cycle/graph.pbtxt"
SCALED = b"""
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "k" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "Mul" input: ["x", "k"] attr { key: "T" value { type: DT_FLOAT } } }
"""


def python(*args, **options):
    done = subprocess.run([sys.executable, *args], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_gives_the_bytes_and_the_report_of_the_command(tmp_path):
    out, report = tmp_path / "out.pb", tmp_path / "report.json"
    flags = ["--fetch", "y", "--layout", "nchw", "--report", report]
    python("-m", "grapnel", "optimize", LOOP, "-o", out, *flags)
    for source in (LOOP, str(LOOP), LOOP.read_bytes(), bytearray(LOOP.read_bytes())):
        result = grapnel.optimize(source, fetch=["y"], layout="nchw")
        assert result.graph == out.read_bytes()
        assert result.report["after"] == json.loads(report.read_text())["after"]
    assert result.report["after"]["channels_first_convolutions"] > 0
    assert grapnel.__version__ == version("grapnel")


def test_keywords():
    result = grapnel.optimize(SCALED, fetch="y", set={"k": [1.5, 2]}, shape={"x": (None, 2)})
    changes = grapnel.diff(SCALED, result.graph)
    assert "float32[2](1.5, 2)" in changes.text and "shape[-1,2]" in changes.text
    assert grapnel.optimize(SCALED, passes=[]).report["passes"] == []


def test_has_a_keyword_for_each_flag_that_shapes_the_output():
    flags = set(re.findall(r"--([a-z][a-z-]+)", python("-m", "grapnel", "optimize", "-h").decode()))
    about_files = "help output report dump-dir check update compare tolerance inputs seed python"
    keywords = {name.replace("_", "-") for name in grapnel.optimize.__kwdefaults__}
    assert flags - {*about_files.split(), "time", "quiet"} == keywords


def test_errors():
    with pytest.raises(grapnel.InvalidGraphError, match="cycle") as refusal:
        grapnel.optimize(CYCLE)
    assert refusal.value.diagnostics[0]["code"] == "cycle"
    for source, keywords in [(b"\xff\xfe\x01", {}), ("absent.pb", {}), (LOOP, {"fetch": "no\x1b"})]:
        with pytest.raises(grapnel.Error):
            grapnel.optimize(source, **keywords)
    with pytest.raises(TypeError):
        grapnel.optimize(3)


def test_verify_and_diff():
    assert grapnel.verify(LOOP, fetch="y")
    assert not grapnel.verify(CYCLE).ok
    assert grapnel.verify(CYCLE).diagnostics[0]["code"] == "cycle"
    assert grapnel.diff(LOOP, LOOP.read_bytes()).equal
    assert grapnel.diff(SCALED, SCALED.replace(b"Mul", b"Sub")).report["changed"][0]["name"] == "y"


def test_threads():
    with ThreadPoolExecutor(4) as pool:
        graphs = pool.map(lambda _: grapnel.optimize(LOOP, layout="nchw").graph, range(8))
    assert len(set(graphs)) == 1


def test_each_bundled_library_has_its_licence():
    folder = Path(grapnel.__file__).parent
    licences = " ".join(path.name for path in (folder / "licenses").iterdir())
    libraries = {
        re.match("grapnel_(lib[a-z]+)", p.name)[1] for p in (folder / "libraries").iterdir()
    }
    assert "libprotobuf" in libraries
    assert all(name in licences for name in [*libraries, "nanobind", "Apache-2.0"])


def test_loads_none_of_the_system_copies():
    maps = python("-c", "import grapnel; print(open('/proc/self/maps').read())").decode()
    loaded = set(re.findall(r"/\S*lib(?:protobuf|absl|re2|leveldb|snappy|xxhash|toml)\S*", maps))
    assert loaded and all(Path(grapnel.__file__).parent in Path(p).parents for p in loaded)


@pytest.mark.parametrize("order", ["grapnel, tensorflow", "tensorflow, grapnel"])
def test_shares_a_process_with_tensorflow(order):
    program = f"""
import {order}
from google.protobuf import text_format
tf = tensorflow.compat.v1
tf.disable_eager_execution()
x = tf.placeholder(tf.float32, [2], name="x")
tf.identity(x * (tf.constant(2.0) + 1), name="y")
graph = tf.get_default_graph().as_graph_def()
result = grapnel.optimize(graph, fetch=["y"], watch="^x")
assert grapnel.diff(graph, text_format.MessageToString(graph).encode()).equal
assert "AddV2" not in result.report["after"]["ops"]
with tf.Graph().as_default(), tf.Session() as session:
    tf.import_graph_def(tf.GraphDef.FromString(result.graph), name="")
    print(session.run("y:0", {{"x:0": [1, 2]}}).tolist())
"""
    assert python("-c", program, env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"}) == b"[3.0, 6.0]\n"
