/* The commands that need no mount. Each prints its own errors, and returns the exit status. */
#ifndef CTFFS_CLI_COMMANDS_H
#define CTFFS_CLI_COMMANDS_H

#include "cli/options.h"

enum status {
	STATUS_FINE,
	STATUS_REFUSED,
	STATUS_USAGE,
	STATUS_DAMAGED,
	STATUS_SLOWER = STATUS_DAMAGED
};

enum status command_cat(struct volume *volume, const struct options *options);
enum status command_ls(struct volume *volume, const struct options *options);
enum status command_index(struct volume *volume);
enum status command_check(struct volume *volume);
enum status command_diff(const struct options *options);

/* A line on standard error, unless @message is NULL. @about may be NULL too. */
void print_message(const char *about, const char *message);

/* What there is to say after reading from @volume. */
void print_closing_lines(const char *about, struct volume *volume, struct notices *notices);

/* Prints and frees @err, if there is one, and returns the exit status for it. */
enum status print_error(struct error *err);

struct error *print_bytes(const char *data, size_t size);

#endif
