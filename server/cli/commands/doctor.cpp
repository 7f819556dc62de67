#include <format>
#include <print>

#include "kernels/core/parallel.hpp"
#include "kernels/device/device.hpp"
#include "kernels/eikonal/self_check.hpp"
#include "kernels/meshing/self_check.hpp"
#include "kernels/monodomain/self_check.hpp"
#include "kernels/simd/instruction_set.hpp"
#include "server/cli/command.hpp"
#include "server/render/self_check.hpp"

namespace gheart::cli {
namespace {

const char* format_verdict(bool passed) { return passed ? "ok" : "FAILED"; }

bool check_device(Device device) {
  const DeviceDiscrepancy discrepancy = compare_devices(device, Device::kReference);
  std::print("      {}: within {:.1g} ms and {:.1g} mV of the double reference\n",
             format_verdict(discrepancy.is_within_tolerance()), discrepancy.activation_ms,
             discrepancy.voltage_mv);
  const meshing::SelfCheckResult marching_cubes = meshing::check_marching_cubes(device);
  std::print("      {}: marching cubes within {:.1g}% of a sphere's volume, in {:.1f} ms at 256^3\n",
             format_verdict(marching_cubes.has_passed), 100 * marching_cubes.volume_error,
             1000 * marching_cubes.seconds);
  const double error = eikonal::measure_closed_form_error(device);
  std::print("      {}: eikonal fronts within {:.1g}% of their closed form\n",
             format_verdict(error < eikonal::kMaxClosedFormError), 100 * error);
  return discrepancy.is_within_tolerance() && marching_cubes.has_passed &&
         error < eikonal::kMaxClosedFormError;
}

void run_doctor() {
  std::print("CPU   {} cores, {} vectors\n", get_available_core_count(), get_instruction_set_name());
  bool passed = check_device(Device::kCpu);

  const GpuStatus gpu = get_gpu_status();
  std::print(
      "CUDA  {}{}\n", gpu.description,
      gpu.is_usable ? std::format(", {:.1f} GB free", 1e-9 * static_cast<double>(gpu.free_bytes)) : "");
  if (gpu.is_usable) passed &= check_device(Device::kCuda);

  const render::SelfCheckResult gl = render::check_gl();
  std::print("GL    {}\n", gl.device);
  if (gl.is_available) {
    std::print("      {}: {:.0f} dB from the plain evaluation in double\n", format_verdict(gl.passed),
               gl.psnr_db);
    passed &= gl.passed;
  }
  if (!passed) throw std::runtime_error("a back end disagrees with its reference");
}

const Command kDoctorCommand("doctor", "Report the CPU, CUDA and GL, and check each against a reference",
                             [](CLI::App& command) { command.callback(run_doctor); });

}  // namespace
}  // namespace gheart::cli
