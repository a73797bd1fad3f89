// TensorFlow's C API: views of its tensors, tensors from views, and a runner. It needs only the
// libtensorflow that the program already links. TF_STRING support is in tensorflow/strings.hpp.
#pragma once

#include "detail/tensorflow/presets.hpp"
#include "detail/tensorflow/runner.hpp"
#include "detail/tensorflow/saved_model.hpp"
#include "detail/tensorflow/tensor.hpp"
#include "detail/tensorflow/view.hpp"
#include "tensorspan.hpp"
