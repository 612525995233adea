#include "core/review/commit.h"

#include "core/review/commit_tree.h"
#include "core/util/file.h"
#include "core/util/path.h"

/* Editors recognise this name. */
#define DRAFT "COMMIT_EDITMSG"

/*
 * Git runs this in place of the user's editor. The editor works on our copy, which outlasts a
 * failure. The trailers are added afterwards, because git would take them for a message and no
 * longer abort on an empty one or an unchanged template.
 */
static const char editor_script[] =
	"GIT_EDITOR=text() { sed '/^. -* >8 -*$/,$d' \"$1\" | git stripspace -s; }\n"
	"edit() {\n"
	"  cp \"$1\" \"$FUMEHOOD_DRAFT\" || return\n"
	"  sh -c \"$FUMEHOOD_EDITOR \\\"\\$@\\\"\" editor \"$FUMEHOOD_DRAFT\"; status=$?\n"
	"  template=$(git config --path commit.template) || template=/dev/null\n"
	"  case $(text \"$FUMEHOOD_DRAFT\") in '' | \"$(text \"$template\")\")\n"
	"    rm \"$FUMEHOOD_DRAFT\"; : >\"$1\"; return $status ;;\n"
	"  esac\n"
	"  [ $status = 0 ] || return $status\n"
	"  git interpret-trailers --no-divider --trailer \"$FUMEHOOD_SESSION_TRAILER\" \\\n"
	"    --trailer \"$FUMEHOOD_JOURNAL_TRAILER\" \"$FUMEHOOD_DRAFT\" >\"$1\"\n"
	"}\n"
	"edit";

/* Returns the innermost repository in the workspace that holds a file, or else the workspace. */
static char *find_nested(const struct session *session, int workspace, const char *file)
{
	for (const char *end = file + strlen(file);
	     (end = memrchr(file, '/', (size_t)(end - file)));) {
		scoped_free char *dot_git = xasprintf("%.*s/.git", (int)(end - file), file);
		struct stat status;

		if (file_stat_beneath(workspace, dot_git, &status) == 0)
			return xasprintf("%s/%.*s", session->workspace, (int)(end - file), file);
	}
	return xstrdup(session->workspace);
}

/* A hook can refuse a commit, or publish it, so those of two repositories cannot be all or none. */
static int check_one_directory(const struct export *export, const struct session *directory,
			       struct error *err)
{
	const char *inner;

	for (size_t i = 0; i < export->paths.count; i++)
		if (part_locate(session_whole(directory), export->paths.items[i], &inner) !=
		    directory)
			return error_set(
				err,
				"one commit cannot have both %s and the changes in %s; accept and "
				"commit "
				"one directory at a time, or name it: 'fumehood apply --commit %s'",
				export->paths.items[i], directory->prefix, directory->prefix);
	return 0;
}

/* The paths and the transaction are those of the overlay's directory. */
static int find_top(struct commit *self, const struct overlay *overlay, const struct strlist *paths,
		    const struct transaction *transaction, struct error *err)
{
	const char *first = paths->count ? paths->items[0] : "";
	scoped_free char *start = find_nested(overlay->session, overlay->workspace, first);
	scoped_repo repo = repo_of_user(start, false);
	scoped_strlist files = { 0 };

	if (overlay->is_beside)
		return error_set(err, "files beside the workspace are not in its repository; apply "
				      "them without --commit");
	strlist_extend(&files, paths);
	for (size_t i = 0; i < transaction->count; i++)
		strlist_add(&files, transaction->steps[i]->path);
	for (size_t i = 0; i < files.count; i++) {
		scoped_free char *other =
			find_nested(overlay->session, overlay->workspace, files.items[i]);

		if (!text_equal(other, start))
			return error_set(
				err,
				"%s and %s are in different repositories; apply and commit "
				"a submodule's files by themselves",
				first, files.items[i]);
	}
	if (!(self->record.top = repo_line(&repo, GIT("rev-parse", "--show-toplevel"), NULL, err)))
		return error_hint(err, "run 'git init', or apply without --commit");
	return path_beneath(start, self->record.top)
		       ? 0
		       : error_set(err, "git's working tree is %s; apply without --commit",
				   self->record.top);
}

