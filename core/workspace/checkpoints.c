#include "core/workspace/checkpoints.h"

#include "core/util/clock.h"
#include "core/workspace/git_path.h"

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

static struct digest digest_in(const json_t *object, const char *key)
{
	struct digest digest = { 0 };

	if (hash_is_digest(field_text(object, key)))
		memcpy(digest.hex, field_text(object, key), HASH_LENGTH);
	return digest;
}

static void read_file(struct saved_file *file, struct table *latest, const json_t *item,
		      const json_t *record)
{
	const json_t *move = json_object_get(item, "base");

	file->author = author_from_json(json_object_get(item, "command_line") ? item : record);
	file->previous = table_put(latest, file->path, file);
	file->before = file->previous ? file->previous->after
				      : file_state_from_json(json_object_get(item, "before"));
	file->after = file_state_from_json(item);
	if (!move)
		return;
	file->move = xcalloc(1, sizeof(*file->move));
	*file->move = (struct base_move){ base_from_json(json_object_get(move, "before")),
					  base_from_json(json_object_get(move, "after")) };
}

static int read_checkpoint(void *context, const json_t *record, struct error *err)
{
	struct checkpoints *all = context;
	const json_t *files = json_object_get(record, "files");
	const json_t *followed = json_object_get(record, "followed");
	struct checkpoint *checkpoint = array_push(all->items, all->count);
	size_t total = json_array_size(files);

	*checkpoint = (struct checkpoint){
		.id = (int64_t)all->count,
		.time = clock_parse(field_text(record, "time")),
		.author = author_from_json(record),
		.files = xcalloc(total + 1, sizeof(struct saved_file)),
		.followed = { digest_in(followed, "before"), digest_in(followed, "after") },
		.ignored = (size_t)field_number(record, "ignored"),
	};
	for (size_t i = 0; i < 2 * total; i++) {
		const json_t *item = json_array_get(files, i < total ? i : i - total);
		struct saved_file *file =
			&checkpoint->files[checkpoint->count + checkpoint->git_count];
		bool is_git = git_path_is_inside(field_text(item, "path"));

		if (is_git != (i >= total))
			continue;
		*file = (struct saved_file){ field_bytes(item, "path"),
					     .checkpoint = checkpoint->id };
		if (!file->path)
			return error_set(err, "a file has no path");
		++*(is_git ? &checkpoint->git_count : &checkpoint->count);
		read_file(file, is_git ? &all->latest_git : &all->latest, item, record);
		checkpoint->too_large += !is_git && !file_state_is_saved(&file->after);
	}
	return 0;
}

const struct saved_file *checkpoints_latest(const struct checkpoints *all, const char *path)
{
	return table_get(git_path_is_inside(path) ? &all->latest_git : &all->latest, path);
}

int checkpoints_read(struct checkpoints *all, const struct session *session, struct error *err)
{
	return json_log_read(session->dir, CHECKPOINTS_LOG, &all->offset, read_checkpoint, all,
			     err);
}

static void checkpoint_free(struct checkpoint *checkpoint)
{
	for (size_t i = 0; i < checkpoint->count + checkpoint->git_count; i++) {
		free(checkpoint->files[i].path);
		free(checkpoint->files[i].move);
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
	table_free(&all->latest_git, NULL);
	*all = (struct checkpoints){ 0 };
}

bool file_state_is_saved(const struct file_state *state)
{
	return !file_state_has_content(state) || *state->digest.hex;
}
