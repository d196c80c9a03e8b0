#include "threads/schedule.h"

#include "base/delta.h"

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
	schedule->cpus.count = schedule->rosters.count = schedule->inherited.count = 0;
	schedule->event_notes.count = schedule->thread_notes.count = schedule->cpu_states.count = 0;
	id_map_deinit(&schedule->cpus_by_number);
	thread_table_deinit(&schedule->threads);
	gaps_deinit(&schedule->gaps);
}

void schedule_destroy(struct schedule *schedule)
{
	if (!schedule)
		return;
	schedule_clear(schedule);
	free(schedule->cpus.items);
	free(schedule->rosters.items);
	free(schedule->inherited.items);
	free(schedule->event_notes.items);
	free(schedule->thread_notes.items);
	free(schedule->cpu_states.items);
	free(schedule->chapter_hashes);
	gap_map_deinit(&schedule->switch_gaps);
	selection_put(schedule->selection);
	pthread_mutex_destroy(&schedule->mutex);
	free(schedule);
}

size_t schedule_first_chapter(const struct schedule *schedule, uint32_t thread)
{
	return PARTITION_POINT(i, 1, schedule->rosters.count,
			       schedule->rosters.items[i].threads <= thread) -
	       1;
}

struct cpu *schedule_add_cpu(struct schedule *schedule, uint32_t trace, int64_t number)
{
	vector_push(&schedule->cpus, (struct cpu){ trace, number });
	struct id_map *map = &schedule->cpus_by_number;
	id_map_set(map, id_map_entry(map, (struct id_key){ trace, (uint64_t)number }),
		   (uint32_t)schedule->cpus.count);
	return vector_last(&schedule->cpus);
}

void schedule_encode(const struct schedule *schedule, size_t first_gap, struct buffer *out)
{
	varint_put(out, schedule->cpus.count);
	vector_for_each(cpu, &schedule->cpus) {
		varint_put(out, cpu->trace);
		varint_put(out, (uint64_t)cpu->number);
		varint_put(out, (uint64_t)cpu->from);
		varint_put(out, (uint64_t)cpu->until);
		delta_put_vector(out, &cpu->implied);
	}
	size_t gap_count = schedule->gaps.list.count - first_gap;
	delta_put_items(out, gap_count ? schedule->gaps.list.items + first_gap : NULL, gap_count,
			sizeof(struct gap));
	delta_put_vector(out, &schedule->rosters);
	delta_put_vector(out, &schedule->inherited);
	/* There is one for each thread that dies, so each byte counts. */
	varint_put(out, schedule->event_notes.count);
	uint32_t ordinal = 0;
	vector_for_each(note, &schedule->event_notes) {
		varint_put(out, (uint64_t)(note->ordinal - ordinal) * NOTE_KIND_COUNT + note->kind);
		ordinal = note->ordinal;
	}
	delta_put_vector(out, &schedule->thread_notes);
	delta_put_vector(out, &schedule->cpu_states);
	thread_table_encode(&schedule->threads, out);
}

void schedule_decode(struct schedule *schedule, struct varint_reader *in)
{
	for (uint64_t count = varint_get(in); count; count--) {
		uint32_t trace = (uint32_t)varint_get(in);
		struct cpu *cpu = schedule_add_cpu(schedule, trace, (int64_t)varint_get(in));
		cpu->from = (int64_t)varint_get(in);
		cpu->until = (int64_t)varint_get(in);
		delta_get_vector(in, &cpu->implied);
	}
	delta_get_vector(in, &schedule->gaps.list);
	delta_get_vector(in, &schedule->rosters);
	delta_get_vector(in, &schedule->inherited);
	for (uint64_t count = varint_get(in), ordinal = 0; count; count--) {
		uint64_t both = varint_get(in);
		ordinal += both / NOTE_KIND_COUNT;
		vector_push(&schedule->event_notes,
			    (struct event_note){ (uint32_t)ordinal, both % NOTE_KIND_COUNT });
	}
	delta_get_vector(in, &schedule->thread_notes);
	delta_get_vector(in, &schedule->cpu_states);
	thread_table_decode(&schedule->threads, in);
}