static int check_repository(const struct repo *repo, struct repo_state *now, struct error *err)
{
	scoped_free char *path = repo_line(repo, GIT("rev-parse", "--absolute-git-dir"), NULL, err);
	scoped_fd int git_dir = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	const char *operation = repo_operation(git_dir, "");

	if (!path)
		return -1;
	if (operation)
		return error_set(err, "%s is under way; finish or abort it first", operation);
	if (repo_run(repo, GIT("var", "GIT_AUTHOR_IDENT"), NULL, NULL, err) < 0 ||
	    repo_run(repo, GIT("var", "GIT_COMMITTER_IDENT"), NULL, NULL, err) < 0)
		return error_set(err, "git does not know who you are; set user.name and user.email "
				      "with 'git config'");
	return index_check_unlocked(repo, err) < 0 ? -1 : repo_read_head(now, repo, err);
}

static int check_message(const char *message, bool has_terminal, struct error *err)
{
	if (message && !message[strspn(message, " \t\r\n")])
		return error_set(err, "the commit message is empty; give one with -m TEXT");
	if (!message && !has_terminal)
		return error_set(err, "there is no terminal for the editor; give the commit "
				      "message with -m TEXT");
	return 0;
}

static int decide_hooks(struct commit *self, const struct session *session, const char *head,
			const struct transaction *steps, struct error *err)
{
	struct commit_options *options = &self->options;
	struct hook_changes changes = { 0 };
	int result =
		options->hooks == HOOKS_RUN
			? 0
			: hook_changes_find(&changes, session, self->record.top, head, steps, err);

	if (result == 0 && changes.lines.count &&
	    (options->hooks == HOOKS_UNDECIDED || changes.runs_without_hooks)) {
		options->hooks = options->confirm(&changes);
		if (changes.runs_without_hooks && options->hooks != HOOKS_RUN)
			result = error_set(err, "git would run what the jail wrote, even without "
						"hooks; read it, then add --hooks run");
		else if (options->hooks == HOOKS_UNDECIDED)
			result = error_set(err,
					   "the jail changed what a commit runs on this machine; "
					   "read it, then add --hooks run or --hooks skip");
	}
	strlist_free(&changes.lines);
	return result;
}

static int plan(struct commit *self, struct export *export, struct error *err)
{
	const struct session *session = export->review->overlay.session;
	scoped_free char *draft = commit_scratch_path(session, DRAFT);
	scoped_repo repo = { 0 };
	scoped_repo_state now = { 0 };
	const struct session *directory = commit_directory(session, export->record);
	const struct overlay *overlay = &export->review->overlay;
	struct commit_tree tree = { directory, &repo, &export->transactions.of[directory->index],
				    &self->record, NULL };
	scoped_strlist paths = { 0 };

	for (size_t i = 0; i < export->paths.count; i++) {
		const char *path = export->paths.items[i];

		overlay = overlay_holding(&export->review->overlay, &path);
		strlist_add(&paths, path);
	}
	if (check_one_directory(export, directory, err) < 0 ||
	    find_top(self, overlay, &paths, tree.steps, err) < 0 ||
	    check_message(self->options.message, self->options.has_terminal, err) < 0)
		return -1;
	repo = repo_of_user(self->record.top, false);
	if (check_repository(&repo, &now, err) < 0 ||
	    decide_hooks(self, directory, now.head, tree.steps, err) < 0)
		return -1;
	tree.head = now.head;
	if (commit_tree_plan(&tree, &paths, err) < 0)
		return -1;
	self->record.message = xstrdup_or_null(self->options.message);
	commit_record_write(&self->record, export->record, session->workspace);
	unlink(draft);
	return 0;
}

int commit_plan(struct commit *self, struct export *export, const char *journal, struct error *err)
{
	self->record.journal = xstrdup(journal);
	return plan(self, export, err) < 0 ? error_wrap(err, "nothing was applied") : 0;
}

/* Returns the record of the last export, or NULL unless it has a commit. */
static json_t *read_last(struct commit_record *record, const struct session *session)
{
	struct error unused;
	scoped_json *export = apply_log_read(session, apply_log_last_number(session), &unused);

	return commit_record_read(record, export, session->workspace) ? json_incref(export) : NULL;
}

bool commit_is_pending(const struct session *session)
{
	scoped_commit_record record = { 0 };
	scoped_json *export = read_last(&record, session);

	return export && !record.id;
}

char *commit_last_id(const struct session *session)
{
	scoped_commit_record record = { 0 };
	scoped_json *export = read_last(&record, session);

	return export ? xstrdup_or_null(record.id) : NULL;
}

/* Returns what the user last saved in the editor, without comments, to free, or NULL. */
static char *read_draft(const struct session *session, const struct repo *repo)
{
	scoped_free char *path = commit_scratch_path(session, DRAFT);
	scoped_buffer text = { 0 }, message = { 0 };
	struct error unused;
	const char *scissors;

	file_read(AT_FDCWD, path, &text, JSON_FILE_MAX);
	if ((scissors = strstr(buffer_text(&text), " ------------------------ >8 ---")))
		buffer_truncate(&text, (size_t)(scissors - text.data));
	repo_run(repo, GIT("stripspace", "--strip-comments"), &text, &message, &unused);
	return message.length ? buffer_take(&message) : NULL;
}

