#include "fuse/served.h"

struct served *served_create(void)
{
	struct served *served = xcalloc(1, sizeof(*served));
	pthread_mutex_init(&served->mutex, NULL);
	page_hashes_init(&served->pages);
	return served;
}

void served_destroy(struct served *served)
{
	if (!served)
		return;
	page_hashes_deinit(&served->pages);
	content_pieces_deinit(&served->pieces);
	pthread_mutex_destroy(&served->mutex);
	free(served);
}

static struct error *read_content(void *content, uint64_t offset, size_t size, char *out)
{
	return content_read(content, offset, size, out);
}

struct error *served_add(struct served *served, struct content *content, uint64_t offset,
			 size_t size, const char *bytes)
{
	struct file_range range = { offset, size, bytes, content->size, read_content, content };
	return page_hashes_add(&served->pages, &range);
}

struct error *served_match(struct served *served, struct content *later, bool *ret)
{
	AUTO(content_pieces) pieces = { 0 };
	content_list_pieces(later, &pieces);
	uint64_t shared = content_pieces_shared(&served->pieces, &pieces);
	struct file_range rest = { shared,	 served->size - shared, NULL,
				   served->size, read_content,		later };
	*ret = true;
	return rest.size ? page_hashes_match(&served->pages, &rest, ret) : NULL;
}

struct error *served_update(struct served *served, struct content *later, bool extends)
{
	if (!extends)
		page_hashes_clear(&served->pages);
	/* The fingerprint moves on from the old last page, which a reader may have had. */
	else if (served->size % HASHED_PAGE_BYTES)
		TRY(served_add(served, later, served->size - 1, 1, NULL));
	served->generation = later->generation;
	served->size = later->size;
	served->pieces.list.count = 0;
	content_list_pieces(later, &served->pieces);
	return NULL;
}
