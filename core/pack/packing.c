#include "core/pack/packing.h"

#include "core/event/journal.h"
#include "core/pack/archive.h"
#include "core/pack/made_packs.h"
#include "core/pack/signature.h"
#include "core/pack/verify.h"
#include "core/review/flags.h"
#include "core/review/marks.h"
#include "core/review/review.h"
#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/progress.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/secret_sources.h"
#include "core/workspace/sync_state.h"

#define SCRATCH "packing"

static void want_blob(struct packing *packing, const struct file_state *state, const char *path)
{
	if (file_state_has_content(state) && *state->digest.hex &&
	    !table_has(&packing->blobs, state->digest.hex))
		table_put(&packing->blobs, state->digest.hex, xstrdup(path));
}

static int save_side(struct packing *packing, struct side *side, const struct overlay *overlay,
		     const char *path, struct error *err)
{
	struct file_state *state = &side->state;
	scoped_fd int fd = -1;

	if (side_open(side, &fd, overlay, path, err) < 0 ||
	    (fd >= 0 && side->source != IN_BLOBS &&
	     blob_store_fd(packing->session->dir, fd, &state->digest, &state->size, err) < 0))
		return -1;
	state->mtime = state->ctime = 0;
	want_blob(packing, state, path);
	return 0;
}

/* The records of one directory's bases and changes. */
struct directory_logs {
	json_t *bases, *changes;
};

static void add_path(const struct packing *packing, struct directory_logs *all, const char *shown,
		     const struct change *change, const struct file_state *old,
		     const struct file_state *new)
{
	const struct base base = { *old, .host_changed = change->base.host_changed };
	const char *path;
	struct directory_logs *logs = &all[part_locate(packing->session, shown, &path)->index];
	json_t *record = file_state_to_json(new);

	field_set_text(record, "path", path);
	if (change->guessed)
		field_set_flag(record, "guessed", true);
	json_array_append_new(logs->bases, base_to_json(path, &base));
	json_array_append_new(logs->changes, record);
}

/*
 * Checkpoints do not cover ignored paths, so a rename to one is left out entirely. A rename from
 * one is packed as an addition, because a clone does not have the ignored file.
 */
static bool is_left_out(const struct change *change)
{
	return change->ignored || change->path_is_ignored ||
	       (change->other_path_is_ignored && change_status(change) == CHANGE_DELETED);
}

/* Packs have no ignored files, so a rejected rename from one becomes a rejected addition. */
static int add_rejection(json_t *list, struct marks *marks, const struct change *change,
			 struct error *err)
{
	const struct overlay *overlay = &marks->rejections.review->overlay;
	const bool is_added = change->from && change->other_path_is_ignored;
	const struct change added = { change->path, .new = change->new };
	scoped_change copy = { 0 };
	struct rejection *rejection;

	if (change_open_copy(&copy, is_added ? &added : change, overlay, err) < 0)
		return -1;
	marks_restore(marks, &copy);
	for (size_t i = 0; is_added && i < copy.hunk_count; i++)
		copy.hunks[i].marks = "n";
	copy.old.state.mtime = copy.old.state.ctime = copy.new.state.mtime = copy.new.state.ctime =
		0;
	if (rejection_new(&rejection, &copy, overlay->session->dir, err) < 0)
		return -1;
	if (rejection)
		json_array_append_new(list, rejection_to_json(rejection));
	rejection_free(rejection);
	return 0;
}

/* The rejections are rebuilt from the packed changes, so that they refer to no other blobs. */
static int gather_rejections(struct packing *packing, struct review *review, struct error *err)
{
	scoped_json *list = json_array();
	scoped_marks marks = { 0 };
	int result = marks_open(&marks, review, err);

	if (result == 0 && (marks.rejections.count || marks.rejections.suspects.count))
		result = marks_attach_all(&marks, err);
	for (size_t i = 0; result == 0 && i < review->count; i++)
		if (!is_left_out(&review->changes[i]) && change_has_rejection(&review->changes[i]))
			result = add_rejection(list, &marks, &review->changes[i], err);
	for (size_t i = 0; i < review->count; i++)
		if (!is_left_out(&review->changes[i]) &&
		    review->changes[i].flags & FLAG_AFTER_REJECTION)
			rejections_add_suspect(list, review->changes[i].path);
	marks_detach(review);
	if (result < 0 || !json_array_size(list))
		return result;
	return json_log_add(packing->made, PACKED_REJECTIONS_LOG, list, err);
}

/* A hunk's authors are also in the checkpoints of the names that its file had earlier. */
static void add_earlier_names(json_t *out, const struct bases *bases)
{
	table_foreach(entry, &bases->paths) {
		const struct base_history *history = entry->value;
		json_t *record;

		if (!history->renamed_from)
			continue;
		json_array_append_new(out, record = base_to_json(entry->key, &(struct base){ 0 }));
		field_set_text(record, "renamed_from", history->renamed_from);
	}
}

