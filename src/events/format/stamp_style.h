/* How a line of txt gives its time. */
#ifndef CTFFS_FORMAT_STAMP_STYLE_H
#define CTFFS_FORMAT_STAMP_STYLE_H

enum stamp_style {
	STAMP_UTC, /* [2016-03-04 17:46:22.795430575] */
	STAMP_LOCAL, /* the same in $TZ, and always as long */
	STAMP_SECONDS, /* [1457113582.795430575] */
};

#endif
