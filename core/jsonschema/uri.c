#include "core/jsonschema/uri.h"

#include "core/util/text.h"
#include "core/util/utf8.h"

#define KEY_SHOWN_MAX 80
#define POINTER_SHOWN_MAX 400

/* Includes the colon. */
static size_t scheme_length(const char *uri)
{
	size_t length = strcspn(uri, ":/?#");

	return length && uri[length] == ':' ? length + 1 : 0;
}

static size_t path_offset(const char *uri)
{
	size_t at = scheme_length(uri);

	return text_starts(uri + at, "//") ? at + 2 + strcspn(uri + at + 2, "/?#") : at;
}

static char *remove_dot_segments(const char *uri)
{
	struct buffer out = { 0 };
	size_t root = path_offset(uri) + (uri[path_offset(uri)] == '/');
	const char *at = uri + root;

	buffer_add(&out, uri, root);
	while (*at && *at != '?') {
		size_t length = strcspn(at, "/?"), width = length + (at[length] == '/');

		if (length == 2 && text_starts(at, "..")) {
			const char *slash = out.length > root ? memrchr(out.data + root, '/',
									out.length - root - 1)
							      : NULL;

			buffer_truncate(&out, slash ? (size_t)(slash + 1 - out.data) : root);
		} else if (length != 1 || *at != '.') {
			buffer_add(&out, at, width);
		}
		at += width;
	}
	buffer_add_text(&out, at);
	return buffer_take(&out);
}

char *uri_resolve(const char *base, const char *reference)
{
	scoped_buffer joined = { 0 };
	size_t length = strcspn(reference, "#"), path = path_offset(base),
	       query = strcspn(base, "?");

	if (!length)
		return xstrdup(base);
	if (text_starts(reference, "//")) {
		buffer_add(&joined, base, scheme_length(base));
	} else if (*reference == '/' || *reference == '?') {
		buffer_add(&joined, base, *reference == '/' ? path : query);
	} else if (!scheme_length(reference)) {
		const char *slash = memrchr(base + path, '/', query - path);

		buffer_add(&joined, base, slash ? (size_t)(slash + 1 - base) : path);
		if (!slash && path > scheme_length(base))
			buffer_add_byte(&joined, '/');
	}
	buffer_add(&joined, reference, length);
	return remove_dot_segments(joined.data);
}

void pointer_add_key(struct buffer *out, const char *key, size_t length)
{
	size_t shown = MIN(length, KEY_SHOWN_MAX);

	shown -= utf8_unfinished(key, shown);
	buffer_add_byte(out, '/');
	for (size_t i = 0; i < shown; i++) {
		if (key[i] == '~' || key[i] == '/')
			buffer_add_text(out, key[i] == '~' ? "~0" : "~1");
		else if ((unsigned char)key[i] < ' ')
			buffer_printf(out, "\\u%04x", key[i]);
		else
			buffer_add_byte(out, key[i]);
	}
	if (shown < length)
		buffer_add_text(out, "...");
}

void pointer_shorten(struct buffer *pointer)
{
	if (pointer->length <= POINTER_SHOWN_MAX)
		return;
	buffer_truncate(pointer,
			POINTER_SHOWN_MAX - utf8_unfinished(pointer->data, POINTER_SHOWN_MAX));
	buffer_add_text(pointer, "...");
}
