#include "threads/schedule_code.h"

static void encode_cpu(struct buffer *out, const struct cpu *cpu)
{
	varint_put(out, cpu->trace);
	varint_put(out, (uint64_t)cpu->number);
	varint_put(out, (uint64_t)cpu->from);
	varint_put(out, (uint64_t)cpu->until);
	varint_put(out, cpu->implied.count);
	vector_for_each(implied, &cpu->implied) {
		varint_put(out, (uint64_t)implied->key);
		varint_put(out, (uint64_t)implied->tid);
	}
}

static void decode_cpu(struct varint_reader *in, struct schedule *schedule)
{
	uint32_t trace = (uint32_t)varint_get(in);
	struct cpu *cpu = schedule_add_cpu(schedule, trace, (int64_t)varint_get(in));
	cpu->from = (int64_t)varint_get(in);
	cpu->until = (int64_t)varint_get(in);
	for (uint64_t count = varint_get(in); count; count--) {
		int64_t key = (int64_t)varint_get(in);
		vector_push(&cpu->implied, (struct implied_switch){ key, (int64_t)varint_get(in) });
	}
}

static void encode_gap(struct buffer *out, const struct gap *gap)
{
	varint_put(out, (uint64_t)gap->from);
	varint_put_change(out, gap->from, gap->until);
	varint_put(out, (uint64_t)gap->cpu);
	varint_put(out, gap->trace);
	varint_put(out, gap->stream);
	varint_put(out, gap->is_total);
}

static struct gap decode_gap(struct varint_reader *in)
{
	struct gap gap = { (int64_t)varint_get(in) };
	gap.until = varint_get_change(in, gap.from);
	gap.cpu = (int64_t)varint_get(in);
	gap.trace = (uint32_t)varint_get(in);
	gap.stream = (uint32_t)varint_get(in);
	gap.is_total = varint_get(in);
	return gap;
}

void schedule_encode(const struct schedule *schedule, size_t first_gap, struct buffer *out)
{
	varint_put(out, schedule->cpus.count);
	vector_for_each(cpu, &schedule->cpus)
		encode_cpu(out, cpu);
	varint_put(out, schedule->gaps.list.count - first_gap);
	for (size_t i = first_gap; i < schedule->gaps.list.count; i++)
		encode_gap(out, &schedule->gaps.list.items[i]);
	varint_put_bytes(out, schedule->cpu_states.data, schedule->cpu_states.length);
	vector_for_each(offset, &schedule->cpu_state_offsets)
		varint_put(out, *offset);
}

void schedule_decode(struct schedule *schedule, size_t chapter_count, struct varint_reader *in)
{
	for (uint64_t count = varint_get(in); count; count--)
		decode_cpu(in, schedule);
	for (uint64_t count = varint_get(in); count; count--)
		vector_push(&schedule->gaps.list, decode_gap(in));
	struct varint_reader states = varint_get_bytes(in);
	buffer_append(&schedule->cpu_states, states.at, (size_t)(states.end - states.at));
	for (size_t i = 0; i < chapter_count; i++)
		vector_push(&schedule->cpu_state_offsets, varint_get(in));
}
