/* spans/interrupts: each CPU has a stack of hard ones, and a stack of soft ones. */
#include "engine/run.h"

/* An exit looks no deeper for its entry. Those above that have lost their exits. */
#define MOST_UNWOUND 8

struct interrupt {
	struct span span; /* its owner is also the scope of its stack */
	int64_t number;
};

static void describe(struct run *run, struct interrupt *interrupt, enum span_owner owner)
{
	span_start(run, &interrupt->span);
	if (run->event->flags & EVENT_THREAD_IS_UNSURE)
		interrupt->span.flags = SPAN_IS_DOUBTFUL;
	interrupt->span.owner = owner;
	interrupt->number = run_integer(run, ARG_NUMBER);
}

static void finish(struct run *run, void *value)
{
	run_abandon(run, value, doubt_on_cpu(run, value));
}

static bool is_left(const struct run *run, const struct interrupt *open)
{
	int64_t number = run_integer(run, ARG_NUMBER);
	return (number == open->number || number == ID_NONE || open->number == ID_NONE) &&
	       text_equals(run->meaning->word,
			   run->meanings->classes[open->span.begin.class].bound->word);
}

static void take_exit(struct run *run, enum span_owner owner)
{
	struct interrupt *top = state_find(run->state, key_of_cpu(run, owner)), *own = top;
	size_t above = 0;
	while (own && !is_left(run, own))
		own = ++above < MOST_UNWOUND ? run_below(run, own) : NULL;
	if (!own) {
		struct interrupt stray = { 0 };
		describe(run, &stray, owner);
		run_stray_end(run, &stray.span);
		return;
	}
	for (; above; above--, top = run_pop(run, top))
		finish(run, top);
	struct span ended = top->span;
	run_end(run, &top->span, doubt_on_cpu(run, &top->span));
	struct span *outer = run_pop(run, top);
	if (!outer && owner == OWNER_CPU)
		outer = state_find(run->state, key_of_cpu(run, OWNER_SOFTIRQS));
	if (outer && outer->begin.key <= ended.begin.key)
		outer->nested_ns = saturating_add(outer->nested_ns, run_duration(run, &ended));
}

static void step(struct run *run, const struct chapter_event *event)
{
	bool is_soft = event->action == EVENT_SOFTIRQ_ENTRY || event->action == EVENT_SOFTIRQ_EXIT;
	enum span_owner owner = is_soft ? OWNER_SOFTIRQS : OWNER_CPU;
	if (event->action == EVENT_IRQ_EXIT || event->action == EVENT_SOFTIRQ_EXIT) {
		take_exit(run, owner);
		return;
	}
	struct interrupt *interrupt = run_push(run, key_of_cpu(run, owner));
	describe(run, interrupt, owner);
	run_begin(run, &interrupt->span);
}

static int64_t number_of(const struct span_row *row)
{
	return CONTAINER_OF(row->span, const struct interrupt, span)->number;
}

static struct text name_row(const struct span_row *row)
{
	const struct bound_meaning *meaning = row_meaning(row);
	int64_t number = number_of(row);
	if (row->span->owner == OWNER_SOFTIRQS) {
		const char *name = softirq_name((uint64_t)number);
		return name ? text_of(name) : run_numbered(row->run, "softirq", number);
	}
	struct event *entry = meaning->fields[ARG_NAME] ? row_first_event(row) : NULL;
	struct text name = entry ? event_text(entry, meaning->fields[ARG_NAME]) : meaning->word;
	return name.length ? name
			   : run_numbered(row->run, number == ID_NONE ? "isr" : "irq", number);
}

static const struct span_column columns[] = {
	{ { "cpu", ROW_INT64 } },
	{ { "kind", ROW_TEXT, .required = true } },
	{ { "number", ROW_INT64 } },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	own[0] = datum_id(cpu_number(row->span->cpu));
	own[1] = datum_string(row->span->owner == OWNER_SOFTIRQS ? "soft" : "hard");
	own[2] = datum_id(number_of(row));
}

const struct tracker interrupts_tracker = {
	.name = "interrupts",
	.version = 1,
	.columns = columns,
	.shown = SHOWN_ON_CPUS,
	.begins = BIT(EVENT_IRQ_ENTRY) | BIT(EVENT_SOFTIRQ_ENTRY),
	.ends = BIT(EVENT_IRQ_EXIT) | BIT(EVENT_SOFTIRQ_EXIT),
	.events = { [TRACER_LTTNG_KERNEL] =
			    ("irq_handler_entry, irq_handler_exit, irq_softirq_entry, "
			     "irq_softirq_exit and x86_irq_vectors_*"),
		    [TRACER_PERF] = "irq:* and irq_vectors:*",
		    [TRACER_ZEPHYR] = "isr_enter and isr_exit" },
	.hides_pairs = true,
	.value_size = sizeof(struct interrupt),
	.step = step,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
};
