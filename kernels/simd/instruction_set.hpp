#pragma once

// Sources in per_target/ directories are compiled once per instruction set, and one version is selected at
// run time.
namespace gheart {

enum class InstructionSet { kBaseline, kAvx2, kAvx512 };

/// Returns the widest instruction set that the CPU supports, or the one named by the environment variable
/// GHEART_SIMD (avx512, avx2 or baseline). Throws InputError if the CPU does not support that one.
InstructionSet get_instruction_set();
const char* get_instruction_set_name(InstructionSet instruction_set = get_instruction_set());

/// Returns the function table for `get_instruction_set()`. `Table` declares `static const Table kBaseline,
/// kAvx2, kAvx512`, and a per-target source defines `Table::GHEART_TARGET`.
template <class Table>
const Table& select_target_kernels() {
  [[maybe_unused]] const InstructionSet instruction_set = get_instruction_set();
#ifdef __x86_64__
  if (instruction_set == InstructionSet::kAvx512) return Table::kAvx512;
  if (instruction_set == InstructionSet::kAvx2) return Table::kAvx2;
#endif
  return Table::kBaseline;
}

}  // namespace gheart
