#include "trace/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/ascii.h"

bool names_metadata(const struct root *root, const char *path, const char *name)
{
	return !root->shares_metadata && streq(name, *path ? "metadata" : root->metadata_name);
}

/* 20190101T120000-0500-20190101T130000-0500-7, or without the end while it is written. */
static bool is_dated(const char *name)
{
	const size_t date_length = strlen("20190101");
	if (strspn(name, "0123456789") != date_length || name[date_length] != 'T' ||
	    !ascii_is_digit(name[date_length + 1]))
		return false;
	const char *zone = strpbrk(name, "-+");
	while (zone && !ascii_is_digit(zone[1]))
		zone = strpbrk(zone + 1, "-+");
	return zone && strchr(zone + 1, '-') && ascii_is_digit(name[strlen(name) - 1]);
}

bool names_chunk(const char *name)
{
	return is_dated(name) || streq(name, ".tmp_old_chunk") || streq(name, ".tmp_new_chunk");
}

static bool is_hidden(const struct root *root, const char *path, const char *name)
{
	return name[0] == '.' && !names_metadata(root, path, name) &&
	       !streq_or_null(name, root->only_file) && !names_chunk(name);
}

/* Returns whether it has another name. */
static bool examine(int directory_fd, struct directory_entry *entry)
{
	struct stat status;
	if (fstatat(directory_fd, entry->name, &status, 0) != 0) {
		entry->error = errno;
		return entry->is_link;
	}
	entry->mode = status.st_mode;
	entry->state = file_state_of(&status);
	if (S_ISDIR(status.st_mode))
		entry->state = (struct file_state){ entry->state.id };
	return entry->is_link || (S_ISREG(status.st_mode) && status.st_nlink > 1);
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct directory_entry *)a)->name,
		      ((const struct directory_entry *)b)->name);
}

static uint64_t hash_entry(uint64_t seed, const struct directory_entry *entry)
{
	const uint64_t parts[] = { entry->is_link, (uint64_t)entry->error, entry->mode };
	seed = hash_bytes(hash_string(seed, entry->name), parts, sizeof(parts));
	return hash_bytes(seed, &entry->state, sizeof(entry->state));
}

static struct directory read_entries(const struct root *root, const char *path, DIR *stream,
				     enum directory_detail detail, struct arena *arena)
{
	struct stat status;
	if (fstat(dirfd(stream), &status) != 0)
		return (struct directory){ errno, .hash = (uint64_t)errno };
	struct directory directory = { .id = file_state_of(&status).id,
				       hash_u64(hash_u64(0, status.st_mode), status.st_gid) };
	AUTO_VECTOR(struct directory_entry) entries = { 0 };
	for (const struct dirent *found; (found = readdir(stream));) {
		if (is_hidden(root, path, found->d_name))
			continue;
		const char *own =
			arena_printf(arena, "%s%s%s", path, *path ? "/" : "", found->d_name);
		if (streq_or_null(own, root->excluded))
			continue;
		vector_push(&entries, (struct directory_entry){ own, basename(own),
								found->d_type == DT_LNK });
		if (detail == DIRECTORY_STATES)
			directory.has_aliases |= examine(dirfd(stream), vector_last(&entries));
	}
	vector_sort(&entries, compare_entries);
	directory.hash = hash_bytes(directory.permissions, &directory.id, sizeof(directory.id));
	vector_for_each(entry, &entries) {
		directory.hash = hash_entry(directory.hash, entry);
		directory.names_hash += hash_string(entry->mode & S_IFMT, entry->name);
	}
	directory.entries = vector_to_arena(&entries, arena);
	directory.entry_count = entries.count;
	return directory;
}

struct directory directory_read(const struct root *root, const char *path,
				enum directory_detail detail, struct arena *arena)
{
	int fd = openat(root->fd, *path ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *stream = fd >= 0 ? fdopendir(fd) : NULL;
	if (!stream) {
		struct directory failed = { errno, .hash = (uint64_t)errno };
		if (fd >= 0)
			close(fd);
		return failed;
	}
	struct directory directory = read_entries(root, path, stream, detail, arena);
	closedir(stream);
	return directory;
}
