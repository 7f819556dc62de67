#pragma once

#include "server/service/handlers/request_context.hpp"

namespace gheart::service {

/// Upload and Download.
class TransferHandler {
 public:
  explicit TransferHandler(const ServiceComponents& components) : components_(components) {}

  v1::Uploaded upload_chunk(const RequestContext& context, const v1::UploadRequest& request) const {
    v1::Uploaded reply = components_.uploads.receive_chunk(request);
    if (request.last()) components_.audit_log.append_entry(context.auth, "upload", "");
    return reply;
  }

  v1::File download_chunk(const RequestContext& context, const v1::DownloadRequest& request) const {
    return components_.downloads.read_chunk(context.auth, request);
  }

 private:
  const ServiceComponents& components_;
};

}  // namespace gheart::service
