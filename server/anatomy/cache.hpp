#pragma once

#include "server/anatomy/model_data.hpp"

namespace gheart::anatomy {

/// Hashes the settings and the contents of the files that they reference. File names are hashed only for
/// lists and directories, where they identify structures.
std::string compute_fingerprint(const v1::Anatomy& anatomy, const v1::Fibres& fibres,
                                const io::ReadOptions& options);

/// Returns null on a cache miss or a corrupt entry.
std::unique_ptr<ModelData> load_cached_model(const std::string& fingerprint);

/// Stores `model` with owner-only permissions, and evicts the least recently used entries beyond 2 GB. Write
/// errors are ignored.
void store_cached_model(const Model& model);

}  // namespace gheart::anatomy
