#include "core/review/marks.h"

#define MARKS_FILE "marks.json"

int marks_load(struct marks *marks, const struct session *session, struct error *err)
{
	scoped_json *file = json_read(session->dir, MARKS_FILE, err);
	const char *id;
	json_t *value;

	if (!file)
		return err->code == ENOENT ? 0
					   : error_hint(err, "delete it from %s", session->path);
	json_object_foreach(json_object_get(file, "hunks"), id, value)
		if (json_string_length(value))
			free(table_put(&marks->by_id, id, xstrdup(json_string_value(value))));
	return 0;
}

int marks_save(struct marks *marks, const struct session *session, struct error *err)
{
	scoped_json *file = json_pack("{s{}}", "hunks");

	if (!marks->unsaved)
		return 0;
	table_foreach(entry, &marks->by_id)
		field_set_text(json_object_get(file, "hunks"), entry->key, entry->value);
	marks->unsaved = json_save(session->dir, MARKS_FILE, file, err) < 0;
	return marks->unsaved ? -1 : 0;
}

void marks_attach(const struct marks *marks, struct change *change)
{
	for (struct hunk *hunk = change->hunks; hunk < change->hunks + change->hunk_count; hunk++) {
		const char *text = table_get(&marks->by_id, hunk->id);

		hunk->marks = text && (!text[1] || strlen(text) == hunk->added + hunk->removed)
				      ? text
				      : NULL;
	}
}

void marks_set(struct marks *marks, struct hunk *hunk, size_t first, size_t count, char mark)
{
	size_t lines = MAX(hunk->added + hunk->removed, 1);
	char *text = xcalloc(lines + 1, 1);

	for (size_t i = 0; i < lines; i++)
		text[i] = (char)(i >= first && i - first < count ? mark : hunk_mark(hunk, i));
	if (strspn(text, (char[]){ *text, '\0' }) == lines)
		text[1] = '\0';
	free(table_remove(&marks->by_id, hunk->id));
	hunk->marks = NULL;
	marks->unsaved = true;
	if (text_equal(text, "-")) {
		free(text);
		return;
	}
	table_put(&marks->by_id, hunk->id, text);
	hunk->marks = text;
}

void marks_free(struct marks *marks)
{
	table_free(&marks->by_id, free);
}
