PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES = ncursesw libseccomp yaml-0.1 vterm libevent_core libevent_extra jansson libpcre2-8 zlib libzstd \
	libgit2 libarchive libssl libcrypto nettle libnghttp2 sqlite3 expat
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. $(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null)
ALL_CFLAGS = $(SOURCE_FLAGS) $(WARNINGS) -pthread -ffunction-sections -fdata-sections $(HARDENING) $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -pie -Wl,-z,relro,-z,now,-z,noexecstack -Wl,--as-needed,--gc-sections $(LDFLAGS)
LDLIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lhttp_parser -lm
PARALLEL = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

# These come before CFLAGS, which add to them and can turn each off. Fortifying needs the optimiser,
# hides calls from sanitizers, and may be on already. Older clang has no clash protection for arm64.
PROBE = $(CC) $(CPPFLAGS) $(CFLAGS) -E -x c /dev/null 2>/dev/null
TRAITS := $(filter __OPTIMIZE__ _FORTIFY_SOURCE __x86_64__ __aarch64__ -fsanitize=%, \
	$(shell $(PROBE) -dM) $(CC) $(CPPFLAGS) $(CFLAGS))
FORTIFY = $(if $(filter _FORTIFY_SOURCE -fsanitize=%,$(TRAITS)),,-D_FORTIFY_SOURCE=2)
HARDENING := -fPIE -fstack-protector-strong \
	$(shell $(PROBE) -Werror -fstack-clash-protection >/dev/null && echo -fstack-clash-protection) \
	$(if $(filter __OPTIMIZE__,$(TRAITS)),$(FORTIFY)) \
	$(if $(filter __x86_64__,$(TRAITS)),-fcf-protection) \
	$(if $(filter __aarch64__,$(TRAITS)),-mbranch-protection=standard)

CORE = $(patsubst %.c,$(BUILD)/%.o,$(shell find core -name '*.c' ! -path 'core/main/*'))
# Each file in core/main/ becomes an executable, which takes from the library only what it calls.
MAINS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard core/main/*.c))
HELPERS = $(MAINS:$(BUILD)/core/main/%.o=fumehood-%)
TUI = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tui/*.c tui/*/*.c))
UNITS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
SHIMS = $(BUILD)/tests/e2e/sabotage.so
FLOOR = $(BUILD)/tests/bench/floor
UNMASKED = $(BUILD)/tests/bench/unmasked
MASKING = redact_event redact_action redact_command_line cast_redactor_new cast_redactor_add
TESTS = tests/unit tests/root tests/e2e
THREADED = checkpoints gateway snapshot sync_screens workbench workspace
VERSION = $(shell sed -n 's/.*define FUMEHOOD_VERSION "\(.*\)"/\1/p' tui/main.c)

