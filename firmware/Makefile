# Checks the firmware without a board. PlatformIO builds the image itself: see `motorwatch flash`.

PYTHON ?= python3
BUILD ?= build
CROSS := xtensa-lx106-elf-g++

CORE := $(wildcard lib/core/*.cpp)
FLAGS := -std=c++17 -Wall -Wextra -Wshadow -Wfloat-conversion -Werror -Ilib/core -Isim -MMD -MP
SANITIZE := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

TEST_OBJECTS := $(patsubst %.cpp,$(BUILD)/sanitized/%.o,$(CORE) $(wildcard sim/*.cpp tests/*.cpp))
PC_OBJECTS := $(patsubst %.cpp,$(BUILD)/pc/%.o,$(CORE) $(wildcard sim/*.cpp pc/*.cpp))
CROSS_OBJECTS := $(patsubst %.cpp,$(BUILD)/xtensa/%.o,$(CORE))

FUZZ_OBJECTS := $(patsubst %.cpp,$(BUILD)/fuzzed/%.o,$(CORE) sim/bench.cpp tests/rig.cpp)
FUZZ_SECONDS ?= 120
FUZZ_OPTIONS = -max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1 -artifact_prefix=$(BUILD)/$@-

.PHONY: all test cross lint pc fuzz fuzz-spool fuzz-settings fuzz-wire
all: test cross lint pc

test: $(BUILD)/tests
	$<

cross: $(CROSS_OBJECTS)
	@! xtensa-lx106-elf-nm -u $^ | grep -E ' (malloc|calloc|realloc|_Zn[wa].*)$$' || { echo "The core must not use the heap."; false; }

# PlatformIO reports a misspelt option as a warning, and still exits with 0.
lint:
	@mkdir -p $(BUILD)
	PLATFORMIO_CORE_DIR=$(abspath $(BUILD))/platformio PLATFORMIO_SETTING_ENABLE_TELEMETRY=no \
	PLATFORMIO_DISABLE_UPGRADE_CHECK=true \
	$(PYTHON) -m platformio project config --lint > $(BUILD)/lint.txt
	@grep 'free from linting errors' $(BUILD)/lint.txt || { cat $(BUILD)/lint.txt; false; }

pc: $(BUILD)/node $(BUILD)/wire

# Not part of `all`. It needs clang with libFuzzer, and atheris. A finding is saved in $(BUILD).
fuzz: fuzz-spool fuzz-settings fuzz-wire

fuzz-spool fuzz-settings: fuzz-%: $(BUILD)/fuzz-%.run
	@mkdir -p $(BUILD)/corpus/$*
	$< $(FUZZ_OPTIONS) $(addprefix -dict=,$(wildcard fuzz/$*.dict)) $(BUILD)/corpus/$*

fuzz-wire:
	@mkdir -p $(BUILD)/corpus/wire
	$(PYTHON) fuzz/wire.py $(FUZZ_OPTIONS) -dict=fuzz/wire.dict $(BUILD)/corpus/wire

.PRECIOUS: $(BUILD)/fuzzed/%.o
$(BUILD)/fuzz-%.run: $(BUILD)/fuzzed/fuzz/%.o $(FUZZ_OBJECTS)
	clang++ $(SANITIZE) -fsanitize=fuzzer $^ -o $@

$(BUILD)/fuzzed/%.o: %.cpp
	@mkdir -p $(@D)
	clang++ $(FLAGS) -Itests $(SANITIZE) -fsanitize=fuzzer-no-link -O1 -g1 -c $< -o $@

$(BUILD)/wire: $(BUILD)/pc/tests/wire/main.o $(patsubst %.cpp,$(BUILD)/pc/%.o,$(CORE))
	$(CXX) $^ -o $@

$(BUILD)/tests: $(TEST_OBJECTS)
	$(CXX) $(SANITIZE) $^ -o $@

$(BUILD)/node: $(PC_OBJECTS)
	$(CXX) $^ -o $@

$(BUILD)/sanitized/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) $(SANITIZE) -O1 -g1 -c $< -o $@

$(BUILD)/pc/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) -O1 -c $< -o $@

# Debian keeps this compiler's C headers in picolibc-xtensa-lx106-elf.
$(BUILD)/xtensa/%.o: %.cpp
	@mkdir -p $(@D)
	$(CROSS) $(FLAGS) -Os -mlongcalls -fno-exceptions -fno-rtti -Wstack-usage=1280 -c $< -o $@

-include $(wildcard $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
