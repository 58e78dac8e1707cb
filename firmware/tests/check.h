// Just enough of a test framework to need nothing installed.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>

bool add_test(const char* name, void (*run)());

#define TEST(name)                                        \
  static void name();                                     \
  static const bool name##_added = add_test(#name, name); \
  static void name()

#define CHECK(condition)                                                    \
  do {                                                                      \
    if (condition) break;                                                   \
    fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
    abort();                                                                \
  } while (false)

inline bool near(double value, double expected, double tolerance) {
  if (std::abs(value - expected) <= tolerance) return true;
  fprintf(stderr, "got %g, expected %g ± %g\n", value, expected, tolerance);
  return false;
}
