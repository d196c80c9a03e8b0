# One convenience library a room. A room uses only those listed before it.

# A header is named from its room, without the layer.
LAYERS = -I$(srcdir)/src/reading -I$(srcdir)/src/events -I$(srcdir)/src/analysis \
	-I$(srcdir)/src/tree -I$(srcdir)/src/front
AM_CPPFLAGS = -D_GNU_SOURCE -include config.h $(LAYERS) -I$(srcdir)/src -I$(srcdir) \
	$(DEPS_CFLAGS) $(FUSE_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -Wno-missing-field-initializers $(WERROR)

ARFLAGS = cr
bin_PROGRAMS = ctffs
noinst_LIBRARIES = $(CORE_ARCHIVES) libadapter.a
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =
check_PROGRAMS =
TESTS =

include src/base/room.am
include src/reading/model/room.am
include parser/room.am
include index/room.am
include src/reading/decode/room.am
include src/reading/event/room.am
include src/reading/trace/room.am
include src/events/format/room.am
include src/events/indexer/room.am
include src/events/operand/room.am
include src/events/select/room.am
include src/events/view/room.am
include src/events/rows/room.am
include src/events/parquet/room.am
include src/events/convert/room.am
include src/analysis/meanings/room.am
include src/analysis/threads/room.am
include src/analysis/sync/room.am
include src/analysis/engine/room.am
include src/analysis/symbols/room.am
include src/analysis/system/room.am
include src/analysis/analyses/room.am
include src/analysis/timeline/room.am
include src/analysis/plots/room.am
include src/analysis/report/room.am
include src/tree/window/room.am
include src/tree/snapshot/room.am
include src/tree/content/room.am
include src/tree/paths/room.am
include src/front/fuse/room.am
include src/front/cli/room.am

# All but FUSE, each before those that it uses.
CORE_ARCHIVES = \
	libpaths.a \
	libcontent.a \
	libsnapshot.a \
	libwindow.a \
	libreport.a \
	libplots.a \
	libtimeline.a \
	libanalyses.a \
	libsystem.a \
	libsymbols.a \
	libengine.a \
	libsync.a \
	libthreads.a \
	libmeanings.a \
	libconvert.a \
	libparquet.a \
	librows.a \
	libview.a \
	libselect.a \
	liboperand.a \
	libindexer.a \
	libformat.a \
	libtrace.a \
	libevent.a \
	libdecode.a \
	libindex.a \
	libparser.a \
	libmodel.a \
	libbase.a
CORE_LIBS = $(CORE_ARCHIVES) $(DEPS_LIBS) $(CODEC_LIBS) $(SYMBOL_LIBS) -lm
ctffs_LDADD = libadapter.a $(CORE_LIBS) $(FUSE_LIBS)

include tests/unit/unit.am
include tests/system/system.am
include tests/fuzz/fuzz.am
include tests/bench/bench.am

TESTS += tests/check-rooms
EXTRA_DIST += NEWS README.md contrib debian docs man tests/check-rooms tests/run tests/tsan.supp

man_MANS = man/ctffs.1 man/ctffs-index.5 man/ctffs-rules.5 man/ctffs.7 man/ctffs-analyses.7
doc_DATA = NEWS README.md
completiondir = $(datadir)/bash-completion/completions
exampledir = $(docdir)/examples
example_SCRIPTS = contrib/make-trace
firmwaredir = $(exampledir)/firmware
firmware_DATA = contrib/firmware/config.yaml contrib/firmware/firmware.c contrib/firmware/rules.json
include contrib/contrib.am

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)' '$(DESTDIR)$(docdir)/docs'
	$(INSTALL_DATA) $(srcdir)/contrib/ctffs.bash '$(DESTDIR)$(completiondir)/ctffs'
	$(INSTALL_DATA) $(srcdir)/docs/* '$(DESTDIR)$(docdir)/docs'

uninstall-local:
	rm -f '$(DESTDIR)$(completiondir)/ctffs'
	rm -rf '$(DESTDIR)$(docdir)/docs'

# Left by contrib/build and tests/run.
DISTCLEANFILES = flags tests/system.xml

# One target a file, so that --jobs works.
TIDY_TARGETS = $(patsubst $(srcdir)/%,tidy/%,$(shell find $(addprefix $(srcdir)/,src parser index \
	tests) -name '*.c' ! -path '*/tests/system/*'))

.PHONY: tidy
tidy: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) $(TIDY_TARGETS)

tidy/%: $(srcdir)/%
	clang-tidy --quiet $< -- -I. $(AM_CPPFLAGS) $(CHECK_CFLAGS) -std=c11 -fno-caret-diagnostics
