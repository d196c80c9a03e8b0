#include "snapshot/hosts.h"

#include <errno.h>

#include "base/name.h"
#include "sync/clock_hosts.h"

#define MOST_OFFERED 8

/* What a name stands for if several hosts claim it. */
static const struct host several;

/* The one spelling of a name that has escapes or slashes in it. */
static const char *spell(struct arena *arena, const char *name, size_t length)
{
	AUTO_BUFFER plain = { 0 };
	AUTO_BUFFER escaped = { 0 };
	name_unescape(&plain, name, length);
	name_escape(&escaped, buffer_string(&plain), plain.length);
	return arena_strdup(arena, buffer_string(&escaped));
}

static void fill_sets(struct hosts *hosts, const struct trace_set *trace_set,
		      const struct meanings *meanings, const uint32_t *of_trace)
{
	for (size_t i = 0; i < meanings->trace_count; i++) {
		struct host *host = &hosts->list[of_trace[i]];
		vector_push(&host->traces, meanings->traces[i].trace);
		const char *hostname = meanings->traces[i].origin.hostname;
		if (host->hostname || !hostname || !*hostname)
			continue;
		AUTO_BUFFER escaped = { 0 };
		name_escape(&escaped, hostname, strlen(hostname));
		host->hostname = arena_strdup(&hosts->arena, buffer_string(&escaped));
	}
	vector_for_each(stream, &trace_set->streams) {
		uint32_t host = of_trace[meanings_trace(meanings, (*stream)->trace)];
		vector_push(&hosts->list[host].streams, *stream);
	}
	vector_for_each(chunk, &trace_set->chunks) {
		uint32_t host = of_trace[meanings_trace(meanings, (*chunk)->trace)];
		vector_push(&hosts->list[host].chunks, *chunk);
	}
	for (struct host *host = hosts->list; host < hosts->list + hosts->count; host++)
		host->set = (struct stream_set){ host->streams.items, host->traces.items,
						 host->chunks.items,  host->streams.count,
						 host->traces.count,  host->chunks.count };
}

struct names {
	VECTOR(const char *) list;
};

/*
 * The kinds of name. One hides the same name of a later kind, so a directory has a second name
 * that ends in a slash.
 */
enum naming { BY_HOSTNAME, BY_TRACE, BY_PARENT, NAMING_COUNT };

static void add_directory(struct names *names, struct arena *arena, const char *path, size_t length)
{
	AUTO_FREE char *slashed = xasprintf("%.*s/", (int)length, path);
	vector_push(&names->list, spell(arena, slashed, length));
	vector_push(&names->list, spell(arena, slashed, length + 1));
}

static void add_names(struct names *names, struct arena *arena, const struct host *host,
		      enum naming naming)
{
	if (naming == BY_HOSTNAME) {
		if (host->hostname)
			vector_push(&names->list, host->hostname);
		return;
	}
	vector_for_each(trace, &host->traces) {
		const char *path = trace_label(*trace);
		if (naming == BY_TRACE)
			add_directory(names, arena, path, strlen(path));
		for (const char *at = path; naming == BY_PARENT && (at = strchr(at, '/')); at++)
			add_directory(names, arena, path, (size_t)(at - path));
	}
}

/* Each host takes the shortest name that is its alone, unless its hostname is. */
static void claim_names(struct hosts *hosts, enum naming naming)
{
	AUTO_MAP claims = { 0 };
	for (int pass = 0; pass < 2; pass++) {
		for (struct host *host = hosts->list; host < hosts->list + hosts->count; host++) {
			struct names names = { 0 };
			add_names(&names, &hosts->arena, host, naming);
			bool is_settled = host->name && host->name == host->hostname;
			vector_for_each(name, &names.list) {
				const struct host *owner = map_get(&claims, *name);
				if (!pass)
					map_put(&claims, *name,
						!owner || owner == host ? host : &several);
				else if (!map_get(&hosts->by_name, *name))
					map_put(&hosts->by_name, *name, owner);
				if (pass && !is_settled &&
				    map_get(&hosts->by_name, *name) == host &&
				    (!host->name || strlen(*name) < strlen(host->name)))
					host->name = *name;
			}
			free(names.list.items);
		}
	}
}

struct hosts *hosts_create(const struct trace_set *trace_set, const struct meanings *meanings)
{
	AUTO(clock_hosts) found;
	clock_hosts_init(&found, meanings);
	struct hosts *hosts = xmalloc(sizeof(*hosts));
	*hosts =
		(struct hosts){ xcalloc(found.list.count, sizeof(*hosts->list)), found.list.count };
	fill_sets(hosts, trace_set, meanings, found.of_trace);
	for (enum naming naming = 0; naming < NAMING_COUNT; naming++)
		claim_names(hosts, naming);
	/* Traces of one directory, which only their chunks tell apart, are numbered. */
	for (struct host *host = hosts->list; host < hosts->list + hosts->count; host++) {
		for (size_t n = 1; !host->name; n++) {
			const char *name = arena_printf(&hosts->arena, "host_%zu", n);
			if (!map_get(&hosts->by_name, name))
				map_put(&hosts->by_name, host->name = name, host);
		}
	}
	return hosts;
}

void hosts_destroy(struct hosts *hosts)
{
	if (!hosts)
		return;
	for (size_t i = 0; i < hosts->count; i++) {
		free(hosts->list[i].streams.items);
		free(hosts->list[i].traces.items);
		free(hosts->list[i].chunks.items);
	}
	free(hosts->list);
	map_deinit(&hosts->by_name);
	arena_deinit(&hosts->arena);
	free(hosts);
}

struct error *hosts_find(const struct hosts *hosts, const char *name, const struct host **ret)
{
	AUTO(arena) arena = { 0 };
	*ret = map_get(&hosts->by_name, spell(&arena, name, strlen(name)));
	if (*ret && *ret != &several)
		return NULL;
	struct error *err = *ret ? error_create(ENOENT, "`%s` means several hosts", name)
				 : error_create(ENOENT, "the trace has no host `%s`", name);
	for (size_t i = 0; i < MIN(hosts->count, MOST_OFFERED); i++)
		error_append(err, "%s`%s`", i ? ", " : "; hosts/ has ", hosts->list[i].name);
	return hosts->count > MOST_OFFERED ? error_append(err, " and more") : err;
}
