#pragma once

#include <QList>
#include <QString>
#include <QUrl>

namespace gheart::viewer {

/// The link that `gheart serve` prints and that browsers open: http(s)://HOST:PORT/PATH/#token=TOKEN.
struct Link {
  /// Has no fragment, and ends in a slash.
  QUrl page_url;
  QString token;
  /// Session ID; empty selects the link's default session.
  QString session;
  /// PEM certificates to trust instead of the system's.
  QByteArray ca_certificates;

  /// Parses `link_or_file`, a URL or the path of a file that contains one. `ca_file` is an optional PEM file.
  /// A missing token or certificate is taken from the saved link with the same `page_url`. Throws
  /// std::invalid_argument with a message for the user.
  static Link parse(const QString& link_or_file, const QString& ca_file = {});
  QString format_with_token(const QString& replacement_token) const;
};

/// Returns the saved links, most recent first, one per `page_url`. Their file is readable only by its owner.
QList<Link> load_saved_links();
void save_link(const Link& link);
void clear_saved_links();

}  // namespace gheart::viewer
