#include "core/supervisor/checkpointer.h"

#include "core/event/command_line.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

#define BURST_MS 700
#define AUTHOR_LINE_MAX 400
#define CACHED_LINE "(cached set-up)"
#define ORPHANS_LINE "(a background process)"

/* A process that checkpoints are attributed to, because no outer command covers it. */
struct writing_process {
	struct author author;
	struct writing_process *replaced; /* An earlier exec of the same process. */
	enum role role;
	struct table paths; /* The paths that it has written since its last checkpoint. */
};

struct checkpointer {
	struct overlay *overlays;
	struct redactor *redactor;
	struct saver *saver;
	struct table writers, by_pid;	/* The first is keyed by the seq of the writer's exec. */
	struct table dirty;		/* The writer of each path that awaits a checkpoint. */
	struct table observed;		/* The paths that changed on disk with no known writer. */
	struct writing_process orphans; /* All the processes that outlived their command. */
	struct writing_process user_orphans; /* Those of the user's, such as an editor's server. */
	struct event *burst_timer;
	size_t ignored;
	bool traps_writes;
};

static void take_checkpoint(struct checkpointer *self, struct writing_process *writer,
			    bool with_observed)
{
	struct pending_checkpoint draft = { .time = clock_now(), .ignored = self->ignored };

	if (!writer->paths.count && !(with_observed && self->observed.count))
		return;
	draft.author = (struct author){ writer->author.seq, xstrdup(writer->author.line) };

	table_foreach(entry, &writer->paths) {
		pending_checkpoint_add(&draft, entry->key);
		table_remove(&self->dirty, entry->key);
	}
	table_foreach(entry, &self->observed)
		pending_checkpoint_add(&draft, entry->key)->observed = true;
	table_free(&writer->paths, NULL);
	table_free(&self->observed, NULL);
	self->ignored = 0;
	saver_submit(self->saver, &draft);
}

/* Assistants and shells live long, so their edits are saved when they stop writing for a while. */
static void checkpoint_edits(struct checkpointer *self)
{
	if (!self->dirty.count)
		return;
	table_foreach(entry, &self->writers) {
		struct writing_process *writer = entry->value;

		if (writer->role != ROLE_COMMAND)
			take_checkpoint(self, writer, false);
	}
	take_checkpoint(self, &self->user_orphans, false);
	take_checkpoint(self, &self->orphans, false);
}

static void on_burst_end(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct checkpointer *self = context;

	checkpoint_edits(self);
	if (!self->traps_writes)
		take_checkpoint(self, &self->orphans, true);
}

static void assign(struct checkpointer *self, const char *path, struct writing_process *writer)
{
	struct writing_process *earlier = table_put(&self->dirty, path, writer);

	if (earlier)
		table_remove(&earlier->paths, path);
	table_put(&writer->paths, path, NULL);
	table_remove(&self->observed, path);
}

/* The shell opens the file of `make > log`, but it is make that writes it. */
static void take_redirections(struct checkpointer *self, pid_t pid, struct writing_process *writer)
{
	for (int fd = 1; fd <= 2 && self->dirty.count; fd++) {
		scoped_free char *link = xasprintf("/proc/%d/fd/%d", pid, fd);
		scoped_free char *target = file_read_link(AT_FDCWD, link);
		scoped_free char *path =
			target && *target == '/'
				? path_relative(target, self->overlays->session->workspace)
				: NULL;
		const struct writing_process *opener = path ? table_get(&self->dirty, path) : NULL;

		if (opener && opener->role == ROLE_SHELL)
			assign(self, path, writer);
	}
}

void checkpointer_command_starts(struct checkpointer *self, const struct trap *trap, int64_t seq)
{
	scoped_buffer line = { 0 };
	struct writing_process *writer;

	if (trap->action.covered && trap->action.by_user == trap->context.by_user)
		return;
	redact_command_line(self->redactor, &line, &trap->action);
	writer = xcalloc(1, sizeof(*writer));
	*writer = (struct writing_process){
		.author = { seq, text_shorten(buffer_text(&line), AUTHOR_LINE_MAX) },
		.replaced = table_put(&self->by_pid, NUMBER_KEY(trap->action.pid), writer),
		.role = trap->action.exec.role,
	};
	table_put(&self->writers, NUMBER_KEY(seq), writer);
	if (writer->role == ROLE_COMMAND)
		take_redirections(self, trap->pid, writer);
}

static bool is_left_out(struct checkpointer *self, const char *path, bool is_dir)
{
	struct overlay *overlay = overlay_locate(self->overlays, path, &path);

	return *path == '/' || text_starts(path, STAGING_PREFIX) ||
	       (git_path_is_inside(path) && text_ends(path, ".lock")) ||
	       checkpoint_leaves_out(&overlay->ignore, path, is_dir);
}

static void note_write(struct checkpointer *self, const char *path, struct writing_process *writer,
		       bool is_needed)
{
	struct writing_process *earlier = table_get(&self->dirty, path);

	if (earlier == writer)
		return;
	if (!is_needed && is_left_out(self, path, false)) {
		self->ignored += *path != '/' && !tree_is_reserved(path);
		return;
	}
	/* Each `git status` may rewrite the index, so it joins the next checkpoint. */
	if (git_path_is_inside(path) && text_equal(path_base(path), "index")) {
		saver_copy_now(self->saver, path);
		table_put(&self->observed, path, NULL);
		return;
	}
	/* Edits that came before this command's first write belong before its checkpoint. */
	if (writer->role == ROLE_COMMAND && !writer->paths.count)
		checkpoint_edits(self);
	earlier = table_get(&self->dirty, path);
	if (earlier)
		take_checkpoint(self, earlier, false);
	saver_copy_now(self->saver, path);
	assign(self, path, writer);
}

