#include "core/session/upkeep.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/path.h"
#include "core/jail/stage.h"
#include "core/journal/journal.h"
#include "core/pack/unpacked.h"
#include "core/review/intent.h"
#include "core/review/review.h"
#include "core/session/client.h"
#include "core/store/places.h"
#include "core/workspace/tree.h"

#define NS_PER_DAY (86400 * NS_PER_SECOND)

static void recover(const char *id, struct strlist *notes)
{
	scoped_session *session = NULL;
	scoped_fd int lock = -1;
	enum recovery recovery;
	struct error err = { 0 };

	if (session_open(&session, id, &err) < 0) {
		if (err.code == ENOENT)
			intent_forget_pending(id);
		return;
	}
	lock = intent_lock(session, false, &err);
	if (lock < 0 && err.code == EAGAIN)
		return;
	recovery = lock < 0 ? RECOVERY_FAILED : intent_recover(session, client_record, &err);
	if (recovery == RECOVERY_FAILED)
		strlist_adopt(notes, xasprintf("an export of session %s was interrupted, and is "
					       "still unfinished: %s",
					       id, err.message));
	else if (recovery != RECOVERY_NOT_NEEDED)
		strlist_adopt(
			notes,
			xasprintf("an export of session %s was interrupted, and is now %s", id,
				  recovery == RECOVERY_FINISHED ? "finished" : "rolled back"));
}

void upkeep_recover(struct strlist *notes)
{
	scoped_strlist ids = { 0 };

	intent_list_pending(&ids);
	for (size_t i = 0; i < ids.count; i++)
		recover(ids.items[i], notes);
}

/* As after a merge of the jail's commits. */
static bool is_in_workspace(const struct overlay *overlay, const struct change *change)
{
	struct file_state jail = change->new.state, host;
	struct error ignored;

	if (file_state_look(&host, overlay->workspace, change->path, &ignored) < 0 ||
	    host.kind != jail.kind || host.size != jail.size)
		return false;
	return host.kind == KIND_ABSENT ||
	       (file_state_hash(&host, overlay->workspace, change->path, &ignored) == 0 &&
		file_state_hash(&jail, overlay->upper, change->path, &ignored) == 0 &&
		file_state_same(&host, &jail));
}

int upkeep_count_changes(const struct session *session, size_t *changes, size_t *ignored,
			 struct error *err)
{
	scoped_review *review = NULL;

	*changes = *ignored = 0;
	if (review_open(&review, session, err) < 0)
		return -1;
	for (size_t i = 0; i < review->count; i++)
		if (!is_in_workspace(&review->overlay, &review->changes[i]))
			++*(review->changes[i].ignored ? ignored : changes);
	return 0;
}

static int note_file(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	*(bool *)context |= S_ISREG(entry->status.st_mode);
	return 1;
}

bool upkeep_has_commits(const struct session *session)
{
	bool found = false;
	struct error ignored;

	tree_walk(session->dir, SESSION_UPPER "/.git/refs/heads", note_file, &found, &ignored);
	tree_walk(session->dir, SESSION_GIT "/" SESSION_UPPER "/refs", note_file, &found, &ignored);
	tree_walk(session->dir, SESSION_GIT "/" SESSION_UPPER "/objects", note_file, &found,
		  &ignored);
	return found ||
	       faccessat(session->dir, SESSION_UPPER "/.git/refs/stash", F_OK,
			 AT_SYMLINK_NOFOLLOW) == 0 ||
	       faccessat(session->dir, SESSION_UPPER "/.git/HEAD", F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static int add_size(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	*(uint64_t *)context += (uint64_t)entry->status.st_blocks * 512;
	return !stage_is_work(entry->path);
}

uint64_t upkeep_disk_bytes(const struct session *session)
{
	uint64_t bytes = 0;
	struct error ignored;

	tree_walk(session->dir, "", add_size, &bytes, &ignored);
	return bytes;
}

static int64_t last_used(const struct session *session)
{
	struct stat status;

	return fstatat(session->dir, JOURNAL_FILE, &status, 0) < 0
		       ? session->created
		       : clock_from_timespec(status.st_mtim);
}

int upkeep_discard(struct session *session, struct error *err)
{
	scoped_fd int lock = intent_lock(session, true, err);

	/* An interrupted export needs the session's blobs to be rolled back. */
	if (lock < 0 || intent_recover(session, client_record, err) == RECOVERY_FAILED)
		return -1;
	return session_remove(session, err);
}

static bool is_due(void)
{
	struct error ignored;
	scoped_free char *state = place_state(&ignored);
	scoped_free char *stamp = state ? path_join(state, "pruned") : NULL;
	struct stat status;

	if (!stamp || (stat(stamp, &status) == 0 &&
		       llabs(clock_now() - clock_from_timespec(status.st_mtim)) < NS_PER_DAY))
		return false;
	return file_write(AT_FDCWD, stamp, "\n", 0600) == 0;
}

void upkeep_prune(int days)
{
	struct session_list list = { 0 };
	size_t changes, ignored;
	struct error err;

	if (!days || !is_due() || session_list(&list, &err) < 0)
		return;
	for (size_t i = 0; i < list.count; i++) {
		scoped_session *session = NULL;

		if (session_open(&session, list.items[i]->id, &err) == 0 &&
		    (clock_now() - last_used(session)) / NS_PER_DAY >= days &&
		    !session_is_running(session) && !upkeep_has_commits(session) &&
		    upkeep_count_changes(session, &changes, &ignored, &err) == 0 && !changes &&
		    !ignored)
			upkeep_discard(session, &err);
	}
	session_list_free(&list);
	unpacked_prune(days);
}
