#pragma once

#include <CLI/CLI.hpp>

#include <string>

#include "kernels/device/device.hpp"

namespace gheart::cli {

/// Adds `--device auto|cpu|cuda`, which sets `device`.
inline CLI::Option* add_device_option(CLI::App& command, Device& device, const std::string& help) {
  const auto set_device = [&device](const std::string& name) {
    device = name == "cpu" ? Device::kCpu : name == "cuda" ? Device::kCuda : Device::kAuto;
  };
  return command.add_option_function<std::string>("--device", set_device, help)
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
}

}  // namespace gheart::cli
