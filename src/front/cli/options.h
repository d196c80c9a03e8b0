/* The command line. */
#ifndef CTFFS_CLI_OPTIONS_H
#define CTFFS_CLI_OPTIONS_H

#include "base/arena.h"
#include "paths/volume.h"

enum command { COMMAND_MOUNT, COMMAND_CAT, COMMAND_LS, COMMAND_INDEX, COMMAND_CHECK, COMMAND_DIFF };

enum diff_format { DIFF_TEXT, DIFF_CSV, DIFF_JSONL, DIFF_FOLDED };

#define PARTS_PER_PERCENT 1000

/* Points into the arguments, and into its own arena. */
struct options {
	struct arena arena;
	enum command command;
	bool help, version;
	struct volume_options volume;
	VECTOR(const char *) operands; /* after TRACE */

	bool foreground, direct_io, auto_unmount;
	VECTOR(const char *) fuse_options;
	uint64_t offset, length;
	bool long_listing;
	enum diff_format format;
	bool has_limit;
	uint64_t limit; /* of --fail-over, in PARTS_PER_PERCENT */
};

extern const char options_usage[], options_help[];

/* Any error is one of usage. @options needs options_deinit() either way. */
struct error *options_parse(struct options *options, int argc, char **argv);
void options_deinit(struct options *options);

#endif
