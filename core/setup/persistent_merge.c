#include "core/setup/persistent_merge.h"

#include "core/util/hash.h"
#include "core/util/json.h"
#include "core/util/table.h"

/* Appends the lines of `text`. Each line of `without` removes one equal line. */
static void subtract_lines(struct buffer *out, const struct buffer *text,
			   const struct buffer *without)
{
	const struct buffer *const passes[] = { without, text };
	struct table counts = { 0 };

	for (size_t pass = 0; pass < ARRAY_SIZE(passes); pass++)
		for (size_t at = 0, length; at < passes[pass]->length; at += length + 1) {
			const char *line = passes[pass]->data + at,
				   *end = memchr(line, '\n', passes[pass]->length - at);
			struct digest key;
			size_t *count;

			length = end ? (size_t)(end - line) : passes[pass]->length - at;
			key = hash_bytes(line, length);
			count = table_get(&counts, key.hex);
			if (pass == 0 && !count)
				table_put(&counts, key.hex, count = xcalloc(1, sizeof(*count)));
			if (pass == 0) {
				++*count;
			} else if (count && *count) {
				--*count;
			} else {
				buffer_add(out, line, length);
				buffer_add_byte(out, '\n');
			}
		}
	table_free(&counts, free);
}

static void merge_lines(struct buffer *out, const struct buffer *base, const struct buffer *ours,
			const struct buffer *stored)
{
	scoped_buffer removed = { 0 };

	subtract_lines(&removed, base, ours);
	subtract_lines(out, stored, &removed);
	subtract_lines(out, ours, base);
}

static void merge_objects(json_t *base, json_t *ours, json_t *stored)
{
	const char *key;
	json_t *value;

	json_object_foreach(base, key, value)
		if (!json_object_get(ours, key))
			json_object_del(stored, key);
	json_object_foreach(ours, key, value) {
		json_t *before = json_object_get(base, key), *theirs = json_object_get(stored, key);

		if (json_equal(before, value))
			continue;
		if (json_is_object(value) && json_is_object(theirs))
			merge_objects(before, value, theirs);
		else
			json_object_set(stored, key, value);
	}
}

static json_t *parse(const struct buffer *text)
{
	return json_loadb(buffer_text(text), text->length, JSON_ALLOW_NUL, NULL);
}

static bool merge_json(struct buffer *out, const struct buffer *base, const struct buffer *ours,
		       const struct buffer *stored)
{
	scoped_json *before = parse(base), *mine = parse(ours), *all = parse(stored);

	if (!json_is_object(mine) || !json_is_object(all))
		return false;
	merge_objects(before, mine, all);
	json_add_line(out, all);
	return true;
}

void persistent_merge(struct buffer *out, const char *name, const struct buffer *base,
		      const struct buffer *ours, const struct buffer *stored)
{
	bool has_others = !buffer_equal(base, stored);

	if (has_others && text_ends(name, ".jsonl"))
		merge_lines(out, base, ours, stored);
	else if (!has_others || !merge_json(out, base, ours, stored))
		buffer_add(out, buffer_text(ours), ours->length);
}
