#include "content/content.h"

#include <assert.h>

#include "snapshot/snapshot.h"

#define FINGERPRINT_BYTES (16 * KIB)

struct content *content_create(struct snapshot *snapshot, const struct content_ops *ops, void *file)
{
	struct content *content = xmalloc(sizeof(*content));
	*content = (struct content){ .size = ops->size(file),
				     .generation = snapshot->generation,
				     .modified = snapshot->trace_set->modified,
				     .references = 1,
				     .snapshot = snapshot_get(snapshot),
				     .ops = ops,
				     .file = file };
	return content;
}

struct content *content_get(struct content *content)
{
	content->references++;
	return content;
}

void content_put(struct content *content)
{
	if (!content || --content->references)
		return;
	content->ops->destroy(content->file);
	snapshot_put(content->snapshot);
	free(content);
}

struct error *content_read(struct content *content, uint64_t offset, size_t size, char *out)
{
	assert(offset <= content->size && size <= content->size - offset);
	return size ? content->ops->read(content->file, offset, size, out) : NULL;
}

struct error *content_key_at(struct content *content, uint64_t offset, int64_t *ret)
{
	assert(offset < content->size);
	return content->ops->key_at ? content->ops->key_at(content->file, offset, ret) : NULL;
}

struct error *content_fingerprint(struct content *content, uint64_t size, uint64_t *ret)
{
	assert(size <= content->size);
	if (content->ops->fingerprint)
		return content->ops->fingerprint(content->file, size, ret);
	AUTO_FREE char *ends = xmalloc(2 * FINGERPRINT_BYTES);
	size_t head = MIN(size, FINGERPRINT_BYTES), tail = MIN(size - head, FINGERPRINT_BYTES);
	TRY(content_read(content, 0, head, ends));
	TRY(content_read(content, size - tail, tail, ends + head));
	*ret = hash_bytes(0, ends, head + tail);
	return NULL;
}

static uint64_t text_size(const void *text)
{
	return ((const struct buffer *)text)->length;
}

static struct error *text_read(void *text, uint64_t offset, size_t size, char *out)
{
	memcpy(out, ((struct buffer *)text)->data + offset, size);
	return NULL;
}

static void text_destroy(void *text)
{
	buffer_deinit(text);
	free(text);
}

/* A count in the middle of a report can change while both ends stay as they were. */
static struct error *text_fingerprint(void *text, uint64_t size, uint64_t *ret)
{
	*ret = hash_bytes(0, ((struct buffer *)text)->data, size);
	return NULL;
}

struct content *content_of_text(struct snapshot *snapshot, struct buffer *text)
{
	static const struct content_ops ops = { text_size, text_read, text_destroy,
						text_fingerprint };
	struct buffer *own = xmemdup(text, sizeof(*text));
	*text = (struct buffer){ 0 };
	return content_create(snapshot, &ops, own);
}
