#include <errno.h>

#include "tests/fuzz/fuzz.h"

struct cut_file {
	char *name;
	struct buffer bytes;
};

struct cut_files {
	VECTOR(struct cut_file) list;
};

static void cut_files_deinit(struct cut_files *files)
{
	vector_for_each(file, &files->list) {
		free(file->name);
		buffer_deinit(&file->bytes);
	}
	free(files->list.items);
}

/* False if some file is too large to check, or is one that a cut may refuse. */
static bool read_cut(struct volume *volume, const char *directory, struct cut_files *files)
{
	AUTO_LISTING listing = { 0 };
	check_directory(volume, directory, &listing);
	vector_for_each(entry, &listing.entries) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory, entry->name);
		vector_push(&files->list, (struct cut_file){ xstrdup(entry->name) });
		struct buffer *bytes = &vector_last(&files->list)->bytes;
		struct error *err = write_all_into(volume, path, 1, bytes);
		if (err && (err->code == EFBIG || err->code == ENOTSUP))
			return !refused(err);
		require_ok(err, path);
		if (!check_file(volume, path, bytes))
			return false;
	}
	return true;
}

static bool has_problems(struct volume *volume, const char *directory)
{
	AUTO_FREE char *path = xasprintf("%s/info/problems.txt", directory);
	AUTO_BUFFER text = { 0 };
	return !check_file(volume, path, &text) || text.length;
}

/* Of the lines, in any order. A line that shows a checksum counts only with its time. */
static bool hash_events(struct volume *volume, const char *directory, uint64_t *ret)
{
	AUTO_FREE char *path = xasprintf("%s/all/events.txt", directory);
	AUTO_BUFFER text = { 0 };
	if (!check_file(volume, path, &text))
		return false;
	*ret = 0;
	const char *end = buffer_string(&text) + text.length;
	for (const char *line = text.data, *next; line < end; line = next) {
		next = (const char *)memchr(line, '\n', (size_t)(end - line)) + 1;
		size_t length = (size_t)(next - line);
		if (memmem(line, length, "checksum", strlen("checksum")))
			length = strcspn(line, "]\n");
		*ret += hash_bytes(0, line, length);
	}
	return true;
}

void check_cut(struct volume *volume, const char *window, const char *view)
{
	AUTO_FREE char *directory = xasprintf("%s/%s", window, view);
	AUTO(cut_files) files = { 0 };
	uint64_t want = 0, got = 0;
	bool is_exact = read_cut(volume, directory, &files) && !has_problems(volume, ".") &&
			!has_problems(volume, window) && hash_events(volume, window, &want);
	volume_close(volume);
	if (!is_exact)
		return;
	scratch_clear();
	vector_for_each(file, &files.list)
		scratch_write(file->name, file->bytes.data, file->bytes.length);
	volume = scratch_open(1);
	REQUIRE(volume, "%s is refused", directory);
	REQUIRE(!hash_events(volume, ".", &got) || got == want, "%s has other events", directory);
	AUTO_FREE char *damage = volume_damage_line(volume);
	REQUIRE(!damage, "%s: %s", directory, damage);
	volume_close(volume);
}
