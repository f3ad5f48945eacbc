// For a property, which is tried once for each of some fixed seeds.
#ifndef STOCKADE_TESTS_UNIT_SEEDED_H_
#define STOCKADE_TESTS_UNIT_SEEDED_H_

#include <gtest/gtest.h>

#include <initializer_list>
#include <random>
#include <string>

namespace stockade {

class Seeded : public ::testing::TestWithParam<int> {
 protected:
  size_t Below(size_t bound) { return random_() % bound; }
  std::string OneOf(std::initializer_list<const char*> texts) {
    return texts.begin()[Below(texts.size())];
  }

 private:
  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
};

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_SEEDED_H_
