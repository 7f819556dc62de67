// Prints the version of the server at HOST:PORT, whose token comes on standard input.
#include <gheart/client.hpp>

#include <iostream>

int main(int count, char** arguments) {
  std::string token;
  if (count != 2 || !(std::cin >> token)) return 2;
  const gheart::client::Client client(arguments[1], token);
  std::cout << client.call<gheart::v1::Description>(gheart::v1::DescribeRequest()).version() << '\n';
}
