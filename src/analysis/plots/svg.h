/* The few SVG elements that pictures are made of. @class names rules of their style sheet. */
#ifndef CTFFS_PLOTS_SVG_H
#define CTFFS_PLOTS_SVG_H

#include "base/buffer.h"
#include "format/escape.h"

/* @text may have any bytes. */
void svg_text(struct buffer *out, const char *class, int x, int y, const char *text);
void svg_rect(struct buffer *out, const char *class, int x, int y, int width, int height);

/* Nothing, if @data is empty. */
void svg_path(struct buffer *out, const char *class, struct buffer *data);

/* Starts a group that shows @title under the pointer. */
void svg_open_group(struct buffer *out, const char *title);
void svg_close_group(struct buffer *out);

#endif
