"""Imports TensorFlow with the settings that it reads only once."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # oneDNN is what lets a CPU run NCHW kernels.

import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework import op_def_registry

tf.logging.set_verbosity(tf.logging.ERROR)

op_def = op_def_registry.get

__all__ = ["op_def", "saved_model_pb2", "tf"]
