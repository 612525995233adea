/* A session's directory in the state directory: what it is, who is using it, and how to find it. */
#ifndef CORE_STORE_SESSION_H
#define CORE_STORE_SESSION_H

#include <stdint.h>

#include "core/store/identity.h"
#include "core/util/json.h"
#include "core/util/text.h"

#define SESSION_FORMAT 2
#define SESSION_ID_LENGTH 8
#define SESSION_UPPER "upper"	/* The workspace's upper layer. */
#define SESSION_HOME "home"	/* The jail's private HOME. */
#define SESSION_BESIDE "beside" /* Stands for the workspace's parent, if HOME does not. */
#define SESSION_DESCRIPTION "session.json"
#define SESSION_ALL "sessions" /* In the state directory. */
#define SESSION_PACKS "packs"  /* In the state directory. */

struct session {
	char id[SESSION_ID_LENGTH + 1];
	char *path;
	int dir, locks;
	char *name; /* Or NULL. */
	char *workspace;
	struct identity identity; /* Of the workspace. */
	bool is_damaged;	  /* Its description cannot be read, and `workspace` is empty. */
	int64_t created;
	struct strlist argv, profiles; /* Of the latest run. */
	bool ended;		       /* Whether the latest run came to an orderly end, */
	int status;		       /* and with which exit status. */

	/* A pack is unpacked into a directory of its own, and its workspace is a clone, if any. */
	char *pack; /* The SHA-256 of its file, or NULL for a session that was run here. */
	bool lacks_workspace; /* `workspace` is then only a name, from another machine. */
	int exports; /* Has the exports and the bases that they set: `dir`, or a clone's. */
	char *key;   /* By which session_open finds it again. */
};

struct session_list {
	struct session *
		*items; /* Newest first. Their directories are not open: see session_open. */
	size_t count;
	struct strlist unreadable; /* Why each other one is left out: "session ID ...". */
};

enum session_lock {
	SESSION_RUNNING,     /* Held by the supervisor, from session_create on. */
	SESSION_JOURNAL,     /* Held by whoever appends to the journal. */
	SESSION_CHECKPOINTS, /* Held while a checkpoint is added. */
	/* Held by the supervisor until its overlays are gone, just after its end. */
	SESSION_MOUNTS,
};

/* The new session is not listed until it is saved. name may be NULL. */
int session_create(struct session **out, const char *workspace, const char *name, struct error *);
/* Opens a session that another process has created and not yet saved. */
int session_open_unsaved(struct session **out, const char *id, const char *workspace,
			 struct error *);
int session_rename(struct session *, const char *name, struct error *); /* Save it afterwards. */
int session_save(const struct session *, struct error *);
int session_open(struct session **out, const char *key, struct error *); /* An id is a key. */
/* Opens a directory among the state's packs. clone may be NULL. */
int session_open_unpacked(struct session **out, const char *pack, const char *clone,
			  struct error *);
/* Opens a session whose description is damaged or missing. False if this id names no such one. */
bool session_open_damaged(struct session **out, const char *id);
json_t *session_to_json(const struct session *);
int session_remove(struct session *, struct error *); /* Refuses while it runs. */
void session_free(struct session *);		      /* Drops its locks. Accepts NULL. */

bool session_is_id(const char *text);
/* Waits until no session_create is between making a directory and locking it. Sets errno. */
int session_await_creations(int sessions_dir);

/* Whether it is a session of the directory that has this path and this identity. */
bool session_belongs_to(const struct session *, const char *workspace, const struct identity *);
/* Fails, with the fix, if the workspace has left its path or another directory has taken it. */
int session_check_workspace(const struct session *, struct error *);
/* Makes the exports of packs to one clone those of the same clone at another path. */
int session_move_clones(const char *from, const char *to, struct error *);

/* The time decides which session is the default. It is that of its creation until it is set. */
void session_set_used(const struct session *, int64_t time);

/*
 * A session cannot be found or joined until it has started. Its supervisor holds this descriptor,
 * or -1, until then, and session_await_starts waits until no supervisor of the workspace does.
 */
int session_mark_start(const char *workspace);
void session_await_starts(const char *workspace);

int session_list(struct session_list *, struct error *);
void session_list_free(struct session_list *);
/*
 * Finds a session by id, start of an id or name; for a NULL selector, the workspace's that was last
 * used. With `changing`, it refuses to choose while several run there.
 */
int session_find(struct session **out, const char *selector, const char *workspace, bool changing,
		 struct error *);

/*
 * Locks end with the process. Without `wait`, a lock held elsewhere fails with code EAGAIN. Those
 * that wait for SESSION_RUNNING, which is to wait for the session's end, share it.
 */
int session_lock(const struct session *, enum session_lock, bool wait, struct error *);
void session_unlock(const struct session *, enum session_lock);
bool session_is_locked_elsewhere(const struct session *, enum session_lock);
bool session_is_running(const struct session *);
const char *session_state(const struct session *); /* "running", "ended" or "interrupted". */

static inline void session_release(struct session **session)
{
	session_free(*session);
}

#define scoped_session scoped(session_release) struct session
#define scoped_session_list scoped(session_list_free) struct session_list

#endif
