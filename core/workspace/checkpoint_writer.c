#include "core/workspace/checkpoint_writer.h"

#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/lines.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

/*
 * The list of files is the last field of a line, and is read and written one file at a time.
 * Parsing a line with 50,000 files at once needs over four times the memory. This text cannot occur
 * inside a JSON string, where its quotes would be escaped.
 */
#define FILES_START ",\"files\":["
#define FILES_END "]}"
#define WRITE_BYTES 65536

struct latest_file {
	struct file_state state;
	int64_t author_seq;
	json_t *author_line; /* A JSON string, because many files share it by reference count. */
};

static void author_to_json(json_t *object, int64_t seq, const char *line)
{
	json_object_set_new(object, "command", seq ? json_integer(seq) : json_null());
	field_set_text(object, "command_line", line);
}

static void remember(struct checkpoint_writer *self, const char *path, struct latest_file file)
{
	struct latest_file *latest = table_get(&self->latest, path);

	if (!latest)
		table_put(&self->latest, path, latest = xcalloc(1, sizeof(*latest)));
	json_incref(file.author_line);
	json_decref(latest->author_line);
	*latest = file;
}

static json_t *read_author_line(const json_t *object)
{
	scoped_free char *line = field_bytes(object, "command_line");

	return line ? json_string_nocheck(line) : NULL;
}

static bool read_line(struct checkpoint_writer *self, const char *line)
{
	const char *at = strstr(line, FILES_START), *end = line + strlen(line);
	scoped_free char *head_text = at ? xasprintf("%.*s}", (int)(at - line), line) : NULL;
	scoped_json *head = at ? json_loads(head_text, 0, NULL) : NULL;
	scoped_json *usual = read_author_line(head);

	if (!at || !head || !text_ends(line, FILES_END))
		return false;
	end -= strlen(FILES_END);
	for (at += strlen(FILES_START); at < end; at += *at == ',') {
		json_error_t place;
		scoped_json *item =
			json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &place);
		scoped_free char *path = field_bytes(item, "path");
		scoped_json *own = read_author_line(item);

		if (!path)
			return false;
		remember(self, path,
			 (struct latest_file){ file_state_from_json(item),
					       field_number(own ? item : head, "command"),
					       own ?: usual });
		at += place.position;
	}
	return true;
}

