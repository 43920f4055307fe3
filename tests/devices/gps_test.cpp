#include <penstock/testkit/simulated_device.hpp>

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "../../examples/gps/sample.hpp"
#include "../support/scratch.hpp"
#include "child.hpp"

namespace penstock::gps_test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

const std::string captures = CHECKOUT "/../shared/data/nmea/";

class Gps : public testing::Test {
 protected:
  void SetUp() override { NEEDS(GPS_EXAMPLE, "the examples"); }

  /// What the example prints for bytes that come through a port, if Ctrl-C follows them.
  static std::string through_a_port(const std::string& bytes) {
    testkit::SimulatedDevice receiver;
    Child example{{GPS_EXAMPLE, "--port", receiver.path()}};
    std::string printed = example.read_through("course\n");
    receiver.send(bytes + "\n$GPRMC,000000,A,0000.0,N,00000.0,E,,,010180,,*15\n");
    printed += example.read_through("1980-01-01T00:00:00Z,0.000000,0.000000,,\n");
    example.signal(SIGINT);
    return printed + example.finish();
  }

  Scratch scratch;
};

TEST_F(Gps, CountsTheSampleAndWritesItsTrackToANewFileOnly) {
  const std::vector<std::string> command{GPS_EXAMPLE, scratch.write("walk", sample), "-o", scratch / "track"};
  EXPECT_EQ(Child{command}.finish(),
            "4 valid, 1 recovered from noise, 2 rejected; 3 points, 1 with no usable fix\n");
  EXPECT_THAT(Child{command}.finish(), EndsWith("[failed]"));
  EXPECT_THAT(scratch.read("track"), EndsWith("2026-03-14T10:16:32.00Z,51.477935,0.000400,2.5,\n"));
}

TEST_F(Gps, FailsOnWhatIsNoCapture) {
  EXPECT_THAT((Child{{GPS_EXAMPLE, scratch.write("text", "hello\n")}}.finish()),
              EndsWith("baud rate?)\n[failed]"));
  EXPECT_THAT((Child{{GPS_EXAMPLE, scratch / "missing"}}.finish()), HasSubstr(scratch / "missing"));
}

TEST_F(Gps, ReadsAPortUntilCtrlC) {
  EXPECT_THAT(through_a_port(sample),
              EndsWith("5 valid, 1 recovered from noise, 2 rejected; 4 points, 1 with no usable fix\n"));
}

TEST_F(Gps, CountsTheCapturesOfRealReceivers) {
  NEEDS(captures, "../shared/data");
  const std::pair<const char*, const char*> cases[] = {
      {"mt3339", "138 valid, 0 recovered from noise, 0 rejected; 30 points, 0"},
      {"haicom-305n", "325 valid, 0 recovered from noise, 0 rejected; 68 points, 6"},
      {"garmin48", "91 valid, 0 recovered from noise, 1 rejected; 7 points, 0"},
      {"ublox-8", "1007 valid, 1 recovered from noise, 1 rejected; 72 points, 0"},
      {"ublox-neo-m9n", "1403 valid, 0 recovered from noise, 0 rejected; 61 points, 0"},
      {"bg-zeus-chartplotter", "4999 valid, 0 recovered from noise, 0 rejected; 146 points, 0"}};
  for (const auto& [name, counts] : cases) {
    EXPECT_THAT((Child{{GPS_EXAMPLE, captures + name + ".nmea"}}.finish()),
                EndsWith(std::string{"\n"} + counts + " with no usable fix\n"));
  }
}

TEST_F(Gps, AgreesWithGpsdOnAPosition) {
  NEEDS(captures, "../shared/data");
  EXPECT_THAT((Child{{GPS_EXAMPLE, captures + "mt3339.nmea"}}.finish()),
              HasSubstr("\n2015-04-13T20:26:40.000Z,44.068843,-121.314192,0.03,225.97\n"));
}

TEST_F(Gps, ReadsANoisyCaptureThroughAPort) {
  NEEDS(captures, "../shared/data");
  std::ostringstream bytes;
  bytes << std::ifstream{captures + "ublox-8.nmea"}.rdbuf();
  EXPECT_THAT(through_a_port(bytes.str()),
              HasSubstr("\n1008 valid, 1 recovered from noise, 1 rejected; 73 points"));
}

}  // namespace
}  // namespace penstock::gps_test
