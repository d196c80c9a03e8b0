#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "tests/fuzz/fuzz.h"

#define LARGEST_CHECKED (2 * MIB)
#define READS_PER_FILE 3

static void check_reads(struct content *content, const char *path, const struct buffer *written)
{
	for (uint64_t i = 0; written->length && i < READS_PER_FILE; i++) {
		uint64_t random = hash_u64(i, written->length);
		size_t offset = random % written->length;
		size_t size = 1 + (random >> 32) % (written->length - offset);
		AUTO_FREE char *bytes = xmalloc(size);
		require_ok(content_read(content, offset, size, bytes), path);
		REQUIRE(memcmp(bytes, written->data + offset, size) == 0,
			"%s: %zu bytes at %zu differ from those written", path, size, offset);
	}
}

bool check_file(struct volume *volume, const char *path, struct buffer *out)
{
	struct error *err = write_all_into(volume, path, LARGEST_CHECKED, out);
	/* Parquet has a limit on its footer. It and plots also have one on the range of rel_ns. */
	bool is_parquet = strstr(path, ".parquet");
	if (err && (err->code == EOVERFLOW ? is_parquet || strstr(path, ".svg")
					   : is_parquet && err->code == EFBIG))
		return !refused(err);
	require_ok(err, path);
	if (out->length == LARGEST_CHECKED)
		return false;
	AUTO_CONTENT content = NULL;
	require_ok(volume_open_file(volume, path, &content), path);
	REQUIRE(content->size == out->length, "%s: the size is %" PRIu64 ", but %zu were written",
		path, content->size, out->length);
	check_reads(content, path, out);
	if (streq_or_null(strrchr(path, '.'), ".svg"))
		REQUIRE(out->length <= MIB && strstr(buffer_string(out), "</svg>"),
			"%s: too large, or not whole", path);
	return true;
}

void check_same_text(struct volume *volume, const char *path, struct buffer *text)
{
	/* These have a part for each chapter. */
	if (strstr(path, ".parquet") || strstr(path, ".pftrace"))
		return;
	AUTO_BUFFER own = { 0 };
	require_ok(write_all_into(volume, path, LARGEST_CHECKED, &own), path);
	REQUIRE(text_equals(text_in(&own), text_in(text)), "%s is\n%sbut in other chapters\n%s",
		path, buffer_string(text), buffer_string(&own));
}

void check_directory(struct volume *volume, const char *path, struct listing *ret)
{
	require_ok(volume_list(volume, path, ret), path);
	vector_for_each(entry, &ret->entries) {
		AUTO_FREE char *inner = xasprintf("%s/%s", path, entry->name);
		REQUIRE(*entry->name && !strchr(entry->name, '/') &&
				strlen(entry->name) <= NAME_MAX,
			"%s: no file can have that name", inner);
		REQUIRE(entry == ret->entries.items || !streq(entry[-1].name, entry->name),
			"%s: listed twice", inner);
		struct entry_kind kind;
		require_ok(volume_lookup(volume, inner, &kind), inner);
		REQUIRE(kind.is_directory == entry->is_directory, "%s: listed as another kind",
			inner);
	}
}
