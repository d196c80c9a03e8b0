#include "analyses/pair_names.h"

#include "base/ascii.h"

static bool is_in_word(char c)
{
	return ascii_is_digit(c) || ascii_is_alpha(c) || (unsigned char)c >= 0x80;
}

/* Words are set apart by punctuation, or as in camelCase and GCStart. */
static bool is_boundary(const char *name, size_t at)
{
	return !at || !is_in_word(name[at - 1]) || !is_in_word(name[at]) ||
	       (ascii_is_upper(name[at]) &&
		(!ascii_is_upper(name[at - 1]) || ascii_is_lower(name[at + 1])));
}

static size_t shared_start(const char *a, const char *b)
{
	size_t length = 0;
	while (a[length] && a[length] == b[length])
		length++;
	while (length &&
	       !(is_in_word(a[length - 1]) && is_boundary(a, length) && is_boundary(b, length)))
		length--;
	return length;
}

static size_t shared_end(const char *a, const char *b)
{
	size_t in_a = strlen(a), in_b = strlen(b), length = 0;
	for (size_t tried = 1; in_a && in_b && a[--in_a] == b[--in_b]; tried++) {
		if (is_in_word(a[in_a]) && is_boundary(a, in_a) && is_boundary(b, in_b))
			length = tried;
	}
	return length;
}

const char *pair_row_name(struct arena *arena, const char *begin, const char *end)
{
	size_t length = shared_start(begin, end);
	if (length)
		return arena_strndup(arena, begin, length);
	length = shared_end(begin, end);
	return length ? begin + strlen(begin) - length : arena_printf(arena, "%s..%s", begin, end);
}

static bool ends_with_word(const char *name, size_t length, const char *word)
{
	size_t start = length - strlen(word);
	if (length < strlen(word) || !is_boundary(name, start))
		return false;
	for (name += start; *word && ascii_to_lower(*name) == *word; name++)
		word++;
	return !*word;
}

/* As in .NET's GCStart_V2. */
static size_t length_without_version(const char *name)
{
	size_t length = strlen(name), at = length;
	while (at && ascii_is_digit(name[at - 1]))
		at--;
	bool has_version = at < length && at >= 2 && ascii_to_lower(name[at - 1]) == 'v' &&
			   !is_in_word(name[at - 2]);
	return has_version ? at - 2 : length;
}

bool pair_find_stem(const char *name, bool is_end, size_t *ret)
{
	static const char *const words[][4] = { { "start", "begin", "entry", "enter" },
						{ "end", "stop", "exit", "leave" } };
	size_t length = length_without_version(name);
	for (size_t i = 0; i < ARRAY_SIZE(words[0]); i++) {
		*ret = length - strlen(words[is_end][i]);
		if (ends_with_word(name, length, words[is_end][i]))
			return true;
	}
	return false;
}
