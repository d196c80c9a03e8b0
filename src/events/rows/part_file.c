/*
 * The cache. A part enters it when it is read or is soon to be, and is rendered by whoever comes
 * first: a worker, or a reader that needs it. It leaves once it has been read through, since the
 * kernel then has its bytes; or, least recently used first, when the file's share is spent; or
 * when other files need the memory.
 */
#include "rows/part_file.h"

#include <assert.h>
#include <errno.h>

#include "base/interrupt.h"
#include "rows/part_records.h"

/* Whatever the share: the kernel's reads come out of order, and go back and forth over a cut. */
#define LEAST_CACHED 2

/* Of a file that is so many times its share, keeping the start saves too little for the memory. */
#define MOST_SHARES_TO_KEEP 8

struct cached_part {
	struct task task; /* renders it, unless a reader has begun to */
	struct part_file *file;
	size_t index; /* in file->extents */
	atomic_bool dropped;

	/* Under the file's mutex. */
	enum { PART_WAITING, PART_RENDERING, PART_DONE } state;
	unsigned int users;
	uint64_t last_used, bytes_read;
	size_t memory; /* that is charged for it */

	/* Once it is done. */
	struct error *error;
	struct buffer bytes;
};

struct cached_parts {
	VECTOR(struct cached_part *) list;
};

struct part_file {
	struct parts *parts;
	struct pool *pool;
	struct read_cache *read_cache;
	struct cache_holder holder;
	size_t pinned; /* for the extents, and what the parts are made of */
	VECTOR(struct part_extent) extents;
	uint64_t trailer_offset;

	pthread_mutex_t mutex; /* over the rest */
	pthread_cond_t rendered;
	struct cached_parts cache;
	size_t memory; /* of those */
	size_t share; /* of the read cache, when a reader last came to a part */
	uint64_t clock;
};

void parts_destroy(struct parts *parts)
{
	if (!parts)
		return;
	buffer_deinit(&parts->header);
	buffer_deinit(&parts->trailer);
	parts->ops->destroy(parts);
}

/* Sizes */

struct measuring {
	const struct parts *parts;
	/* By part: the bytes of the first ones, for the read that mostly follows; or NULL. */
	struct buffer *kept;
	size_t share;
	atomic_size_t kept_bytes;
	atomic_size_t latest_size;
};

static void measuring_deinit(struct measuring *measuring)
{
	for (size_t part = 0; measuring->kept && part < measuring->parts->count; part++)
		buffer_deinit(&measuring->kept[part]);
	free(measuring->kept);
}

static uint64_t size_key(const void *arg, size_t part)
{
	const struct parts *parts = ((const struct measuring *)arg)->parts;
	return parts->ops->key(parts, part);
}

static struct error *render_to_keep(struct measuring *measuring, size_t part, uint64_t *size)
{
	struct buffer *bytes = &measuring->kept[part];
	buffer_renew(bytes, measuring->latest_size);
	TRY(measuring->parts->ops->render(measuring->parts, part, bytes));
	measuring->latest_size = *size = bytes->length;
	if (*size && atomic_fetch_add(&measuring->kept_bytes, *size) + *size <= measuring->share)
		buffer_trim(bytes);
	else
		buffer_deinit(bytes);
	return NULL;
}

static struct error *record_size(void *arg, size_t part, struct buffer *out)
{
	struct measuring *measuring = arg;
	const struct parts *parts = measuring->parts;
	uint64_t size = measuring->latest_size;
	if (measuring->kept_bytes + size < measuring->share &&
	    size * parts->count / MOST_SHARES_TO_KEEP < measuring->share) {
		TRY(render_to_keep(measuring, part, &size));
	} else if (parts->ops->measure) {
		TRY(parts->ops->measure(parts, part, &size));
	} else {
		AUTO_BUFFER bytes = { 0 };
		TRY(parts->ops->render(parts, part, &bytes));
		size = bytes.length;
	}
	varint_put(out, size);
	return NULL;
}

static void pin(struct part_file *file, size_t memory)
{
	file->pinned += memory;
	file->read_cache->pinned += memory;
}

