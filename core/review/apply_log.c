#include "core/review/apply_log.h"

#include <stdio.h>

#include "core/event/journal.h"
#include "core/review/commit_record.h"
#include "core/store/blob.h"
#include "core/store/directories.h"
#include "core/store/pending_exports.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/bases.h"

#define PREPARED "export-intended.json"
#define TEMPORARY "export-draft.json"
#define COMMITTED "export-committed.json"
#define DONE(number) done_name((char[48]){ 0 }, number)

static const char *done_name(char out[48], int64_t number)
{
	snprintf(out, 48, "export-%jd.json", (intmax_t)number);
	return out;
}

json_t *apply_log_section(const json_t *record, const struct session *directory)
{
	return directory->parent ? json_object_get(json_object_get(record, "parts"),
						   NUMBER_KEY(directory->index))
				 : (json_t *)record;
}

json_t *apply_log_add_section(json_t *record, const struct session *directory)
{
	return directory->parent ? field_child(field_child(record, "parts", json_object),
					       NUMBER_KEY(directory->index), json_object)
				 : record;
}

/* A client that was started before a resume added a part cannot reach that directory. */
static int check_parts_known(const struct session *session, const json_t *record, struct error *err)
{
	size_t known = 0;

	for (size_t i = 0; i < session->part_count; i++)
		known += apply_log_section(record, session->parts[i]) != NULL;
	return known == json_object_size(json_object_get(record, "parts"))
		       ? 0
		       : error_set(err, "session %s has gained a directory; start fumehood again",
				   session->id);
}

struct transaction *transactions_begin(struct transactions *all, const struct session *directory,
				       const json_t *record, struct error *err)
{
	int root = check_parts_known(directory, record, err) < 0
			   ? -1
			   : apply_log_open_root(directory, record, err);

	if (root < 0)
		return NULL;
	all->roots[all->root_count++] = root;
	transaction_init(&all->of[directory->index], root, directory->dir);
	return &all->of[directory->index];
}

void transactions_free(struct transactions *all)
{
	for (size_t i = 0; i < ARRAY_SIZE(all->of); i++)
		transaction_free(&all->of[i]);
	while (all->root_count)
		close_fd(&all->roots[--all->root_count]);
}

/* Takes one phase in each directory that the record has. */
static int run_phase(int (*phase)(const struct transaction *, struct error *),
		     const struct session *session, const struct transactions *all,
		     const json_t *record, struct error *err)
{
	session_foreach_directory(each, session)
		if (apply_log_section(record, each) && phase(&all->of[each->index], err) < 0)
			return each->parent ? error_wrap(err, "%s", each->prefix) : -1;
	return 0;
}

void apply_log_forget_pending(const char *id)
{
	struct error unused;
	scoped_fd int state = directory_open_state("", &unused);
	scoped_free char *path = path_join(PENDING_EXPORTS, id);

	unlinkat(state, path, 0);
}

static int sync_with_parent(int dir)
{
	scoped_fd int parent = openat(dir, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);

	return parent < 0 || file_sync(dir, "") < 0 ? -1 : file_sync(parent, "");
}

/* Flushes what an undo needs to disk: the old contents, the bases and the session's description. */
static int sync_undo_data(const struct session *session, const struct transaction *transaction,
			  const json_t *record, struct error *err)
{
	const json_t *lists[] = { json_object_get(record, "bases"),
				  json_object_get(record, "old_bases") };
	scoped_free struct digest *digests = NULL;
	size_t count = 0;

	/* Nothing else flushes a pack's unpacked copy to disk. */
	if (session->pack)
		return file_sync_system(session->dir, "") < 0
			       ? error_errno(err, "sync %s", session->path)
			       : 0;
	for (size_t i = 0; i < transaction->count; i++)
		if (*transaction->steps[i]->before.digest.hex)
			*array_push(digests, count) = transaction->steps[i]->before.digest;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t j = 0; j < json_array_size(lists[i]); j++)
			if (json_object_get(json_array_get(lists[i], j), "sha256"))
				*array_push(digests, count) =
					digest_from_json(json_array_get(lists[i], j), "sha256");
	if (blob_sync(session->dir, digests, count, err) < 0)
		return -1;
	if ((!session->parent && file_sync(session->dir, SESSION_DESCRIPTION) < 0) ||
	    sync_with_parent(session->dir) < 0)
		return error_errno(err, "sync %s", session->path);
	return 0;
}

