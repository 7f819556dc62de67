#pragma once

#include "server/service/handlers/request_context.hpp"

namespace gheart::service {

/// Drive, Steer, TryPacing and Annotate.
class ControlHandler {
 public:
  explicit ControlHandler(const ServiceComponents& components) : components_(components) {}

  v1::Status drive_run(const RequestContext& context, const v1::DriveRequest& request) const;
  v1::Event steer_run(const RequestContext& context, const v1::SteerRequest& request) const;
  v1::TriedPacing try_pacing(const RequestContext& context, const v1::TryPacingRequest& request) const;
  void set_annotation(const RequestContext& context, const v1::AnnotateRequest& request) const;

 private:
  const ServiceComponents& components_;
};

}  // namespace gheart::service