int checkpoint_writer_catch_up(struct checkpoint_writer *self, int session_dir, struct error *err)
{
	scoped_lines lines = { .fd = file_open_regular(session_dir, CHECKPOINTS_LOG),
			       .limit = JSON_FILE_MAX };
	const char *line;
	size_t length;
	int more;

	if (lines.fd < 0 || lseek(lines.fd, self->offset, SEEK_SET) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open " CHECKPOINTS_LOG);
	for (; (more = lines_next(&lines, &line, &length)) > 0; self->count++) {
		if (!read_line(self, line))
			return error_set(err, CHECKPOINTS_LOG ": line %jd is damaged",
					 (intmax_t)self->count + 1);
		self->offset += (off_t)length + 1;
	}
	return more < 0 ? error_errno(err, "read " CHECKPOINTS_LOG) : 0;
}

const struct file_state *checkpoint_writer_latest(const struct checkpoint_writer *self,
						  const char *path)
{
	const struct latest_file *latest = table_get(&self->latest, path);

	return latest ? &latest->state : NULL;
}

static bool has_changed(const struct checkpoint_writer *self, const struct pending_file *file)
{
	const struct file_state *latest = checkpoint_writer_latest(self, file->path);
	const struct file_state *before = latest ? latest : &file->before;

	return !file_state_same(before, &file->after) &&
	       (file_state_is_saved(&file->after) || !file_state_untouched(before, &file->after));
}

/* Returns the earlier version whose author a file keeps in place of the checkpoint's, or NULL. */
static const struct latest_file *kept_author(const struct checkpoint_writer *self,
					     const struct pending_file *file, int64_t usual_seq)
{
	const struct latest_file *latest =
		file->observed ? table_get(&self->latest, file->path) : NULL;

	return latest && latest->author_seq != usual_seq ? latest : NULL;
}

static void add_file(struct buffer *out, const struct checkpoint_writer *self,
		     const struct pending_file *file, int64_t usual_seq)
{
	scoped_json *item = file_state_to_json(&file->after);
	const struct latest_file *kept = kept_author(self, file, usual_seq);

	field_set_text(item, "path", file->path);
	if (file->is_ignored)
		field_set_flag(item, "ignored", true);
	if (!table_has(&self->latest, file->path))
		json_object_set_new(item, "before", file_state_to_json(&file->before));
	if (file->move)
		json_object_set_new(item, "base",
				    json_pack("{soso}", "before",
					      base_to_json(NULL, &file->move->before), "after",
					      base_to_json(NULL, &file->move->after)));
	if (kept)
		author_to_json(item, kept->author_seq, json_string_value(kept->author_line) ?: "");
	json_add_line(out, item);
	buffer_truncate(out, out->length - 1);
}

static void add_head(struct buffer *out, int session_dir, const struct pending_checkpoint *pending)
{
	scoped_json *record = json_object();
	struct stat bases;
	char time[32];

	field_set_text(record, "time", clock_format(time, pending->time));
	author_to_json(record, pending->author.seq, pending->author.line);
	field_set_number(record, "ignored", (int64_t)pending->ignored);
	field_set_number(record, "bases",
			 file_stat_beneath(session_dir, BASES_LOG, &bases) < 0 ? 0 : bases.st_size);
	if (*pending->followed.after.hex)
		json_object_set_new(record, "followed",
				    json_pack("{ssss}", "before", pending->followed.before.hex,
					      "after", pending->followed.after.hex));
	json_add_line(out, record);
	buffer_truncate(out, out->length - strlen("}\n"));
	buffer_add_text(out, FILES_START);
}

/* A line over the readers' limit would also hide every later checkpoint. */
static int write_part(int fd, struct buffer *part, size_t *written, struct error *err)
{
	*written += part->length;
	if (*written > JSON_FILE_MAX)
		return error_set(err, "the list of its files is longer than %d MiB",
				 JSON_FILE_MAX >> 20);
	if (file_write_all(fd, part->data, part->length) < 0)
		return error_errno(err, "write " CHECKPOINTS_LOG);
	buffer_truncate(part, 0);
	return 0;
}

/* Readers skip a line that has no newline yet, and the next writer truncates it. */
static int write_line(struct checkpoint_writer *self, int session_dir,
		      const struct pending_checkpoint *pending, struct error *err)
{
	scoped_fd int fd = json_log_open(session_dir, CHECKPOINTS_LOG, err);
	scoped_buffer part = { 0 };
	size_t written = 0;
	int result = 0, ignored UNUSED;

	if (fd < 0)
		return -1;
	add_head(&part, session_dir, pending);
	for (size_t i = 0, listed = 0; i < pending->count && result == 0; i++) {
		if (pending->files[i].left_out)
			continue;
		buffer_add(&part, ",", listed++ > 0);
		add_file(&part, self, &pending->files[i], pending->author.seq);
		if (part.length >= WRITE_BYTES)
			result = write_part(fd, &part, &written, err);
	}
	buffer_add_text(&part, FILES_END "\n");
	if (result < 0 || write_part(fd, &part, &written, err) < 0) {
		ignored = ftruncate(fd, self->offset);
		return -1;
	}
	self->offset += (off_t)written;
	return 0;
}

/* Gives a part's checkpoint its id, by adding a line without files to the workspace's log. */
static int reserve_id(struct checkpoint_writer *self, struct pending_checkpoint *pending,
		      struct error *err)
{
	const struct pending_checkpoint head = { pending->time, pending->author,
						 .ignored = pending->ignored };
	scoped_fd int log = json_log_open(pending->whole->dir, CHECKPOINTS_LOG, err);
	scoped_lines lines = { .fd = file_open_regular(pending->whole->dir, CHECKPOINTS_LOG),
			       .limit = JSON_FILE_MAX };
	scoped_buffer text = { 0 };
	const char *line;
	size_t length;
	int more;

	if (log < 0)
		return -1;
	add_head(&text, pending->whole->dir, &head);
	buffer_add_text(&text, FILES_END "\n");
	if (file_append(log, text.data, text.length) < 0 ||
	    lseek(lines.fd, self->whole_offset, SEEK_SET) < 0)
		return error_errno(err, "write " CHECKPOINTS_LOG);
	for (; (more = lines_next(&lines, &line, &length)) > 0; self->whole_count++)
		self->whole_offset += (off_t)length + 1;
	pending->id = self->whole_count;
	return more < 0 ? error_errno(err, "read " CHECKPOINTS_LOG) : 0;
}

/* Fills a part's log with empty lines, so that its next line has the checkpoint's number. */
static int align_part(struct checkpoint_writer *self, int session_dir,
		      struct pending_checkpoint *pending, struct error *err)
{
	scoped_fd int log = json_log_open(session_dir, CHECKPOINTS_LOG, err);
	scoped_buffer text = { 0 };

	if (log < 0 || (!pending->id && reserve_id(self, pending, err) < 0))
		return -1;
	if (pending->id <= self->count)
		return error_set(err, CHECKPOINTS_LOG " has lost its last lines");
	for (int64_t id = self->count + 1; id < pending->id; id++)
		buffer_add_text(&text, "{\"command\":null" FILES_START FILES_END "\n");
	if (file_append(log, buffer_text(&text), text.length) < 0)
		return error_errno(err, "write " CHECKPOINTS_LOG);
	self->offset += (off_t)text.length;
	self->count = pending->id - 1;
	return 0;
}

/* Stores the snapshot's content as a blob for packs and replay, except for git's own files. */
static int find_before(struct pending_file *file, int session_dir, const struct snapshot *snapshot,
		       struct error *err)
{
	struct file_state *state = &file->before;
	scoped_fd int fd = -1;

	*state = entry_state(snapshot_find(snapshot, file->path));
	if (!file_state_has_content(state))
		*state = (struct file_state){ 0 };
	if (!state->kind || git_path_is_inside(file->path) || state->size > CHECKPOINT_FILE_MAX)
		return 0;
	if ((fd = snapshot_open_file(snapshot, file->path, err)) < 0)
		return err->code == ESTALE ? 0 : -1;
	return blob_store_fd(session_dir, fd, &state->digest, &state->size, err);
}

int checkpoint_writer_add(struct checkpoint_writer *self, int session_dir,
			  const struct snapshot *snapshot, struct pending_checkpoint *pending,
			  struct checkpoint_event *event, struct error *err)
{
	scoped_json *line = json_string_nocheck(pending->author.line);
	int64_t changed = 0, too_large = 0;
	bool has_git = false;

	if (checkpoint_writer_catch_up(self, session_dir, err) < 0)
		return -1;
	array_foreach(struct pending_file, file, pending->files, pending->count) {
		if (!file->left_out && !table_has(&self->latest, file->path) &&
		    find_before(file, session_dir, snapshot, err) < 0)
			return -1;
		file->left_out = file->left_out || (!file->move && !has_changed(self, file));
		if (file->left_out)
			continue;
		/* `git status` may rewrite the index, which alone does not justify a checkpoint. */
		if (git_path_is_inside(file->path)) {
			has_git |= !text_equal(path_base(file->path), "index") || !file->observed;
			continue;
		}
		changed++;
		too_large += !file_state_is_saved(&file->after);
	}
	if (!changed && !has_git && !*pending->followed.after.hex)
		return 0;
	if ((pending->whole && align_part(self, session_dir, pending, err) < 0) ||
	    write_line(self, session_dir, pending, err) < 0)
		return -1;
	array_foreach(struct pending_file, file, pending->files, pending->count) {
		const struct latest_file *kept = kept_author(self, file, pending->author.seq);

		if (!file->left_out)
			remember(self, file->path,
				 (struct latest_file){
					 file->after, kept ? kept->author_seq : pending->author.seq,
					 kept ? kept->author_line : line });
	}
	*event = (struct checkpoint_event){ .id = ++self->count,
					    .command = pending->author.seq,
					    .command_line = pending->author.line,
					    .files = changed,
					    .git = has_git,
					    .ignored = (int64_t)pending->ignored,
					    .too_large = too_large };
	return 1;
}

static void latest_free(void *latest)
{
	json_decref(((struct latest_file *)latest)->author_line);
	free(latest);
}

void checkpoint_writer_free(struct checkpoint_writer *self)
{
	table_free(&self->latest, latest_free);
	*self = (struct checkpoint_writer){ 0 };
}