int commit_plan_retry(struct commit *self, const struct session *session, struct error *err)
{
	struct commit_record *record = &self->record;
	scoped_json *export = read_last(record, session);
	scoped_transaction steps = { 0 };
	scoped_repo repo = { 0 };
	scoped_repo_state now = { 0 };
	scoped_free char *draft = NULL;
	const struct session *directory = commit_directory(session, export);

	if (!export)
		return error_set(err, "the last export of session %s has no commit to retry",
				 session->id);
	if (record->id)
		return error_set(err, "the last export is already committed, as %.10s", record->id);
	repo = repo_of_user(record->top, false);
	if (self->options.message) {
		free(record->message);
		record->message = xstrdup(self->options.message);
	}
	draft = read_draft(session, &repo);
	transaction_from_json(&steps, apply_log_section(export, directory));
	if (check_message(record->message ? record->message : draft, self->options.has_terminal,
			  err) < 0 ||
	    check_repository(&repo, &now, err) < 0 ||
	    decide_hooks(self, directory, now.head, &steps, err) < 0)
		return -1;
	commit_record_write(record, export, session->workspace);
	return apply_log_update(session, export, err);
}

/* The copy keeps its time, by which git finds the files that changed just after they were staged.
 */
static int copy_index(const char *from, const char *to)
{
	scoped_fd int in = open(from, O_RDONLY | O_CLOEXEC);
	scoped_fd int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat status;

	if (out < 0 || fstat(in, &status) < 0 || copy_bytes(in, out) < 0)
		return -1;
	return futimens(out, (struct timespec[]){ status.st_atim, status.st_mtim });
}

/* Starting from the user's index keeps its cache of file times, and its sparse checkout. */
static int prepare_index(const struct repo *own, const struct commit_tree *tree, const char *path,
			 const struct table *entries, struct error *err)
{
	scoped_free char *users = repo_git_path(tree->repo, "index", err);
	scoped_free char *lock = xasprintf("%s.lock", path);

	unlink(path);
	unlink(lock);
	if (!users)
		return -1;
	if (*tree->head && copy_index(users, path) < 0 && errno != ENOENT)
		return error_errno(err, "copy %s", users);
	if (*tree->head &&
	    repo_run(own, GIT("read-tree", "--reset", "-i", tree->head), NULL, NULL, err) < 0)
		return -1;
	return entries_write(own, entries, err);
}

static int list_uncommitted(struct strlist *out, const struct repo *own, struct error *err)
{
	scoped_buffer listing = { 0 };
	size_t at = 0;

	if (repo_run(own, GIT("ls-files", "-z", "--modified", "--others", "--directory"), NULL,
		     &listing, err) < 0)
		return -1;
	for (const char *path; (path = repo_next_field(&listing, &at, '\0'));)
		strlist_add(out, path);
	return 0;
}

/* Returns git's exit code. */
static int call_git(const struct commit *self, const struct commit_tree *tree, const char *index,
		    struct error *err)
{
	scoped_repo repo = repo_of_user(self->record.top, self->options.hooks != HOOKS_SKIP);
	scoped_free char *session = xasprintf(TRAILER_SESSION ": %s", tree->session->id);
	scoped_free char *journal = xasprintf(TRAILER_JOURNAL ": %s", self->record.journal);
	scoped_free char *draft_path = commit_scratch_path(tree->session, DRAFT);
	scoped_free char *file = commit_scratch_path(tree->session, "message");
	scoped_free char *draft = self->record.message ? NULL : read_draft(tree->session, &repo);
	scoped_free char *editor = NULL;
	const char *message = draft ? draft : self->record.message;

	strlist_adopt(&repo.variables, xasprintf("GIT_INDEX_FILE=%s", index));
	if (message && file_write(AT_FDCWD, file, message, 0600) < 0)
		return error_errno(err, "write %s", file);
	if (self->record.message || !self->options.has_terminal)
		return repo_call(&repo,
				 GIT("commit", "--quiet", "--file", file, "--trailer", session,
				     "--trailer", journal),
				 err);
	if (!(editor = repo_line(&repo, GIT("var", "GIT_EDITOR"), NULL, err)))
		return -1;
	strlist_add(&repo.variables, editor_script);
	strlist_adopt(&repo.variables, xasprintf("FUMEHOOD_EDITOR=%s", editor));
	strlist_adopt(&repo.variables, xasprintf("FUMEHOOD_DRAFT=%s", draft_path));
	strlist_adopt(&repo.variables, xasprintf("FUMEHOOD_SESSION_TRAILER=%s", session));
	strlist_adopt(&repo.variables, xasprintf("FUMEHOOD_JOURNAL_TRAILER=%s", journal));
	if (draft)
		return repo_call(&repo, GIT("commit", "--quiet", "--edit", "--file", file), err);
	return repo_call(&repo, GIT("commit", "--quiet"), err);
}

