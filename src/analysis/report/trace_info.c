#include "report/trace_info.h"

#include <inttypes.h>

const char *trace_format(const struct trace *trace)
{
	static const char *const names[] = {
		[DIALECT_CTF_1_6] = "CTF 1.6",
		[DIALECT_CTF_1_8] = "CTF 1.8",
		[DIALECT_CTF_2_PROPOSAL] = "CTF 2 proposal",
		[DIALECT_CTF_2] = "CTF 2",
	};
	return names[trace->schema->class->dialect];
}

const char *trace_uuid(const struct trace *trace, char text[UUID_TEXT_SIZE])
{
	const struct trace_class *class = trace->schema->class;
	if (!class->has_uuid)
		return class->identity.uid;
	uuid_to_text(class->uuid, text);
	return text;
}

void environment_put(struct buffer *out, enum style style, const struct environment_entry *entry)
{
	if (entry->text)
		escape_string(out, style, entry->text);
	else if (entry->integer < 0)
		buffer_printf(out, "-%" PRIu64, (uint64_t)-entry->integer);
	else
		buffer_printf(out, "%" PRIu64, (uint64_t)entry->integer);
}
