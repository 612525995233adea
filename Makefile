PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
PKG_CONFIG ?= pkg-config

LINKED = ncursesw libseccomp yaml-0.1 vterm libevent_core libevent_extra libssl libcrypto jansson libpcre2-8 zlib
# These are loaded when first used; see core/base/late.h.
LIBRARIES = $(LINKED) libgit2 libarchive
soname = $(shell readelf -d "$$($(PKG_CONFIG) --variable=libdir $1)/$1.so" 2>/dev/null | \
	sed -n 's/.*(SONAME).*\[\(.*\)\]/\1/p')
LIBGIT2_SONAME := $(call soname,libgit2)
LIBARCHIVE_SONAME := $(call soname,libarchive)
LATE_SONAMES = $(LIBGIT2_SONAME) $(LIBARCHIVE_SONAME)
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. -DLIBGIT2_SONAME=$(LIBGIT2_SONAME) -DLIBARCHIVE_SONAME=$(LIBARCHIVE_SONAME) \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null)
ALL_CFLAGS = $(SOURCE_FLAGS) $(WARNINGS) -pthread -fstack-protector-strong $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,-z,relro,-z,now -Wl,--as-needed $(LDFLAGS)
LDLIBS = $(shell $(PKG_CONFIG) --libs $(LINKED)) -lhttp_parser -lm
PARALLEL = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

CORE = $(patsubst %.c,$(BUILD)/%.o,$(wildcard core/*/*.c))
TUI = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tui/*.c tui/*/*.c))
UNITS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
SHIMS = $(BUILD)/tests/e2e/sabotage.so
SHARE = $(DESTDIR)$(PREFIX)/share

.PHONY: all libraries deps demo test test-programs test-assistants test-network test-guard test-vm bench screenshot \
	install uninstall clean source-flags
.SECONDARY:

all: $(BUILD)/fumehood

libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LIBRARIES) || \
		{ echo "Libraries are missing. 'make deps' installs them." >&2; exit 1; }

$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libfumehood.a: $(CORE)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/fumehood: $(TUI) $(BUILD)/libfumehood.a
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/libtui.a: $(filter-out %/main.o,$(TUI))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(BUILD)/libtui.a $(BUILD)/libfumehood.a
	@$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS) $(shell $(PKG_CONFIG) --libs cmocka)

$(BUILD)/tests/e2e/sabotage.so: tests/e2e/sabotage.c
	@mkdir -p $(@D)
	@$(CC) $(SOURCE_FLAGS) $(WARNINGS) -O1 -fPIC -shared -o $@ $< -ldl

deps:
	@.ci/deps build test

demo: deps
	@$(MAKE) $(PARALLEL) all
	@$(BUILD)/fumehood demo

test-programs: all $(UNITS) $(SHIMS)

test: deps
	@$(MAKE) $(PARALLEL) test-programs
	@tests/run $(BUILD) tests/unit tests/root tests/e2e

test-assistants:
	@.ci/deps build test assistants
	@$(MAKE) $(PARALLEL) test-programs
	@tests/assistants/fetch $(BUILD)/assistants
	@tests/run $(BUILD) tests/assistants

test-network:
	@.ci/deps build test network
	@$(MAKE) $(PARALLEL) test-programs
	@tests/network/fetch $(BUILD)/servers
	@tests/run $(BUILD) tests/network

test-guard:
	@.ci/deps build test network assistants
	@$(MAKE) $(PARALLEL) test-programs
	@tests/assistants/fetch $(BUILD)/assistants
	@tests/run $(BUILD) tests/guard


test-vm:
	@.ci/deps build test vm
	@$(MAKE) $(PARALLEL) test-programs
	@tests/vm/fetch $(BUILD)/kernel
	@tests/vm/run $(BUILD)

bench:
	@.ci/deps build test network bench
	@$(MAKE) $(PARALLEL) all
	@tests/network/fetch $(BUILD)/servers
	@tests/run $(BUILD) tests/bench

screenshot: all
	tests/run $(BUILD) tests/screenshot.py >man/screenshot.svg

install: all
	install -D -m 755 $(BUILD)/fumehood "$(DESTDIR)$(PREFIX)/bin/fumehood"
	find profiles themes -type f -exec install -D -m 644 {} "$(SHARE)/fumehood/{}" \;
	for page in man/*.[0-9]; do \
		install -D -m 644 $$page "$(SHARE)/man/man$${page##*.}/$${page##*/}" || exit; done

uninstall:
	rm -rf "$(DESTDIR)$(PREFIX)/bin/fumehood" "$(SHARE)/fumehood"
	for page in man/*.[0-9]; do rm -f "$(SHARE)/man/man$${page##*.}/$${page##*/}"; done

clean:
	rm -rf $(BUILD)

source-flags:
	@echo $(SOURCE_FLAGS)

-include $(CORE:.o=.d) $(TUI:.o=.d) $(UNITS:=.d)
