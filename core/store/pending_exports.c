#include "core/store/pending_exports.h"

#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/path.h"

void pending_exports_list(struct strlist *keys)
{
	struct error unused;
	scoped_free char *path = directory_state(&unused);
	scoped_fd int state = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	file_list(state, PENDING_EXPORTS, keys);
}

/* An export to a directory that has since been replaced is not in the new one. */
static bool may_hold_export(const struct session *directory)
{
	return !directory->lacks_workspace &&
	       identity_presence(&directory->identity, directory->workspace) != PRESENCE_REPLACED;
}

static bool share_directory(const struct session *a, const struct session *b)
{
	session_foreach_directory(ours, a)
		session_foreach_directory(theirs, b)
			if (may_hold_export(theirs) &&
			    (path_beneath(ours->workspace, theirs->workspace) ||
			     path_beneath(theirs->workspace, ours->workspace)))
				return true;
	return false;
}

struct session *pending_exports_find(const struct session *session)
{
	scoped_strlist keys = { 0 };
	struct error unused;

	pending_exports_list(&keys);
	for (size_t i = 0; i < keys.count; i++) {
		struct session *other = NULL;

		if (session_open(&other, keys.items[i], &unused) == 0 &&
		    share_directory(session, other))
			return other;
		session_free(other);
	}
	return NULL;
}

static int refuse(const struct session *other, struct error *err)
{
	return error_set(
		err, "an export of session %s was interrupted; any fumehood command recovers it",
		other->id);
}

int pending_exports_check(const struct session *session, struct error *err)
{
	scoped_session *other = pending_exports_find(session);

	return other ? refuse(other, err) : 0;
}

void pending_exports_set_written(const struct session *session)
{
	struct error unused;
	scoped_fd int pending = directory_open_state(PENDING_EXPORTS, &unused);

	file_write(pending, session->key, "written\n", 0600);
}

int pending_exports_check_written(const struct session *session, struct error *err)
{
	scoped_session *other = pending_exports_find(session);
	scoped_fd int pending = other ? directory_open_state(PENDING_EXPORTS, err) : -1;
	struct stat status;

	if (!other || (fstatat(pending, other->key, &status, 0) == 0 && status.st_size))
		return 0;
	return refuse(other, err);
}
