/*
 * A mapping is reported some time after it is made: a dump may come late, and constructors run
 * before dlopen() returns. So of those that cover an address, two could be meant: the last that was
 * reported before the call, and the first after it. The earlier one is taken while it was surely
 * there, and the later one once the earlier is gone. In between they must agree.
 *
 * Lost events may hide that a library was swapped for another. So the report of one that may be
 * unloaded, or of an address that several binaries have had, holds only as far as nothing is lost.
 *
 * Where the processes of a trace cannot be told apart, times say nothing, and every mapping that
 * ever covered the address must agree.
 */
#include "symbols/mappings.h"

/* Forks with no exec or dump between them, through which a mapping is looked for. */
#define MOST_ANCESTORS 64

/* Binaries and bases that are tried for one address. With more, it gets no name. */
#define MOST_OVERLAPS 4096

struct query {
	struct code_address at;
	int64_t from, until; /* the keys for which each comparison so far comes out the same */
};

/* What covers the address in one process. */
struct candidates {
	const struct binary_mapping *earlier, *later;
	const struct binary_mapping *highest; /* at any time */
	bool disagree; /* likewise */
};

static bool has_passed(struct query *query, int64_t key)
{
	if (key <= query->at.key)
		query->from = MAX(query->from, key);
	else
		query->until = MIN(query->until, key - 1);
	return key <= query->at.key;
}

static bool starts_by(const struct binary_mapping *mapping, const struct code_address *at,
		      int64_t pid)
{
	if (mapping->trace != at->trace)
		return mapping->trace < at->trace;
	return mapping->pid != pid ? mapping->pid < pid : mapping->base <= at->address;
}

/* Adds the mappings from @first to @last, which agree. */
static void add_candidates(struct query *query, const struct binary_mapping *first,
			   const struct binary_mapping *last, struct candidates *found)
{
	size_t count = (size_t)(last - first) + 1;
	size_t passed = PARTITION_POINT(i, 0, count, has_passed(query, first[i].reported));
	if (passed && (!found->earlier || first[passed - 1].reported > found->earlier->reported))
		found->earlier = &first[passed - 1];
	if (passed < count && (!found->later || first[passed].reported < found->later->reported))
		found->later = &first[passed];
	if (found->highest)
		found->disagree = true;
	else
		found->highest = first;
}

/* When it was closed or gone. */
static int64_t closed_at(const struct binary_mapping *mapping)
{
	return mapping->sure_until > mapping->reported ? mapping->sure_until : mapping->until;
}

/*
 * Whether @mapping ends before the address, since @higher starts there. A file may be much larger
 * than what is mapped of it, and LTTng-UST 2.8 rounds sizes up by megabytes.
 */
static bool is_cut_short(const struct mappings *mappings, const struct binary_mapping *mapping,
			 const struct binary_mapping *higher)
{
	const struct binary *binary = &mappings->binaries.items[mapping->binary];
	if (!higher || higher->base <= mapping->base || binary->size_is_exact)
		return false;
	return binary->size_is_of_file ||
	       (mappings->list.items[higher->first].reported < closed_at(mapping) &&
		mappings->list.items[mapping->first].reported < closed_at(higher));
}

static struct candidates find_candidates(const struct mappings *mappings, struct query *query,
					 int64_t pid)
{
	const struct code_address *at = &query->at;
	const struct binary_mapping *list = mappings->list.items;
	struct candidates found = { 0 };
	const struct binary_mapping *highest = NULL; /* its last report */
	size_t end = PARTITION_POINT(i, 0, mappings->list.count, starts_by(&list[i], at, pid));
	for (size_t tried = 0; end; end = list[end - 1].first) {
		const struct binary_mapping *last = &list[end - 1];
		if (last->trace != at->trace || last->pid != pid || last->reach <= at->address)
			break;
		if (++tried > MOST_OVERLAPS)
			return (struct candidates){ .highest = last, .disagree = true };
		if (at->address >= mapping_end(mappings, last) ||
		    is_cut_short(mappings, last, highest))
			continue;
		add_candidates(query, &list[last->first], last, &found);
		highest = highest ? highest : last;
	}
	return found;
}

static const struct binary_mapping *choose_by_time(struct query *query,
						   const struct candidates *found)
{
	const struct binary_mapping *earlier = found->earlier, *later = found->later;
	if (!earlier || has_passed(query, earlier->until))
		return later && later->follows_unplaced ? NULL : later;
	bool is_sure = !has_passed(query, earlier->sure_until);
	return is_sure || !later || mappings_agree(earlier, later) ? earlier : NULL;
}

