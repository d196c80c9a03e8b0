#include "paths/missing.h"

#include "base/ascii.h"
#include "base/nearest.h"
#include "paths/entries.h"

bool is_probe(const char *name)
{
	static const char *const patterns[] = {
		".[!.0-9]*", /* hidden, but not the windows ..1s and .5s.. */
		"*~",	       "*.sw[a-p]",	 "HEAD",      "[Aa]utorun.inf",
		"AUTORUN.INF", "[Dd]esktop.ini", "Thumbs.db", "[Ff]older.jpg",
		"BDMV",	       "DCIM",		 "VIDEO_TS",
	};
	/* What has a colon is meant as a test or a time. */
	for (size_t i = 0; i < ARRAY_SIZE(patterns) && !strchr(name, ':'); i++) {
		if (ascii_matches_glob(name, patterns[i]))
			return true;
	}
	return false;
}

static void consider_entries(const struct node *node, struct nearest *nearest)
{
	AUTO(listing) listing = { 0 };
	node_list_fixed(node, &listing);
	if (node->directory->list_known)
		error_destroy(node->directory->list_known(node, &listing));
	vector_for_each(entry, &listing.entries)
		nearest_consider_file(nearest, entry->name);
}

static bool exists(const struct node *beside, const char *path)
{
	AUTO(node) node;
	struct error *err = node_find(&node, beside->volume, beside->snapshot, path);
	bool found = !err;
	error_destroy(err);
	return found;
}

/* The caller frees SUBDIRECTORY/@name, if that exists in the directory @parent; else NULL. */
static char *find_below(const struct node *node, const char *parent, const char *name)
{
	for (const struct fixed_entry *entry = node->directory->entries; entry && entry->name;
	     entry++) {
		if (!entry->directory || !entry->directory->list_known)
			continue;
		AUTO_FREE char *path = xasprintf("%s%s/%s", parent, entry->name, name);
		if (exists(node, path))
			return xstrdup(path + strlen(parent));
	}
	return NULL;
}

static bool is_top_name(const char *name, size_t length)
{
	const struct fixed_entry *entry = top_directory.entries;
	while (entry->name && !(strlen(entry->name) == length && skip_prefix(name, entry->name)))
		entry++;
	return entry->name;
}

/* The tree has a host's name after hosts/. So this is the end of a value such as /etc/hosts. */
static bool is_file_called_hosts(const char *rest)
{
	const char *next = skip_prefix(rest, "hosts/");
	return next && is_top_name(next, strcspn(next, "/"));
}

/* Takes the components from @rest on for a part of the value, until the tree seems to go on. */
static struct error *offer_escaped_slashes(const char *test, const char *rest, struct error *err)
{
	error_append(err, "; a slash in a value is %%2F, as in `%s", test);
	while (*rest) {
		size_t length = strcspn(rest, "/");
		if (is_top_name(rest, length) && !is_file_called_hosts(rest))
			break;
		error_append(err, "%%2F%.*s", (int)length, rest);
		rest += length + (rest[length] == '/');
	}
	return error_append(err, "`");
}

struct error *offer_for_missing(const struct node *node, const char *path, struct error *err)
{
	const char *name = path + node->last_name;
	const char *test = node->is_test ? *vector_last(&node->tests) : NULL;
	/* The value began with a slash. */
	if (test && strchr(":,", test[strlen(test) - 1]))
		return offer_escaped_slashes(test, name, err);
	if (node->directory == &hosts_directory && node->tests.count) {
		AUTO_FREE char *tail = xasprintf("%s/hosts/%s", *vector_last(&node->tests), name);
		const char *rest = tail + strlen(*vector_last(&node->tests)) + 1;
		if (strstr(path, tail) && is_file_called_hosts(rest))
			return offer_escaped_slashes(*vector_last(&node->tests), rest, err);
	}
	AUTO_FREE char *typed = xstrndup(name, strcspn(name, "/"));
	if (is_probe(typed))
		return err;
	AUTO_FREE char *parent = xstrndup(path, (size_t)(name - path));
	AUTO_FREE char *below = find_below(node, parent, typed);
	if (below)
		return error_append(err, "; did you mean `%s`?", below);
	AUTO(nearest) nearest = { typed };
	consider_entries(node, &nearest);
	if (test && !is_top_name(typed, strlen(typed)))
		offer_escaped_slashes(test, name, err);
	return nearest_offer(&nearest, err);
}
