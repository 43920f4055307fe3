#pragma once

// What the files of many cases share. Nothing here is linked, so declarations are enough.

#include <penstock/penstock.hpp>

using namespace penstock;
using namespace std::chrono_literals;

using Text = std::string;
using Owner = std::unique_ptr<int>;
/// It has no operators and no hash.
struct Plain {
  int value;
};

extern const Source<int> ints;
extern const Source<double> reals;
extern const Source<Text> texts;
extern const Source<Owner> owners;
extern const Source<Plain> plains;

// Functions of an int.
int same(int x);
bool test(int x);
void effect(int x);
Text as_text(int x);
double as_real(int x);
Plain as_plain(int x);
Future<int> eventually(int x);
// And of a text, which an int is not.
int of_text(const Text& text);
Flow<Text, Text> text_flow();
Sink<Text, Future<void>> text_sink();
