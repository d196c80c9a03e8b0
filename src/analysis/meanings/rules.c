#include "meanings/rules.h"

#include <errno.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/limits.h"
#include "base/nearest.h"
#include "base/utf8.h"
#include "parser/json/scan.h"

enum { TAKES_TEXT = 1, TAKES_INTEGER = 2, IS_NEEDED = 4 };

/* What a key may hold. It takes an object if it has @members. */
struct rule_key {
	const char *name; /* "*" stands for any */
	unsigned int flags;
	const struct rule_key *members; /* up to one without a name */
};

/* clang-format off */
static const struct rule_key event_keys[] = {
	{ "event", TAKES_TEXT | IS_NEEDED }, { "where", TAKES_TEXT }, { NULL }
};

#define EVENTS(name) { name, TAKES_TEXT | IS_NEEDED, event_keys }

static const struct rule_key switch_keys[] = {
	EVENTS("event"), { "where", TAKES_TEXT }, { "to", TAKES_TEXT | IS_NEEDED },
	{ "from", TAKES_TEXT }, { "name", TAKES_TEXT }, { "idle", TAKES_TEXT | TAKES_INTEGER },
	{ NULL }
};

static const struct rule_key wake_keys[] = {
	EVENTS("event"), { "where", TAKES_TEXT }, { "thread", TAKES_TEXT | IS_NEEDED },
	{ "name", TAKES_TEXT }, { NULL }
};

static const struct rule_key interrupt_keys[] = {
	EVENTS("begin"), EVENTS("end"), { "where", TAKES_TEXT }, { "number", TAKES_TEXT },
	{ "name", TAKES_TEXT }, { NULL }
};

static const struct rule_key span_keys[] = {
	EVENTS("begin"), EVENTS("end"), { "where", TAKES_TEXT }, { "by", TAKES_TEXT },
	{ "name", TAKES_TEXT }, { NULL }
};

static const struct rule_key counter_keys[] = {
	EVENTS("event"), { "where", TAKES_TEXT }, { "value", TAKES_TEXT | IS_NEEDED },
	{ "by", TAKES_TEXT }, { "unit", TAKES_TEXT }, { NULL }
};

static const struct rule_key named_spans[] = { { "*", 0, span_keys }, { NULL } };
static const struct rule_key named_counters[] = { { "*", 0, counter_keys }, { NULL } };

static const struct rule_key top_keys[] = {
	{ "thread", TAKES_TEXT }, { "cpu", TAKES_TEXT }, { "switch", 0, switch_keys },
	{ "wake", 0, wake_keys }, { "interrupt", 0, interrupt_keys }, { "spans", 0, named_spans },
	{ "counters", 0, named_counters }, { NULL }
};
/* clang-format on */

/* jansson keeps no positions. It does keep the order, so the text is followed beside its values. */
struct rule_reader {
	struct rules *rules;
	const char *at;
	unsigned int line;
};

/* Passes a key, a scalar or an opening bracket of valid JSON, and returns its line. */
static unsigned int pass_token(struct rule_reader *reader)
{
	static const char between[] = " \t\r\n,:]}";
	const char *at = reader->at;
	for (; *at && strchr(between, *at); at++)
		reader->line += *at == '\n';
	if (*at == '"') {
		for (at++; *at != '"'; at++)
			at += *at == '\\';
	}
	reader->at = at + (strchr("\"[{", *at) ? 1 : strcspn(at, between));
	return reader->line;
}

static struct error *find_key(const struct rule *object, const struct rule_key *keys,
			      const char *name, const struct rule_key **ret)
{
	AUTO(nearest) nearest = { name };
	AUTO_BUFFER names = { 0 };
	for (*ret = keys; (*ret)->name; ++*ret) {
		if (streq((*ret)->name, name) || streq((*ret)->name, "*"))
			return NULL;
		nearest_consider(&nearest, (*ret)->name);
		buffer_printf(&names, "%s%s", names.length ? ", " : "", (*ret)->name);
	}
	return nearest_offer(&nearest,
			     error_create(EINVAL, "`%s` is no key of %s%s%s, which has %s", name,
					  object->key ? "`" : "the rules",
					  object->key ? object->key : "", object->key ? "`" : "",
					  buffer_string(&names)));
}

static struct error *wrong_type(const struct rule_key *key, const char *name)
{
	if (key->flags & TAKES_TEXT)
		return error_create(EINVAL, "`%s` takes %s", name,
				    key->flags & TAKES_INTEGER ? "an integer or a label"
				    : key->members ? "a class's name in quotes, or an object"
						   : "text in quotes");
	const char *first = key->members->name;
	return error_create(EINVAL, "`%s` takes an object, such as {\"%s\": ...}", name,
			    streq(first, "*") ? "NAME" : first);
}

static struct error *read_object(struct rule_reader *reader, json_t *json,
				 const struct rule_key *keys, struct rule *object);

