#pragma once

#include "support/environment.hpp"
#include "support/simulator/settings.hpp"

namespace proa::testing {

/// Starts a test with empty statistics, and undoes its changes to the simulated machine.
class Simulated : public ::testing::Test {
 protected:
  Simulated() { statistics = {}; }
  ~Simulated() override { settings = original_; }

  simulator::Settings& settings = simulator::settings();
  simulator::Statistics& statistics = simulator::statistics();

 private:
  simulator::Settings original_ = settings;
};

}  // namespace proa::testing
