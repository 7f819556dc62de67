#include "client/qt/network/link.hpp"

#include <doctest/doctest.h>

#include <QDirIterator>
#include <fstream>
#include <random>

#include "tests/support/paths.hpp"

namespace gheart::viewer {
namespace {

struct IsolatedSettings {
  IsolatedSettings() { qputenv("XDG_CONFIG_HOME", (directory / "config").c_str()); }
  testing::TemporaryDirectory directory;
};

TEST_CASE_FIXTURE(IsolatedSettings, "Link::parse extracts the path and token from a URL or file") {
  const Link link = Link::parse("https://lab.example:8443/heart#token=a+b%26c");
  CHECK(link.page_url == QUrl("https://lab.example:8443/heart/"));
  CHECK(link.token == "a+b&c");
  CHECK(Link::parse("http://[::1]:8740/#token=t").page_url.host() == "::1");

  std::ofstream(directory / "link.url")
      << "\xEF\xBB\xBF[InternetShortcut]\r\nURL=http://localhost:9/#token=kept\r\n";
  CHECK(Link::parse((directory / "link.url").c_str()).token == "kept");
}

TEST_CASE_FIXTURE(IsolatedSettings, "any printable token round-trips through a link") {
  const Link link = Link::parse("http://127.0.0.1:8740/#token=t");
  std::mt19937 generator(5);
  for (int iteration = 0; iteration < 300; ++iteration) {
    QString token;
    while (token.size() < 24) token += QChar(static_cast<char>(' ' + generator() % 95));
    CHECK(Link::parse(link.format_with_token(token)).token == token);
  }
}

TEST_CASE_FIXTURE(IsolatedSettings, "invalid links are rejected without echoing the token") {
  const std::pair<const char*, const char*> cases[] = {
      {"", "Give the link"},
      {"127.0.0.1:8740/#token=secret", "Give the link"},
      {"ftp://127.0.0.1/#token=secret", "Give the link"},
      {"http://127.0.0.1:99999/#token=secret", "Give the link"},
      {"http://127.0.0.1:8740/", "no token"},
      {"http://127.0.0.1/#token=secret%0A", "characters"},
      {"http://lab.example/#token=secret", "SSH tunnel"}};
  for (const auto& entry : cases) {
    const auto &input = entry.first, &expected_fragment = entry.second;
    std::string message;
    try {
      Link::parse(input);
    } catch (const std::invalid_argument& error) {
      message = error.what();
    }
    CHECK_MESSAGE(message.find(expected_fragment) != std::string::npos, input);
    CHECK(message.find("secret") == std::string::npos);
  }
}

TEST_CASE_FIXTURE(IsolatedSettings, "saved links are owner-only, and a token is reused only for its URL") {
  save_link(Link::parse("https://lab.example/a/#token=old"));
  save_link(Link::parse("https://lab.example/b/#token=other"));
  save_link(Link::parse("https://lab.example/a/#token=new"));
  CHECK(load_saved_links().size() == 2);
  const Link link = Link::parse("https://lab.example/a/#session=abc");
  CHECK(link.token == "new");
  CHECK(link.session == "abc");
  CHECK_THROWS_AS(Link::parse("https://lab.example:444/a/"), std::invalid_argument);

  QDirIterator files((directory / "config").c_str(), QDir::Files, QDirIterator::Subdirectories);
  REQUIRE(files.hasNext());
  CHECK_FALSE(files.nextFileInfo().permissions().testAnyFlags(QFile::ReadGroup | QFile::ReadOther));
  clear_saved_links();
  CHECK(load_saved_links().isEmpty());
}

}  // namespace
}  // namespace gheart::viewer
