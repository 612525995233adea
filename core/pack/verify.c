#include "core/pack/verify.h"

#include "core/event/journal.h"
#include "core/event/recording.h"
#include "core/pack/archive.h"
#include "core/review/marks.h"
#include "core/review/review.h"
#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/progress.h"
#include "core/workspace/checkpoints.h"

const char *const pack_files[] = {
	SESSION_DESCRIPTION,   JOURNAL_FILE, JOURNAL_HEAD_FILE, RECORDING_FILE,
	PACK_POLICY,	       BASES_LOG,    SAVED_CHANGES_LOG, CHECKPOINTS_LOG,
	PACKED_REJECTIONS_LOG, NULL,
};

const char *const pack_part_files[] = { BASES_LOG, SAVED_CHANGES_LOG, CHECKPOINTS_LOG, NULL };

char *pack_part_member(size_t index, const char *file)
{
	return index ? xasprintf(SESSION_PARTS "/%zu/%s", index, file) : xstrdup(file);
}

bool pack_is_part_member(const char *name)
{
	for (size_t index = 1; index <= PARTS_MAX; index++) {
		scoped_free char *directory = pack_part_member(index, "");

		if (text_starts(name, directory))
			return text_index(pack_part_files, name + strlen(directory)) >= 0;
	}
	return false;
}

static PRINTF_LIKE(3, 4) void report_problem(struct verification *found, const char *file,
					     const char *format, ...)
{
	va_list arguments;

	if (found->problem)
		return;
	found->file = xstrdup(file);
	va_start(arguments, format);
	found->problem = xvasprintf(format, arguments);
	va_end(arguments);
}

static int check_journal(struct verification *found, int dir, bool is_running, struct error *err)
{
	struct chain *chain = &found->chain;

	if (chain_follow(chain, dir, err) < 0)
		return -1;
	if (chain->problem || (chain->sought && !chain->found)) {
		const char *why =
			chain->redaction
				? "the journal was redacted, and so has none of its earlier "
				  "hashes; only the packer's signature can vouch for it"
				: "no event has that hash: this is another session's journal, or "
				  "it was rewritten or cut off";

		report_problem(found, JOURNAL_FILE, "%s", chain->problem ?: why);
		return 0;
	}
	if (is_running)
		strlist_add(&found->remarks,
			    "it is running, so its latest output and files are not sealed yet");
	else if (chain->torn)
		strlist_add(&found->remarks,
			    "its last line is torn, as a crash leaves it; that does not indicate "
			    "tampering");
	if (chain->was_recovered)
		strlist_add(&found->remarks,
			    "it was recovered after a power cut, so nothing before that is "
			    "sealed but the journal");
	else if (chain->unfinished_runs > is_running)
		strlist_add(&found->remarks,
			    "a run was interrupted, so the journal has no seal for what that one "
			    "printed and wrote");
	if (chain->redaction)
		strlist_adopt(
			&found->remarks,
			xasprintf("secrets were redacted; before that, the journal's hash was %s",
				  chain->redaction));
	return 0;
}

/* A pack has bases of its own, which its manifest covers. */
static void check_seals(struct verification *found, int dir, bool is_pack)
{
	const struct chain *chain = &found->chain;
	size_t sealed_runs = 0;
	off_t recorded = 0;
	scoped_table newest = { 0 };
	struct stat status;

	/* Each seal of a log covers all that the previous one did, so only the last is checked. */
	for (size_t i = chain->seals.count; i--;) {
		const struct seal *seal = &chain->seals.items[i],
				  *later = table_get(&newest, seal->file);
		const char *file = seal->file;
		bool is_recording = text_equal(file, RECORDING_FILE);

		/*
		 * A recording's seals must not overlap, so a forged journal cannot make this slow.
		 */
		if (is_recording ? sealed_runs && seal->to > later->from
				 : later || (text_index(pack_files, file) < 0 &&
					     !pack_is_part_member(file)))
			continue;
		table_put(&newest, file, (void *)seal);
		sealed_runs += is_recording;
		recorded = is_recording ? MAX(recorded, seal->to) : recorded;
		if (!(is_pack && text_ends(file, BASES_LOG)) && !seal_holds(dir, seal))
			report_problem(found, file, "%s has changed since the session ended", file);
	}
	if (sealed_runs == chain->runs && file_stat_beneath(dir, RECORDING_FILE, &status) == 0 &&
	    status.st_size > recorded)
		report_problem(found, RECORDING_FILE,
			       RECORDING_FILE " has output that was added after the session ended");
	if (!chain->redaction && sealed_runs + chain->unfinished_runs < chain->runs)
		strlist_add(&found->remarks,
			    "a run of an earlier release has no seal for its recording");
}

