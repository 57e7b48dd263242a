# Installation, and the Debian package.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/sprof
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system

BASH_COMPLETION = $(DATADIR)/bash-completion/completions/sprof
ZSH_COMPLETION = $(DATADIR)/zsh/site-functions/_sprof
FISH_COMPLETION = $(DATADIR)/fish/vendor_completions.d/sprof.fish
SERVICE_UNIT = $(UNITDIR)/sprof-record.service
SERVICE_SETTINGS = $(SYSCONFDIR)/sprof-record.conf
DOCUMENTS := $(wildcard README.md LICENSE) $(sort $(shell find docs -type f 2>/dev/null))

VERSION := $(shell sed -n 's/^\#define SPROF_VERSION "\(.*\)"/\1/p' include/sprof/base/version.h)

.PHONY: install uninstall spare-glibc deb

# glibc has a program and a manual of the same name. Only ours hold these words.
spare-glibc:
	@for file in "$(DESTDIR)$(BINDIR)/sprof" "$(DESTDIR)$(MANDIR)/man1/sprof.1"; do \
		[ ! -e "$$file" ] || grep -q 'sampling profiler for Linux' "$$file" || { \
			echo "$$file is not this project's (glibc has one), so it is left alone." >&2; \
			echo "Choose another PREFIX, such as the default, /usr/local." >&2; \
			exit 1; }; \
	done

install: spare-glibc $(BUILD)/sprof $(MANUALS) $(COMPLETIONS)
	install -D -m 755 $(BUILD)/sprof "$(DESTDIR)$(BINDIR)/sprof"
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(MANUALS)
	install -D -m 644 $(BUILD)/completion/sprof.bash "$(DESTDIR)$(BASH_COMPLETION)"
	install -D -m 644 $(BUILD)/completion/sprof.zsh "$(DESTDIR)$(ZSH_COMPLETION)"
	install -D -m 644 $(BUILD)/completion/sprof.fish "$(DESTDIR)$(FISH_COMPLETION)"
	sed 's|@BINDIR@|$(BINDIR)|; s|@DOCDIR@|$(DOCDIR)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' \
		src/service/sprof-record.service.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(SERVICE_UNIT)"
	[ -e "$(DESTDIR)$(SERVICE_SETTINGS)" ] || \
		install -D -m 644 src/service/sprof-record.conf "$(DESTDIR)$(SERVICE_SETTINGS)"
	for file in $(DOCUMENTS); do install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done

uninstall: spare-glibc
	rm -f "$(DESTDIR)$(BINDIR)/sprof" "$(DESTDIR)$(BASH_COMPLETION)" \
		"$(DESTDIR)$(ZSH_COMPLETION)" "$(DESTDIR)$(FISH_COMPLETION)" \
		"$(DESTDIR)$(SERVICE_UNIT)"
	! cmp -s src/service/sprof-record.conf "$(DESTDIR)$(SERVICE_SETTINGS)" || \
		rm "$(DESTDIR)$(SERVICE_SETTINGS)"
	for file in $(notdir $(MANUALS)); do rm -f "$(DESTDIR)$(MANDIR)/man1/$$file" || exit; done
	for file in $(DOCUMENTS); do rm -f "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	[ ! -d "$(DESTDIR)$(DOCDIR)" ] || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete

DEB_DIR ?= $(BUILD)
DEB_ROOT = $(DEB_DIR)/deb/debian/sprof

deb: $(BUILD)/sprof $(MANUALS) $(COMPLETIONS)
	rm -rf $(DEB_DIR)/deb
	$(MAKE) -s -o $(BUILD)/gen/settings install DESTDIR=$(DEB_ROOT) PREFIX=/usr/local
	.ci/deb/build $(DEB_ROOT) $(VERSION) $(DEB_DIR)
