#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/progress.h"

/* With the usual 64 KiB, both ends of a pipe spend a third of their time waiting for the other. */
#define PIPE_SIZE (256 << 10)

void print_message(const char *about, const char *message)
{
	if (!message)
		return;
	AUTO_BUFFER line = { 0 };
	if (about) {
		buffer_put_printable(&line, about);
		buffer_puts(&line, ": ");
	}
	buffer_put_printable(&line, message);
	fprintf(stderr, "ctffs: %s\n", buffer_string(&line));
}

void print_closing_lines(const char *about, struct volume *volume, struct notices *notices)
{
	vector_for_each(mistake, &notices->mistakes)
		print_message(about, *mistake);
	print_message(about, notices_loss_line(notices));
	AUTO_FREE char *damage = volume_damage_line(volume);
	print_message(about, damage);
}

enum status print_error(struct error *err)
{
	if (!err)
		return STATUS_FINE;
	print_message(NULL, err->message);
	if (getenv("CTFFS_ERRNO"))
		fprintf(stderr, "ctffs: errno %d\n", err->code);
	error_destroy(err);
	return STATUS_REFUSED;
}

struct error *print_bytes(const char *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(STDOUT_FILENO, data + done, size - done);
		if (count < 0 && errno != EINTR)
			return error_from_errno("cannot write the output");
		done += (size_t)MAX(count, 0);
	}
	return NULL;
}

static struct error *take_bytes(void *arg, const char *data, size_t size)
{
	(void)arg;
	return print_bytes(data, size);
}

enum status command_cat(struct volume *volume, const struct options *options)
{
	enum status status = STATUS_FINE;
	AUTO(notices) notices = { 0 };
	if (fcntl(STDOUT_FILENO, F_GETPIPE_SZ) < PIPE_SIZE)
		fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
	vector_for_each(path, &options->operands) {
		struct error *err = volume_write_all(volume, *path, options->offset,
						     options->length, take_bytes, NULL, &notices);
		if (err)
			status = print_error(error_prefix(err, "%s", *path));
	}
	print_closing_lines(NULL, volume, &notices);
	return status;
}

static struct error *put_mode_and_size(struct volume *volume, const char *path, bool is_directory,
				       struct buffer *out)
{
	AUTO_CONTENT content = NULL;
	if (!is_directory)
		TRY(volume_open_file(volume, path, &content));
	mode_t mode = entry_mode(is_directory, volume_ownership(volume).umask);
	buffer_putc(out, is_directory ? 'd' : '-');
	for (int i = 0; i < 9; i++)
		buffer_putc(out, mode & S_IRUSR >> i ? "rwx"[i % 3] : '-');
	buffer_printf(out, " %13" PRIu64 " ", content ? content->size : 0);
	return NULL;
}

static struct error *list(struct volume *volume, const char *path, bool is_long, struct buffer *out)
{
	struct entry_kind kind;
	TRY(volume_lookup(volume, path, &kind));
	if (!kind.is_directory) {
		if (is_long)
			TRY(put_mode_and_size(volume, path, false, out));
		buffer_printf(out, "%s\n", path);
		return NULL;
	}
	AUTO(listing) listing = { 0 };
	TRY(volume_list(volume, path, &listing));
	vector_for_each(entry, &listing.entries) {
		AUTO_FREE char *inner = xasprintf("%s/%s", path, entry->name);
		if (is_long)
			TRY(put_mode_and_size(volume, inner, entry->is_directory, out));
		buffer_put_printable(out, entry->name);
		buffer_putc(out, '\n');
	}
	return NULL;
}

enum status command_ls(struct volume *volume, const struct options *options)
{
	const char *path = options->operands.count ? options->operands.items[0] : ".";
	AUTO_BUFFER out = { 0 };
	AUTO(notices) notices = { 0 };
	struct error *err = list(volume, path, options->long_listing, &out);
	if (!err)
		err = volume_find_mistakes(volume, path, &notices);
	enum status status = print_error(err ? error_prefix(err, "%s", path)
					     : print_bytes(out.data, out.length));
	print_closing_lines(NULL, volume, &notices);
	return status;
}

enum status command_index(struct volume *volume)
{
	struct progress progress;
	progress_begin(&progress, volume);
	struct error *err = volume_index(volume);
	progress_end(&progress, !err);
	enum status status = print_error(err);
	AUTO_FREE char *damage = volume_damage_line(volume);
	print_message(NULL, damage);
	return status;
}

enum status command_check(struct volume *volume)
{
	AUTO_BUFFER out = { 0 };
	bool damage = false;
	struct progress progress;
	progress_begin(&progress, volume);
	struct error *err = volume_check(volume, &out, &damage);
	progress_end(&progress, false);
	if (!err)
		err = print_bytes(out.data, out.length);
	return err ? print_error(err) : damage ? STATUS_DAMAGED : STATUS_FINE;
}