static void check_blob(struct verification *found, int dir, const struct file_state *state,
		       const char *path, struct table *seen)
{
	scoped_free char *name = NULL;
	struct error err;

	if (!file_state_has_content(state) || !*state->digest.hex ||
	    table_put(seen, state->digest.hex, seen))
		return;
	progress_report("checking saved files", found->blobs++, 0);
	if (blob_copy(dir, &state->digest, -1, &err) >= 0)
		return;
	name = xasprintf(PACK_BLOBS "%s", state->digest.hex);
	report_problem(found, name, "%s, a saved copy of %s, %s", name, path,
		       err.code == ENOENT    ? "is missing"
		       : err.code == EBADMSG ? "was changed"
					     : "cannot be read");
}

static int check_blobs(struct verification *found, const struct session *directory,
		       const struct checkpoints *checkpoints, struct error *err)
{
	const int dir = (directory->pack ? session_whole(directory) : directory)->dir;
	scoped(bases_free) struct bases bases = { .session_dir = directory->dir };
	scoped_table seen = { 0 };
	int result = bases_read(&bases, err);

	table_foreach(entry, &bases.paths) {
		const struct base *base = &((const struct base_history *)entry->value)->now;

		if (base->source == BASE_IN_BLOBS)
			check_blob(found, dir, &base->state, entry->key, &seen);
	}
	table_foreach(entry, &checkpoints->latest) {
		for (const struct saved_file *file = entry->value; file; file = file->previous) {
			check_blob(found, dir, &file->before, entry->key, &seen);
			check_blob(found, dir, &file->after, entry->key, &seen);
		}
	}
	return result;
}

static void compare(struct verification *found, const struct overlay *overlay,
		    const struct checkpoints *checkpoints, const char *path)
{
	const struct saved_file *saved = table_get(&checkpoints->latest, path);
	scoped_free char *upper = pack_part_member(overlay->session->index, SESSION_UPPER);
	scoped_free char *name = xasprintf("%s/%s", upper, path);
	scoped_free char *shown = part_path(overlay->session, path);
	struct file_state now = { 0 };
	struct error unused;

	if (overlay_stat(overlay, path, &now, &unused) > 0) {
		struct base lower = overlay_snapshot_base(overlay, path);

		overlay_hash_base(overlay, path, &lower, &unused);
		now = lower.state;
	} else {
		file_state_hash(&now, overlay->upper, path, &unused);
	}
	if (!file_state_has_content(&now))
		now = (struct file_state){ 0 };
	if (!saved)
		report_problem(
			found, name,
			"the jail's %s is in no checkpoint: it was written after the session ended",
			shown);
	else if (!file_state_same(&saved->after, &now) &&
		 (file_state_is_saved(&saved->after) || now.size != saved->after.size ||
		  now.mtime != saved->after.mtime))
		report_problem(found, name, "the jail's %s differs from its last checkpoint",
			       shown);
}

static void check_files(struct verification *found, const struct session *session,
			const struct checkpoints *checkpoints)
{
	scoped_review *review = NULL;
	struct error err;

	if (review_open_directory(&review, session, NULL, &err) < 0) {
		strlist_adopt(&found->remarks,
			      xasprintf("its files were not checked: %s", err.message));
		return;
	}
	for (size_t i = 0; i < review->count; i++)
		if (!review->changes[i].ignored && !review->changes[i].path_is_ignored &&
		    !review->changes[i].guessed &&
		    !table_has(&checkpoints->latest, review->changes[i].path))
			compare(found, &review->overlay, checkpoints, review->changes[i].path);
	/* A rewind can save an ignored file, but no checkpoint records later writes to it. */
	table_foreach(entry, &checkpoints->latest)
		if (!ignore_matches(&review->overlay.ignore, entry->key, false))
			compare(found, &review->overlay, checkpoints, entry->key);
}

