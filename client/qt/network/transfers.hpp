#pragma once

#include <QStringList>

#include "client/qt/network/connection.hpp"

namespace gheart::viewer {

// File I/O runs outside the UI thread. Destroying `context` cancels a transfer.

/// Calls an RPC that returns a File, and writes the complete file to `path` atomically.
void download_file(Connection& connection, const google::protobuf::Message& payload, const QString& path,
                   QObject* context, const std::function<void()>& on_complete,
                   const Connection::ErrorHandler& on_error);

/// Uploads one file or a set of related files. `on_progress` receives the fraction sent, in [0, 1].
void upload_files(Connection& connection, const QStringList& paths, QObject* context,
                  const std::function<void(double)>& on_progress, const Connection::ReplyHandler& on_complete,
                  const Connection::ErrorHandler& on_error);

}  // namespace gheart::viewer
