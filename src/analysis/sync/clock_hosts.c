#include "sync/clock_hosts.h"

/*
 * What the traces of one boot have in common, or NULL. LTTng gives its clock the id of the boot.
 * Without that, two kernels that are both called localhost are still two hosts.
 */
static char *boot_of(const struct trace_meaning *meaning)
{
	const struct trace_class *class = meaning->trace->schema->class;
	const char *name = trace_class_environment_text(class, "hostname");
	const char *id = class->clocks.count ? class->clocks.items[0]->identity.uid : NULL;
	return name && (id || trace_is_user_space(meaning)) ? xasprintf("%s/%s", name, id ? id : "")
							    : NULL;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const struct trace *const *)a)->name,
		      (*(const struct trace *const *)b)->name);
}

/* Sets @leaders, by trace, for the traces that are their own hosts and are @user_space or not. */
static void find_leaders(const struct meanings *meanings, bool user_space, struct map *boots,
			 uint32_t *leaders)
{
	for (uint32_t i = 0; i < meanings->trace_count; i++) {
		const struct trace_meaning *meaning = &meanings->traces[i];
		if (meaning->host != i || trace_is_user_space(meaning) != user_space)
			continue;
		AUTO_FREE char *boot = boot_of(meaning);
		const uint32_t *first = boot ? map_get(boots, boot) : NULL;
		leaders[i] = first ? *first : i;
		if (boot && !first)
			map_put(boots, boot, &leaders[i]);
	}
}

void clock_hosts_init(struct clock_hosts *hosts, const struct meanings *meanings)
{
	size_t count = meanings->trace_count;
	*hosts = (struct clock_hosts){ .of_trace = xcalloc(count, sizeof(*hosts->of_trace)) };
	AUTO_POINTER(uint32_t) leaders = xcalloc(count, sizeof(*leaders));
	AUTO_MAP boots = { 0 };
	find_leaders(meanings, false, &boots, leaders);
	find_leaders(meanings, true, &boots, leaders);
	for (uint32_t i = 0; i < count; i++) {
		leaders[i] = leaders[meanings->traces[i].host];
		if (leaders[i] == i)
			vector_push(&hosts->list, meanings->traces[i].trace);
	}
	sort(hosts->list.items, hosts->list.count, sizeof(const struct trace *), compare_names);
	for (uint32_t host = 0; host < hosts->list.count; host++)
		hosts->of_trace[meanings_trace(meanings, hosts->list.items[host])] = host;
	for (uint32_t i = 0; i < count; i++)
		hosts->of_trace[i] = hosts->of_trace[leaders[i]];
}

void clock_hosts_deinit(struct clock_hosts *hosts)
{
	free(hosts->list.items);
	free(hosts->of_trace);
}
