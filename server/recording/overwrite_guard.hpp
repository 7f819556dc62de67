#pragma once

#include <filesystem>

namespace gheart::recording {

/// Throws InputError if writing `output` would replace, under any of its names:
/// - a registered input (see input_registry.hpp) or one of its companion files;
/// - a file that a registered run was made from;
/// - a file of a run whose lock this process does not hold, other than its report.
///
/// AtomicFile calls this once it is passed to set_overwrite_guard. Call it directly before writing by other
/// means, or to fail before expensive work. It does nothing unless the input registry is active.
void require_replaceable(const std::filesystem::path& output);

}  // namespace gheart::recording
