#include "paths/parts_content.h"

#include "paths/volume_private.h"

static uint64_t parts_size(const void *file)
{
	return part_file_size(file);
}

static struct error *parts_read(void *file, uint64_t offset, size_t size, char *out)
{
	return part_file_read(file, offset, size, out);
}

static void parts_close(void *file)
{
	part_file_destroy(file);
}

/* No other version is a prefix of this one, so a file that changes at all is replaced. */
static struct error *version_fingerprint(void *file, uint64_t size, uint64_t *ret)
{
	const struct parts *parts = part_file_parts(file);
	*ret = hash_u64(hash_u64(parts->ops->version(parts), part_file_size(file)), size);
	return NULL;
}

/* Its pieces vouch for the rest, and its head would take a chapter to render. */
static struct error *tail_fingerprint(void *file, uint64_t size, uint64_t *ret)
{
	char tail[FINGERPRINT_BYTES];
	size_t length = MIN(size, sizeof(tail));
	TRY(part_file_read(file, size - length, length, tail));
	*ret = hash_bytes(0, tail, length);
	return NULL;
}

static void list_parts(const struct content *content, struct content_pieces *out)
{
	const struct parts *parts = part_file_parts(content->file);
	const struct buffer *header = &parts->header;
	vector_push(&out->list,
		    (struct content_piece){ header->length,
					    hash_bytes(0, header->data, header->length) });
	size_t count;
	const struct part_extent *extents = part_file_extents(content->file, &count);
	for (size_t i = 0; parts->ops->key && i < count; i++)
		vector_push(&out->list,
			    (struct content_piece){ extents[i].offset + extents[i].size,
						    parts->ops->key(parts, extents[i].part) });
}

struct error *content_of_parts(const struct node *node, struct parts *parts, struct content **ret)
{
	static const struct content_ops growing = { .size = parts_size,
						    .read = parts_read,
						    .destroy = parts_close,
						    .fingerprint = tail_fingerprint,
						    .list_pieces = list_parts };
	static const struct content_ops replaced = { .size = parts_size,
						     .read = parts_read,
						     .destroy = parts_close,
						     .fingerprint = version_fingerprint };
	struct part_file *file;
	TRY(part_file_create(parts, &node->volume->read_cache, &file));
	*ret = content_create(node->snapshot, parts->ops->version ? &replaced : &growing, file);
	return NULL;
}
