#include "client/qt/network/transfers.hpp"

#include <QFileInfo>
#include <QFutureWatcher>
#include <QRegularExpression>
#include <QSaveFile>
#include <QtConcurrentRun>

namespace gheart::viewer {
namespace {

constexpr qint64 kUploadChunkBytes = 512 << 10;

/// Runs `task` on a worker thread, then passes its result to `continuation` on this thread, unless `context`
/// has been destroyed.
template <class Task, class Continuation>
void run_in_background(QObject* context, const Task& task, const Continuation& continuation) {
  auto* watcher = new QFutureWatcher<std::invoke_result_t<Task>>(context);
  QObject::connect(watcher, &QFutureWatcherBase::finished, context, [watcher, continuation] {
    watcher->deleteLater();
    continuation(watcher->result());
  });
  watcher->setFuture(QtConcurrent::run(task));
}

struct Download {
  Connection& connection;
  QObject* context;
  std::function<void()> on_complete;
  Connection::ErrorHandler on_error;
  std::shared_ptr<QSaveFile> file;

  void request_chunk(const google::protobuf::Message& payload) const {
    connection.send_request(
        payload, context, [self = *this](const v1::Reply& reply) { self.write_chunk(reply.file()); },
        on_error);
  }

  void write_chunk(const v1::File& chunk) const {
    const auto write_to_file = [file = file, chunk] {
      return (file->isOpen() || file->open(QIODevice::WriteOnly)) &&
             file->write(chunk.data().data(), std::ssize(chunk.data())) >= 0 &&
             (!chunk.ticket().empty() || file->commit());
    };
    run_in_background(context, write_to_file, [self = *this, ticket = chunk.ticket()](bool was_written) {
      if (!was_written)
        return self.on_error("Cannot write " + self.file->fileName() + ": " + self.file->errorString());
      if (ticket.empty()) return self.on_complete();
      v1::DownloadRequest next_request;
      next_request.set_ticket(ticket);
      next_request.set_offset(self.file->pos());
      self.request_chunk(next_request);
    });
  }
};

struct Upload {
  Connection& connection;
  QStringList paths;
  QObject* context;
  std::function<void(double)> on_progress;
  Connection::ReplyHandler on_complete;
  Connection::ErrorHandler on_error;

  struct Chunk {
    QByteArray bytes;
    qint64 file_bytes = 0;
    QString error;
  };

  void read_chunk(const std::string& upload_id, int file_index, qint64 offset) const {
    const auto read_from_file = [path = paths[file_index], offset] {
      QFile file(path);
      const bool is_open = file.open(QIODevice::ReadOnly) && file.seek(offset);
      const QByteArray bytes = is_open ? file.read(kUploadChunkBytes) : QByteArray();
      return Chunk{bytes, file.size(),
                   is_open && !file.error() ? "" : "Cannot read " + path + ": " + file.errorString()};
    };
    run_in_background(context, read_from_file,
                      [self = *this, upload_id, file_index, offset](const Chunk& chunk) {
                        self.send_chunk(upload_id, file_index, offset, chunk);
                      });
  }

  void send_chunk(const std::string& upload_id, int file_index, qint64 offset, const Chunk& chunk) const {
    if (!chunk.error.isEmpty()) return on_error(chunk.error);
    const qint64 end_offset = offset + chunk.bytes.size();
    const bool is_end_of_file = chunk.bytes.isEmpty() || end_offset >= chunk.file_bytes;
    v1::UploadRequest request;
    request.set_upload(upload_id);
    request.set_offset(offset);
    request.set_data(chunk.bytes.toStdString());
    request.set_last(is_end_of_file && file_index + 1 == paths.size());
    // Files in a set reference each other by name. For a single file, only the extension is sent.
    static const QRegularExpression extension_pattern(R"((\.nii\.gz|\.seg\.nrrd|\.[a-z0-9]{1,4})$)");
    const QString name = QFileInfo(paths[file_index]).fileName();
    if (paths.size() > 1) request.set_name(name.toStdString());
    if (paths.size() == 1)
      request.set_extension(extension_pattern.match(name.toLower()).captured().toStdString());
    on_progress((file_index + (is_end_of_file ? 1.0 : static_cast<double>(end_offset) / chunk.file_bytes)) /
                paths.size());
    const auto upload_next_chunk = [self = *this, file_index, end_offset,
                                    is_end_of_file](const v1::Reply& reply) {
      self.read_chunk(reply.uploaded().upload(), file_index + is_end_of_file,
                      is_end_of_file ? 0 : end_offset);
    };
    connection.send_request(request, context, request.last() ? on_complete : upload_next_chunk, on_error);
  }
};

}  // namespace

void download_file(Connection& connection, const google::protobuf::Message& payload, const QString& path,
                   QObject* context, const std::function<void()>& on_complete,
                   const Connection::ErrorHandler& on_error) {
  Download{connection, context, on_complete, on_error, std::make_shared<QSaveFile>(path)}.request_chunk(
      payload);
}

void upload_files(Connection& connection, const QStringList& paths, QObject* context,
                  const std::function<void(double)>& on_progress, const Connection::ReplyHandler& on_complete,
                  const Connection::ErrorHandler& on_error) {
  Upload{connection, paths, context, on_progress, on_complete, on_error}.read_chunk("", 0, 0);
}

}  // namespace gheart::viewer