static void check_count(struct verification *found, const struct checkpoints *checkpoints)
{
	if (!found->chain.unfinished_runs && checkpoints->count > found->chain.checkpoints)
		report_problem(found, CHECKPOINTS_LOG,
			       CHECKPOINTS_LOG " has a checkpoint that the journal does not");
}

/* A journal without seals is from a release that took no final checkpoint. */
static bool is_checkpointed(const struct chain *chain)
{
	return !chain->unfinished_runs && chain->seals.count;
}

static int check_manifest(struct signature *signature, int dir, const char *signers,
			  struct error *err)
{
	scoped_fd int manifest = file_open_regular(dir, PACK_MANIFEST);
	scoped_fd int fd = file_open_regular(dir, PACK_SIGNATURE);
	const struct signed_file file = { manifest, PACK_NAMESPACE };

	*signature = (struct signature){ .state = SIGNING_NONE };
	if (fd < 0)
		return errno == ENOENT ? 0 : error_errno(err, "read the signature");
	return signature_check(signature, fd, &file, signers, err);
}

int verify_signature(struct verification *found, int dir, struct error *err)
{
	scoped_free char *signers =
		found->signers ? xstrdup(found->signers) : signature_default_signers();
	const struct signature *signature = &found->signature;

	found->is_pack = true;
	if (check_manifest(&found->signature, dir, signers, err) < 0)
		return -1;
	if (signature->state == SIGNING_BROKEN)
		report_problem(
			found, PACK_SIGNATURE,
			"the signature is invalid: it or the pack was changed after signing");
	else if (found->signers && signature->state == SIGNING_NONE)
		report_problem(found, PACK_SIGNATURE, "the pack is not signed");
	else if (found->signers && signature->state == SIGNING_UNKNOWN_KEY)
		report_problem(found, PACK_SIGNATURE,
			       "it is signed with the %s, which %s does not allow", signature->key,
			       signers);
	else if (found->signers && signature->state == SIGNING_UNCHECKED)
		return error_set(err,
				 "the signature is unchecked, since ssh-keygen does not run here; "
				 "--signers needs OpenSSH's client, 8.2 or later");
	return 0;
}

/* A pack's unpacked journal may have grown, so only its manifest has the hash of the pack. */
char *verify_journal_hash(const struct session *session, struct error *err)
{
	scoped_json *manifest = session->pack ? json_read(session->dir, PACK_MANIFEST, err) : NULL;
	scoped_chain chain = { 0 };

	if (manifest)
		return xstrdup(field_text(json_object_get(manifest, "journal"), "hash"));
	if (session->pack || chain_follow(&chain, session->dir, err) < 0)
		return NULL;
	return xstrdup(chain.head.hex);
}

char *verification_summary(const struct verification *found)
{
	if (found->problem)
		return xasprintf("does not verify: %s", found->problem);
	if (!found->is_pack)
		return xstrdup("verifies");
	if (found->signature.state == SIGNING_TRUSTED)
		return xasprintf("verifies, and is signed by %s", found->signature.signer);
	if (found->signature.state == SIGNING_UNKNOWN_KEY)
		return xstrdup("verifies, but its signer is unchecked: no list has the key");
	if (found->signature.state == SIGNING_UNCHECKED)
		return xstrdup("verifies, but its signature is unchecked: ssh-keygen does not run");
	return xstrdup("verifies, but is not signed");
}

int verify_session(struct verification *found, const struct session *session, struct error *err)
{
	const struct chain *chain = &found->chain;
	bool is_running = session_is_running(session) && !session->ended;
	scoped_checkpoints checkpoints = { 0 };

	if (check_journal(found, session->dir, is_running, err) < 0)
		return -1;
	/*
	 * If the journal became unwritable, the run has no end event, but its last hash was saved.
	 */
	if (session->ended && chain->ends_in_run && chain->saved != chain->events &&
	    !found->problem) {
		found->chain.first_bad = chain->events + 1;
		report_problem(found, JOURNAL_FILE, "event %jd was cut off, with any that followed",
			       (intmax_t)chain->first_bad);
	}
	if (session->ended && !chain->saved)
		report_problem(found, JOURNAL_HEAD_FILE,
			       JOURNAL_HEAD_FILE " is missing, although the session ended cleanly");
	check_seals(found, session->dir, session->pack);
	if (session->pack && verify_signature(found, session->dir, err) < 0)
		return -1;
	if (found->problem)
		return 0;
	session_foreach_directory(each, session) {
		checkpoints_free(&checkpoints);
		if (checkpoints_read(&checkpoints, each, err) < 0 ||
		    check_blobs(found, each, &checkpoints, err) < 0)
			return -1;
		check_count(found, &checkpoints);
		if (!session->pack && is_checkpointed(chain))
			check_files(found, each, &checkpoints);
	}
	return 0;
}

