#include "rig.h"

namespace {

double velocity_mm_s(double rms_g, double hz) { return rms_g * 9806.65 / (2 * M_PI * hz); }

double measure_velocity(Chip chip, double hz, double clock_error) {
  Rig rig;
  rig.bench.accelerometer = chip;
  rig.bench.clock_error = clock_error;
  rig.bench.acceleration_g = tone(1, hz);
  rig.run(3.5);
  return rig.stored().back()["vibration"];
}

}  // namespace

TEST(a_reading_holds_all_seven_quantities) {
  Rig rig(kAnalogFitted);
  rig.run(30);
  Record reading;
  for (const Record& each : rig.stored()) {
    if (each["temperature"] > 0) reading = each;
  }
  CHECK(near(reading["vibration"], velocity_mm_s(0.02, 1480 / 60.0), 0.02));
  CHECK(near(reading["temperature"], 55, 0.05));
  CHECK(near(reading["current"], 20, 0.05));
  CHECK(near(reading["acoustic"], 80, 0.05));
  CHECK(near(reading["speed"], 1480, 0.1));
  CHECK(near(reading["voltage"], 400, 1));
  CHECK(near(reading["humidity"], 45, 0.01));
  CHECK(rig.status_has("\"failed_sensors\":[]"));
}

TEST(readings_come_each_second_and_temperature_every_fifth) {
  Rig rig;
  rig.run(21.5);
  const auto readings = rig.stored();
  CHECK(readings.size() == 20);
  for (size_t i = 0; i < readings.size(); ++i) {
    CHECK(near(readings[i]["time"], Rig::kStartS + 2 + i, 0.05));
    CHECK(readings[i]["vibration"] > 0 && std::isnan(readings[i]["temperature"]) == (i % 5 != 0));
  }
}

TEST(velocity_is_right_across_the_band_whatever_the_sensor_clock) {
  for (const Chip chip : {Chip::kIis3dwb, Chip::kAdxl345}) {
    for (const double hz : {16.0, 50.0, 400.0, 750.0}) {
      for (const double clock_error : {-0.03, 0.03}) {
        CHECK(near(measure_velocity(chip, hz, clock_error) / velocity_mm_s(1, hz), 1, 0.025));
      }
    }
  }
}

TEST(velocity_leaves_out_what_lies_beyond_the_band) {
  for (const double hz : {3.0, 1400.0, 3300.0, 6640.0}) {  // The last two would alias to 33 and 27 Hz.
    CHECK(near(measure_velocity(Chip::kIis3dwb, hz, 0) / velocity_mm_s(1, hz), 0, 0.1));
  }
}

TEST(a_stall_of_the_processor_does_not_show_as_vibration) {
  Rig rig;
  for (int i = 0; i < 12; ++i) {
    rig.run(1.3);
    rig.stall(0.11);
  }
  CHECK(rig.stored().size() >= 14);
  for (const Record& reading : rig.stored()) {
    CHECK(std::isnan(reading["vibration"]) ||
          near(reading["vibration"], velocity_mm_s(0.02, 1480 / 60.0), 0.03));
  }
  CHECK(rig.status_has("\"failed_sensors\":[]"));
}

TEST(current_is_true_rms_at_any_drive_frequency) {
  Rig rig(R"(,"current_a_per_v":10)");
  rig.bench.inputs_v[0] = [](double seconds) { return std::fmod(seconds * 37.3, 1) < 0.5 ? 1.0 : 2.0; };
  rig.run(3.5);
  CHECK(near(rig.stored().back()["current"], 5, 0.03));
}

TEST(a_clipped_current_gives_no_value_or_waveform_and_is_a_failure_once_it_outlasts_a_start) {
  Rig rig(R"(,"current_a_per_v":10)");
  rig.unplug_fast_sensors();
  rig.bench.inputs_v[0] = tone(3, 50, 0, 1.65);
  rig.run(30);
  CHECK(std::isnan(rig.stored().back()["current"]) && rig.stored("current").empty());
  CHECK(rig.status_has("\"failed_sensors\":[]"));
  rig.run(50);
  CHECK(rig.status_has("\"failed_sensors\":[\"current\"]"));
  rig.bench.inputs_v[0] = tone(0.5, 50, 0, 1.65);
  rig.run(3);
  CHECK(near(rig.stored().back()["current"], 5, 0.03) && rig.status_has("\"failed_sensors\":[]"));
}

TEST(a_sensor_that_was_never_fitted_is_absent_and_one_that_was_has_failed) {
  for (const bool fitted : {false, true}) {
    Rig rig(fitted ? R"(,"has_vibration":1,"has_temperature":1,"has_humidity":1,"voltage_v_per_v":500)" : "");
    rig.bench.has_accelerometer = rig.bench.has_thermometer = false;
    rig.bench.has_hygrometer = rig.bench.has_converter = false;
    rig.run(8);
    for (const Record& reading : rig.stored()) CHECK(reading.fields.size() == 3);
    CHECK(rig.status_has(fitted ? R"(["vibration","temperature","voltage","humidity"])" : "[]"));
  }
}

TEST(a_sensor_that_fails_gives_no_value_says_so_and_comes_back) {
  const std::pair<const char*, void (*)(Bench&)> failures[] = {
      {"vibration", [](Bench& bench) { bench.has_accelerometer = false; }},
      {"vibration", [](Bench& bench) { bench.acceleration_g = [](double) { return 99; }; }},
      {"temperature", [](Bench& bench) { bench.probe_open = true; }},
      {"temperature", [](Bench& bench) { bench.temperature_c = -240; }},
      {"humidity", [](Bench& bench) { bench.garbles_humidity = true; }},
      {"current", [](Bench& bench) { bench.inputs_v[1] = [](double) { return 0.01; }; }},
      {"speed", [](Bench& bench) { bench.rpm = 0; }},
  };
  Rig rig(kAnalogFitted);
  rig.run(25);
  const auto newest_value = [&](const char* channel) {
    double time_s = 0;
    for (const Record& reading : rig.stored())
      time_s = std::isnan(reading[channel]) ? time_s : reading["time"];
    return time_s;
  };
  for (const auto& [channel, fail] : failures) {
    const Bench sound = rig.bench;
    const double failed_at_s = rig.true_time_s();
    fail(rig.bench);
    rig.run(16);
    CHECK(newest_value(channel) < failed_at_s + 2);
    CHECK(rig.status_has("[\"" + std::string(channel) + "\"]"));
    rig.bench.has_accelerometer = true;
    rig.bench.probe_open = rig.bench.garbles_humidity = false;
    rig.bench.acceleration_g = sound.acceleration_g;
    rig.bench.inputs_v = sound.inputs_v;
    rig.bench.temperature_c = sound.temperature_c;
    rig.bench.rpm = sound.rpm;
    rig.run(12);
    CHECK(newest_value(channel) > failed_at_s + 16 && rig.status_has("[]"));
  }
}

TEST(an_accelerometer_far_off_its_rate_has_failed) {
  Rig rig(R"(,"has_vibration":1)");
  rig.bench.clock_error = -0.5;
  rig.run(5);
  CHECK(std::isnan(rig.stored().back()["vibration"]) && rig.status_has("[\"vibration\"]"));
}

TEST(a_stopped_motor_reads_zero_speed) {
  Rig rig(R"(,"pulses_per_turn":1)");
  rig.run(5);
  rig.bench.rpm = 0;
  rig.run(6);
  CHECK(rig.stored().back()["speed"] == 0 && rig.status_has("[]"));
}
