// What an earlier release wrote stays readable.

#include <filesystem>

#include <sparloom/io/machine_file.hpp>

#include "support/catch.hpp"

TEST_CASE("a calibration file of version 1 is read") {
  const auto folder = std::filesystem::path(__FILE__).parent_path();
  const sparloom::machine m = sparloom::read_machine(sparloom::self{}, folder / "machine_v1.txt");
  CHECK(m.socket ==
        sparloom::locality_costs{2e-7, 256, 4096, {1e-7, 2e-10}, {2e-7, 2e-10}, {1e-6, 2e-10}});
  CHECK(m.node == sparloom::locality_costs{
                      4e-7, 256, 4096, {2e-7, 3e-10}, {3e-7, 3e-10}, {1.5e-6, 3e-10}, true});
  CHECK(m.network ==
        sparloom::locality_costs{2.5e-6, 256, 8192, {4e-7, 3e-10}, {6e-7, 3e-10}, {3e-6, 2e-10}});
  CHECK(m.injection == sparloom::message_cost{1e-7, 8e-11});
  CHECK(m.switches == sparloom::switch_costs{24, 8, 5e-7, 8e-11});
  CHECK(m.sockets == 4);
  CHECK(m.queue_search == 1e-9);
  CHECK(m.nonzero == 7.5e-10);
}
