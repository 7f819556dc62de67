#pragma once

#include "server/service/handlers/render_handler.hpp"

namespace gheart::service {

/// Export and ActivateSurface. Both run as jobs.
class ExportHandler {
 public:
  explicit ExportHandler(const ServiceComponents& components) : components_(components) {}

  /// These return the job that sets `file`.
  JobSteps prepare_export(const RequestContext& context, const v1::ExportRequest& request,
                          v1::File& file) const;
  JobSteps prepare_surface_activation(const RequestContext& context,
                                      const v1::ActivateSurfaceRequest& request, v1::File& file) const;

 private:
  /// The state of one Export job.
  struct ExportTask {
    const RequestContext& context;
    const v1::ExportRequest& request;
    OpenSession opened;
    v1::File& file;
  };

  JobSteps export_video(ExportTask task) const;
  JobSteps export_mesh(ExportTask task) const;
  JobSteps export_traces(ExportTask task) const;
  JobSteps export_report_or_scenario(ExportTask task) const;
  void finish_export(const ExportTask& task, const std::string& name, std::string bytes) const;

  const ServiceComponents& components_;
};

}  // namespace gheart::service
