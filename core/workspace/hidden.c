#include "core/workspace/hidden.h"

#include "core/util/json.h"
#include "core/workspace/tree.h"

static int read_line(void *paths, const json_t *line, struct error *err)
{
	scoped_free char *path = field_bytes(line, "path");

	if (!path)
		return error_set(err, "it has no path");
	if (field_flag(line, "shown"))
		table_remove(paths, path);
	else
		table_put(paths, path, NULL);
	return 0;
}

int hidden_read(struct table *paths, const struct session *session, struct error *err)
{
	return json_log_read(session->dir, HIDDEN_LOG, NULL, read_line, paths, err);
}

int hidden_change(const struct session *session, const struct strlist *more,
		  const struct strlist *fewer, struct error *err)
{
	scoped_json *lines = json_array();

	for (size_t i = 0; i < more->count + fewer->count; i++) {
		bool is_shown = i >= more->count;
		json_t *line = is_shown ? json_pack("{sb}", "shown", true) : json_object();

		field_set_text(line, "path",
			       is_shown ? fewer->items[i - more->count] : more->items[i]);
		json_array_append_new(lines, line);
	}
	return json_array_size(lines) ? json_log_add(session->dir, HIDDEN_LOG, lines, err) : 0;
}

char *hidden_find(const struct table *paths, const char *path)
{
	scoped_free char *part = paths->count ? xstrdup(path) : NULL;

	while (part && !table_has(paths, part))
		if (!tree_go_up(part))
			return NULL;
	return xstrdup_or_null(part);
}

bool hidden_covers(const struct table *paths, const char *path)
{
	scoped_free char *found = hidden_find(paths, path);

	return found != NULL;
}
