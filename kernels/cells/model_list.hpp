#pragma once

#include "kernels/cells/models/courtemanche.hpp"
#include "kernels/cells/models/minimal.hpp"
#include "kernels/cells/models/tnnp04.hpp"
#include "kernels/cells/models/torord.hpp"
#include "kernels/cells/models/tp06.hpp"

namespace gheart {

template <class... Models>
struct ModelList {
  static constexpr int kCount = sizeof...(Models);
};

/// Every model in this list is compiled for all back ends. Its list index is `Membrane::model_index`.
using AllModels =
    ModelList<models::Tp06, models::Tnnp04, models::Torord, models::Courtemanche, models::Minimal>;

}  // namespace gheart