/* A rename goes in as a deletion and an addition, which the reader pairs again. */
static int add_changes(struct packing *packing, struct review *review, struct directory_logs *logs,
		       struct error *err)
{
	static const struct file_state absent;
	json_t *changes = logs->changes;

	for (size_t i = 0; i < review->count; i++) {
		struct change *change = &review->changes[i];

		progress_report("saving files", i, review->count);
		*(is_left_out(change) ? &packing->ignored : &packing->changes) += 1;
		if (is_left_out(change))
			continue;
		if (change->from && change->other_path_is_ignored) {
			free(change->from);
			change->from = NULL;
			change->old = (struct side){ 0 };
		}
		if (save_side(packing, &change->old, &review->overlay, change_old_path(change),
			      err) < 0 ||
		    save_side(packing, &change->new, &review->overlay, change->path, err) < 0)
			return -1;
		made_pack_add_change(packing->saved, change);
		if (change->from)
			add_path(packing, logs, change->from, change, &change->old.state, &absent);
		add_path(packing, logs, change->path, change,
			 change->from ? &absent : &change->old.state, &change->new.state);
	}
	for (size_t i = 0; i < review->warnings.count; i++) {
		json_array_append_new(changes, json_object());
		field_set_text(json_array_get(changes, json_array_size(changes) - 1), "warning",
			       review->warnings.items[i]);
	}
	return 0;
}

static int save_logs(const struct packing *packing, size_t index, const struct directory_logs *logs,
		     struct error *err)
{
	scoped_free char *path = pack_part_member(index, "");
	scoped_fd int dir = file_make_dirs(packing->made, path, 0700);

	if (dir < 0)
		return error_errno(err, "make %s/" SCRATCH, packing->session->path);
	return json_log_add(dir, BASES_LOG, logs->bases, err) < 0
		       ? -1
		       : json_log_add(dir, SAVED_CHANGES_LOG, logs->changes, err);
}

