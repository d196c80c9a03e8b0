#include "timeline/numbering.h"

#include "event/time.h"

/* A bundle of a higher CPU fails the whole file. */
#define MOST_CPUS 1024

/* For each CPU's unknown thread. Real ids are below. */
#define FIRST_UNKNOWN_ID (FIRST_ALIAS - MOST_CPUS)

struct thread_identity {
	uint32_t first_record : 30;
	/* For user space, if the kernel's trace has its tid. Another is one in a container. */
	uint32_t is_hosts : 1, is_another : 1;
};

static const char *environment(const struct trace_meaning *trace, const char *name,
			       const char *name_in_perf)
{
	const struct trace_class *class = trace->trace->schema->class;
	const char *text = trace_class_environment_text(class, name);
	return text ? text : trace_class_environment_text(class, name_in_perf);
}

const char *trace_hostname(const struct trace_meaning *trace)
{
	return environment(trace, "hostname", "host");
}

const char *trace_kernel_release(const struct trace_meaning *trace)
{
	return environment(trace, "kernel_release", "release");
}

/* The shift is in whole seconds, so that a row's time is still easy to find. */
static void number_times(struct numbering *numbering)
{
	const struct selection *selection = numbering->schedule->selection;
	int64_t first = INT64_MAX;
	for (size_t i = 0; i < selection->stream_count; i++) {
		vector_for_each(run, &selection->streams[i].runs) {
			if (run->outline.start.key != TIME_NONE) {
				first = MIN(first, run->outline.start.key);
				break;
			}
		}
	}
	numbering->first_key = first == INT64_MAX ? 0 : first;
	if (first < 0)
		numbering->time_shift = (NS_PER_S - 1 - (wide_int)first) / NS_PER_S * NS_PER_S;
}

/* Traces of user space with one hostname are of one host, even without a kernel's trace. */
static void number_hosts(struct numbering *numbering)
{
	const struct schedule *schedule = numbering->schedule;
	const struct meanings *meanings = schedule->meanings;
	AUTO_POINTER(bool) is_needed = xcalloc(meanings->trace_count, sizeof(*is_needed));
	vector_for_each(record, &schedule->threads.records)
		is_needed[meanings->traces[record->trace].host] = true;
	vector_for_each(cpu, &schedule->cpus)
		is_needed[cpu->trace] = true;
	AUTO_MAP by_name = { 0 };
	uint32_t *hosts = numbering->hosts = xcalloc(meanings->trace_count, sizeof(*hosts));
	for (size_t i = 0; i < meanings->trace_count; i++) {
		const struct trace_meaning *trace = &meanings->traces[i];
		const char *name = trace->is_user_space ? trace_hostname(trace) : NULL;
		const uint32_t *same = name ? map_get(&by_name, name) : NULL;
		hosts[i] = !is_needed[i] ? HOST_NONE : same ? *same : numbering->host_count++;
		if (name && is_needed[i])
			map_put(&by_name, name, &hosts[i]);
		if (!numbering->kernel_release && trace->has_idle_thread)
			numbering->kernel_release = trace_kernel_release(trace);
	}
	for (size_t i = 0; i < meanings->trace_count; i++)
		hosts[i] = hosts[meanings->traces[i].host];
}

/* Each host's start at a round number, if they all fit that way. */
static void number_cpus(struct numbering *numbering)
{
	const struct schedule *schedule = numbering->schedule;
	uint64_t per_host = 10;
	vector_for_each(cpu, &schedule->cpus) {
		if (cpu->number == ID_NONE ? schedule_find_cpu(schedule, cpu->trace, 0)
					   : (uint64_t)cpu->number >= MOST_CPUS)
			return;
		while ((int64_t)per_host <= cpu->number)
			per_host *= 10;
	}
	vector_for_each(cpu, &schedule->cpus) {
		if (numbering->hosts[cpu->trace] * per_host + (uint64_t)MAX(cpu->number, 0) >=
		    MOST_CPUS)
			return;
	}
	numbering->cpus_per_host = (uint32_t)per_host;
}

