"""Saves the examples' models, and graphs for the C++ tests: make_cases.py DIRECTORY

Constants named expected/... hold what Python's TensorFlow computed.
"""

import sys
from pathlib import Path

import make_models
import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
TYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
    complex64 complex128 float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz
    float8_e5m2fnuz int4 uint4"""
NEWER_TYPES = "int2 uint2 float4_e2m1fn"  # which libtensorflow 2.19 cannot load


def add_types(names):
    """Constants named values/TYPE, with every kind of bit pattern that is a finite number."""
    random = np.random.default_rng(0)
    for name in names.split():
        dtype = np.dtype(tf.as_dtype(name).as_numpy_dtype)
        bits = {"bool": 1, "int4": 4, "uint4": 4, "int2": 2, "uint2": 2, "float4_e2m1fn": 4}
        raw = random.integers(0, 1 << bits.get(name, 8), 4000 * dtype.itemsize, np.uint8)
        values = raw.view(dtype)
        with np.errstate(invalid="ignore"):
            values = values[np.isfinite(values.astype(np.complex128))][:3000].reshape(10, 300)
        evaluated = v1.Session().run(tf.constant(values, name=f"values/{name}"))
        tf.identity(v1.placeholder(name, None, f"in/{name}"), f"out/{name}")
        tf.constant(evaluated.astype(np.complex128), name=f"expected/{name}")


def add_runner_cases():
    a = v1.placeholder(tf.float32, None, "a")
    b = v1.placeholder(tf.float32, None, "b")
    tf.identity(a, "same_a")
    tf.identity(b, "same_b")
    tf.add(a, b, "sum")
    tf.multiply(a, 2, "doubled")
    tf.cast(a + b, tf.float64, "wide_sum")
    tf.boolean_mask(tf.reshape(a, [-1]), tf.reshape(a, [-1]) > 0, name="mask")
    tf.identity(v1.get_default_graph().get_tensor_by_name("mask/GatherV2:0"), "positives")
    tf.identity(tf.concat([b, a], 0), "appended")
    tf.split(a, 2, name="halves")
    tf.debugging.check_numerics(a + b, "100% " + "long " * 100 + "end", "checked_sum")
    tf.constant([1.0, 2.0], name="constant")

    tf.identity(v1.placeholder(tf.int32, [None, 2], "pairs"), "same_pairs")
    tf.identity(v1.placeholder(tf.float32, [], "scalar"), "same_scalar")
    tf.identity(v1.placeholder(tf.float32, [None, None], "matrix"), "same_matrix")
    tf.identity(v1.placeholder(tf.qint8, None, "quantized"), "same_quantized")

    # A delay of two runs, whose variables share the buffers that they were fed.
    newer, older = (v1.Variable([0.0, 0.0], use_resource=True) for _ in range(2))
    delayed = tf.identity(older.read_value(), "delayed")
    with tf.control_dependencies([delayed]):
        shifted = older.assign(newer.read_value(), read_value=False)
    with tf.control_dependencies([shifted]):
        tf.group(newer.assign(a, read_value=False), name="shift")
    tf.group(newer.initializer, older.initializer, name="initialize")

    text = v1.placeholder(tf.string, None, "text")
    tf.strings.length(text, name="lengths")
    text_variable = v1.Variable([""], shape=tf.TensorShape(None), use_resource=True)
    tf.group(text_variable.assign(text, read_value=False), name="keep_text")
    tf.add(text, "!", "exclaimed")
    tf.constant([["a", "é€"], ["", "😀xy"]], name="expected/text")


def save_graph(path, *builders):
    with tf.Graph().as_default() as graph:
        for build in builders:
            build()
    path.write_bytes(graph.as_graph_def().SerializeToString())


def compute_wide_output(x):
    """For the benchmark: 1 MiB of output for each row, from one cheap op."""
    return {"y": x[:, :, None] + tf.range(512.0)}


def main(directory):
    make_models.save_dense(directory / "dense")
    make_models.save_echo(directory / "echo")
    make_models.save_model(tf.Module(), compute_wide_output, directory / "wide", x=[None, 512])
    x = np.random.default_rng(1).normal(size=(3, 512)).astype("f4")
    y = (
        tf.saved_model.load(str(directory / "dense"))
        .signatures["serving_default"](x=x)["y"]
        .numpy()
    )

    def add_dense():
        tf.constant(x, name="dense_x")
        tf.constant(y, name="expected/dense_y")

    save_graph(directory / "types.pb", lambda: add_types(TYPES), add_dense)
    save_graph(directory / "newer_types.pb", lambda: add_types(NEWER_TYPES))
    save_graph(directory / "cases.pb", add_runner_cases)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
