/*
 * The further directories that mounts.write adds to a session. Each is a part: a struct session
 * whose `workspace` is that directory, and whose `dir` is parts/N in the session's directory, with
 * the same layout (upper layer, snapshot record, bases, sync state, checkpoints and blobs). So code
 * that takes a session works on a part, and callers loop with session_foreach_directory.
 *
 * A part has its session's id, key and locks. The journal, the control socket, HOME and the
 * description exist once, in session_whole(part). A session opens and frees its parts.
 *
 * Users and events name a part's file relative to the workspace, as in ../lib/src/a.c. What the
 * jail creates beside the workspace has such a path too, so ask part_locate first.
 *
 * Checkpoint N is line N of every directory's log. The workspace's log has a line for each, with
 * no files if only a part changed. A part's log ends with its own last change.
 */
#ifndef CORE_STORE_PARTS_H
#define CORE_STORE_PARTS_H

#include "core/store/session.h"

#define SESSION_PARTS "parts" /* In the session's directory. */
#define PARTS_MAX 8

static inline const struct session *session_whole(const struct session *session)
{
	return session->parent ? session->parent : session;
}

/* Index 0 is the session itself, and its parts follow. Returns NULL after the last. */
static inline const struct session *session_directory(const struct session *session, size_t index)
{
	return !index ? session : index <= session->part_count ? session->parts[index - 1] : NULL;
}

/* Loops over a session and then its parts. Given a part, it visits only that. */
#define session_foreach_directory(each, first)                                                     \
	for (const struct session *each = (first); each;                                           \
	     each = each->parent && each == (first) ? NULL                                         \
						    : session_directory(first, each->index + 1))

/*
 * Returns the part that has this path, or else the session itself. *inner points into `path`, at
 * the path within that directory. It is "" for the part's top.
 */
const struct session *part_locate(const struct session *, const char *path, const char **inner);
/* The reverse, to free. For a session that is not a part it is a copy of `inner`. */
NEVER_NULL char *part_path(const struct session *, const char *inner);
NEVER_NULL const char *part_name(const struct session *); /* Its prefix, or "the workspace". */
/* Where to look for a repository's settings. It is / if only a pack's sender has named one. */
const char *part_settings_directory(const struct session *);
/* Adds messages about one directory. Those of a part get its name in front. */
void part_add_notices(struct strlist *out, const struct session *, const struct strlist *notices);

/* After these three, save the session. */
/* Returns the part for a real path. It is added if it is new, and updated if it has moved. */
const struct session *parts_add(struct session *, const char *directory, struct error *);
void parts_follow_workspace(struct session *); /* For a workspace that has a new path. */
bool parts_accept_replaced(struct session *);  /* Returns whether there was such a part. */

bool part_has_moved_to(const struct session *, const char *directory);
/* Adds a session's directory and those of its parts, without reading a description. Sets errno. */
int parts_list_stored(struct strlist *out, int dir, const char *session_path);
/* Gives a session that has no parts those of another. */
int parts_add_all(struct session *, const struct session *other, struct error *);

/* The rest is for session.c. */
int parts_from_json(struct session *, const json_t *description); /* -1 if they are damaged. */
void parts_to_json(const struct session *, json_t *description, bool with_identities);
int parts_open(struct session *, struct error *);
void parts_free(struct session *);

#endif
