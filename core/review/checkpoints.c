#include "core/review/checkpoints.h"

#include "core/base/clock.h"
#include "core/store/blob.h"

static struct author author_from_json(const json_t *object)
{

	return (struct author){ field_number(object, "command"),
				field_bytes_or_empty(object, "command_line") };
}

static void author_to_json(const struct author *author, json_t *object)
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
		file->before = file->previous ? file->previous->after
					      : version_from_json(json_object_get(item, "before"));
		file->after = version_from_json(item);
		checkpoint->too_large += !version_is_saved(&file->after);
	}
	return 0;
}

int checkpoints_read(struct checkpoints *all, const struct session *session, struct error *err)
{
	return json_log_read(session->dir, CHECKPOINTS_LOG, &all->offset, read_checkpoint, all,
			     err);
}

static json_t *changed_files(const struct checkpoints *all, const struct checkpoint *draft)
{
	json_t *files = json_array();

	for (const struct saved_file *file = draft->files; file < draft->files + draft->count;
	     file++) {
		const struct saved_file *previous = table_get(&all->latest, file->path);
		const struct version *before = previous ? &previous->after : &file->before;
		json_t *item;

		if (version_same(before, &file->after) ||
		    (!version_is_saved(&file->after) && version_untouched(before, &file->after)))
			continue;
		item = version_to_json(&file->after);
		field_set_text(item, "path", file->path);
		if (!previous)
			json_object_set_new(item, "before", version_to_json(before));
		if (file->author.line && file->author.seq != draft->author.seq)
			author_to_json(&file->author, item);
		json_array_append_new(files, item);
	}
	return files;
}

int checkpoints_add(struct checkpoints *all, const struct session *session,
		    const struct checkpoint *draft, json_t *event, struct error *err)
{
	scoped_json *record = json_object();
	const struct checkpoint *added;
	char time[32];

	if (checkpoints_read(all, session, err) < 0)
		return -1;
	field_set_text(record, "time", clock_format(time, draft->time));
	author_to_json(&draft->author, record);
	field_set_number(record, "ignored", (int64_t)draft->ignored);
	json_object_set_new(record, "files", changed_files(all, draft));
	if (!json_array_size(json_object_get(record, "files")))
		return 0;
	if (json_log_add(session->dir, CHECKPOINTS_LOG, record, err) < 0 ||
	    checkpoints_read(all, session, err) < 0)
		return -1;
	added = &all->items[all->count - 1];
	field_set_number(event, "id", added->id);
	author_to_json(&added->author, event);
	field_set_number(event, "files", (int64_t)added->count);
	field_set_number(event, "ignored", (int64_t)added->ignored);
	field_set_number(event, "too_large", (int64_t)added->too_large);
	return 1;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
	for (size_t i = 0; i < checkpoint->count; i++) {
		free(checkpoint->files[i].path);
		free(checkpoint->files[i].author.line);
	}
	free(checkpoint->files);
	free(checkpoint->author.line);
	*checkpoint = (struct checkpoint){ 0 };
}

void checkpoints_free(struct checkpoints *all)
{
	for (size_t i = 0; i < all->count; i++)
		checkpoint_free(&all->items[i]);
	free(all->items);
	table_free(&all->latest, NULL);
	*all = (struct checkpoints){ 0 };
}

int saved_file_capture(struct saved_file *file, int view, int session_dir, struct error *err)
{
	struct version *version = &file->after;
	scoped_fd int fd = -1;

	if (version_open(version, &fd, view, file->path, err) < 0)
		return -1;
	if (fd >= 0 && version->size <= CHECKPOINT_FILE_MAX &&
	    blob_store_fd(session_dir, fd, &version->digest, &version->size, err) < 0)
		return error_wrap(err, "%s", file->path);
	if (!version_has_content(version))
		*version = (struct version){ 0 };
	return 0;
}

bool version_is_saved(const struct version *version)
{
	return !version_has_content(version) || *version->digest.hex;
}
