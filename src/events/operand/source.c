#include "operand/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "index/cache.h"

#define NOTE_NAME "source"

struct stored_note {
	struct source_note note;
	char path[PATH_MAX];
};

static bool read_note(const char *directory, struct stored_note *ret)
{
	*ret = (struct stored_note){ 0 };
	AUTO_FREE char *name = xasprintf("%s/" NOTE_NAME, directory);
	AUTO_FD fd = open(name, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, ret, sizeof(*ret) - 1) > (ssize_t)sizeof(ret->note);
}

/* A note that is lost costs one more unpacking, so failing to write it is no error. */
void source_write_note(const struct source *source, const char *directory)
{
	if (source->is_noted || !source->note.hash)
		return;
	AUTO_BUFFER bytes = { 0 };
	buffer_append(&bytes, &source->note, sizeof(source->note));
	buffer_puts(&bytes, source->path);
	AUTO_FREE char *name = xasprintf("%s/" NOTE_NAME, directory);
	AUTO_FREE char *draft = xasprintf("%s.new", name);
	AUTO_FD fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0 && write(fd, bytes.data, bytes.length) == (ssize_t)bytes.length)
		rename(draft, name);
}

static bool has_state(const char *path, const struct file_state *state)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return false;
	struct file_state now = file_state_of(&status);
	return file_state_equal(&now, state);
}

struct error *source_hash(struct source *source)
{
	const size_t step = 256 * KIB;
	uint64_t hash = source->note.hash;
	AUTO_FD fd = open(source->path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *bytes = xmalloc(step);
	for (ssize_t count; !source->note.hash && (count = read(fd, bytes, step));) {
		if (count < 0)
			return error_from_errno("cannot read it");
		hash = hash_bytes(hash, bytes, (size_t)count);
	}
	if (!has_state(source->path, &source->note.state))
		return error_create(EIO, "it changed while it was read");
	source->note.hash = hash;
	return NULL;
}

struct search {
	struct source *source;
	bool by_hash;
	bool found;
	uint64_t key;
};

static bool consider(void *arg, uint64_t key, const char *directory)
{
	struct search *search = arg;
	struct source *source = search->source;
	struct stored_note stored;
	if (!read_note(directory, &stored) || stored.note.version != source->note.version ||
	    stored.note.state.size != source->note.state.size)
		return true;
	if (search->by_hash) {
		error_destroy(source_hash(source));
		search->found = stored.note.hash == source->note.hash;
	} else if (file_state_equal(&stored.note.state, &source->note.state)) {
		search->found = true;
		source->note.hash = stored.note.hash;
		source->is_noted = streq(stored.path, source->path);
	}
	search->key = key;
	return !search->found;
}

uint64_t source_find_copy(struct source *source)
{
	struct search search = { source };
	cache_visit_unpacked(consider, &search);
	search.by_hash = true;
	if (!search.found)
		cache_visit_unpacked(consider, &search);
	const struct source_note *note = &source->note;
	return search.found ? search.key
			    : hash_bytes(note->version, &note->state, sizeof(note->state));
}

static bool remove_if_outdated(void *arg, uint64_t key, const char *directory)
{
	(void)arg;
	(void)key;
	struct stored_note stored;
	if (!read_note(directory, &stored) || !has_state(stored.path, &stored.note.state))
		cache_remove_unpacked(directory);
	return true;
}

void source_remove_outdated_copies(void)
{
	cache_visit_unpacked(remove_if_outdated, NULL);
}
