/*
 * The file of -o rules, which says what a program's own events mean. It is checked here as far as
 * that takes no trace; ctffs-rules(5) has the format. Immutable.
 */
#ifndef CTFFS_MEANINGS_RULES_H
#define CTFFS_MEANINGS_RULES_H

#include "base/arena.h"
#include "base/error.h"

/* A key and its value. A key that holds a list is there once for each item. */
struct rule {
	const char *key;
	unsigned int line;
	const char *text; /* of a string or an integer; NULL for an object */
	const struct rule *members, *next;
	uint64_t hash; /* of the key and the value, however they are laid out */
};

struct rules {
	const char *path;
	struct rule top;
	struct arena arena;
};

/* Each fails with the file and the line of the first mistake. */
struct error *rules_read(const char *path, struct rules **ret);
struct error *rules_parse(const char *path, const char *bytes, size_t size, struct rules **ret);
void rules_destroy(struct rules *rules);

/* Of @rule and those after it, the first that has @key; or NULL. */
static inline const struct rule *rule_from(const struct rule *rule, const char *key)
{
	while (rule && !streq(rule->key, key))
		rule = rule->next;
	return rule;
}

static inline const struct rule *rule_member(const struct rule *object, const char *key)
{
	return rule_from(object->members, key);
}

#define rule_for_each(member, object, key) \
	for (const struct rule *member = rule_member(object, key); member; \
	     (member) = rule_from((member)->next, key))

/* Puts the place of @rule before @err, which may be NULL. */
static inline struct error *rule_blame(const struct rules *rules, const struct rule *rule,
				       struct error *err)
{
	return error_prefix(err, "%s:%u", rules->path, rule->line);
}

#endif