MAN_PAGES = $(patsubst man/%.md,%,$(wildcard man/*.[0-9].md))
SHARE = $(DESTDIR)$(PREFIX)/share
BASH_COMPLETIONS = $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETIONS = $(PREFIX)/share/zsh/site-functions
FISH_COMPLETIONS = $(PREFIX)/share/fish/vendor_completions.d

.PHONY: all libraries deps demo test test-programs test-assistants test-network test-mcp test-guard test-vm bench \
	screenshot test-all test-stress test-sanitized test-threads fuzz test-install install uninstall dist deb clean sizes source-flags
.SECONDARY:

all: $(BUILD)/fumehood $(HELPERS:%=$(BUILD)/%)

libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LIBRARIES) || \
		{ echo "Libraries are missing. 'make deps' installs them." >&2; exit 1; }

$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The archive is thin, so that a link map names each object by its whole path.
# A test that is not listed in its file's RUN would never run.
$(UNITS:=.o): WARNINGS += -Werror=unused-function

$(BUILD)/libfumehood.a: $(CORE)
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/fumehood: $(TUI) $(BUILD)/libfumehood.a
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(ALL_LDFLAGS) -Wl,-Map=$@.map -o $@ $^ $(LDLIBS)

$(HELPERS:%=$(BUILD)/%): $(BUILD)/fumehood-%: $(BUILD)/core/main/%.o $(BUILD)/libfumehood.a
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(ALL_LDFLAGS) -Wl,-Map=$@.map -o $@ $^ $(LDLIBS)

ifdef SANITIZER_WRAPS
ALL_LDFLAGS += $(SANITIZER_WRAPS:%=-Wl,--wrap=%)
$(BUILD)/fumehood $(HELPERS:%=$(BUILD)/%) $(UNITS) $(FLOOR): $(BUILD)/tests/sanitizers.o
# An archive has to follow the objects that call it.
LDLIBS := $(BUILD)/libfumehood.a $(LDLIBS)
endif

$(BUILD)/libtui.a: $(filter-out %/main.o,$(TUI))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(BUILD)/libtui.a $(BUILD)/libfumehood.a
	@$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS) $(shell $(PKG_CONFIG) --libs cmocka)

$(BUILD)/tests/e2e/sabotage.so: tests/e2e/sabotage.c
	@mkdir -p $(@D)
	@$(CC) $(SOURCE_FLAGS) $(WARNINGS) -O1 -fPIC -shared -o $@ $< -ldl

$(FLOOR): $(FLOOR).o $(BUILD)/libfumehood.a
	@$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS)

$(UNMASKED): $(UNMASKED).o $(BUILD)/core/main/supervisor.o $(BUILD)/libfumehood.a
	@$(CC) $(CFLAGS) $(ALL_LDFLAGS) $(MASKING:%=-Wl,--wrap=%) -o $@ $^ $(LDLIBS)

sizes: all
	@.ci/sizes $(BUILD)

deps:
	@.ci/deps build test

demo: deps
	@$(MAKE) $(PARALLEL) all
	@$(BUILD)/fumehood demo

test-programs: all $(UNITS) $(SHIMS) $(FLOOR)

test: deps
	@$(MAKE) $(PARALLEL) test-programs
	@[ -e /usr/sbin/sshd ] || tests/network/fetch $(BUILD)/sshd openssh-server || \
		echo 'There is no sshd, so the tests that need it are skipped.'
	@tests/run $(BUILD) $(TESTS)

# One after the other, since each uses every core.
test-all:
	@.ci/deps build lint
	@.ci/lint
	@.ci/analyze
	@for suite in test test-network test-mcp test-assistants test-guard test-stress test-sanitized test-threads \
		fuzz test-install test-vm; do \
		$(MAKE) --no-print-directory $$suite || exit; done

test-assistants:
	@.ci/deps build test assistants
	@$(MAKE) $(PARALLEL) test-programs
	@tests/assistants/fetch $(BUILD)/assistants
ifndef ONLY # Only the test with a full home needs these, and it is skipped without them.
	@.ci/deps network
	@tests/network/fetch $(BUILD)/servers
	@tests/network/fetch-registries $(BUILD)/registries
endif
	@tests/run $(BUILD) tests/assistants $(if $(ONLY),-- -k '$(ONLY)')

test-network:
	@.ci/deps build test network
	@$(MAKE) $(PARALLEL) test-programs
	@tests/network/fetch $(BUILD)/servers
	@tests/network/fetch-registries $(BUILD)/registries
	@tests/run $(BUILD) tests/network

test-mcp:
	@.ci/deps build test assistants
	@$(MAKE) $(PARALLEL) test-programs
	@tests/mcp/fetch $(BUILD)/mcp
	@tests/run $(BUILD) tests/mcp

test-guard:
	@.ci/deps build test network assistants
	@$(MAKE) $(PARALLEL) test-programs
	@tests/assistants/fetch $(BUILD)/assistants
	@tests/run $(BUILD) tests/guard

test-stress: deps
	@$(MAKE) $(PARALLEL) test-programs
	@SYNC_STEPS=$${SYNC_STEPS:-2000} tests/run $(BUILD) tests/stress tests/e2e/test_sync_properties.py

# Without the optimiser a pointer stays on the stack until _exit(), where the leak checker finds it.
test-sanitized: deps
	@$(MAKE) $(PARALLEL) BUILD=$(BUILD)/sanitized test-programs \
		CFLAGS='-O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all' \
		SANITIZER_WRAPS='_exit kill seccomp_filter_refuse seccomp_filter_confine persistent_files_close'
	@tests/run $(BUILD)/sanitized $(TESTS) -- -k 'not huge_trees'

test-threads: deps
	@$(MAKE) $(PARALLEL) BUILD=$(BUILD)/threads test-programs \
		CFLAGS='-O0 -g1 -fsanitize=thread' SANITIZER_WRAPS='fork clone'
	@tests/run $(BUILD)/threads tests/unit $(THREADED:%=tests/e2e/test_%.py) -- -k 'not huge_trees'

fuzz:
	@.ci/deps build fuzz
	@tests/fuzz/run

test-vm:
	@.ci/deps build test vm
	@$(MAKE) $(PARALLEL) test-programs
	@tests/vm/fetch $(BUILD)/kernel
	@tests/vm/run $(BUILD)

# tests/run has neither root nor a network, which making a fresh system takes.
test-install:
	@.ci/deps build test install
	@$(MAKE) $(PARALLEL) all
	@tests/run $(BUILD) tests/install/test_completion.py tests/install/test_make.py
	@BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B -m pytest -q -rs --tb=short -p no:cacheprovider \
		tests/install/test_packages.py tests/install/test_fresh_system.py

bench:
	@.ci/deps build test network bench
	@$(MAKE) $(PARALLEL) all $(FLOOR) $(UNMASKED)
	@tests/network/fetch $(BUILD)/servers
	@tests/bench/fetch $(BUILD)/rival
	@tests/run $(BUILD) tests/bench

screenshot: all
	tests/run $(BUILD) tests/screenshot/workbench >man/screenshot.svg
	tests/run $(BUILD) tests/screenshot/dashboard >man/dashboard.svg

install: all
	for page in $(MAN_PAGES); do roff=$$(man/to-roff man/$$page.md) && printf '%s\n' "$$roff" | \
		install -D -m 644 /dev/stdin "$(SHARE)/man/man$${page##*.}/$$page" || exit; done
	install -D -m 644 -t "$(SHARE)/doc/fumehood" man/guide.md man/CHANGELOG.md $(MAN_PAGES:%=man/%.md)
	install -D -m 755 $(BUILD)/fumehood "$(DESTDIR)$(PREFIX)/bin/fumehood"
	for helper in $(HELPERS); do install -D -m 755 -t "$(DESTDIR)$(PREFIX)/libexec" $(BUILD)/$$helper || exit; done
	find profiles themes -type f -exec install -D -m 644 {} "$(SHARE)/fumehood/{}" \;
	install -D -m 644 tui/cli/completion.bash "$(DESTDIR)$(BASH_COMPLETIONS)/fumehood"
	install -D -m 644 tui/cli/completion.zsh "$(DESTDIR)$(ZSH_COMPLETIONS)/_fumehood"
	install -D -m 644 tui/cli/completion.fish "$(DESTDIR)$(FISH_COMPLETIONS)/fumehood.fish"

uninstall:
	rm -f $(HELPERS:%="$(DESTDIR)$(PREFIX)/libexec/%")
	rm -rf "$(DESTDIR)$(PREFIX)/bin/fumehood" "$(SHARE)/fumehood" "$(SHARE)/doc/fumehood"
	for page in $(MAN_PAGES); do rm -f "$(SHARE)/man/man$${page##*.}/$$page"; done
	rm -f "$(DESTDIR)$(BASH_COMPLETIONS)/fumehood" "$(DESTDIR)$(ZSH_COMPLETIONS)/_fumehood" \
		"$(DESTDIR)$(FISH_COMPLETIONS)/fumehood.fish"

dist:
	@[ -e .git ] || { echo "'make dist' packs the last commit, so it needs a git checkout." >&2; exit 1; }
	@git diff --quiet HEAD || echo 'Changes that are not committed are left out.' >&2
	@mkdir -p $(BUILD)
	git -c tar.umask=022 archive --prefix=fumehood-$(VERSION)/ -o $(BUILD)/fumehood-$(VERSION).tar.gz HEAD

deb: all
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s -o all install DESTDIR=$(BUILD)/deb/root PREFIX=/usr \
		ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	@CC='$(CC)' .packaging/deb $(BUILD) $(VERSION)

clean:
	rm -rf $(BUILD)

source-flags:
	@echo $(SOURCE_FLAGS)

-include $(CORE:.o=.d) $(MAINS:.o=.d) $(TUI:.o=.d) $(UNITS:=.d) $(FLOOR).d $(UNMASKED).d