int apply_log_add_pending(const struct session *session, struct error *err)
{
	scoped_fd int pending = directory_open_state(PENDING_EXPORTS, err);

	if (pending < 0 || file_write(pending, session->key, "", 0600) < 0 ||
	    sync_with_parent(pending) < 0)
		return error_errno(err, "write the export log");
	return 0;
}

/*
 * The log is renamed into place only once it is on disk, because recovery cannot use part of one.
 */
int apply_log_save(const struct session *session, const char *name, const json_t *json,
		   struct error *err)
{
	if (json_save(session->exports, TEMPORARY, json, err) < 0)
		return -1;
	if (file_sync(session->exports, TEMPORARY) < 0 ||
	    renameat(session->exports, TEMPORARY, session->exports, name) < 0 ||
	    file_sync(session->exports, "") < 0)
		return error_errno(err, "write the export log");
	return 0;
}

int apply_log_update(const struct session *session, const json_t *record, struct error *err)
{
	return apply_log_save(session, DONE(field_number(record, "number")), record, err);
}

static int roll_back(const struct session *session, const struct transactions *all,
		     const json_t *record, struct error *err)
{
	if (run_phase(transaction_roll_back, session, all, record, err) < 0)
		return -1;
	unlinkat(session->exports, TEMPORARY, 0);
	if ((unlinkat(session->exports, PREPARED, 0) < 0 && errno != ENOENT) ||
	    file_sync(session->exports, "") < 0)
		return error_errno(err, "remove the export log");
	apply_log_forget_pending(session->key);
	return 0;
}

static bool is_journalled(const struct session *session, const char *id)
{
	struct error unused;
	scoped_journal_walk walk = journal_walk(session->dir, &unused);

	while (journal_step(&walk))
		if ((walk.event->type == EVENT_APPLY || walk.event->type == EVENT_UNDO) &&
		    text_equal(walk.event->export.transaction, id))
			return true;
	return false;
}

static json_t *add_event(json_t *record, const struct journal_event *event)
{
	field_set_text(record, "type", journal_event_name(event));
	field_set_number(record, "number", event->export.number);
	field_set_flag(record, "beside", event->export.beside);
	json_object_set_new(record, "event", journal_event_fields(event));
	return record;
}

struct journal_event *apply_log_event(const json_t *record)
{
	enum event_type type = field_is(record, "type", "undo") ? EVENT_UNDO : EVENT_APPLY;

	return journal_event_from_json(event_kinds[type].name, json_object_get(record, "event"));
}

static int advance_bases(const struct session *session, const json_t *record, struct error *err)
{
	session_foreach_directory(each, session) {
		const json_t *bases = json_object_get(apply_log_section(record, each), "bases");

		if (!bases)
			continue;
		if (bases_advance(each->exports, bases, err) < 0)
			return -1;
		/* The session's own directory is synced when the log is archived. */
		if ((file_sync(each->exports, BASES_LOG) < 0 && errno != ENOENT) ||
		    (each->parent && file_sync(each->exports, "") < 0))
			return error_errno(err, "sync %s", each->path);
	}
	return 0;
}

/* Completes a committed export. Every step is idempotent, so recovery can repeat it. */
static int finish(const struct session *session, const struct transactions *all,
		  const json_t *record, recorder_fn *recorder, struct error *err)
{
	const char *done = DONE(field_number(record, "number"));
	scoped_event *event = apply_log_event(record);
	scoped_commit_record commit = { 0 };

	schema_set_text(&event->export.transaction, all->of->id);
	/* Until the commit is on the disk, a roll-back may still need the old files. */
	if (file_sync(session->exports, "") < 0)
		return error_errno(err, "sync the export log");
	if (event->type == EVENT_UNDO && commit_record_read(&commit, record, session->workspace) &&
	    commit_undo(&commit, err) < 0)
		return -1;
	if (run_phase(transaction_clean_up, session, all, record, err) < 0 ||
	    advance_bases(session, record, err) < 0 ||
	    (recorder && recorder(session, event, err) < 0))
		return -1;
	if (file_sync(session->dir, JOURNAL_FILE) < 0 && errno != ENOENT)
		return error_errno(err, "sync %s", session->path);
	if (field_is(record, "type", "undo")
		    ? (unlinkat(session->exports, done, 0) < 0 && errno != ENOENT) ||
			      unlinkat(session->exports, COMMITTED, 0) < 0
		    : renameat(session->exports, COMMITTED, session->exports, done) < 0)
		return error_errno(err, "archive the export log");
	if (file_sync(session->exports, "") < 0)
		return error_errno(err, "sync the export log");
	apply_log_forget_pending(session->key);
	return 0;
}

