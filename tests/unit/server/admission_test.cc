#include "server/admission.h"

#include <gtest/gtest.h>

#include <chrono>
#include <list>
#include <memory>
#include <vector>

namespace stockade::server {
namespace {

class AdmissionTest : public testing::Test {
 protected:
  Tenant& NewTenant() {
    const TenantSettings settings{.policy = {std::make_shared<const Policy>()}};
    return tenants_.emplace_back(loop_, supervisor_, settings, tools_);
  }

  std::unique_ptr<Ticket> Enter(Tenant& tenant, bool rests = false) {
    return admission_.Enter(tenant, [rests] { return rests; }, [this] { loop_.Stop(); });
  }

  void RunUntilAnOutcome() { loop_.Run(); }

  bool cpu_is_idle = false;

 private:
  EventLoop loop_;
  Supervisor supervisor_{loop_, {}};
  OperatorTools tools_;
  std::list<Tenant> tenants_;
  Admission admission_{loop_, {.at_once = 1, .cpu_is_idle = [this] { return cpu_is_idle; }}};
};

TEST_F(AdmissionTest, ARunWaitsWhileTheCpusAreBusy) {
  Tenant& tenant = NewTenant();
  const auto resting = Enter(tenant, /*rests=*/true);
  const auto first = Enter(tenant);
  const auto second = Enter(tenant);
  EXPECT_TRUE(resting->outcome() && first->outcome());
  EXPECT_FALSE(second->outcome());
  cpu_is_idle = true;
  RunUntilAnOutcome();
  EXPECT_TRUE(second->outcome()->ok());
}

TEST_F(AdmissionTest, AFloodFromOneTenantDoesNotStarveOthers) {
  Tenant& flooding = NewTenant();
  std::vector<std::unique_ptr<Ticket>> flood(100);
  for (auto& ticket : flood) ticket = Enter(flooding);
  auto second_tenants = Enter(NewTenant());
  const auto third_tenants = Enter(NewTenant());
  EXPECT_TRUE(second_tenants->outcome());
  EXPECT_FALSE(third_tenants->outcome());  // Twice `at_once` is the most.

  second_tenants.reset();
  RunUntilAnOutcome();
  EXPECT_TRUE(third_tenants->outcome());
  EXPECT_FALSE(flood[1]->outcome());
}

}  // namespace

}  // namespace stockade::server
