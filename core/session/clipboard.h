/*
 * Reads an image from the user's clipboard, with their own wl-paste or xclip. Only a client does
 * this, for a key press. The jail has no way to ask for it.
 */
#ifndef CORE_SESSION_CLIPBOARD_H
#define CORE_SESSION_CLIPBOARD_H

#include "core/util/buffer.h"
#include "core/util/error.h"

/* It blocks for a few seconds at most. Returns the image's file extension, or NULL. */
const char *clipboard_read_image(struct buffer *image, struct error *);

#endif
