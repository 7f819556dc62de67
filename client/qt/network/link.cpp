#include "client/qt/network/link.hpp"

#include <QDir>
#include <QFile>
#include <QHostAddress>
#include <QRegularExpression>
#include <QSettings>
#include <QSslCertificate>
#include <QStandardPaths>
#include <QUrlQuery>
#include <stdexcept>

namespace gheart::viewer {
namespace {

constexpr int kMaxLinks = 10;
constexpr qint64 kMaxFileBytes = 1 << 20;

void require(bool condition, const char* error_message) {
  if (!condition) throw std::invalid_argument(error_message);
}

QByteArray read_file(const QString& path, const char* error_message) {
  QFile file(path);
  require(!path.isEmpty() && file.open(QIODevice::ReadOnly), error_message);
  return file.read(kMaxFileBytes);
}

QString get_links_path() {
  return QStandardPaths::writableLocation(QStandardPaths::AppConfigLocation) + "/servers.ini";
}

}  // namespace

Link Link::parse(const QString& link_or_file, const QString& ca_file) {
  static const QRegularExpression url_pattern(R"(https?://[^\s"]+)",
                                              QRegularExpression::CaseInsensitiveOption);
  const char* const error_message =
      "Give the link that the server printed, such as http://127.0.0.1:8740/#token=…, or a file that holds "
      "it.";
  // Error messages omit the file name, which could be a mistyped link that contains a token.
  const QString text =
      link_or_file.contains("://") ? link_or_file : QString::fromUtf8(read_file(link_or_file, error_message));
  const QUrl url(url_pattern.match(text).captured());
  require(url.isValid() && !url.host().isEmpty() && url.port() != 0, error_message);
  require(
      url.scheme() == "https" || url.host() == "localhost" || QHostAddress(url.host()).isLoopback(),
      "Beyond this machine, http would show the token to the network. Use an https link, or an SSH tunnel.");

  const QUrlQuery fragment(url.fragment(QUrl::FullyEncoded));
  Link link{url.adjusted(QUrl::RemoveFragment | QUrl::RemoveQuery | QUrl::RemoveUserInfo),
            fragment.queryItemValue("token", QUrl::FullyDecoded),
            fragment.queryItemValue("session"),
            {}};
  if (!link.page_url.path().endsWith('/')) link.page_url.setPath(link.page_url.path() + '/');
  if (!ca_file.isEmpty()) {
    for (const QSslCertificate& certificate :
         QSslCertificate::fromData(read_file(ca_file, "The file of certificates cannot be read.")))
      link.ca_certificates += certificate.toPem();
    require(!link.ca_certificates.isEmpty(), "The file of certificates holds none in PEM form.");
  }
  for (const Link& saved_link : load_saved_links()) {
    if (saved_link.page_url != link.page_url) continue;
    if (link.token.isEmpty()) link.token = saved_link.token;
    if (link.ca_certificates.isEmpty()) link.ca_certificates = saved_link.ca_certificates;
  }
  require(!link.token.isEmpty(), "The link has no token. Add #token= and the server's token to its end.");
  static const QRegularExpression printable_pattern(R"(\A[ -~]+\z)");
  require(printable_pattern.match(link.token).hasMatch(),
          "The token holds characters that no token has. Copy the link again.");
  return link;
}

QString Link::format_with_token(const QString& replacement_token) const {
  return page_url.toString(QUrl::FullyEncoded) + "#token=" + QUrl::toPercentEncoding(replacement_token);
}

QList<Link> load_saved_links() {
  QSettings file(get_links_path(), QSettings::IniFormat);
  QList<Link> links(std::clamp(file.beginReadArray("servers"), 0, kMaxLinks));
  for (int index = 0; index < links.size(); ++index) {
    file.setArrayIndex(index);
    links[index] = {QUrl(file.value("page").toString()),
                    file.value("token").toString(),
                    {},
                    file.value("authority").toByteArray()};
  }
  return links;
}

void save_link(const Link& link) {
  QList<Link> links = load_saved_links();
  links.removeIf([&](const Link& saved_link) { return saved_link.page_url == link.page_url; });
  links.prepend(link);

  // QSettings preserves the permissions of an existing file.
  QDir().mkpath(QFileInfo(get_links_path()).path());
  QFile private_file(get_links_path());
  if (!private_file.open(QIODevice::Append) ||
      !private_file.setPermissions(QFile::ReadOwner | QFile::WriteOwner))
    return;
  QSettings file(get_links_path(), QSettings::IniFormat);
  file.beginWriteArray("servers");
  for (int index = 0; index < std::min<int>(links.size(), kMaxLinks); ++index) {
    file.setArrayIndex(index);
    file.setValue("page", links[index].page_url.toString());
    file.setValue("token", links[index].token);
    file.setValue("authority", links[index].ca_certificates);
  }
  file.endArray();
}

void clear_saved_links() { QFile::remove(get_links_path()); }

}  // namespace gheart::viewer
