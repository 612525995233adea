#include "core/workspace/checkpoints.h"

#include "core/store/blob.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

/* The caller frees `line`. */
static struct author author_from_json(const json_t *object)
{
	return (struct author){ field_number(object, "command"),
				field_bytes_or_empty(object, "command_line") };
}

static struct base_move *base_move_new(struct base before, struct base after)
{
	struct base_move *move = xcalloc(1, sizeof(*move));

	*move = (struct base_move){ before, after };
	return move;
}

/* Appends to the checkpoint either git's own files or the others, and counts them in *count. */
static int read_files(struct checkpoint *checkpoint, size_t *count, struct checkpoints *all,
		      const json_t *record, bool is_git, struct error *err)
{
	struct table *latest = is_git ? &all->latest_git : &all->latest;
	const json_t *files = json_object_get(record, "files");

	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *item = json_array_get(files, i),
			     *move = json_object_get(item, "base");
		struct saved_file *file =
			&checkpoint->files[checkpoint->count + checkpoint->git_count];

		if (git_path_is_inside(field_text(item, "path")) != is_git)
			continue;
		if (!(file->path = field_bytes(item, "path")))
			return error_set(err, "a file has no path");
		++*count;
		file->checkpoint = checkpoint->id;
		file->author =
			author_from_json(json_object_get(item, "command_line") ? item : record);
		file->previous = table_put(latest, file->path, file);
		file->before = file->previous
				       ? file->previous->after
				       : file_state_from_json(json_object_get(item, "before"));
		file->after = file_state_from_json(item);
		checkpoint->too_large += !is_git && !file_state_is_saved(&file->after);
		file->is_ignored = field_flag(item, "ignored");
		if (file->is_ignored && all->is_packed)
			file->before.digest = file->after.digest = (struct digest){ 0 };
		if (move)
			file->move = base_move_new(base_from_json(json_object_get(move, "before")),
						   base_from_json(json_object_get(move, "after")));
	}
	return 0;
}

static int read_checkpoint(void *context, const json_t *record, struct error *err)
{
	struct checkpoints *all = context;
	const json_t *followed = json_object_get(record, "followed");
	struct checkpoint *checkpoint = array_push(all->items, all->count);

	*checkpoint = (struct checkpoint){
		.id = (int64_t)all->count,
		.time = clock_parse(field_text(record, "time")),
		.offset = all->offset,
		.bases_size = json_object_get(record, "bases") ? field_number(record, "bases") : -1,
		.author = author_from_json(record),
		.files = xcalloc(json_array_size(json_object_get(record, "files")) + 1,
				 sizeof(struct saved_file)),
		.followed = { digest_from_json(followed, "before"),
			      digest_from_json(followed, "after") },
		.ignored = (size_t)field_number(record, "ignored"),
	};
	if (read_files(checkpoint, &checkpoint->count, all, record, false, err) < 0)
		return -1;
	return read_files(checkpoint, &checkpoint->git_count, all, record, true, err);
}

const struct saved_file *checkpoints_latest(const struct checkpoints *all, const char *path)
{
	return table_get(git_path_is_inside(path) ? &all->latest_git : &all->latest, path);
}

int checkpoints_read(struct checkpoints *all, const struct session *session, struct error *err)
{
	all->is_packed = session->pack != NULL;
	return json_log_read(session->dir, CHECKPOINTS_LOG, &all->offset, read_checkpoint, all,
			     err);
}

int64_t checkpoints_resolve(const struct checkpoints *all, int64_t id)
{
	return id
		       ?: all->count && !all->items->author.seq &&
				  text_starts(all->items->author.line, LABEL_FORK);
}

int checkpoints_read_all(struct all_checkpoints *all, const struct session *session,
			 struct error *err)
{
	all->session = session;
	session_foreach_directory(each, session)
		if (checkpoints_read(&all->of[each->index], each, err) < 0)
			return -1;
	return 0;
}

struct checkpoint checkpoints_total(const struct all_checkpoints *all, size_t position)
{
	struct checkpoint total = all->of->items[position];

	total.files = NULL;
	for (size_t i = 1; i < ARRAY_SIZE(all->of); i++) {
		if (position >= all->of[i].count)
			continue;
		total.count += all->of[i].items[position].count;
		total.git_count += all->of[i].items[position].git_count;
		total.too_large += all->of[i].items[position].too_large;
	}
	return total;
}

void checkpoints_free_all(struct all_checkpoints *all)
{
	for (size_t i = 0; i < ARRAY_SIZE(all->of); i++)
		checkpoints_free(&all->of[i]);
}

void checkpoints_free(struct checkpoints *all)
{
	for (size_t i = 0; i < all->count; i++) {
		struct checkpoint *checkpoint = &all->items[i];

		for (size_t j = 0; j < checkpoint->count + checkpoint->git_count; j++) {
			free(checkpoint->files[j].path);
			free(checkpoint->files[j].move);
			free(checkpoint->files[j].author.line);
		}
		free(checkpoint->files);
		free(checkpoint->author.line);
	}
	free(all->items);
	table_free(&all->latest, NULL);
	table_free(&all->latest_git, NULL);
	*all = (struct checkpoints){ 0 };
}

bool file_state_is_saved(const struct file_state *state)
{
	return !file_state_has_content(state) || *state->digest.hex;
}

int pending_file_capture(struct pending_file *file, int view, int session_dir, int64_t size_max,
			 struct error *err)
{
	struct file_state *state = &file->after;
	scoped_fd int fd = -1;

	if (file_state_open(state, &fd, view, file->path, err) < 0)
		return -1;
	if (fd >= 0 && state->size <= size_max &&
	    blob_store_fd(session_dir, fd, &state->digest, &state->size, err) < 0)
		return error_wrap(err, "%s", file->path);
	if (!file_state_has_content(state))
		*state = (struct file_state){ 0 };
	return 0;
}

bool checkpoint_leaves_out(const struct ignore *ignore, const char *path, bool is_dir)
{
	const char *git = strstr(path, "/.git/");
	scoped_free char *top = NULL;

	if (!git_path_is_inside(path))
		return ignore_matches(ignore, path, is_dir);
	if (path_beneath(path, ".git"))
		return false;
	top = git ? xstrndup(path, (size_t)(git - path)) : path_parent(path);
	return ignore_matches(ignore, top, true);
}

struct pending_file *pending_checkpoint_add(struct pending_checkpoint *pending, const char *path)
{
	struct pending_file *file = array_push(pending->files, pending->count);

	file->path = xstrdup(path);
	return file;
}

void pending_checkpoint_move_base(struct pending_checkpoint *pending, const char *path,
				  const struct base *before, const struct base *after)
{
	pending_checkpoint_add(pending, path)->move = base_move_new(*before, *after);
}

void pending_checkpoint_free(struct pending_checkpoint *pending)
{
	for (size_t i = 0; i < pending->count; i++) {
		free(pending->files[i].path);
		free(pending->files[i].move);
	}
	free(pending->files);
	free(pending->author.line);
	*pending = (struct pending_checkpoint){ 0 };
}
