#include <gmock/gmock.h>

#include "child.hpp"

namespace penstock::modbus_test {
namespace {

class Libmodbus : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(MODBUS_SERVER, "libmodbus");
    NEEDS(MODBUS_EXAMPLE, "the examples");
  }
};

TEST_F(Libmodbus, TheExamplePollsItAndAnUrgentWriteOvertakesThePolls) {
  Child server{{MODBUS_SERVER}};
  Child example{{MODBUS_EXAMPLE, "--port", server.read_line(), "--write", "2", "65535"}};
  EXPECT_THAT(example.finish(),
              testing::MatchesRegex("registers: 0 1000 2000 3000 4000 5000 6000 7000\n"
                                    "wrote 65535 to register 2; polls that went first: [01]\n"
                                    "registers: 0 1000 65535 3000 4000 5000 6000 7000\n"));
  EXPECT_EQ(server.finish(), "0 1000 65535 3000 4000 5000 6000 7000 8000 9000 ");
}

TEST_F(Libmodbus, TheExampleReportsARefusal) {
  const Child server{{MODBUS_SERVER}};
  Child example{{MODBUS_EXAMPLE, "--port", server.read_line(), "--write", "10", "1"}};
  EXPECT_THAT(example.finish(),
              testing::EndsWith("refused with exception 2 (Illegal data address)\n[failed]"));
}

}  // namespace
}  // namespace penstock::modbus_test