static int gather_changes(struct packing *packing, struct error *err)
{
	struct directory_logs logs[PARTS_MAX + 1] = { 0 };
	size_t count = packing->session->part_count + 1;
	scoped_review *review = NULL;
	int result;

	if (review_open(&review, packing->session, err) < 0 ||
	    gather_rejections(packing, review, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		logs[i] = (struct directory_logs){ json_array(), json_array() };
		add_earlier_names(logs[i].bases,
				  &(i ? review->parts[i - 1] : review)->overlay.bases);
	}
	result = add_changes(packing, review, logs, err);
	for (size_t i = 0; i < count; i++) {
		result = result < 0 ? -1 : save_logs(packing, i, &logs[i], err);
		json_decref(logs[i].bases);
		json_decref(logs[i].changes);
	}
	return result;
}

static int gather_checkpoints(struct packing *packing, const struct session *directory,
			      struct error *err)
{
	scoped_checkpoints all = { 0 };

	if (checkpoints_read(&all, directory, err) < 0)
		return -1;
	table_foreach(entry, &all.latest) {
		scoped_free char *path = part_path(directory, entry->key);

		for (const struct saved_file *file = entry->value; file; file = file->previous) {
			if (file->is_ignored)
				continue;
			if (!file->previous)
				want_blob(packing, &file->before, path);
			want_blob(packing, &file->after, path);
			if (file->move && file->move->after.source == BASE_IN_BLOBS)
				want_blob(packing, &file->move->after.state, path);
		}
	}
	return 0;
}

/* A pack has one store of blobs, and a session has one for each of its directories. */
static int store_of(const struct session *session, const struct digest *digest)
{
	for (size_t i = 0; i < session->part_count; i++)
		if (blob_is_listed(session->parts[i]->dir, digest))
			return session->parts[i]->dir;
	return session->dir;
}

/* Returns the directory that a member comes from: the redacted, the generated or the session's. */
static int directory_of(const struct packing *packing, const char *name)
{
	struct digest digest;
	bool is_blob = manifest_names_blob(name, &digest);
	/* The rejections that came with a pack may have been cleared since. */
	const int last = text_equal(name, PACKED_REJECTIONS_LOG) ? packing->made
			 : is_blob ? store_of(packing->session, &digest)
				   : packing->session->dir;
	const int directories[] = { packing->redaction.out, packing->made, last };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (directories[i] >= 0 && (is_blob ? blob_is_listed(directories[i], &digest)
						    : file_exists(directories[i], name)))
			return directories[i];
	return -1;
}

static int redact_part(struct packing *packing, size_t index, struct error *err)
{
	scoped_free char *path = pack_part_member(index, "");
	scoped_fd int made = packing->redaction.out < 0
				     ? -1
				     : file_make_dirs(packing->redaction.out, path, 0700);

	if (packing->redaction.out >= 0 && made < 0)
		return error_errno(err, "make %s/" SCRATCH, packing->session->path);
	for (const char *const *file = pack_part_files; *file; file++) {
		scoped_free char *name = pack_part_member(index, *file);
		int dir =
			text_equal(*file, CHECKPOINTS_LOG) ? packing->session->dir : packing->made;

		if (pack_redact_log(&packing->redaction, dir, name, err) < 0)
			return -1;
	}
	return 0;
}

static int redact_members(struct packing *packing, struct error *err)
{
	static const char *const logs[] = { SESSION_DESCRIPTION, PACK_POLICY, BASES_LOG,
					    SAVED_CHANGES_LOG, PACKED_REJECTIONS_LOG };
	struct pack_redactor *redaction = &packing->redaction;
	int dir = packing->session->dir;
	size_t done = 0;

	table_foreach(entry, &packing->blobs) {
		struct digest digest = { 0 };

		progress_report("looking for secrets in files", done++, packing->blobs.count);
		memcpy(digest.hex, entry->key, HASH_LENGTH);
		if (pack_redact_blob(redaction, store_of(packing->session, &digest), &digest,
				     entry->value, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(logs); i++)
		if (faccessat(packing->made, logs[i], F_OK, 0) == 0 &&
		    pack_redact_log(redaction, packing->made, logs[i], err) < 0)
			return -1;
	for (size_t i = 1; i <= packing->session->part_count; i++)
		if (redact_part(packing, i, err) < 0)
			return -1;
	if (pack_redact_log(redaction, dir, CHECKPOINTS_LOG, err) < 0 ||
	    pack_redact_recording(redaction, dir, err) < 0)
		return -1;
	return pack_redact_journal(redaction, dir, &packing->head, err);
}

int packing_begin(struct packing *packing, const struct session *session, struct error *err)
{
	scoped_json *description = session_to_json(session);
	scoped_verification found = { 0 };

	*packing = (struct packing){ .made = -1, .redaction.out = -1 };
	if (session_lock(session, SESSION_RUNNING, false, err) < 0)
		return error_set(err,
				 "session %s is in use; end it with 'fumehood stop -s %s' first",
				 session->id, session->id);
	if (session_lock(session, SESSION_JOURNAL, true, err) < 0)
		return -1;
	packing->session = session;
	packing->saved = json_array();
	if (verify_session(&found, session, err) < 0)
		return -1;
	if (found.problem)
		return error_set(err, "session %s does not verify, so it is not packed: %s",
				 session->id, found.problem);
	packing->head = found.chain.head;
	packing->events = found.chain.events;
	if (file_remove_tree(session->dir, SCRATCH, err) < 0)
		return -1;
	packing->made = file_make_dirs(session->dir, SCRATCH "/made", 0700);
	if (packing->made < 0)
		return error_errno(err, "make %s/" SCRATCH, session->path);
	if (json_save(packing->made, SESSION_DESCRIPTION, description, err) < 0 ||
	    json_log_add(packing->made, PACK_POLICY, found.chain.policies, err) < 0 ||
	    gather_changes(packing, err) < 0 ||
	    secret_sources_new_redactor(&packing->redaction.redactor, session, err) < 0)
		return -1;
	session_foreach_directory(each, session)
		if (gather_checkpoints(packing, each, err) < 0)
			return -1;
	return redact_members(packing, err);
}

int packing_redact(struct packing *packing, struct error *err)
{
	packing->redaction.out = file_make_dirs(packing->session->dir, SCRATCH "/redacted", 0700);
	if (packing->redaction.out < 0)
		return error_errno(err, "make %s/" SCRATCH, packing->session->path);
	packing->redaction.count = 0;
	return redact_members(packing, err);
}

static int list_member(const struct packing *packing, json_t *members, const char *name,
		       struct error *err)
{
	int dir = directory_of(packing, name);
	scoped_fd int fd = -1;
	struct digest digest;
	off_t size;

	if (manifest_names_blob(name, &digest))
		size = blob_copy(dir, &digest, -1, err);
	else if ((fd = file_open_regular(dir, name)) < 0 || blob_stream(fd, -1, &digest, &size) < 0)
		return error_errno(err, "read %s", name);
	if (size < 0)
		return -1;
	json_object_set_new(members, name,
			    json_pack("{sI ss}", "size", (json_int_t)size, "sha256", digest.hex));
	return 0;
}

static int list_members(const struct packing *packing, json_t *members, struct error *err)
{
	scoped_strlist logs = { 0 }, blobs = { 0 };

	for (const char *const *name = pack_files; *name; name++)
		strlist_add(&logs, *name);
	for (size_t i = 1; i <= packing->session->part_count; i++)
		for (const char *const *name = pack_part_files; *name; name++)
			strlist_adopt(&logs, pack_part_member(i, *name));
	for (size_t i = 0; i < logs.count; i++)
		if (directory_of(packing, logs.items[i]) >= 0 &&
		    list_member(packing, members, logs.items[i], err) < 0)
			return -1;
	table_foreach(entry, &packing->blobs) {
		const char *copy = table_get(&packing->redaction.replaced, entry->key);

		strlist_adopt(&blobs, xasprintf(PACK_BLOBS "%s", copy ? copy : entry->key));
	}
	strlist_sort(&blobs);
	for (size_t i = 0; i < blobs.count; i++)
		if (list_member(packing, members, blobs.items[i], err) < 0)
			return -1;
	return 0;
}

/* Returns the host commit that the session last synced, or the one in the original pack. */
static char *commit_of(const struct session *session)
{
	struct error unused;
	scoped_json *earlier =
		session->pack ? json_read(session->dir, PACK_MANIFEST, &unused) : NULL;
	scoped_sync_state followed = { 0 };
	const struct followed_repo *top;

	if (session->pack || sync_state_load(&followed, session, &unused) < 0)
		return field_bytes(earlier, "commit");
	top = sync_state_find(&followed, "");
	return top && *top->state.head ? xstrdup(top->state.head) : NULL;
}

static int write_manifest(struct packing *packing, json_t *manifest, struct error *err)
{
	scoped_free char *commit = commit_of(packing->session);
	scoped_chain chain = { 0 };
	int64_t bytes;
	char time[32];

	if (chain_follow(&chain, directory_of(packing, JOURNAL_FILE), err) < 0)
		return -1;
	packing->head = chain.head;
	field_set_number(manifest, "format", PACK_FORMAT);
	field_set_text(manifest, "session", packing->session->id);
	field_set_text(manifest, "time", clock_format(time, clock_now()));
	field_set_text(manifest, "commit", commit);
	field_set_number(manifest, "ignored", (int64_t)packing->ignored);
	json_object_set_new(
		manifest, "journal",
		json_pack("{sI ss}", "seq", (json_int_t)chain.events, "hash", chain.head.hex));
	if (list_members(packing, field_child(manifest, "members", json_object), err) < 0)
		return -1;
	return manifest_check(manifest, &bytes, err) < 0
		       ? error_wrap(err, "the session is too large")
		       : json_save(packing->made, PACK_MANIFEST, manifest, err);
}

static int sign_manifest(int dir, const char *key, struct error *err)
{
	scoped_fd int fd = file_open_regular(dir, PACK_MANIFEST);
	const struct signed_file manifest = { fd, PACK_NAMESPACE };
	scoped_buffer signature = { 0 };

	return signature_make(&signature, &manifest, key, err) < 0
		       ? -1
		       : file_replace(dir, PACK_SIGNATURE, signature.data, signature.length, err);
}

int packing_write(struct packing *packing, const char *file, const char *key, struct error *err)
{
	scoped_json *manifest = json_object();
	scoped_free struct archive_member *members = NULL;
	size_t count = 0;
	const char *name = NULL;
	json_t *entry;

	if (write_manifest(packing, manifest, err) < 0 ||
	    (key && sign_manifest(packing->made, key, err) < 0))
		return -1;
	*array_push(members, count) = (struct archive_member){ packing->made, PACK_MANIFEST };
	if (key)
		*array_push(members, count) =
			(struct archive_member){ packing->made, PACK_SIGNATURE };
	json_object_foreach(json_object_get(manifest, "members"), name, entry)
		*array_push(members, count) =
			(struct archive_member){ directory_of(packing, name), name };
	if (archive_save(file, members, count, err) < 0)
		return -1;
	return made_pack_remember(packing->session, file, packing->events, packing->saved,
				  &packing->redaction.replaced, err);
}

void packing_free(struct packing *packing)
{
	struct error ignored;

	if (!packing->session)
		return;
	close_fd(&packing->made);
	close_fd(&packing->redaction.out);
	file_remove_tree(packing->session->dir, SCRATCH, &ignored);
	session_unlock(packing->session, SESSION_JOURNAL);
	session_unlock(packing->session, SESSION_RUNNING);
	json_decref(packing->saved);
	table_free(&packing->blobs, free);
	table_free(&packing->redaction.replaced, free);
	strlist_free(&packing->redaction.found);
	redactor_free(packing->redaction.redactor);
}