static bool may_be_same(const struct thread_record *a, const struct thread_record *b)
{
	return (a->pid == b->pid || a->pid == ID_NONE || b->pid == ID_NONE) &&
	       (a->name == b->name || !a->name || !b->name);
}

static struct thread_identity identify(const struct schedule *schedule, uint32_t index)
{
	const struct thread_table *threads = &schedule->threads;
	const struct thread_record *first = &threads->records.items[index];
	struct thread_id in_host = { first->tid, schedule->meanings->traces[first->trace].host };
	const struct thread_record *other =
		in_host.trace == first->trace ? NULL
					      : thread_table_find(threads, in_host, INT64_MAX);
	if (!other)
		return (struct thread_identity){ index };
	const struct thread_record *last = thread_table_last(threads, first);
	for (; !may_be_same(first, other) && !may_be_same(last, other); other--) {
		if (other == threads->records.items || !thread_record_has(other - 1, in_host))
			return (struct thread_identity){ index, .is_another = true };
	}
	return (struct thread_identity){ index, .is_hosts = true };
}

void numbering_init(struct numbering *numbering, const struct schedule *schedule)
{
	*numbering = (struct numbering){ schedule };
	number_times(numbering);
	number_hosts(numbering);
	number_cpus(numbering);
	size_t count = schedule->threads.records.count;
	struct thread_identity *identities = xcalloc(count, sizeof(*identities));
	for (uint32_t i = 0; i < count; i++)
		identities[i] = schedule->threads.records.items[i].is_renamed
					? identities[i - 1]
					: identify(schedule, i);
	numbering->identities = identities;
}

void numbering_deinit(struct numbering *numbering)
{
	free(numbering->hosts);
	free(numbering->identities);
}

uint32_t numbering_cpu(const struct numbering *numbering, size_t index)
{
	const struct cpu *cpu = &numbering->schedule->cpus.items[index];
	if (!numbering->cpus_per_host)
		return index < MOST_CPUS ? (uint32_t)index : CPU_NOT_SHOWN;
	return numbering->hosts[cpu->trace] * numbering->cpus_per_host +
	       (uint32_t)MAX(cpu->number, 0);
}

static struct thread_identity identity_of(const struct numbering *numbering,
					  const struct thread_record *record)
{
	return numbering->identities[record - numbering->schedule->threads.records.items];
}

bool numbering_is_hosts(const struct numbering *numbering, const struct thread_record *record)
{
	return identity_of(numbering, record).is_hosts;
}

uint32_t numbering_thread(const struct numbering *numbering, const struct thread_record *record)
{
	return identity_of(numbering, record).first_record;
}

uint32_t numbering_plain_id(const struct numbering *numbering, uint32_t trace, int64_t id)
{
	if (id <= 0 || id >= (numbering->host_count > 1 ? IDS_PER_HOST : FIRST_UNKNOWN_ID))
		return 0;
	uint64_t shown = (uint64_t)numbering->hosts[trace] * IDS_PER_HOST + (uint64_t)id;
	return shown < FIRST_UNKNOWN_ID ? (uint32_t)shown : 0;
}

uint32_t numbering_tid(const struct numbering *numbering, const struct thread_record *record)
{
	struct thread_identity identity = identity_of(numbering, record);
	uint32_t plain = numbering_plain_id(numbering, record->trace, record->tid);
	return plain && !identity.is_another ? plain : FIRST_ALIAS + identity.first_record;
}

uint32_t numbering_pid(const struct numbering *numbering, const struct thread_record *record)
{
	const struct schedule *schedule = numbering->schedule;
	uint32_t plain = numbering_plain_id(numbering, record->trace, record->pid);
	/* Only in a guest's trace can a main thread that has such an id be shown with another. */
	if (plain && schedule->meanings->traces[record->trace].host == record->trace)
		return plain;
	const struct thread_record *leader =
		thread_table_main(&schedule->threads, schedule->meanings, record);
	return leader || !plain ? numbering_tid(numbering, leader ? leader : record) : plain;
}

uint32_t numbering_unknown_tid(uint32_t cpu)
{
	return FIRST_UNKNOWN_ID + cpu;
}