static struct error *lay_out(struct part_file *file, struct measuring *measuring)
{
	const struct parts *parts = file->parts;
	AUTO_BUFFER records = { 0 };
	struct part_records sizes = { .trace_index = parts->trace_index,
				      .kind = RECORD_PART_SIZES,
				      .count = parts->count,
				      .key = size_key,
				      .make = record_size,
				      .arg = measuring };
	if (!parts->sizes)
		TRY(part_records_obtain(&sizes, &records));
	struct varint_reader in = varint_reader(records.data, records.length);
	uint64_t offset = parts->header.length;
	for (size_t part = 0; part < parts->count; part++) {
		struct varint_reader record = varint_get_bytes(&in);
		uint64_t size = parts->sizes ? parts->sizes[part] : varint_get(&record);
		if (size)
			vector_push(&file->extents, (struct part_extent){ part, offset, size });
		offset += size;
	}
	file->trailer_offset = offset;
	pin(file, file->extents.capacity * sizeof(struct part_extent));
	return NULL;
}

const struct parts *part_file_parts(const struct part_file *file)
{
	return file->parts;
}

const struct part_extent *part_file_extents(const struct part_file *file, size_t *count)
{
	*count = file->extents.count;
	return file->extents.items;
}

uint64_t part_file_size(const struct part_file *file)
{
	return file->trailer_offset + file->parts->trailer.length;
}

/* The cache. Unless they say otherwise, these are called with the file locked. */

static uint64_t size_of(const struct cached_part *cached)
{
	return cached->file->extents.items[cached->index].size;
}

static void charge(struct cached_part *cached, size_t memory)
{
	struct part_file *file = cached->file;
	file->memory += memory - cached->memory;
	cached->memory = memory;
	read_cache_charge(file->read_cache, &file->holder, file->memory);
}

/* With the file unlocked. */
static struct error *render_in_turn(struct part_file *file, const struct part_extent *extent,
				    struct buffer *out)
{
	TRY(read_cache_take_turn(file->read_cache));
	buffer_renew(out, extent->size + extent->size / 16);
	struct error *err = file->parts->ops->render(file->parts, extent->part, out);
	file->parts->trace_index->context->parts_rendered++;
	read_cache_end_turn(file->read_cache);
	if (!err && out->length != extent->size)
		return trace_index_mismatch();
	return err;
}

/* Unlocks the file meanwhile. An interruption is returned, and leaves the part to others. */
static struct error *render(struct cached_part *cached)
{
	struct part_file *file = cached->file;
	const struct part_extent *extent = &file->extents.items[cached->index];
	cached->state = PART_RENDERING;
	pthread_mutex_unlock(&file->mutex);
	struct error *err = render_in_turn(file, extent, &cached->bytes);
	pthread_mutex_lock(&file->mutex);
	pthread_cond_broadcast(&file->rendered);
	if (!cached->dropped)
		charge(cached, cached->bytes.capacity);
	bool interrupted = err && err->code == EINTR;
	cached->state = interrupted ? PART_WAITING : PART_DONE;
	cached->error = interrupted ? NULL : err;
	return interrupted ? err : NULL;
}

static bool is_dropped(void *cached)
{
	return ((struct cached_part *)cached)->dropped;
}

/* With the file unlocked. */
static void render_ahead(struct task *task)
{
	struct cached_part *cached = CONTAINER_OF(task, struct cached_part, task);
	interrupt_watch((struct interrupt){ is_dropped, cached });
	SCOPED_LOCK(&cached->file->mutex);
	if (cached->state == PART_WAITING && !cached->dropped)
		error_destroy(render(cached));
}

/* Moves the part at @at of the cache to @dropped, for free_dropped(). */
static void drop(struct part_file *file, size_t at, struct cached_parts *dropped)
{
	struct cached_part *cached = file->cache.list.items[at];
	assert(!cached->users);
	file->cache.list.items[at] = file->cache.list.items[--file->cache.list.count];
	charge(cached, 0);
	cached->dropped = true;
	vector_push(&dropped->list, cached);
}

/* With the file unlocked, since a worker may need it to finish. */
static void free_dropped(struct cached_parts *dropped)
{
	vector_for_each(item, &dropped->list) {
		struct cached_part *cached = *item;
		pool_cancel(cached->file->pool, &cached->task);
		error_destroy(cached->error);
		buffer_deinit(&cached->bytes);
		free(cached);
	}
	free(dropped->list.items);
}