/* Returns like commit_attempt_end, but always with a reason. */
static int attempt(struct commit *self, const struct commit_tree *tree, recorder_fn *recorder,
		   struct error *err)
{
	const struct session *session = session_whole(tree->session);
	scoped_free char *index = commit_scratch_path(session, "index"), *id = NULL;
	scoped_repo own = repo_with(tree->repo, "GIT_INDEX_FILE", index);
	scoped_owning_table entries = { 0 };
	scoped_strlist uncommitted = { 0 }, untouched = { 0 };
	struct commit_attempt expected = { .parent = tree->head };
	struct error failure = { 0 };
	int status, result;

	if (commit_tree_build(tree, self->options.with_edits, &entries, &untouched, err) < 0)
		return 0;
	if (!entries.count) {
		error_set(err, "HEAD already has these changes, so there is nothing to commit");
		return -1;
	}
	if (prepare_index(&own, tree, index, &entries, err) < 0 ||
	    !(id = repo_line(&own, GIT("write-tree"), NULL, err)) ||
	    list_uncommitted(&uncommitted, &own, err) < 0)
		return 0;
	expected.tree = id;
	expected.uncommitted = uncommitted;
	expected.untouched = untouched;
	if (commit_attempt_begin(session, &expected, err) < 0)
		return 0;
	status = call_git(self, tree, index, &failure);
	unlink(index);
	result = commit_attempt_end(session, status == 0, recorder, &self->notices, err);
	if (result == 0 && status < 0)
		*err = failure;
	else if (result == 0 && !*err->message)
		error_set(err, "git commit ended with status %d", status);
	return result;
}

static void note_edits(struct commit *self, const struct commit_tree *tree, const char *text)
{
	table_foreach(item, &self->record.before)
		if (!commit_tree_is_untouched(tree, item->key))
			strlist_adopt(
				&self->notices,
				xasprintf("%s was edited after the export; %s", item->key, text));
}

static int explain_retry(const struct commit *self, const struct session *session,
			 struct error *err)
{
	static const char *const hooks[] = {
		[HOOKS_UNDECIDED] = "", [HOOKS_RUN] = " --hooks run", [HOOKS_SKIP] = " --hooks skip"
	};

	return error_hint(
		err,
		"the files are applied but not committed, and your index is unchanged; "
		"'fumehood apply --retry%s%s' commits them, with any message that you wrote, and "
		"'fumehood undo' takes them back",
		session->pack ? " -s ./PACK" : "", hooks[self->options.hooks]);
}

int commit_run(struct commit *self, const struct session *session, recorder_fn *recorder,
	       struct error *err)
{
	scoped_json *export = apply_log_read(session, apply_log_last_number(session), err);
	const struct session *directory = commit_directory(session, export);
	const json_t *section = apply_log_section(export, directory);
	scoped_fd int workspace = export ? apply_log_open_root(directory, section, err) : -1;
	scoped_repo repo = repo_of_user(self->record.top, false);
	scoped_repo_state now = { 0 };
	scoped_transaction steps = { 0 };
	struct commit_tree tree = { directory, &repo, &steps, &self->record, NULL };
	int result = 0;

	if (workspace < 0)
		return -1;
	transaction_init(&steps, workspace, directory->dir);
	transaction_from_json(&steps, section);
	note_edits(self, &tree,
		   self->options.with_edits ? "the commit has that edit"
					    : "that edit stays uncommitted");
	if (repo_read_head(&now, &repo, err) == 0) {
		tree.head = now.head;
		result = attempt(self, &tree, recorder, err);
	}
	if (result > 0) {
		commit_record_free(&self->record);
		json_decref(read_last(&self->record, session));
		return 0;
	}
	strlist_free(&self->notices);
	if (result < 0)
		return -1;
	note_edits(self, &tree, "to commit that edit too, retry with --with-edits");
	return explain_retry(self, session, err);
}

void commit_free(struct commit *self)
{
	commit_record_free(&self->record);
	strlist_free(&self->notices);
}
