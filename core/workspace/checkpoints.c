#include "core/workspace/checkpoints.h"

#include "core/base/clock.h"

struct author author_from_json(const json_t *object)
{
	return (struct author){ field_number(object, "command"),
				field_bytes_or_empty(object, "command_line") };
}

void author_to_json(const struct author *author, json_t *object)
{
	json_object_set_new(object, "command",
			    author->seq ? json_integer(author->seq) : json_null());
	field_set_text(object, "command_line", author->line);
}

static int read_checkpoint(void *context, const json_t *record, struct error *err)
{
	struct checkpoints *all = context;
	const json_t *files = json_object_get(record, "files");
	struct checkpoint *checkpoint = array_push(all->items, all->count);

	*checkpoint = (struct checkpoint){
		.id = (int64_t)all->count,
		.time = clock_parse(field_text(record, "time")),
		.author = author_from_json(record),
		.files = xcalloc(json_array_size(files) + 1, sizeof(struct saved_file)),
		.ignored = (size_t)field_number(record, "ignored"),
	};
	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *item = json_array_get(files, i);
		struct saved_file *file = &checkpoint->files[checkpoint->count++];

		file->path = field_bytes(item, "path");
		if (!file->path)
			return error_set(err, "a file has no path");
		file->author =
			author_from_json(json_object_get(item, "command_line") ? item : record);
		file->checkpoint = checkpoint->id;
		file->previous = table_put(&all->latest, file->path, file);
		file->before = file->previous
				       ? file->previous->after
				       : file_state_from_json(json_object_get(item, "before"));
		file->after = file_state_from_json(item);
		checkpoint->too_large += !file_state_is_saved(&file->after);
	}
	return 0;
}

int checkpoints_read(struct checkpoints *all, const struct session *session, struct error *err)
{
	return json_log_read(session->dir, CHECKPOINTS_LOG, &all->offset, read_checkpoint, all,
			     err);
}

static void checkpoint_free(struct checkpoint *checkpoint)
{
	for (size_t i = 0; i < checkpoint->count; i++) {
		free(checkpoint->files[i].path);
		free(checkpoint->files[i].author.line);
	}
	free(checkpoint->files);
	free(checkpoint->author.line);
}

void checkpoints_free(struct checkpoints *all)
{
	for (size_t i = 0; i < all->count; i++)
		checkpoint_free(&all->items[i]);
	free(all->items);
	table_free(&all->latest, NULL);
	*all = (struct checkpoints){ 0 };
}

bool file_state_is_saved(const struct file_state *state)
{
	return !file_state_has_content(state) || *state->digest.hex;
}
