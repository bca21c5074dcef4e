# `make` builds build/probedump and its library, and installs nothing. README.md lists the other targets.
VERSION := 2.0.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/probedump
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
BUILD ?= build
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
FUZZ_CC ?= clang-22
FUZZ_SECONDS ?= 60

# WERROR=1 makes warnings fatal; SANITIZE takes a list for -fsanitize=.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	$(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPD_VERSION='"$(VERSION)"' -Isrc
COMPILE = $(CC) $(LANGUAGE) -pthread -fPIC -fvisibility=hidden -MMD -MP $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed
SONAME := libprobedump.so.1
# Those that users of the static library need as well.
LIBRARY_NEEDS := -ldw -lelf -lzstd -lz -llzma -lnettle -lZydis
LIBRARIES := $(LIBRARY_NEEDS) -lyaml -liberty

c_files_in = $(shell find $(1) -name "*.c")
objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(1)))
CLI_OBJECTS := $(call objects,$(wildcard src/cli/*.c))
LIB_OBJECTS := $(filter-out $(CLI_OBJECTS),$(call objects,$(call c_files_in,src)))
API_OBJECTS := $(call objects,$(wildcard src/api/*.c))
UNIT_OBJECTS := $(call objects,$(call c_files_in,tests/unit))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
SOURCES := Makefile README.md man scripts src tests .ci .clang-format .clang-tidy .flake8 \
	.gitignore .shellcheckrc
MAN_PAGES := $(wildcard man/*.[1-9])
installed_page = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

.PHONY: all dist deb check fuzz fuzzers install uninstall clean print-language
.DELETE_ON_ERROR:

all: $(BUILD)/probedump $(BUILD)/$(SONAME) $(BUILD)/libprobedump.a

$(BUILD)/probedump: $(CLI_OBJECTS) $(BUILD)/internal.a
	$(LINK) $^ $(LIBRARIES) $(LDLIBS) -o $@

# `ar q`, because folders have files of the same name.
$(BUILD)/internal.a: $(LIB_OBJECTS)
	@rm -f $@
	$(AR) qcsD $@ $^

$(BUILD)/$(SONAME): $(API_OBJECTS) $(BUILD)/internal.a src/api/libprobedump.map
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=$(filter %.map,$^) \
		$(filter-out %.map,$^) $(LIBRARIES) $(LDLIBS) -o $@

# One object, in which every name but the header's is local, so that none clashes with a user's.
$(BUILD)/libprobedump.a: $(API_OBJECTS) $(BUILD)/internal.a
	$(CC) -r -nostdlib $^ -liberty -o $(BUILD)/probedump.o
	$(OBJCOPY) --wildcard --keep-global-symbol='probedump_*' $(BUILD)/probedump.o
	@rm -f $@
	$(AR) qcsD $@ $(BUILD)/probedump.o

$(BUILD)/library-client: $(BUILD)/tests/tools/library_client.o $(BUILD)/internal.a
	$(LINK) $^ $(LIBRARIES) $(LDLIBS) -o $@

# For scripts/fit-estimate.
$(BUILD)/estimate-scorer: scripts/benchmark/pgo/scorer.c $(CLI_OBJECTS) $(BUILD)/internal.a
	$(LINK) $(LANGUAGE) $(WARNINGS) -Wl,--wrap=pd_flow_solve $^ $(LIBRARIES) $(LDLIBS) -o $@

$(BUILD)/src/%.o: src/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -c $< -o $@

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(COMPILE) -Wall -Itests -c $< -o $@

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/internal.a
	$(LINK) $^ $(LIBRARIES) $(shell $(PKG_CONFIG) --libs check) $(LDLIBS) -o $@

check: $(BUILD)/unit-tests
	$<

$(FUZZERS): %: %.o $(BUILD)/internal.a
	$(LINK) -fsanitize=fuzzer $^ $(LIBRARIES) $(LDLIBS) -o $@

# Only meaningful with clang and SANITIZE=fuzzer-no-link,...: scripts/fuzz passes both.
fuzzers: $(FUZZERS)

fuzz:
	FUZZ_CC=$(FUZZ_CC) scripts/fuzz --seconds $(FUZZ_SECONDS)

install: all
	install -D -m 755 $(BUILD)/probedump "$(DESTDIR)$(BINDIR)/probedump"
	install -D -m 644 src/api/probedump.h "$(DESTDIR)$(INCLUDEDIR)/probedump.h"
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/$(SONAME) $(BUILD)/libprobedump.a
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libprobedump.so"
	sed -e 's,@INCLUDEDIR@,$(INCLUDEDIR),; s,@LIBDIR@,$(LIBDIR),; s,@VERSION@,$(VERSION),' \
		-e 's,@LIBRARIES@,$(LIBRARY_NEEDS),' src/api/probedump.pc.in >$(BUILD)/probedump.pc
	install -D -m 644 $(BUILD)/probedump.pc "$(DESTDIR)$(LIBDIR)/pkgconfig/probedump.pc"
	$(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" ldconfig || true)
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) "$(call installed_page,$(page))" &&) true
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" README.md man/CHANGELOG.md
	install -D -m 644 scripts/completion/probedump.bash "$(DESTDIR)$(BASHDIR)/probedump"
	install -D -m 644 scripts/completion/probedump.zsh "$(DESTDIR)$(ZSHDIR)/_probedump"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/probedump" $(foreach page,$(MAN_PAGES),"$(call installed_page,$(page))")
	rm -f "$(DESTDIR)$(INCLUDEDIR)/probedump.h" $(foreach file,$(SONAME) libprobedump.so \
		libprobedump.a pkgconfig/probedump.pc,"$(DESTDIR)$(LIBDIR)/$(file)")
	rm -f "$(DESTDIR)$(DOCDIR)/README.md" "$(DESTDIR)$(DOCDIR)/CHANGELOG.md"
	rm -f "$(DESTDIR)$(BASHDIR)/probedump" "$(DESTDIR)$(ZSHDIR)/_probedump"

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/probedump-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
		--exclude=__pycache__ --exclude=.pytest_cache --transform='s,^,probedump-$(VERSION)/,' \
		$(SOURCES)

deb:
	scripts/make-deb $(VERSION) $(BUILD)

clean:
	rm -rf $(BUILD)

# For clang-tidy, so that it sees the code as the compiler does.
print-language:
	@echo $(LANGUAGE)

-include $(patsubst %.o,%.d,$(CLI_OBJECTS) $(LIB_OBJECTS) $(UNIT_OBJECTS) $(FUZZERS:=.o) \
	$(BUILD)/tests/tools/library_client.o)
