#include "core/setup/json_outline.h"

#include <inttypes.h>

#include "core/gateway/mcp/json_scan.h"
#include "core/setup/file_stamps.h"
#include "core/store/directories.h"
#include "core/util/file.h"

#define OUTLINE_FILE "outline" /* In the state directory. It has no value, and so no secret. */
#define LARGE_BYTES (128 << 10)

static json_t *outline_of(const struct config *config, const char *start, struct json_span span,
			  char *const *names)
{
	json_t *object;

	if (!names || !*names || text_equal(*names, "**") ||
	    json_span_kind(span) != JSON_KIND_OBJECT)
		return json_pack("[II]", (json_int_t)(span.data - start), (json_int_t)span.length);
	object = json_object();
	for (struct json_cursor at = json_span_enter(span); json_cursor_next(&at);) {
		scoped_free char *key = json_span_copy(at.key);

		if (key && config_name_matches(config, *names, key))
			json_object_set_new(object, key,
					    outline_of(config, start, at.value, names + 1));
	}
	return object;
}

/* Returns an array with the outline for each key, or NULL. */
static json_t *make_outlines(const struct config *config, int fd, const struct strlist *keys,
			     size_t limit)
{
	scoped_buffer text = { 0 };
	struct error ignored;
	struct json_span all;
	json_t *outlines;

	if (file_read_all(fd, &text, limit) < 0 ||
	    json_scan(buffer_text(&text), text.length, JSON_KEYS_ANY, &all, &ignored) !=
		    JSON_FAULT_NONE)
		return NULL;
	outlines = json_array();
	for (size_t i = 0; i < keys->count; i++) {
		scoped_strlist names = { 0 };

		strlist_split(&names, keys->items[i], ".");
		json_array_append_new(outlines, outline_of(config, text.data, all, names.items));
	}
	return outlines;
}

/* If the outlines cannot be kept, they are only made again. */
static json_t *recall_outlines(const struct config *config, int fd, const struct strlist *keys,
			       size_t limit)
{
	const int64_t stamp = file_stamp_of(fd);
	scoped_buffer id = { 0 }, text = { 0 };
	struct error ignored;
	scoped_fd int dir = directory_open_state("", &ignored);
	scoped_json *kept = NULL;

	buffer_printf(&id, "%" PRId64 " %s %s", stamp, config->workspace, config->cwd);
	for (size_t i = 0; i < keys->count; i++)
		buffer_printf(&id, " %s", keys->items[i]);
	if (stamp == FILE_STAMP_TOO_NEW)
		return make_outlines(config, fd, keys, limit);
	file_read_regular(dir, OUTLINE_FILE, &text, limit);
	kept = json_parse_line(buffer_text(&text), text.length);
	if (!json_object_get(kept, id.data)) {
		json_decref(kept);
		kept = json_object();
		json_object_set_new(kept, id.data, make_outlines(config, fd, keys, limit));
		buffer_truncate(&text, 0);
		json_add_line(&text, kept);
		file_replace(dir, OUTLINE_FILE, text.data, text.length, &ignored);
	}
	return json_incref(json_object_get(kept, id.data));
}

/* The file may have changed since its outline was made, so each value is checked again. */
static json_t *fill(json_t *outline, int fd, size_t limit)
{
	const size_t length = (size_t)json_integer_value(json_array_get(outline, 1));
	scoped_buffer text = { 0 };
	struct error ignored;
	struct json_span span;
	const char *key;
	json_t *child, *object;

	if (json_is_object(outline)) {
		object = json_object();
		json_object_foreach(outline, key, child) {
			json_object_set_new(object, key, fill(child, fd, limit));
		}
		return object;
	}
	if (length > limit ||
	    pread(fd, buffer_reserve(&text, length), length,
		  (off_t)json_integer_value(json_array_get(outline, 0))) != (ssize_t)length ||
	    json_scan(text.data, length, JSON_KEYS_ANY, &span, &ignored) != JSON_FAULT_NONE)
		return NULL;
	return json_span_load(span);
}

json_t *json_outline_load(const struct config *config, const char *path, const struct strlist *keys,
			  size_t limit, bool remembers)
{
	scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
	scoped_json *outlines = NULL;
	struct stat status;
	json_t *root;

	if (fd < 0 || fstat(fd, &status) < 0)
		return NULL;
	outlines = remembers && status.st_size >= LARGE_BYTES
			   ? recall_outlines(config, fd, keys, limit)
			   : make_outlines(config, fd, keys, limit);
	root = outlines ? json_object() : NULL;
	for (size_t i = 0; i < json_array_size(outlines); i++) {
		scoped_json *part = fill(json_array_get(outlines, i), fd, limit);

		json_object_update_recursive(root, part);
	}
	return root;
}
