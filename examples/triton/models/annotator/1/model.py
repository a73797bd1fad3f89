"""Returns a (1000, 256) array of the kind that a request names."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import tensorspan.triton
import triton_python_backend_utils as pb_utils

if "WITHOUT_TENSORSPAN" not in os.environ:  # for the comparison
    tensorspan.triton.install()  # the only change that a model needs

SHAPE = (1000, 256)
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "NUM", "DATE", "PAD"]
WORDS = ["the", "café", "naïve", "東京", "a", "über", "→", "model"]


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        random = np.random.default_rng(0)
        self.outputs = {
            b"float64": ("scores", random.random(SHAPE)),
            b"S5": ("annotation", random.choice(TAGS, SHAPE).astype("S5")),
            b"object": ("annotation", random.choice(WORDS, SHAPE).astype(object)),
            b"U5": ("annotation", random.choice(WORDS, SHAPE)),
        }

    def execute(self, requests: list[Any]) -> list[Any]:
        return [self.respond(request) for request in requests]

    def respond(self, request: Any) -> Any:
        kind = pb_utils.get_input_tensor_by_name(request, "kind").as_numpy()[0]
        name, array = self.outputs[kind]
        return pb_utils.InferenceResponse([pb_utils.Tensor(name, array)])
