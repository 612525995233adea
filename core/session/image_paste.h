/* Gives an image to the assistant: a file in the jail, whose path is pasted into its terminal. */
#ifndef CORE_SESSION_IMAGE_PASTE_H
#define CORE_SESSION_IMAGE_PASTE_H

#include "core/event/timeline.h"
#include "core/store/session.h"

int image_paste(const struct session *, const struct buffer *image, const char *extension,
		struct error *);
/*
 * Whether an assistant is what reads the session's terminal now. It is false while one is
 * suspended, or has handed the terminal to an editor. The timeline must be that of the running
 * session.
 */
bool image_paste_has_reader(const struct session *, const struct timeline *);

#endif
