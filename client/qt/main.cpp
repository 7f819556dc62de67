#include <QApplication>
#include <QCommandLineParser>
#include <cstdio>
#include <print>

#include "client/qt/window/main_window.hpp"

int main(int argc, char** argv) {
  using namespace gheart::viewer;
  QCoreApplication::setOrganizationName("gheart");
  QCoreApplication::setApplicationName("gheart-viewer");
  QCoreApplication::setApplicationVersion(GHEART_VERSION);

  // Parse the arguments before opening a display, so that help and usage errors work without one.
  QCommandLineParser parser;
  parser.setApplicationDescription("Shows the sessions of a G-Heart server.");
  parser.addPositionalArgument("link",
                               "The link that the server printed, or a file that holds it. Other users of "
                               "this machine can see a command line, but not a file.",
                               "[LINK or FILE]");
  parser.addOption({"ca", "Trust these PEM certificates, and not the system's.", "FILE"});
  parser.addOption({{"h", "help"}, "Show this help."});
  parser.addOption({"version", "Show the version."});
  std::optional<Link> link;
  try {
    const QCoreApplication headless_application(argc, argv);
    if (!parser.parse(QCoreApplication::arguments()))
      throw std::invalid_argument(parser.errorText().toStdString());
    if (parser.isSet("help")) parser.showHelp();
    if (parser.isSet("version")) parser.showVersion();
    const QStringList positional_arguments = parser.positionalArguments();
    if (positional_arguments.size() > 1 || (positional_arguments.empty() && parser.isSet("ca")))
      throw std::invalid_argument("Give one link.");
    if (!positional_arguments.empty()) link = Link::parse(positional_arguments[0], parser.value("ca"));
  } catch (const std::invalid_argument& error) {
    std::println(stderr, "gheart-viewer: {}", error.what());
    return 2;
  }

  const QApplication application(argc, argv);
  MainWindow window;
  window.show();
  if (link) window.open(*link);
  if (!link) window.prompt_for_link();
  return QApplication::exec();
}
