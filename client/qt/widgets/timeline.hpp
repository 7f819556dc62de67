#pragma once

#include <QWidget>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

/// Makes the time label and slider, which shows stimulus and event markers and the simulated range.
QWidget* make_scrubber(State& state);
QWidget* make_speed_menu(State& state);

}  // namespace gheart::viewer
