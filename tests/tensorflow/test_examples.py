"""The examples, linked with libtensorflow, against Python's TensorFlow."""

import re
import subprocess
from pathlib import Path

import numpy as np
import tensorflow as tf

BUILD = Path(__file__).resolve().parents[2] / "build" / "default"


def run_example(example, *arguments):
    command = [BUILD / "tests" / "tensorflow" / example, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def load_signature(model):
    return tf.saved_model.load(str(BUILD / "models" / model)).signatures["serving_default"]


def test_run_model():
    output = run_example("run_model", BUILD / "models" / "dense").stdout
    x = np.arange(3, dtype="f4").repeat(512).reshape(3, 512)
    expected = load_signature("dense")(x=x)["y"].numpy()[:, [0, 1, 511]]
    np.testing.assert_allclose(np.loadtxt(output.splitlines()), expected, atol=2e-5)


def test_run_model_reports_a_missing_model(tmp_path):
    process = run_example("run_model", tmp_path)
    assert process.returncode == 1
    assert "Could not find SavedModel" in process.stderr


def test_audio_callback(tmp_path):
    output = run_example("audio_callback", BUILD / "models" / "echo", tmp_path / "out.f32").stdout
    latency, fallback, failed, dropped = map(int, re.findall(r"\d+", output))
    played = np.fromfile(tmp_path / "out.f32", "f4")
    assert (len(played), failed) == (48000, 0)
    assert not played[:latency].any()

    time = np.arange(188 * 256) / 48000
    dry = (np.exp(-3 * time) * np.sin(2764.6 * time)).astype("f4")
    echo, state, blocks = load_signature("echo"), tf.zeros(768), []
    for block in dry.reshape(-1, 256):
        outputs = echo(audio=block, state=state)
        state = outputs["state"]
        blocks.append(outputs["audio"])

    # A busy machine may miss deadlines. Those frames are dry, and the rest are still in sync.
    played = played[latency:]
    is_fallback = abs(played - np.concatenate(blocks)[: len(played)]) > 1e-5
    assert dropped == 0
    assert is_fallback.sum() <= fallback < len(played) / 2
    np.testing.assert_allclose(played[is_fallback], dry[: len(played)][is_fallback], atol=1e-6)
