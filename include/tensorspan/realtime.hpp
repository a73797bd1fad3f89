// Runs a model for a real-time callback, on another thread. Needs no inference engine.
#pragma once

#include "detail/realtime/handoff.hpp"