/* With the file unlocked. */
static void evict(struct cache_holder *holder)
{
	struct part_file *file = CONTAINER_OF(holder, struct part_file, holder);
	CLEANUP(free_dropped) struct cached_parts dropped = { 0 };
	SCOPED_LOCK(&file->mutex);
	for (size_t at = file->cache.list.count; at--;) {
		if (!file->cache.list.items[at]->users)
			drop(file, at, &dropped);
	}
}

void part_file_destroy(struct part_file *file)
{
	if (!file)
		return;
	evict(&file->holder);
	read_cache_leave(file->read_cache, &file->holder);
	file->read_cache->pinned -= file->pinned;
	free(file->cache.list.items);
	free(file->extents.items);
	parts_destroy(file->parts);
	pthread_cond_destroy(&file->rendered);
	pthread_mutex_destroy(&file->mutex);
	free(file);
}

static struct cached_part *find_cached(const struct part_file *file, size_t index)
{
	vector_for_each(cached, &file->cache.list) {
		if ((*cached)->index == index)
			return *cached;
	}
	return NULL;
}

static bool has_room(const struct part_file *file, size_t index)
{
	return file->memory + file->extents.items[index].size <= file->share;
}

/* The place in the cache of the part that is missed least, or SIZE_MAX if all are in use. */
static size_t find_victim(const struct part_file *file, bool read_through, size_t spared)
{
	size_t victim = SIZE_MAX;
	struct cached_part *const *cache = file->cache.list.items;
	for (size_t at = 0; at < file->cache.list.count; at++) {
		if (cache[at]->users || cache[at]->index == spared ||
		    (read_through && cache[at]->bytes_read < size_of(cache[at])))
			continue;
		if (victim == SIZE_MAX || cache[at]->last_used < cache[victim]->last_used)
			victim = at;
	}
	return victim;
}

/* Takes over the memory of a part that was dropped: fresh pages cost as much as rendering does. */
static struct cached_part *add_cached(struct part_file *file, size_t index,
				      struct cached_parts *dropped)
{
	struct cached_part *cached = xmalloc(sizeof(*cached));
	*cached = (struct cached_part){
		.task.run = render_ahead, .file = file, .index = index, .last_used = ++file->clock
	};
	vector_for_each(old, &dropped->list) {
		if ((*old)->state == PART_DONE && !cached->bytes.data &&
		    size_of(*old) <= 2 * size_of(cached)) {
			cached->bytes = (*old)->bytes;
			(*old)->bytes = (struct buffer){ 0 };
		}
	}
	charge(cached, MAX(size_of(cached), cached->bytes.capacity));
	vector_push(&file->cache.list, cached);
	return cached;
}

/* With the file unlocked. */
static void cache_measured(struct part_file *file, struct measuring *measuring)
{
	pthread_mutex_lock(&file->mutex);
	for (size_t index = 0; index < file->extents.count; index++) {
		size_t part = file->extents.items[index].part;
		if (!has_room(file, index))
			break;
		if (!measuring->kept[part].length)
			continue;
		struct cached_part *cached = add_cached(file, index, &(struct cached_parts){ 0 });
		cached->bytes = measuring->kept[part];
		measuring->kept[part] = (struct buffer){ 0 };
		charge(cached, cached->bytes.capacity);
		cached->state = PART_DONE;
	}
	pthread_mutex_unlock(&file->mutex);
	read_cache_note_read(file->read_cache, &file->holder, 0);
}

struct error *part_file_create(struct parts *parts, struct read_cache *read_cache,
			       struct part_file **ret)
{
	struct part_file *file = xcalloc(1, sizeof(*file));
	file->parts = parts;
	file->pool = parts->trace_index->context->pool;
	file->read_cache = read_cache;
	file->holder.evict = evict;
	pthread_mutex_init(&file->mutex, NULL);
	pthread_cond_init(&file->rendered, NULL);
	pin(file, parts->memory + parts->header.capacity + parts->trailer.capacity);
	struct measuring measuring = { parts };
	if (parts->measures_by_rendering) {
		measuring.share = file->share = read_cache_share(read_cache, &file->holder);
		measuring.kept = xcalloc(parts->count, sizeof(*measuring.kept));
	}
	struct error *err = lay_out(file, &measuring);
	if (!err && measuring.kept)
		cache_measured(file, &measuring);
	measuring_deinit(&measuring);
	if (err) {
		part_file_destroy(file);
		return err;
	}
	*ret = file;
	return NULL;
}