static int add_steps(const struct session *session, const struct transactions *all, json_t *record,
		     struct error *err)
{
	session_foreach_directory(each, session) {
		json_t *section = apply_log_section(record, each);

		if (!section)
			continue;
		transaction_to_json(&all->of[each->index], section);
		if (sync_undo_data(each, &all->of[each->index], section, err) < 0)
			return -1;
	}
	return 0;
}

int apply_log_commit(const struct session *session, const struct transactions *all,
		     const struct journal_event *event, json_t *record, recorder_fn *recorder,
		     struct error *err)
{
	struct error later;

	if (add_steps(session, all, add_event(record, event), err) < 0 ||
	    apply_log_add_pending(session, err) < 0 ||
	    apply_log_save(session, PREPARED, record, err) < 0 ||
	    run_phase(transaction_stage, session, all, record, err) < 0 ||
	    run_phase(transaction_replace, session, all, record, err) < 0 ||
	    (renameat(session->exports, PREPARED, session->exports, COMMITTED) < 0 &&
	     error_errno(err, "write the export log"))) {
		if (roll_back(session, all, record, &later) == 0)
			return error_hint(err, "nothing was changed");
		return error_hint(
			err, "the next fumehood command will roll back the partial export (%s)",
			later.message);
	}
	if (finish(session, all, record, recorder, err) == 0)
		return 0;
	error_hint(err, "the files were applied, and the next fumehood command will finish "
			"recording the export");
	return 1;
}

int apply_log_add_branch(const struct session *session, struct journal_event *event,
			 struct error *err)
{
	scoped_json *record = json_object();

	event->export.number = apply_log_last_number(session) + 1;
	return json_save(session->exports, DONE(event->export.number), add_event(record, event),
			 err);
}

int apply_log_drop_branch(const struct session *session, const json_t *record, struct error *err)
{
	return unlinkat(session->exports, DONE(field_number(record, "number")), 0) < 0
		       ? error_errno(err, "remove the record of the export")
		       : 0;
}

int apply_log_open_root(const struct session *session, const json_t *record, struct error *err)
{
	scoped_free char *path = field_flag(record, "beside") ? path_parent(session->workspace)
							      : xstrdup(session->workspace);
	int root;

	if (session->parent && session->pack)
		return error_set(err, "a pack is never applied outside its clone");
	if (session->parent && session_check_workspace(session, err) < 0)
		return -1;
	root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return root < 0 ? error_errno(err, "open %s", path) : root;
}

enum recovery apply_log_recover(const struct session *session, recorder_fn *recorder,
				struct error *err)
{
	bool committed = faccessat(session->exports, COMMITTED, F_OK, 0) == 0;
	scoped_json *record = json_read(session->exports, committed ? COMMITTED : PREPARED, err);
	scoped_transactions all = { 0 };

	if (!record && err->code != ENOENT)
		return RECOVERY_FAILED;
	if (!record) {
		apply_log_forget_pending(session->key);
		return RECOVERY_NOT_NEEDED;
	}
	session_foreach_directory(each, session) {
		const json_t *section = apply_log_section(record, each);

		if (!section)
			continue;
		if (!transactions_begin(&all, each, section, err))
			return RECOVERY_FAILED;
		transaction_from_json(&all.of[each->index], section);
	}
	if (!committed)
		return roll_back(session, &all, record, err) < 0 ? RECOVERY_FAILED
								 : RECOVERY_ROLLED_BACK;
	if (is_journalled(session, all.of->id))
		recorder = NULL;
	return finish(session, &all, record, recorder, err) < 0 ? RECOVERY_FAILED
								: RECOVERY_FINISHED;
}

int64_t apply_log_last_number(const struct session *session)
{
	int64_t number = 0;

	while (faccessat(session->exports, DONE(number + 1), F_OK, 0) == 0)
		number++;
	return number;
}

json_t *apply_log_read(const struct session *session, int64_t number, struct error *err)
{
	return json_read(session->exports, DONE(number), err);
}
