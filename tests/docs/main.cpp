// Runs one code block of the manual, named after its page and line.
#include <iostream>

#include "snippet.hpp"

int main(int argc, char** argv) {
  if (argc > 1 && docs::snippets().contains(argv[1])) return docs::snippets().at(argv[1])(argc - 1, argv + 1);
  std::cerr << "name one of these snippets:\n";
  for (const auto& [name, entry] : docs::snippets()) std::cerr << "  " << name << '\n';
  return 2;
}