struct comparison {
	struct verification *found;
	const struct checkpoints *checkpoints;
};

static int compare_change(void *context, const json_t *record, struct error *err UNUSED)
{
	struct comparison *comparison = context;
	scoped_free char *path = field_bytes(record, "path");
	const struct saved_file *saved =
		path ? table_get(&comparison->checkpoints->latest, path) : NULL;
	const struct file_state now = file_state_from_json(record);

	if (!path || (saved && file_state_same(&saved->after, &now)))
		return 0;
	if (saved ? !file_state_is_saved(&saved->after) : field_flag(record, "guessed"))
		strlist_adopt(&comparison->found->remarks,
			      xasprintf("no checkpoint has the content of %.200s", path));
	else
		report_problem(comparison->found, SAVED_CHANGES_LOG,
			       "the change of %.200s differs from its last checkpoint", path);
	return 0;
}

/* Checks that the changes match the checkpoints, so that the journal's hash covers them too. */
static int check_changes(struct verification *found, int dir, struct error *err)
{
	scoped_checkpoints checkpoints = { 0 };

	if (checkpoints_read(&checkpoints, &(struct session){ .dir = dir }, err) < 0)
		return -1;
	check_count(found, &checkpoints);
	if (!is_checkpointed(&found->chain))
		return 0;
	return json_log_read(dir, SAVED_CHANGES_LOG, NULL, compare_change,
			     &(struct comparison){ found, &checkpoints }, err);
}

int verify_unpacked(struct verification *found, int dir, const char *altered, struct error *err)
{
	const json_t *manifest = found->manifest = json_read(dir, PACK_MANIFEST, err);
	const json_t *members = json_object_get(manifest, "members");
	const json_t *journal = json_object_get(manifest, "journal");
	const struct chain *chain = &found->chain;
	const char *name;
	json_t *member;
	bool is_missing = altered && file_stat_beneath(dir, altered, &(struct stat){ 0 }) < 0;

	if (!manifest)
		return -1;
	if (is_missing)
		report_problem(found, altered, "%s is missing from the pack", altered);
	else if (check_journal(found, dir, false, err) < 0)
		return -1;
	if (!found->problem && !field_is(journal, "hash", chain->head.hex)) {
		found->chain.first_bad = MIN(chain->events + 1, field_number(journal, "seq"));
		report_problem(found, JOURNAL_FILE,
			       "the journal differs from the packed one, at event %jd or before",
			       (intmax_t)chain->first_bad);
	}
	if (altered)
		report_problem(found, altered, "%s has changed since it was packed", altered);
	check_seals(found, dir, true);
	if (verify_signature(found, dir, err) < 0)
		return -1;
	found->blobs = 0;
	json_object_foreach((json_t *)members, name, member) {
		found->blobs += text_starts(name, PACK_BLOBS);
	}
	for (size_t index = 0; index <= PARTS_MAX && !found->problem; index++) {
		scoped_free char *path = pack_part_member(index, "");
		scoped_fd int logs = file_open_beneath(dir, path, O_RDONLY | O_DIRECTORY, 0);

		if (logs < 0 && errno != ENOENT)
			return error_errno(err, "open the pack's logs");
		if (logs >= 0 && check_changes(found, logs, err) < 0)
			return -1;
	}
	return 0;
}

void verification_free(struct verification *found)
{
	chain_free(&found->chain);
	json_decref(found->manifest);
	free(found->problem);
	free(found->file);
	strlist_free(&found->remarks);
	*found = (struct verification){ 0 };
}
