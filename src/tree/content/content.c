#include "content/content.h"

#include <assert.h>

#include "snapshot/snapshot.h"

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

void content_list_pieces(const struct content *content, struct content_pieces *out)
{
	if (content->ops->list_pieces)
		content->ops->list_pieces(content, out);
	else if (content->ops->fingerprint) /* which leaves nothing out */
		vector_push(&out->list, (struct content_piece){ content->size });
}

void content_list_as_events(const struct content *content, struct content_pieces *out)
{
	const struct trace_set *trace_set = content->snapshot->trace_set;
	/* Without times, a shifted end may read the same. */
	vector_for_each(stream, &trace_set->streams) {
		if (!(*stream)->class->clock && trace_set->streams.count > 1)
			return;
	}
	vector_push(&out->list,
		    (struct content_piece){ content->size, content->snapshot->only_added_since });
}

uint64_t content_pieces_shared(const struct content_pieces *a, const struct content_pieces *b)
{
	uint64_t shared = 0;
	for (size_t i = 0; i < MIN(a->list.count, b->list.count); i++) {
		const struct content_piece *left = &a->list.items[i], *right = &b->list.items[i];
		if (left->hash != right->hash)
			break;
		shared = MIN(left->end, right->end);
		if (left->end != right->end)
			break;
	}
	return shared;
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