/* Links a rule for @json at *@tail, or one for each item of a list. */
static struct error *read_value(struct rule_reader *reader, json_t *json, const char *name,
				const struct rule_key *key, const struct rule ***tail)
{
	unsigned int line = pass_token(reader);
	if (json_is_array(json)) {
		for (size_t i = 0; i < json_array_size(json); i++)
			TRY(read_value(reader, json_array_get(json, i), name, key, tail));
		return NULL;
	}
	struct arena *arena = &reader->rules->arena;
	struct rule *rule = ARENA_NEW(arena, struct rule, 1);
	*rule = (struct rule){ name, line, .hash = hash_string(0, name) };
	**tail = rule;
	*tail = &rule->next;
	if (json_is_object(json) && key->members)
		return read_object(reader, json, key->members, rule);
	if (json_is_string(json) && key->flags & TAKES_TEXT)
		rule->text = arena_strdup(arena, json_string_value(json));
	else if (json_is_integer(json) && key->flags & TAKES_INTEGER)
		rule->text = arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
	else
		return rule_blame(reader->rules, rule, wrong_type(key, name));
	rule->hash = hash_string(rule->hash, rule->text);
	return NULL;
}

static struct error *read_object(struct rule_reader *reader, json_t *json,
				 const struct rule_key *keys, struct rule *object)
{
	struct rules *rules = reader->rules;
	const struct rule **tail = &object->members;
	for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
		const struct rule member = { arena_strdup(&rules->arena, json_object_iter_key(at)),
					     pass_token(reader) };
		const struct rule_key *key;
		TRY(rule_blame(rules, &member, find_key(object, keys, member.key, &key)));
		TRY(read_value(reader, json_object_iter_value(at), member.key, key, &tail));
	}
	for (const struct rule_key *key = keys; key->name; key++) {
		if (key->flags & IS_NEEDED && !rule_member(object, key->name))
			return rule_blame(
				rules, object,
				error_create(EINVAL, "`%s` needs `%s`", object->key, key->name));
	}
	for (const struct rule *member = object->members; member; member = member->next)
		object->hash = hash_u64(object->hash, member->hash);
	return NULL;
}

/* Notepad and PowerShell begin a file with a byte order mark, and may write UTF-16 or UTF-32. */
static void put_as_utf8(struct buffer *out, const char *bytes, size_t size)
{
	if (size >= 4 &&
	    (memcmp(bytes, "\xff\xfe\0\0", 4) == 0 || memcmp(bytes, "\0\0\xfe\xff", 4) == 0)) {
		utf8_put_wide(out, (const uint8_t *)bytes + 4, size - 4, 4, !*bytes);
		return;
	}
	if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)) {
		utf8_put_wide(out, (const uint8_t *)bytes + 2, size - 2, 2, *bytes == '\xfe');
		return;
	}
	size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	buffer_append(out, bytes + mark, size - mark);
}

/* For the slips that people make by hand. jansson has stopped just before @end. */
static const char *syntax_hint(const char *text, const char *end)
{
	if (end > text && strchr("/#", end[-1]))
		return "; JSON has no comments";
	if (end == text || !strchr("]}", *--end))
		return "";
	while (end > text && ascii_is_space(end[-1]))
		end--;
	return end > text && end[-1] == ',' ? "; remove the comma before that" : "";
}

static struct error *parse(struct rules *rules, const char *bytes, size_t size)
{
	AUTO_BUFFER text = { 0 };
	put_as_utf8(&text, bytes, size);
	struct rule_reader reader = { rules, buffer_string(&text), 1 };
	if (strlen(reader.at) != text.length)
		return error_create(EINVAL, "%s is not text; save it as UTF-8", rules->path);
	if (!text.length)
		return error_create(EINVAL, "%s is empty", rules->path);
	json_error_t why;
	AUTO_JSON *json = json_loads(reader.at, JSON_REJECT_DUPLICATES, &why);
	if (!json)
		return error_create(EINVAL, "%s:%d: this is not JSON: %s%s", rules->path, why.line,
				    why.text, syntax_hint(reader.at, reader.at + why.position));
	rules->top.line = pass_token(&reader);
	if (!json_is_object(json))
		return rule_blame(rules, &rules->top,
				  error_create(EINVAL, "the rules are one object, in { and }"));
	return read_object(&reader, json, top_keys, &rules->top);
}

struct error *rules_parse(const char *path, const char *bytes, size_t size, struct rules **ret)
{
	struct rules *rules = xcalloc(1, sizeof(*rules));
	rules->path = arena_strdup(&rules->arena, path);
	struct error *err = parse(rules, bytes, size);
	if (err)
		rules_destroy(rules);
	else
		*ret = rules;
	return err;
}

struct error *rules_read(const char *path, struct rules **ret)
{
	FILE *file = fopen(path, "re");
	if (!file)
		return error_from_errno("cannot open the rules %s", path);
	AUTO_FREE char *bytes = xmalloc(LIMIT_RULES_BYTES + 1);
	size_t size = fread(bytes, 1, LIMIT_RULES_BYTES + 1, file);
	struct error *err =
		ferror(file) ? error_from_errno("cannot read the rules %s", path) : NULL;
	fclose(file);
	if (!err && size > LIMIT_RULES_BYTES)
		err = error_create(EFBIG, "the rules %s are larger than the limit of %u KiB", path,
				   LIMIT_RULES_BYTES >> 10);
	return err ? err : rules_parse(path, bytes, size, ret);
}

void rules_destroy(struct rules *rules)
{
	if (rules)
		arena_deinit(&rules->arena);
	free(rules);
}
