#include "kernels/simd/instruction_set.hpp"

#include <cstdlib>
#include <string>
#include <vector>

#include "kernels/core/error.hpp"

namespace gheart {
namespace {

InstructionSet detect_instruction_set() {
  std::vector<InstructionSet> supported;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw"))
    supported.push_back(InstructionSet::kAvx512);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
    supported.push_back(InstructionSet::kAvx2);
#endif
  supported.push_back(InstructionSet::kBaseline);
  const char* requested_name = std::getenv("GHEART_SIMD");
  std::string supported_names;
  for (const InstructionSet candidate : supported) {
    const std::string name = get_instruction_set_name(candidate);
    if (requested_name == nullptr || requested_name == name) return candidate;
    supported_names += " " + name;
  }
  throw InputError("GHEART_SIMD is \"" + std::string(requested_name) +
                   "\", but this processor runs only:" + supported_names);
}

}  // namespace

InstructionSet get_instruction_set() {
  static const InstructionSet detected = detect_instruction_set();
  return detected;
}

const char* get_instruction_set_name(InstructionSet instruction_set) {
  return instruction_set == InstructionSet::kAvx512 ? "avx512"
         : instruction_set == InstructionSet::kAvx2 ? "avx2"
                                                    : "baseline";
}

}  // namespace gheart
