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

void thread_table_encode(const struct thread_table *table, struct buffer *out)
{
	delta_put_vector(out, &table->threads);
	delta_put_vector(out, &table->changes);
	delta_put_vector(out, &table->processes);
	varint_put(out, table->names.count);
	vector_for_each(name, &table->names)
		varint_put_bytes(out, name->bytes, name->length);
}

void thread_table_decode(struct thread_table *table, struct varint_reader *in)
{
	delta_get_vector(in, &table->threads);
	delta_get_vector(in, &table->changes);
	delta_get_vector(in, &table->processes);
	for (uint64_t count = varint_get(in); count; count--) {
		struct varint_reader name = varint_get_bytes(in);
		size_t length = (size_t)(name.end - name.at);
		const char *bytes =
			length ? arena_strndup(&table->arena, (const char *)name.at, length) : NULL;
		vector_push(&table->names, (struct text){ bytes, length });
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
