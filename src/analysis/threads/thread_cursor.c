#include "threads/thread_cursor.h"

#include <assert.h>

void thread_cursor_init(struct thread_cursor *cursor, const struct schedule *schedule,
			const bool *wanted)
{
	assert(schedule->loaded);
	*cursor = (struct thread_cursor){ .schedule = schedule };
	cursor->cpus = xcalloc(schedule->cpus.count, sizeof(*cursor->cpus));
	AUTO_POINTER(bool) needed = meanings_switches(schedule->meanings);
	for (size_t i = 0; wanted && i < schedule->meanings->class_count; i++)
		needed[i] |= wanted[i];
	event_cursor_init(&cursor->events, schedule->selection, wanted ? needed : NULL);
}

void thread_cursor_deinit(struct thread_cursor *cursor)
{
	event_cursor_deinit(&cursor->events);
	free(cursor->cpus);
}

void thread_cursor_start(struct thread_cursor *cursor, size_t chapter)
{
	cursor->chapter = chapter;
	schedule_cpu_states(cursor->schedule, chapter, cursor->cpus);
	chapters_start_cursor(cursor->schedule->chapters, chapter, NULL, 0, &cursor->events);
}

static void end_turn(struct thread_cursor *cursor, size_t cpu, struct merge_pos end)
{
	const struct cpu_state *state = &cursor->cpus[cpu];
	if (cursor->end_turn)
		cursor->end_turn(cursor->arg, &(struct turn){ &cursor->schedule->cpus.items[cpu],
							      state->tid, state->since, end });
}

void thread_cursor_make_implied(struct thread_cursor *cursor, size_t index, int64_t key)
{
	const struct cpu *cpu = &cursor->schedule->cpus.items[index];
	struct cpu_state *state = &cursor->cpus[index];
	while (state->implied_count < cpu->implied.count &&
	       cpu->implied.items[state->implied_count].key <= key) {
		const struct implied_switch *implied = &cpu->implied.items[state->implied_count];
		end_turn(cursor, index, (struct merge_pos){ implied->key });
		*state = (struct cpu_state){ implied->tid, implied->key, state->implied_count + 1 };
	}
}

void thread_cursor_switch(struct thread_cursor *cursor)
{
	/* The schedule has every CPU that switches, unless the trace changed under it. */
	if (unlikely(!cursor->cpu_index))
		return;
	struct cpu_state *state = &cursor->cpus[cursor->cpu_index - 1];
	end_turn(cursor, cursor->cpu_index - 1, event_cursor_pos(&cursor->events));
	state->tid = event_integer(cursor->event, cursor->meaning->arguments[ARG_NEXT_TID]);
	state->since = cursor->key;
}

struct error *thread_cursor_finish(struct thread_cursor *cursor)
{
	TRY(event_cursor_finish(&cursor->events));
	struct merge_pos end = cursor->schedule->chapters->list.items[cursor->chapter].range.end;
	for (size_t i = 0; cursor->end_turn && i < cursor->schedule->cpus.count; i++) {
		thread_cursor_make_implied(cursor, i, end.key);
		end_turn(cursor, i, end);
	}
	return NULL;
}

bool thread_cursor_is_unsure(const struct thread_cursor *cursor)
{
	if (!cursor->is_inferred || !cursor->cpu_index)
		return false;
	const struct gap_map *gaps = &cursor->schedule->switch_gaps;
	const struct cpu *cpu = &cursor->schedule->cpus.items[cursor->cpu_index - 1];
	int64_t key = cursor->key;
	/* User space may have been traced for longer than the kernel. */
	if (cpu->trace != cursor->meaning->trace && (key < cpu->from || key > cpu->until))
		return true;
	return gap_anywhere(gaps, key, key) && gap_on_cpu(gaps, cpu->trace, cpu->number, key, key);
}
