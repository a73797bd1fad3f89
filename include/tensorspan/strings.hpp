// String tensors: views, the length-prefixed format, and offsets plus bytes. No Python.
#pragma once

#include "detail/strings/element.hpp"
#include "detail/strings/offsets.hpp"
#include "detail/strings/packed.hpp"
#include "detail/strings/view.hpp"