/* Between the report of @mapping and the call. */
static bool is_nothing_lost(const struct mappings *mappings, struct query *query,
			    const struct binary_mapping *mapping)
{
	int64_t from, until;
	return gap_free_around(&mappings->gaps, mapping->trace, mapping->reported, &from, &until) &&
	       has_passed(query, from) && (until == INT64_MAX || !has_passed(query, until + 1));
}

/* @mapping, which may be NULL, unless a loss puts it in doubt and no later report confirms it. */
static const struct binary_mapping *confirm(const struct mappings *mappings, struct query *query,
					    const struct candidates *found,
					    const struct binary_mapping *mapping)
{
	if (!mapping || !(found->disagree || mapping->may_be_unloaded) ||
	    is_nothing_lost(mappings, query, mapping))
		return mapping;
	const struct binary_mapping *later = found->later;
	bool is_confirmed = later && !found->disagree && mappings_agree(mapping, later) &&
			    is_nothing_lost(mappings, query, later);
	return is_confirmed ? mapping : NULL;
}

static const struct binary_mapping *choose(const struct mappings *mappings, struct query *query,
					   const struct candidates *found)
{
	return confirm(mappings, query, found, choose_by_time(query, found));
}

static bool space_has_begun(struct query *query, const struct address_space *space, uint32_t host)
{
	if (space->trace != host)
		return space->trace < host;
	return space->pid != query->at.pid ? space->pid < query->at.pid
					   : has_passed(query, space->since);
}

/* Drops the candidates of the pid's other address spaces, and returns its own; or NULL. */
static const struct address_space *keep_own_space(const struct mappings *mappings,
						  struct query *query, struct candidates *found)
{
	uint32_t host = mappings->meanings->traces[query->at.trace].host;
	int64_t pid = query->at.pid;
	const struct address_space *spaces = mappings->spaces.items;
	size_t count = mappings->spaces.count;
	size_t next = PARTITION_POINT(i, 0, count, space_has_begun(query, &spaces[i], host));
	if (next < count && spaces[next].trace == host && spaces[next].pid == pid && found->later &&
	    found->later->reported >= spaces[next].since)
		found->later = NULL;
	if (!next || spaces[next - 1].trace != host || spaces[next - 1].pid != pid)
		return NULL;
	if (found->earlier && found->earlier->reported < spaces[next - 1].since)
		found->earlier = NULL;
	return &spaces[next - 1];
}

static const struct binary_mapping *find_in_any_process(const struct mappings *mappings,
							struct query *query)
{
	const struct trace_processes *trace = &mappings->traces[query->at.trace];
	struct candidates found = find_candidates(mappings, query, ID_NONE);
	if (trace->dump_count == 1 && !trace->has_known)
		return choose(mappings, query, &found);
	if (found.highest && found.highest->may_be_unloaded &&
	    gap_in_trace(&mappings->gaps, query->at.trace, INT64_MIN, INT64_MAX))
		return NULL;
	return found.disagree ? NULL : found.highest;
}

static const struct binary_mapping *find_in_process(const struct mappings *mappings,
						    struct query *query, size_t ancestors)
{
	struct candidates found = find_candidates(mappings, query, query->at.pid);
	const struct address_space *space = keep_own_space(mappings, query, &found);
	if (!found.earlier && space && space->parent != ID_NONE && ancestors < MOST_ANCESTORS) {
		struct query at_fork = { { query->at.trace, space->parent, query->at.address,
					   space->since } };
		const struct binary_mapping *inherited =
			find_in_process(mappings, &at_fork, ancestors + 1);
		if (inherited)
			return !found.later || mappings_agree(inherited, found.later)
				       ? confirm(mappings, query, &found, inherited)
				       : NULL;
	}
	if (!found.earlier && !found.later && mappings->traces[query->at.trace].has_unknown)
		return find_in_any_process(mappings, query);
	return choose(mappings, query, &found);
}

const struct binary_mapping *mappings_find(const struct mappings *mappings,
					   const struct code_address *at, int64_t *from,
					   int64_t *until)
{
	struct query query = { *at, INT64_MIN, INT64_MAX };
	if (mappings->meanings->traces[at->trace].origin.is_linux) {
		uint32_t guest = id_map_get(&mappings->traces_by_process,
					    (struct id_key){ 0, (uint64_t)at->pid });
		query.at.trace = guest ? guest - 1 : at->trace;
	}
	const struct binary_mapping *mapping = at->pid == ID_NONE
						       ? find_in_any_process(mappings, &query)
						       : find_in_process(mappings, &query, 0);
	*from = query.from;
	*until = query.until;
	return mapping;
}
