"""Saves the examples' models: make_models.py DIRECTORY"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

BLOCK_FRAMES = 256


def save_model(module: Any, function: Any, directory: Path, **shapes: "list[int | None]") -> None:
    inputs = [tf.TensorSpec(shape, tf.float32, name) for name, shape in shapes.items()]
    tf.saved_model.save(module, str(directory), tf.function(function, input_signature=inputs))


def save_dense(directory: Path) -> None:
    """512-128-128-512, with random weights."""
    random = np.random.default_rng(0)
    module = tf.Module()
    module.layers = [
        [tf.Variable(random.normal(0, 0.1, shape).astype("f4")) for shape in [(m, n), (n,)]]
        for m, n in [(512, 128), (128, 128), (128, 512)]
    ]

    def dense(x: Any) -> dict[str, Any]:
        for weights, bias in module.layers[:-1]:
            x = tf.nn.relu(x @ weights + bias)
        weights, bias = module.layers[-1]
        return {"y": x @ weights + bias}

    save_model(module, dense, directory, x=[None, 512])


def save_echo(directory: Path) -> None:
    """A saturating echo, whose state is the last three blocks of its own output."""

    def echo(audio: Any, state: Any) -> dict[str, Any]:
        wet = tf.tanh(audio + 0.5 * state[:BLOCK_FRAMES])
        # A signature's outputs are numbered in the order of their keys.
        return {"audio": wet, "state": tf.concat([state[BLOCK_FRAMES:], wet], 0)}

    save_model(tf.Module(), echo, directory, audio=[BLOCK_FRAMES], state=[3 * BLOCK_FRAMES])


if __name__ == "__main__":
    save_dense(Path(sys.argv[1]) / "dense")
    save_echo(Path(sys.argv[1]) / "echo")
