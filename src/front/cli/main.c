#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

#include "cli/commands.h"
#include "cli/progress.h"
#include "fuse/mount.h"

static void close_indirect(struct volume **volume)
{
	volume_close(*volume);
}

#define AUTO_VOLUME CLEANUP(close_indirect) struct volume *

static struct error *mount_trace(const struct options *options, struct mount_options *mount)
{
	AUTO_FREE char *mount_point = NULL;
	TRY(mount_resolve_point(options->operands.items[0], &mount_point));
	struct volume_options settings = options->volume;
	mount->mount_point = mount_point;
	settings.mount_point = mount_point_is_descriptor(mount_point) ? NULL : mount_point;
	AUTO_VOLUME volume = NULL;
	TRY(volume_open(&settings, &volume));
	uint64_t problems = volume_known_problems(volume);
	if (problems)
		fprintf(stderr,
			"ctffs: %" PRIu64 " problem%s known so far; see %s/info/problems.txt\n",
			problems, problems == 1 ? "" : "s",
			settings.mount_point ? options->operands.items[0] : "MOUNTPOINT");
	return mount_serve(volume, mount);
}

static enum status run_command(const struct options *options)
{
	struct volume_options settings = options->volume;
	settings.distrust_index = options->command == COMMAND_CHECK;
	settings.verify_index = options->command == COMMAND_INDEX;
	AUTO_VOLUME volume = NULL;
	struct error *err = volume_open(&settings, &volume);
	if (err)
		return print_error(err);
	volume_start(volume);
	switch (options->command) {
	case COMMAND_CAT:
		return command_cat(volume, options);
	case COMMAND_LS:
		return command_ls(volume, options);
	case COMMAND_INDEX:
		return command_index(volume);
	default:
		return command_check(volume);
	}
}

/* Merging reads all streams in turn, and would open each again for every few lines. */
static void allow_many_open_files(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* A read allocates up to 1 MiB and a page. By default that would be mapped and faulted anew. */
static void tune_allocator(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, MIB + 64 * KIB);
	mallopt(M_TRIM_THRESHOLD, 4 * MIB);
	mallopt(M_TOP_PAD, 256 * KIB);
#endif
}

int main(int argc, char **argv)
{
	tune_allocator();
	allow_many_open_files();
	AUTO(options) options;
	struct error *err = options_parse(&options, argc, argv);
	struct mount_options mount = { .fuse_options = options.fuse_options.items,
				       .fuse_option_count = options.fuse_options.count,
				       .foreground = options.foreground,
				       .direct_io = options.direct_io,
				       .auto_unmount = options.auto_unmount,
				       .follow = options.volume.follow };
	if (err || (err = mount_check_options(&mount))) {
		print_error(err);
		fputs(options_usage, stderr);
		return STATUS_USAGE;
	}
	if (options.help | options.version) {
		AUTO_FREE char *text = options.help ? xasprintf("%s%s", options_usage, options_help)
						    : xstrdup(PACKAGE_STRING "\n");
		return print_error(print_bytes(text, strlen(text)));
	}
	options.volume.show_unpacking = isatty(STDERR_FILENO) ? progress_show_unpacking : NULL;
	if (options.command == COMMAND_MOUNT)
		return print_error(mount_trace(&options, &mount));
	return options.command == COMMAND_DIFF ? command_diff(&options) : run_command(&options);
}