/* For a reader that has just come to @index. Those that pick columns also go part by part. */
static void plan_ahead(struct part_file *file, size_t index, struct cached_parts *dropped)
{
	const struct cached_part *previous = index ? find_cached(file, index - 1) : NULL;
	unsigned int threads = pool_threads(file->pool);
	if (threads == 1 || (index && !(previous && previous->bytes_read)))
		return;
	size_t end = MIN(index + 2 + threads, file->extents.count);
	for (size_t next = index + 1; next < end; next++) {
		if (find_cached(file, next))
			continue;
		for (size_t at; !has_room(file, next); drop(file, at, dropped)) {
			at = find_victim(file, false, index - 1);
			if (at == SIZE_MAX || !file->cache.list.items[at]->bytes_read)
				return;
		}
		pool_submit(file->pool, &add_cached(file, next, dropped)->task);
	}
}

/* With the file unlocked. The part stays in the cache until release(). */
static struct cached_part *acquire(struct part_file *file, size_t index)
{
	CLEANUP(free_dropped) struct cached_parts dropped = { 0 };
	SCOPED_LOCK(&file->mutex);
	struct cached_part *cached = find_cached(file, index);
	bool arrives = !cached || !(cached->bytes_read || cached->users);
	if (arrives)
		file->share = read_cache_share(file->read_cache, &file->holder);
	for (size_t at; arrives && (at = find_victim(file, true, index - 1)) != SIZE_MAX;)
		drop(file, at, &dropped);
	while (!cached && !has_room(file, index) && file->cache.list.count >= LEAST_CACHED) {
		size_t at = find_victim(file, false, SIZE_MAX);
		if (at == SIZE_MAX)
			break;
		drop(file, at, &dropped);
	}
	if (!cached)
		cached = add_cached(file, index, &dropped);
	cached->users++;
	cached->last_used = ++file->clock;
	if (arrives)
		plan_ahead(file, index, &dropped);
	return cached;
}

/* With the file unlocked. */
static struct error *wait_for(struct cached_part *cached)
{
	SCOPED_LOCK(&cached->file->mutex);
	while (cached->state != PART_DONE) {
		TRY(interrupt_check());
		if (cached->state == PART_WAITING)
			TRY(render(cached));
		else
			interrupt_wait(&cached->file->rendered, &cached->file->mutex);
	}
	return cached->error ? error_copy(cached->error) : NULL;
}

/* With the file unlocked. A part that failed is tried again by the next reader. */
static void release(struct cached_part *cached, size_t bytes_read)
{
	struct part_file *file = cached->file;
	CLEANUP(free_dropped) struct cached_parts dropped = { 0 };
	SCOPED_LOCK(&file->mutex);
	cached->bytes_read += bytes_read;
	if (--cached->users || !cached->error)
		return;
	size_t at = 0;
	while (file->cache.list.items[at] != cached)
		at++;
	drop(file, at, &dropped);
}

/* Reading */

/* Copies what @bytes, which start at @start of the file, have of the @size from @offset. */
static size_t copy_overlap(const struct buffer *bytes, uint64_t start, uint64_t offset, size_t size,
			   char *out)
{
	uint64_t from = MAX(start, offset), to = MIN(start + bytes->length, offset + size);
	if (from >= to)
		return 0;
	memcpy(out + (from - offset), bytes->data + (from - start), to - from);
	return to - from;
}

struct error *part_file_read(struct part_file *file, uint64_t offset, size_t size, char *out)
{
	assert(offset + size <= part_file_size(file));
	copy_overlap(&file->parts->header, 0, offset, size, out);
	copy_overlap(&file->parts->trailer, file->trailer_offset, offset, size, out);
	const struct part_extent *extents = file->extents.items;
	size_t index = PARTITION_POINT(i, 0, file->extents.count,
				       extents[i].offset + extents[i].size <= offset);
	for (; index < file->extents.count && extents[index].offset < offset + size; index++) {
		struct cached_part *cached = acquire(file, index);
		struct error *err = wait_for(cached);
		release(cached, err ? 0
				    : copy_overlap(&cached->bytes, extents[index].offset, offset,
						   size, out));
		TRY(err);
	}
	read_cache_note_read(file->read_cache, &file->holder, size);
	return NULL;
}
