/* The command line. */
#ifndef CTFFS_CLI_OPTIONS_H
#define CTFFS_CLI_OPTIONS_H

#include "base/arena.h"
#include "paths/volume.h"

enum command { COMMAND_MOUNT, COMMAND_CAT, COMMAND_LS, COMMAND_INDEX, COMMAND_CHECK };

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
};

extern const char options_usage[], options_help[];

/* Any error is one of usage. @options needs options_deinit() either way. */
struct error *options_parse(struct options *options, int argc, char **argv);
void options_deinit(struct options *options);

#endif