/* A rewind has to undo both halves of a rename, even if one of them is ignored. */
static void note_move(struct checkpointer *self, const char *from, const char *to,
		      struct writing_process *writer)
{
	bool is_plain =
		*from != '/' && *to != '/' && !tree_is_reserved(from) && !tree_is_reserved(to);
	const char *inner;
	const struct overlay *overlay = overlay_locate(self->overlays, to, &inner);
	bool is_needed =
		is_plain && (!is_left_out(self, from, false) || !is_left_out(self, to, false));

	note_write(self, from, writer, is_needed);
	note_write(self, to, writer, is_needed && !snapshot_find(&overlay->snapshot, inner));
}

static struct writing_process *writer_of(struct checkpointer *self, const struct trap *trap)
{
	struct writing_process *writer =
		table_get(&self->writers, NUMBER_KEY(trap->context.author));

	if (writer)
		return writer;
	return trap->context.by_user ? &self->user_orphans : &self->orphans;
}

void checkpointer_files_move(struct checkpointer *self, const struct trap *trap, const char *from,
			     const char *to, const struct strlist *files)
{
	for (size_t i = 0; i < files->count; i++) {
		scoped_free char *moved = xasprintf("%s%s", to, files->items[i] + strlen(from));

		note_move(self, files->items[i], moved, writer_of(self, trap));
	}
}

struct file_listing {
	const struct session *directory;
	struct strlist *files;
};

static int list_file(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	const struct file_listing *listing = context;

	if (!S_ISDIR(entry->status.st_mode))
		strlist_adopt(listing->files, part_path(listing->directory, entry->path));
	return 1;
}

/* The kernel renames only a directory that lies wholly in the upper layer. */
static void note_directory_move(struct checkpointer *self, const struct trap *trap)
{
	const char *from = trap->action.write.path, *to = trap->action.write.to;
	const char *inner;
	const struct overlay *overlay = overlay_locate(self->overlays, from, &inner);
	scoped_strlist files = { 0 };
	struct file_listing listing = { overlay->session, &files };
	struct error ignored;

	if (*from != '/' && !(is_left_out(self, from, true) && is_left_out(self, to, true)))
		tree_walk(overlay->upper, inner, list_file, &listing, &ignored);
	checkpointer_files_move(self, trap, from, to, &files);
}

void checkpointer_write_starts(struct checkpointer *self, const struct trap *trap)
{
	const struct action *action = &trap->action;
	struct writing_process *writer = writer_of(self, trap);
	const struct timeval pause = loop_duration(BURST_MS);

	if (!action->write.is_dir && action->write.op == OP_RENAME) {
		note_move(self, action->write.path, action->write.to, writer);
	} else if (!action->write.is_dir) {
		note_write(self, action->write.path, writer, false);
		if (rule_other_path(action))
			note_write(self, rule_other_path(action), writer, false);
	} else if (action->write.op == OP_RENAME) {
		note_directory_move(self, trap);
	}
	if (writer->role != ROLE_COMMAND && *action->write.path != '/' && writer->paths.count)
		event_add(self->burst_timer, &pause);
}

void checkpointer_observed(struct checkpointer *self, const char *path)
{
	if (table_has(&self->dirty, path) || (git_path_is_inside(path) && self->traps_writes) ||
	    is_left_out(self, path, false))
		return;
	table_put(&self->observed, path, NULL);
	if (!self->traps_writes)
		loop_soon(self->burst_timer, BURST_MS);
}

void checkpointer_process_ended(struct checkpointer *self, int jail_pid)
{
	struct writing_process *writer = table_remove(&self->by_pid, NUMBER_KEY(jail_pid));

	while (writer) {
		struct writing_process *earlier = writer->replaced;

		take_checkpoint(self, writer, false);
		table_remove(&self->writers, NUMBER_KEY(writer->author.seq));
		table_free(&writer->paths, NULL);
		free(writer->author.line);
		free(writer);
		writer = earlier;
	}
}

struct checkpointer *checkpointer_new(struct event_base *loop, struct overlay *overlays,
				      struct redactor *redactor, struct saver *saver,
				      bool traps_writes)
{
	struct checkpointer *self = xcalloc(1, sizeof(*self));

	*self = (struct checkpointer){
		overlays,
		redactor,
		saver,
		.orphans = { .author.line = ORPHANS_LINE, .role = ROLE_SHELL },
		.user_orphans = { .author.line = USER_MARK ORPHANS_LINE, .role = ROLE_SHELL },
		.burst_timer = evtimer_new(loop, on_burst_end, self),
		.traps_writes = traps_writes,
	};
	return self;
}

static int list_cached(void *paths, const char *path, const struct file_state *jail,
		       struct error *err UNUSED)
{
	if (jail->kind != KIND_DIRECTORY)
		strlist_add(paths, path);
	return 1;
}

int checkpointer_add_cached(struct checkpointer *self, struct error *err)
{
	struct writing_process writer = { .author.line = CACHED_LINE, .role = ROLE_SHELL };
	scoped_strlist paths = { 0 };

	if (overlay_walk(self->overlays, "", list_cached, &paths, err) < 0)
		return -1;
	for (size_t i = 0; i < paths.count; i++)
		if (!is_left_out(self, paths.items[i], false))
			table_put(&writer.paths, paths.items[i], NULL);
	take_checkpoint(self, &writer, false);
	return 0;
}

void checkpointer_close(struct checkpointer *self)
{
	table_foreach(entry, &self->writers)
		take_checkpoint(self, entry->value, false);
	take_checkpoint(self, &self->user_orphans, false);
	take_checkpoint(self, &self->orphans, true);
	event_del(self->burst_timer);
}
