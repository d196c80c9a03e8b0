#include "threads/schedule.h"

struct schedule *schedule_create(struct selection *selection, const struct meanings *meanings)
{
	struct schedule *schedule = xcalloc(1, sizeof(*schedule));
	schedule->selection = selection_get(selection);
	schedule->meanings = meanings;
	pthread_mutex_init(&schedule->mutex, NULL);
	return schedule;
}

void schedule_clear(struct schedule *schedule)
{
	vector_for_each(cpu, &schedule->cpus)
		free(cpu->implied.items);
	schedule->cpus.count = schedule->cpu_state_offsets.count = 0;
	id_map_deinit(&schedule->cpus_by_number);
	thread_table_deinit(&schedule->threads);
	gaps_deinit(&schedule->gaps);
	buffer_deinit(&schedule->cpu_states);
	free(schedule->chapter_keys);
	free(schedule->record_chapters);
	schedule->chapter_keys = NULL;
	schedule->record_chapters = NULL;
}

void schedule_destroy(struct schedule *schedule)
{
	if (!schedule)
		return;
	schedule_clear(schedule);
	free(schedule->cpus.items);
	free(schedule->cpu_state_offsets.items);
	gap_map_deinit(&schedule->switch_gaps);
	selection_put(schedule->selection);
	pthread_mutex_destroy(&schedule->mutex);
	free(schedule);
}

struct cpu *schedule_add_cpu(struct schedule *schedule, uint32_t trace, int64_t number)
{
	vector_push(&schedule->cpus, (struct cpu){ trace, number });
	struct id_map *map = &schedule->cpus_by_number;
	id_map_set(map, id_map_entry(map, (struct id_key){ trace, (uint64_t)number }),
		   (uint32_t)schedule->cpus.count);
	return vector_last(&schedule->cpus);
}

void schedule_add_cpu_states(struct schedule *schedule, const struct cpu_state *states)
{
	struct buffer *out = &schedule->cpu_states;
	vector_push(&schedule->cpu_state_offsets, out->length);
	varint_put(out, schedule->cpus.count);
	for (size_t i = 0; i < schedule->cpus.count; i++) {
		varint_put(out, (uint64_t)states[i].tid);
		varint_put_change(out, i ? states[i - 1].since : 0, states[i].since);
		varint_put(out, states[i].implied_count);
	}
}

void schedule_cpu_states(const struct schedule *schedule, size_t chapter, struct cpu_state *ret)
{
	size_t offset = schedule->cpu_state_offsets.items[chapter];
	struct varint_reader in = varint_reader(schedule->cpu_states.data + offset,
						schedule->cpu_states.length - offset);
	uint64_t known = varint_get(&in);
	for (size_t i = 0; i < schedule->cpus.count; i++) {
		ret[i] = CPU_STATE_START;
		if (i >= known)
			continue;
		ret[i].tid = (int64_t)varint_get(&in);
		ret[i].since = varint_get_change(&in, i ? ret[i - 1].since : 0);
		ret[i].implied_count = varint_get(&in);
	}
}
