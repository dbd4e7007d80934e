# A thin front for CMake. Each target first installs the Debian packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PYTEST_FLAGS ?=
BENCH_FLAGS ?=
TRUTH_FLAGS ?=
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=
NOT_ON_ARM ?=

# Debian's own, which sees Debian's modules whatever else is on PATH.
PYTHON = /usr/bin/python3
# A shell's `&` and nohup leave signals ignored, which the jobs under test would inherit.
# Without its bytecode, each worker takes seconds to collect the tests, and the guest far longer.
PYTEST = env --default-signal=HUP,INT,QUIT -u PYTHONDONTWRITEBYTECODE LONGPOLE_BUILD=$(BUILD) \
	$(PYTHON) -m pytest $(PYTEST_FLAGS)
# Many tests mostly wait.
SIDE_BY_SIDE = -n $$(($(JOBS) + 1))
CTEST = ctest --output-on-failure -j $(JOBS)
MAKEFLAGS += --no-print-directory

.NOTPARALLEL:
.PHONY: all install demo test-build test-servers test test-quick test-untimed test-timed \
	sanitized-build test-sanitized fuzz threads-build test-threads test-faults test-kernel \
	lint format bench truth referee clean

all:
	@scripts/install-packages build
	@cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD) -j $(JOBS)

# Only bash expands the ~ in PREFIX=~/.local.
install: all
	cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

# Profiles a second build of longpole itself.
demo: all
	@rm -rf $(BUILD)/demo
	@cmake -S . -B $(BUILD)/demo -G "Unix Makefiles" -DCMAKE_RULE_MESSAGES=OFF >/dev/null
	MAKEFLAGS= $(BUILD)/bin/longpole run -- make -s -j$(JOBS) -C $(BUILD)/demo

test-build:
	@scripts/install-packages build test
	@$(MAKE) all CMAKE_FLAGS="-DLONGPOLE_TESTS=ON $(CMAKE_FLAGS)"

test-servers: test-build
	@scripts/unpack-server $(BUILD) openssh-server /usr/sbin/sshd
	@scripts/unpack-server $(BUILD) prometheus /usr/bin/prometheus /usr/bin/promtool

test: test-timed test-untimed

# For use while editing. tests/system/conftest.py has the rule.
test-quick: test-build
	cd $(BUILD) && $(CTEST)
	$(PYTEST) -m 'quick and not large and not packages' -n $(JOBS)

test-untimed: test-servers
	cd $(BUILD) && $(CTEST)
	$(PYTEST) -m 'not timed and not packages and not guest' $(SIDE_BY_SIDE)

# Tests that plant a timing need the machine to themselves.
test-timed: test-servers
	$(PYTEST) -m timed

# One tree serves the tests and the fuzzers, which only clang can build.
SANITIZED = BUILD=$(BUILD)-sanitized \
	CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang -DLONGPOLE_SANITIZE=ON $(CMAKE_FLAGS)"

sanitized-build:
	@$(MAKE) test-build $(SANITIZED)

test-sanitized:
	@$(MAKE) test-untimed $(SANITIZED)

fuzz: sanitized-build
	$(PYTHON) -m tests.fuzz $(BUILD)-sanitized $(FUZZ_SECONDS) $(FUZZ_TARGETS)

threads-build:
	@$(MAKE) test-build BUILD=$(BUILD)-threads \
		CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang -DLONGPOLE_SANITIZE_THREADS=ON $(CMAKE_FLAGS)"

test-threads: threads-build
	$(subst =$(BUILD) ,=$(BUILD)-threads ,$(PYTEST)) tests/system/under_tsan.py

test-faults: test-build
	LONGPOLE_FAULT_STRIDE=1 $(PYTEST) -n $(JOBS) tests/system/launch/test_recorder_failure.py

# Emulation is slow, so the guest runs only the tests that depend most on the kernel.
test-kernel: test-servers
	@rm -rf $(BUILD)/installed && cmake --install $(BUILD) --prefix $(BUILD)/installed --strip >/dev/null
	scripts/in-guest $(BUILD)/kernel $(PYTEST) \
		$$(sed -n 's|^[a-z]|tests/system/&|p' tests/system/in_guest.txt)
	$(PYTEST) -m guest tests/system/remote

.PHONY: package static test-packages aarch64 test-aarch64 test-fresh

package: all
	@scripts/install-packages package
	packaging/make-packages $(BUILD)

static: all
	@scripts/install-packages static
	@cmake --build $(BUILD) --target longpole-static
	packaging/make-packages --static $(BUILD)

# These share one build, of a clone of the last commit.
test-packages: test-build
	@scripts/install-packages package static test-packages
	$(PYTEST) -m packages

aarch64:
	@scripts/install-packages build aarch64
	@scripts/unpack-sysroot $(BUILD)/aarch64/sysroot arm64 \
		$$(scripts/install-packages --list libraries) libcmocka-dev
	@$(MAKE) all BUILD=$(BUILD)/aarch64 CMAKE_FLAGS="-DLONGPOLE_TESTS=ON \
		--toolchain $(CURDIR)/packaging/aarch64.cmake $(CMAKE_FLAGS)"

# qemu-user lacks perf, ptrace and process_vm_readv. So the native build makes the files that the Arm
# one reads, and the readers of another process's memory are left out. So are two tests that would
# mostly start qemu.
test-aarch64: test-build aarch64
	cd $(BUILD)/aarch64 && $(CTEST) -E 'test_(python|jvm|node|memory|runtime$(NOT_ON_ARM:%=|%))'
	LONGPOLE_ARM_BUILD=$(BUILD)/aarch64 $(PYTEST) -m 'not timed' $(SIDE_BY_SIDE) \
		-k 'not a_play_cut_at_every_byte and not a_cut_recording_gives' \
		$$(sed -n 's|^[a-z]|tests/system/&|p' tests/system/on_arm.txt)

FRESH_ROOT ?= $(BUILD)/debian

# Shows that no package is missing from scripts/install-packages.
test-fresh:
	@scripts/install-packages fresh
	scripts/in-fresh-debian $(FRESH_ROOT) make demo test test-packages

lint: test-build
	@scripts/install-packages lint
	scripts/lint $(BUILD)

format:
	@scripts/install-packages lint
	clang-format -i $$(find examples include src tests -name '*.[ch]')

bench: test-servers
	@scripts/install-packages bench
	$(PYTHON) -m bench $(BUILD) $(BENCH_FLAGS)

.PHONY: truth-findings truth-predictions truth-edges truth-playbooks truth-runtimes

truth: truth-findings truth-predictions truth-edges truth-playbooks truth-runtimes

truth-findings: test-build
	@scripts/install-packages truth
	$(PYTHON) -m tests.truth $(BUILD) $(TRUTH_FLAGS)

truth-predictions truth-edges: truth-%: test-build
	@scripts/install-packages truth predictions
	$(PYTHON) -m tests.truth.$* $(BUILD) $(TRUTH_FLAGS)

truth-runtimes: test-build
	@scripts/install-packages truth referee
	$(PYTHON) -m tests.truth.runtimes $(BUILD) $(TRUTH_FLAGS)

truth-playbooks: test-servers
	$(PYTHON) -m tests.truth.playbooks $(BUILD) $(TRUTH_FLAGS)

referee: test-build
	@scripts/install-packages truth referee
	$(PYTHON) -m tests.truth.referee $(BUILD)

clean:
	rm -rf $(BUILD) $(BUILD)-sanitized $(BUILD)-threads
