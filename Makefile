# `make` builds build/probedump and installs nothing. README.md lists the other targets.
VERSION := 1.0.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
FUZZ_CC ?= clang-22
FUZZ_SECONDS ?= 60

# WERROR=1 makes warnings fatal; SANITIZE takes a list for -fsanitize=.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	$(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPD_VERSION='"$(VERSION)"' -Isrc
COMPILE = $(CC) $(LANGUAGE) -pthread -MMD -MP $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed
LIBRARIES := -ldw -lelf -lzstd -lz -lnettle -lyaml -lZydis -liberty

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(1)))
CLI_OBJECTS := $(call objects,$(wildcard src/cli/*.c))
LIB_OBJECTS := $(filter-out $(CLI_OBJECTS),$(call objects,$(wildcard src/*/*.c)))
UNIT_OBJECTS := $(call objects,$(wildcard tests/unit/*.c tests/unit/*/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
SOURCES := Makefile README.md man scripts src tests .ci .clang-format .clang-tidy .flake8 \
	.gitignore .shellcheckrc
MAN_PAGES := $(wildcard man/*.[1-9])
installed_page = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

.PHONY: all dist deb check fuzz fuzzers install uninstall clean print-language
.DELETE_ON_ERROR:

all: $(BUILD)/probedump

$(BUILD)/probedump: $(CLI_OBJECTS) $(BUILD)/libprobedump.a
	$(LINK) $^ $(LIBRARIES) $(LDLIBS) -o $@

# `ar q`, because folders have files of the same name.
$(BUILD)/libprobedump.a: $(LIB_OBJECTS)
	@rm -f $@
	$(AR) qcsD $@ $^

$(BUILD)/src/%.o: src/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -c $< -o $@

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(COMPILE) -Wall -Itests -c $< -o $@

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/libprobedump.a
	$(LINK) $^ $(LIBRARIES) $(shell $(PKG_CONFIG) --libs check) $(LDLIBS) -o $@

check: $(BUILD)/unit-tests
	$<

$(FUZZERS): %: %.o $(BUILD)/libprobedump.a
	$(LINK) -fsanitize=fuzzer $^ $(LIBRARIES) $(LDLIBS) -o $@

# Only meaningful with clang and SANITIZE=fuzzer-no-link,...: scripts/fuzz passes both.
fuzzers: $(FUZZERS)

fuzz:
	FUZZ_CC=$(FUZZ_CC) scripts/fuzz --seconds $(FUZZ_SECONDS)

install: $(BUILD)/probedump
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/probedump"
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) "$(call installed_page,$(page))" &&) true
	install -D -m 644 scripts/completion/probedump.bash "$(DESTDIR)$(BASHDIR)/probedump"
	install -D -m 644 scripts/completion/probedump.zsh "$(DESTDIR)$(ZSHDIR)/_probedump"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/probedump" $(foreach page,$(MAN_PAGES),"$(call installed_page,$(page))")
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

-include $(patsubst %.o,%.d,$(CLI_OBJECTS) $(LIB_OBJECTS) $(UNIT_OBJECTS) $(FUZZERS:=.o))
