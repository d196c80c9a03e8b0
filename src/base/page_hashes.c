#include "base/page_hashes.h"

#include "base/interrupt.h"

#define GROUP_PAGES 64
#define GROUP_BYTES ((uint64_t)GROUP_PAGES * HASHED_PAGE_BYTES)
#define MOST_PAGES_READ 16

void page_hashes_init(struct page_hashes *hashes)
{
	*hashes = (struct page_hashes){ 0 };
	pthread_mutex_init(&hashes->mutex, NULL);
}

void page_hashes_deinit(struct page_hashes *hashes)
{
	free(hashes->groups.items);
	pthread_mutex_destroy(&hashes->mutex);
}

void page_hashes_clear(struct page_hashes *hashes)
{
	SCOPED_LOCK(&hashes->mutex);
	hashes->groups.count = hashes->page_count = 0;
}

uint64_t page_hashes_count(struct page_hashes *hashes)
{
	SCOPED_LOCK(&hashes->mutex);
	return hashes->page_count;
}

static struct page_group get_group(struct page_hashes *hashes, size_t index)
{
	SCOPED_LOCK(&hashes->mutex);
	return index < hashes->groups.count ? hashes->groups.items[index]
					    : (struct page_group){ 0 };
}

/* With the mutex held. */
static struct page_group *group_at(struct page_hashes *hashes, size_t index)
{
	while (hashes->groups.count <= index)
		vector_push(&hashes->groups, (struct page_group){ 0 });
	return &hashes->groups.items[index];
}

static uint64_t bits_below(uint64_t count)
{
	return count < GROUP_PAGES ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

#define for_each_group(index, range) \
	for (size_t index = (range)->offset / GROUP_BYTES; \
	     (index)*GROUP_BYTES < (range)->offset + (range)->size; (index)++)

/* The whole pages of a group that @range touches. */
static uint64_t touched_pages(const struct file_range *range, size_t group)
{
	uint64_t base = group * GROUP_PAGES, first = range->offset / HASHED_PAGE_BYTES;
	uint64_t end = MIN(range->offset + range->size + HASHED_PAGE_BYTES - 1, range->file_size) /
		       HASHED_PAGE_BYTES;
	return bits_below(end - MIN(base, end)) & ~bits_below(first - MIN(base, first));
}

static bool has_page(const struct file_range *range, uint64_t offset)
{
	return range->data && offset >= range->offset &&
	       offset + HASHED_PAGE_BYTES <= range->offset + range->size;
}

/* What was read before counts, in case the file has changed since. */
static struct error *read_around(const struct file_range *range, uint64_t offset, size_t size,
				 char *out)
{
	TRY(interrupt_check());
	TRY(range->read(range->file, offset, size, out));
	uint64_t from = MAX(offset, range->offset);
	uint64_t to = MIN(offset + size, range->offset + range->size);
	if (range->data && from < to)
		memcpy(out + (from - offset), (const char *)range->data + (from - range->offset),
		       to - from);
	return NULL;
}

static struct error *hash_pages(const struct file_range *range, size_t group, uint64_t pages,
				uint64_t ret[GROUP_PAGES])
{
	char scratch[MOST_PAGES_READ * HASHED_PAGE_BYTES];
	while (pages) {
		size_t first = (size_t)__builtin_ctzll(pages), count = 1;
		uint64_t offset = group * GROUP_BYTES + first * HASHED_PAGE_BYTES;
		const char *bytes = scratch;
		if (has_page(range, offset)) {
			bytes = (const char *)range->data + (offset - range->offset);
		} else {
			while (count < MOST_PAGES_READ && pages >> first >> count & 1 &&
			       !has_page(range, offset + count * HASHED_PAGE_BYTES))
				count++;
			TRY(read_around(range, offset, count * HASHED_PAGE_BYTES, scratch));
		}
		for (size_t page = first; page < first + count; page++, bytes += HASHED_PAGE_BYTES)
			ret[page] = hash_u64(hash_bytes(0, bytes, HASHED_PAGE_BYTES), page);
		pages &= ~bits_below(first + count);
	}
	return NULL;
}

static uint64_t sum_of(const uint64_t by_page[GROUP_PAGES], uint64_t pages)
{
	uint64_t sum = 0;
	for (; pages; pages &= pages - 1)
		sum += by_page[__builtin_ctzll(pages)];
	return sum;
}

struct error *page_hashes_add(struct page_hashes *hashes, const struct file_range *range)
{
	for_each_group(index, range) {
		uint64_t pages = touched_pages(range, index) & ~get_group(hashes, index).known;
		if (!pages)
			continue;
		uint64_t by_page[GROUP_PAGES] = { 0 };
		TRY(hash_pages(range, index, pages, by_page));
		SCOPED_LOCK(&hashes->mutex);
		struct page_group *group = group_at(hashes, index);
		pages &= ~group->known; /* another thread may have been quicker */
		group->known |= pages;
		group->sum += sum_of(by_page, pages);
		hashes->page_count += (uint64_t)__builtin_popcountll(pages);
	}
	return NULL;
}

bool page_hashes_cover(struct page_hashes *hashes, const struct file_range *range)
{
	for_each_group(index, range) {
		if (touched_pages(range, index) & ~get_group(hashes, index).known)
			return false;
	}
	return true;
}

struct error *page_hashes_match(struct page_hashes *hashes, const struct file_range *range,
				bool *ret)
{
	*ret = false;
	for_each_group(index, range) {
		struct page_group group = get_group(hashes, index);
		if (!(group.known & touched_pages(range, index)))
			continue;
		uint64_t by_page[GROUP_PAGES] = { 0 };
		TRY(hash_pages(range, index, group.known, by_page));
		if (sum_of(by_page, group.known) != group.sum)
			return NULL;
	}
	*ret = true;
	return NULL;
}

/* Most groups have all their pages or none, and with this either takes one byte. */
#define FULL_GROUP_BIAS 1

void page_hashes_encode(struct page_hashes *hashes, struct buffer *out)
{
	SCOPED_LOCK(&hashes->mutex);
	vector_for_each(group, &hashes->groups) {
		varint_put(out, group->known + FULL_GROUP_BIAS);
		varint_put(out, group->sum);
	}
}

void page_hashes_decode(struct page_hashes *hashes, struct varint_reader in)
{
	SCOPED_LOCK(&hashes->mutex);
	for (size_t index = 0; varint_more(&in); index++) {
		struct page_group *group = group_at(hashes, index);
		uint64_t known = varint_get(&in) - FULL_GROUP_BIAS, sum = varint_get(&in);
		if (group->known & ~known)
			continue;
		hashes->page_count += (uint64_t)__builtin_popcountll(known & ~group->known);
		*group = (struct page_group){ known, sum };
	}
}
