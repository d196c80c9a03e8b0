#include "threads/thread_table.h"

#include "base/delta.h"

void thread_table_deinit(struct thread_table *table)
{
	free(table->threads.items);
	free(table->changes.items);
	free(table->processes.items);
	free(table->names.items);
	arena_deinit(&table->arena);
	*table = (struct thread_table){ 0 };
}

void thread_table_add_change(struct thread_table *table, uint32_t thread, int64_t key,
			     struct thread_identity identity)
{
	uint32_t *last = &table->threads.items[thread].last_change;
	const struct thread_change *earlier = &table->changes.items[*last];
	const struct thread_change *far = &table->changes.items[earlier->jump];
	/* Two jumps of one length make one twice as long, as in a skew binary number. */
	bool joins =
		earlier->depth - far->depth == far->depth - table->changes.items[far->jump].depth;
	struct thread_change change = { identity, MAX(key, earlier->key),    thread,
					*last,	  joins ? far->jump : *last, earlier->depth + 1 };
	*last = (uint32_t)table->changes.count;
	vector_push(&table->changes, change);
}

/* Most are a new thread's own name, and the same name as the thread before took. */
static struct thread_identity usual_identity(const struct thread_table *table, uint32_t thread,
					     const struct thread_change *before)
{
	struct thread_identity usual = thread_at(table, thread)->first;
	usual.name = before->identity.name;
	return usual;
}

static void encode_changes(const struct thread_table *table, struct buffer *out)
{
	varint_put(out, table->changes.count - 1);
	for (size_t i = 1; i < table->changes.count; i++) {
		const struct thread_change *change = &table->changes.items[i];
		struct thread_identity usual = usual_identity(table, change->thread, change - 1);
		bool differs = memcmp(&usual, &change->identity, sizeof(usual));
		varint_put_change(out, change[-1].key, change->key);
		varint_put_change(out, 2 * (int64_t)change[-1].thread,
				  2 * (int64_t)change->thread + differs);
		if (differs)
			delta_put(out, &usual, &change->identity, sizeof(usual));
	}
}

static void decode_changes(struct thread_table *table, struct varint_reader *in)
{
	size_t count = varint_get(in);
	vector_reserve(&table->changes, count + 1);
	vector_push(&table->changes, (struct thread_change){ .key = INT64_MIN });
	while (count--) {
		const struct thread_change *before = vector_last(&table->changes);
		int64_t key = varint_get_change(in, before->key);
		int64_t both = varint_get_change(in, 2 * (int64_t)before->thread);
		struct thread_identity identity =
			usual_identity(table, (uint32_t)(both / 2), before);
		if (both % 2)
			delta_get(in, &identity, sizeof(identity));
		thread_table_add_change(table, (uint32_t)(both / 2), key, identity);
	}
}

/* Without what the changes tell again, and so a few at a time. */
static void encode_threads(const struct thread_table *table, struct buffer *out)
{
	varint_put(out, table->threads.count);
	struct thread some[512];
	for (size_t first = 0; first < table->threads.count; first += ARRAY_SIZE(some)) {
		size_t count = MIN(table->threads.count - first, ARRAY_SIZE(some));
		for (size_t i = 0; i < count; i++) {
			some[i] = table->threads.items[first + i];
			some[i].last_change = 0;
		}
		delta_put_items(out, some, count, sizeof(*some));
	}
}

void thread_table_encode(const struct thread_table *table, struct buffer *out)
{
	encode_threads(table, out);
	encode_changes(table, out);
	delta_put_vector(out, &table->processes);
	varint_put(out, table->names.count);
	vector_for_each(name, &table->names)
		varint_put_bytes(out, name->bytes, name->length);
}

void thread_table_decode(struct thread_table *table, struct varint_reader *in)
{
	size_t thread_count = varint_get(in);
	vector_reserve(&table->threads, thread_count + 1);
	while (table->threads.count < thread_count && varint_more(in))
		delta_get_vector(in, &table->threads);
	decode_changes(table, in);
	delta_get_vector(in, &table->processes);
	for (uint64_t count = varint_get(in); count; count--) {
		struct text name = text_get(in);
		vector_push(&table->names,
			    name.length ? text_copy(&table->arena, name) : (struct text){ 0 });
	}
}

struct thread_identity thread_last_identity(const struct thread_table *table, uint32_t thread)
{
	struct thread_identity last = *thread_identity(table, thread, INT64_MAX);
	for (uint32_t at = thread_at(table, thread)->last_change; at && !last.name;) {
		at = table->changes.items[at].earlier;
		last = at ? table->changes.items[at].identity : thread_at(table, thread)->first;
	}
	return last;
}

struct text process_name(const struct thread_table *table, uint32_t process)
{
	const struct process *own = &table->processes.items[process];
	uint32_t main = own->main_thread, host = thread_at(table, main)->host_thread;
	uint32_t name = thread_last_identity(table, host ? host : main).name;
	return table->names.items[name ? name : own->name];
}
