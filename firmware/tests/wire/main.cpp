// Lets tests/firmware/test_wire.py call the payload functions. A line is a name, a space and bytes in
// hexadecimal; the answer is a line of hexadecimal.
#include <cstring>
#include <iostream>
#include <string>

#include "payloads.h"

using namespace motorwatch;

namespace {

template <typename Plain>
Plain from_bytes(const std::string& bytes) {
  Plain plain = {};
  bytes.copy(reinterpret_cast<char*>(&plain), sizeof plain);
  return plain;
}

template <typename Plain>
std::string to_bytes(const Plain& plain) {
  return {reinterpret_cast<const char*>(&plain), sizeof plain};
}

std::string call(const std::string& name, const std::string& bytes) {
  Message message;
  if (name == "readings") {
    Reading readings[kReadingsPerMessage];
    const size_t size = bytes.copy(reinterpret_cast<char*>(readings), sizeof readings);
    encode_readings(readings, size / sizeof(Reading), message);
  } else if (name == "status") {
    encode_status(from_bytes<Status>(bytes), message);
  } else if (name == "waveform") {
    static Burst burst;
    burst.waveform = from_bytes<Waveform>(bytes);
    bytes.copy(reinterpret_cast<char*>(burst.message.samples), sizeof burst.message.samples,
               sizeof(Waveform));
    size_t size;
    const char* start = encode_waveform(burst, burst.waveform.stamp.time_ms, size);
    return {start, size};
  } else if (name == "receipt") {
    Receipt receipt;
    if (!decode_receipt(bytes.c_str(), receipt)) return "";
    std::string answer = to_bytes(receipt.now_ms) + to_bytes(receipt.boot);
    for (size_t i = 0; i < receipt.count; ++i) answer += to_bytes(receipt.ranges[i]);
    return answer;
  } else if (name == "command") {
    Tuning tuning;
    const Command command = decode_command(bytes.c_str(), tuning);
    return to_bytes(command) + to_bytes(tuning);
  }
  return message.text();
}

}  // namespace

int main() {
  for (std::string name, hex; std::cin >> name >> hex;) {
    std::string bytes;
    for (size_t at = 0; at < hex.size(); at += 2)
      bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
    for (const char byte : call(name, bytes)) printf("%02x", static_cast<uint8_t>(byte));
    puts("");
    fflush(stdout);
  }
}
