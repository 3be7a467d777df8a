"""Runs Grappler, TensorFlow's own optimizer, as the peer."""

import statistics
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tensorflow.core.protobuf import device_properties_pb2, rewriter_config_pb2
from tensorflow.python.grappler import cluster, tf_optimizer

from harness import TESTDATA, Case, load_graph, save_graph, tf


@dataclass
class Result:
    seconds: float
    output: Path


def _optimize(case: Case, repeats: int, budget: float) -> tuple[float, tf.GraphDef]:
    """OptimizeGraph alone. Fusion is off, so that both tools write portable ops."""
    meta = tf.MetaGraphDef(graph_def=load_graph(case.path))
    meta.collection_def["train_op"].node_list.value.extend(case.fetch + case.init)
    for name, feed in case.feeds.items():
        info = meta.signature_def["feeds"].inputs[name]
        info.name, info.dtype = name, tf.as_dtype(feed["dtype"]).as_datatype_enum
    config = tf.ConfigProto()
    options = config.graph_options.rewrite_options
    options.min_graph_nodes = -1
    options.remapping = rewriter_config_pb2.RewriterConfig.OFF
    options.fail_on_optimizer_errors = True
    device = device_properties_pb2.NamedDevice(name="/job:localhost/replica:0/task:0/device:CPU:0")
    device.properties.type = "CPU"
    device.properties.num_cores, device.properties.frequency = 60, 1000
    machine = cluster.Cluster(devices=[device])
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        graph = tf_optimizer.OptimizeGraph(config, meta, verbose=False, cluster=machine)
        times.append(time.perf_counter() - start)
    return statistics.median(times), graph


@cache
def _warm_up() -> None:
    _optimize(Case(TESTDATA / "layout/volume_unet"), 1, 1)


def measure(case: Case, output: Path, repeats: int = 1, budget: float = 1) -> Result:
    """The median time in a warm process. No run starts once `budget` seconds are spent."""
    _warm_up()
    seconds, graph = _optimize(case, repeats, budget)
    return Result(seconds, save_graph(graph, output))
