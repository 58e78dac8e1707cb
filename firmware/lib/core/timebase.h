// Gives records their boot, sequence number and time.
//
// Until the server has told the date, records carry "run time", which goes on from one such boot to the next.
// An anchor ties run time to the date. It dates all that came before it: exactly within its own boot, and as
// if the power had never been off for earlier boots that never learned the date.
#pragma once

#include "board.h"
#include "records.h"

namespace motorwatch {

class Timebase {
 public:
  explicit Timebase(Board& board) : board_(board) {}

  // `newest_ms` is the newest run time in the spool, or 0.
  void begin(uint32_t first_boot, int64_t newest_ms);
  uint32_t boot() const { return boot_; }
  Stamp stamp(int64_t uptime_us);

  void hear(int64_t server_ms);
  bool knows_date() const { return offset_ms_ != 0; }
  static bool is_dated(int64_t time_ms) { return time_ms >= kDatedFromMs; }
  int64_t dated(int64_t time_ms) const;  // Unchanged while the date is not known.

  // Keeps the date for the undated records in the spool, should the power fail before they are sent.
  bool save_anchor();

 private:
  static constexpr int64_t kDatedFromMs = 1000000000000;  // The year 2001, or a run time of 31 years.
  static constexpr size_t kAnchors = 8;

  struct Anchor {
    int64_t run_ms, offset_ms;
  };

  int64_t run_ms(int64_t uptime_us) const { return start_ms_ + uptime_us / 1000; }

  Board& board_;
  uint32_t boot_ = 0, seq_ = 0;
  int64_t start_ms_ = 0, offset_ms_ = 0;
  int64_t best_offset_ms_ = 0, doubted_since_ms_ = 0;
  Anchor anchors_[kAnchors] = {};  // Oldest first; the last is this boot's once the date is known.
};

}  // namespace motorwatch
