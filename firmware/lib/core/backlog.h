// Every record that has no receipt yet, oldest first: the spool, then RAM.
#pragma once

#include "spool.h"
#include "timebase.h"

namespace motorwatch {

class Backlog {
 public:
  // Readings spill after 30 s at most. The rest is for the time that a connection attempt can block.
  static constexpr size_t kRamReadings = 56;

  Backlog(Spool& spool, Timebase& timebase, Burst& burst)
      : spool_(spool), timebase_(timebase), burst_(burst) {}

  // The only call that sampling makes. It touches no file, so it may interrupt any other.
  void add(const Reading& reading);

  size_t peek(size_t skip, Reading* readings, size_t count);
  void forget_readings(size_t count);
  uint32_t readings_gone() const { return spool_.readings_gone() + ram_gone_; }
  size_t ram_readings() const { return ram_count_; }

  const Waveform* oldest_waveform();
  bool borrow_oldest_waveform();  // Puts it into the burst, if that can be had.
  void return_burst();
  void forget_waveform();

  void spill_readings();
  void spill_waveform();
  bool keep_date();  // Saves the anchor, once, if the spool needs it. False if that fails.
  void expect_undated() { undated_ = true; }

 private:
  void shift_ram(size_t count);
  void date(Stamp& stamp);

  Spool& spool_;
  Timebase& timebase_;
  Burst& burst_;
  Reading ram_[kRamReadings];
  size_t ram_count_ = 0;
  uint32_t ram_gone_ = 0;
  bool undated_ = false;
};

}  // namespace motorwatch
