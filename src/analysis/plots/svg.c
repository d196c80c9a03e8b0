#include "plots/svg.h"

#include "plots/wording.h"

static void put_escaped(struct buffer *out, const char *text)
{
	AUTO(arena) arena = { 0 };
	for (text = word_printable(&arena, text); *text; text++) {
		if (strchr("<>&", *text))
			buffer_printf(out, "&#%d;", *text);
		else
			buffer_putc(out, *text);
	}
}

void svg_text(struct buffer *out, const char *class, int x, int y, const char *text)
{
	buffer_printf(out, "<text class='%s' x='%d' y='%d'>", class, x, y);
	put_escaped(out, text);
	buffer_puts(out, "</text>\n");
}

void svg_rect(struct buffer *out, const char *class, int x, int y, int width, int height)
{
	buffer_printf(out, "<rect class='%s' x='%d' y='%d' width='%d' height='%d'/>\n", class, x, y,
		      width, height);
}

void svg_path(struct buffer *out, const char *class, struct buffer *data)
{
	if (data->length)
		buffer_printf(out, "<path class='%s' d='%s'/>\n", class, buffer_string(data));
}

void svg_open_group(struct buffer *out, const char *title)
{
	buffer_puts(out, "<g><title>");
	put_escaped(out, title);
	buffer_puts(out, "</title>\n");
}

void svg_close_group(struct buffer *out)
{
	buffer_puts(out, "</g>\n");
}
