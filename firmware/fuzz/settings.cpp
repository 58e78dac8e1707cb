// All text that a node parses: its settings, receipts and commands. What is accepted must be usable.
#include <cstring>

#include "payloads.h"
#include "rig.h"

namespace {

void check(const Tuning& tuning) {
  CHECK(tuning.axis == 0 || tuning.axis == 1 || tuning.axis == 2);
  CHECK(tuning.current_phases == 1 || tuning.current_phases == 3);
  CHECK(tuning.spill_after_s >= 1 && tuning.spill_after_s <= 30 && tuning.capture_period_s >= 30);
  for (const float gain : {tuning.current_a_per_v, tuning.voltage_v_per_v, tuning.sound_pa_per_v}) {
    CHECK(gain >= 0 && gain <= 20000);
  }
}

// The console repeats such a text inside its answer.
void check_quotable(const char* text) {
  const std::string quoted = '"' + std::string(text) + '"';
  Json json(quoted.c_str());
  CHECK(json.string(nullptr, 0) && json.finished());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static Burst burst;
  const std::string text(reinterpret_cast<const char*>(data), std::min(size, kMaxSettingsBytes));
  const std::vector<char> exact(text.c_str(), text.c_str() + text.size() + 1);  // So that over-reads show.
  strcpy(burst.bytes(), exact.data());
  Settings settings;
  Complaint complaint;
  if (parse_settings(burst, settings, complaint)) {
    CHECK(*settings.node && !strpbrk(settings.node, "/+#") && *settings.broker_host && settings.broker_port);
    check_quotable(settings.node);
    check(settings.tuning);
  }
  check_quotable(complaint.about);

  Receipt receipt;
  if (decode_receipt(exact.data(), receipt))
    CHECK(receipt.count <= Receipt::kMaxRanges && receipt.now_ms >= 0);
  Tuning tuning, before;
  if (decode_command(exact.data(), tuning) != Command::kSettings)
    CHECK(!memcmp(&tuning, &before, sizeof tuning));
  check(tuning);
  return 0;
}
