/* README.txt at the root. It needs only metadata, so its size is known at once. */
#include "paths/entries.h"
#include "plots/wording.h"
#include "timeline/capacity.h"

#define MOST_SPAN_EXAMPLES 5

static const char tour[] =
	"  all/events.EXT      every event, in time order     EXT is txt, csv, tsv or jsonl\n"
	"  events/CLASS.EXT    one class, a column a field\n"
	"  parquet/            the same with types, for DuckDB, pandas and Polars\n"
	"  spans/KIND.EXT      a row for each thing that took time. KIND is one of\n"
	"                        running wakeups states syscalls interrupts calls io\n"
	"                        block locks allocations callbacks messages\n"
	"                      or any two classes, as BEGIN..END\n"
	"                      spans/open/ has what never ended, such as a hang\n"
	"  profile/            sums: threads.csv cpus.csv spans.csv files.csv leaks.csv\n"
	"                      for flame graphs: stacks.folded waits.folded\n"
	"                      for ui.perfetto.dev: timeline.pftrace\n"
	"  streams/STREAM.EXT  one data stream\n"
	"  hosts/NAME/         one host, by hostname or directory; listed if several\n"
	"  time/WINDOW.EXT     1.5s..2s   end-5s..   2s..+10ms   17:46:22.79+-1ms\n"
	"  where/TEST/         COLUMN:OP:VALUE, with OP one of eq ne lt le gt ge glob\n"
	"  threads/TID/        the events of some threads, by number or name\n"
	"                      its profile/critical-path.csv says why one was slow\n"
	"  processes/PID/      likewise; profile/threads.csv lists both\n"
	"  ctf/  ctf2/         the same trace, with its own metadata or as CTF 2\n"
	"  info/               summary, picture, losses, problems, column types, symbols\n"
	"  .ctffs/             the progress of the index, and a log of errors\n"
	"\n"
	"The plots are profile/cpus.svg and, unlisted, events/CLASS.svg and spans/KIND.svg.\n"
	"\n"
	"A stream, host, window, test, thread or process is a directory that exists when\n"
	"you name it, and has the tree again, narrowed. If a name is refused, .ctffs/log\n"
	"says why.\n"
	"\n"
	"ctffs(7) describes the tree, and ctffs-analyses(7) the spans and profiles.\n"
	"ctffs(1) has `ctffs diff`, which compares two runs, and the options for your own\n"
	"events (rules=), a snapshot's function names (maps=) and hosts' clocks (sync).\n"
	"\n"
	"Try, from this directory:\n"
	"\n";

/* In single quotes, unless the shell would take it as it is. */
static void put_path(struct buffer *out, const char *directory, const char *name, const char *rest)
{
	static const char safe[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./:";
	const char *quote = name[strspn(name, safe)] ? "'" : "";
	buffer_printf(out, "%s%s", quote, directory);
	for (; *name; name++) {
		if (*name == '\'')
			buffer_puts(out, "'\\''");
		else
			buffer_putc(out, *name);
	}
	buffer_printf(out, "%s%s\n", rest, quote);
}

static const char *plural(size_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

static void put_span_examples(struct snapshot *snapshot, struct buffer *out)
{
	AUTO(span_tables) tables = { 0 };
	span_tables_find(&tables, snapshot_engine(snapshot), NULL);
	if (tables.list.count)
		buffer_puts(out, "  $ head -n 5 profile/spans.csv\n");
	for (size_t i = 0; i < MIN(tables.list.count, MOST_SPAN_EXAMPLES); i++) {
		buffer_puts(out, "  $ head -n 3 ");
		put_path(out, "spans/", tables.list.items[i]->path, ".csv");
	}
}

/* The events are not counted yet, so this is a guess on the safe side. */
static void put_viewer_window(struct snapshot *snapshot, struct buffer *out)
{
	uint64_t length = viewer_window_by_size(snapshot->trace_set, snapshot_meanings(snapshot));
	if (!length)
		return;
	AUTO(arena) arena = { 0 };
	buffer_printf(
		out,
		"\nThis trace may be too large for Perfetto. If so, info/summary.txt says how "
		"much\nfits. For a first look, open time/start..+%s/profile/timeline.pftrace.\n",
		word_time(&arena, length, length));
}

static void write_readme(struct snapshot *snapshot, struct buffer *out)
{
	const struct trace_set *trace_set = snapshot->trace_set;
	size_t traces = trace_set->traces.count, streams = trace_set->streams.count;
	size_t classes = trace_set->catalog->class_count;
	buffer_printf(
		out, "ctffs: %zu CTF trace%s with %zu stream%s and %zu declared event class%s.\n\n",
		traces, plural(traces, "s"), streams, plural(streams, "s"), classes,
		plural(classes, "es"));
	buffer_puts(out, tour);
	buffer_puts(out, "  $ cat info/summary.txt\n"
			 "  $ ls events\n"
			 "  $ tail -n 3 all/events.txt\n");
	if (catalog_find_table(trace_set->catalog, "sched_switch"))
		buffer_puts(out, "  $ head -n 3 events/sched_switch.csv\n"
				 "  $ head -n 3 'where/event:glob:sched_*/all/events.jsonl'\n");
	else
		buffer_puts(out, "  $ head -n 3 all/events.csv\n");
	if (streams) {
		buffer_puts(out, "  $ head -n 3 ");
		put_path(out, "streams/", trace_set->streams.items[0]->name, ".txt");
	}
	if (trace_set_has_clock(trace_set))
		buffer_puts(out, "  $ head -n 3 time/start..+1ms.txt\n");
	put_span_examples(snapshot, out);
	put_viewer_window(snapshot, out);
}

static struct error *open_readme(const struct node *node, struct content **ret)
{
	struct buffer text = { 0 };
	write_readme(node->snapshot, &text);
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

const struct file_ops readme_file = { open_readme };
