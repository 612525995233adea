/* Creates, finds, locks and removes the directories of sessions. */
#ifndef CORE_STORE_SESSION_H
#define CORE_STORE_SESSION_H

#include <stdint.h>

#include "core/store/identity.h"
#include "core/util/json.h"
#include "core/util/text.h"

#define SESSION_FORMAT 2
#define SESSION_ID_LENGTH 8
#define SESSION_UPPER "upper" /* The workspace's upper layer. */
#define SESSION_HOME "home"   /* The jail's private HOME. */
/* The jail's parent directory of the workspace, unless that is HOME. */
#define SESSION_BESIDE "beside"
#define SESSION_KEPT "kept" /* A fork's own copies of the directories that hold conversations. */
#define SESSION_TIGHTENED "tightened" /* The restrictions that the next run starts with. */
#define SESSION_FORKING "forking" /* An empty file. The session is a fork that is not complete. */
#define SESSION_DECOY_SEED "decoy.seed"
#define SESSION_DESCRIPTION "session.json"
#define SESSION_ALL "sessions" /* In the state directory. */
/* In the state directory. It has an empty file for each session that runs, or was interrupted. */
#define SESSION_STARTED "started"
#define SESSION_PACKS "packs" /* In the state directory. */

struct session {
	char id[SESSION_ID_LENGTH + 1];
	char *path;
	int dir, locks;
	char *name; /* Or NULL. */
	char *workspace;
	struct identity identity; /* Of the workspace. */
	bool is_damaged;	  /* Its description cannot be read, and `workspace` is empty. */
	bool is_temporary;	  /* It is never listed, and only its whole id selects it. */
	int64_t created;
	struct strlist argv, profiles; /* Of the latest run. */
	bool is_solo;		       /* A run was started with --solo. */
	bool ended;		       /* Whether the latest run ended cleanly. */
	int status;		       /* Its exit status. */

	/* A pack is unpacked into a directory of its own, and its workspace is a clone, if any. */
	char *pack; /* The SHA-256 of its file, or NULL for a session that was run here. */
	bool lacks_workspace; /* `workspace` is then only a name, from another machine. */
	/* Holds the export records and their bases. It is `dir`, except for a pack's clone. */
	int exports;
	char *key; /* The argument with which session_open opens it again. */

	/* The further directories, which parts.h describes. */
	struct session **parts;
	size_t part_count;
	const struct session *parent; /* NULL unless this is a part. */
	size_t index;		      /* For session_directory. */
	char *prefix;		      /* A part's path from the workspace, such as "../lib". */
};

struct session_list {
	struct session **items; /* Newest first. Use session_open to get their descriptors. */
	size_t count;
	struct strlist unreadable; /* A message for each session that could not be read. */
};

enum session_lock {
	SESSION_RUNNING,     /* Held by the supervisor, from session_create on. */
	SESSION_JOURNAL,     /* Held by whoever appends to the journal. */
	SESSION_CHECKPOINTS, /* Held while a checkpoint is added. */
	/* Held by the supervisor until its overlays are unmounted, just after the session ends. */
	SESSION_MOUNTS,
	SESSION_OWNER,	 /* Held by the client that will remove a temporary session. */
	SESSION_UPGRADE, /* Held while a session of format 1 is migrated. */
};

/* The new session is not listed until it is saved. name may be NULL. */
int session_create(struct session **out, const char *workspace, const char *name, struct error *);
/* Opens a session that another process has created and not yet saved. */
int session_open_unsaved(struct session **out, const char *id, const char *workspace,
			 struct error *);
int session_rename(struct session *, const char *name, struct error *); /* Save it afterwards. */
int session_save(const struct session *, struct error *);
int session_open(struct session **out, const char *key, struct error *); /* An id is a key. */
/* Opens an unpacked pack in the state directory. `clone` may be NULL. */
int session_open_unpacked(struct session **out, const char *pack, const char *clone,
			  struct error *);
/* Opens a session whose description is damaged or missing. Returns false for any other session. */
bool session_open_damaged(struct session **out, const char *id);
json_t *session_to_json(const struct session *);
/* Refuses while it runs. Fails with code ENOENT if another process has removed it. */
int session_remove(struct session *, struct error *);
/* Deletes this entry of a directory if it was left by an interrupted session_remove. */
int session_finish_removal(int parent, const char *name, struct error *);
/*
 * Finding the snapshots that no session uses means reading every session. So a flag is set before
 * any step that may leave one, and commands search only while it is set.
 */
void session_set_sweep_due(bool);
bool session_is_sweep_due(void);
void session_free(struct session *); /* Drops its locks. Accepts NULL. */

bool session_is_id(const char *text);
/* Waits until no session_create is between making a directory and locking it. Sets errno. */
int session_await_creations(int sessions_dir);

/* Whether it is a session of the directory that has this path and this identity. */
bool session_belongs_to(const struct session *, const char *workspace, const struct identity *);
/* Fails if the workspace is no longer at its path, or another directory has replaced it. */
int session_check_workspace(const struct session *, struct error *);
/* Updates the export records of packs after a clone has moved to another path. */
int session_move_clones(const char *from, const char *to, struct error *);

/* The most recently used session is the default. Until this is called, its creation time counts. */
void session_set_used(const struct session *, int64_t time);

/*
 * A session cannot be found or joined until it has started. Its supervisor holds this descriptor,
 * or -1, until then, and session_await_starts waits until no supervisor of the workspace does.
 */
int session_mark_start(const char *workspace);
void session_await_starts(const char *workspace);

int session_list(struct session_list *, struct error *);
/* Reads only the sessions in SESSION_STARTED, and keeps those that run. */
int session_list_running(struct session_list *, struct error *);
struct session *session_describe(const char *id);	/* As session_list has it, or NULL. */
void session_set_started(const struct session *, bool); /* Updates SESSION_STARTED. */
void session_list_free(struct session_list *);
/*
 * Finds a session by id, start of an id or name; for a NULL selector, the workspace's that was last
 * used. With `changing`, it refuses to choose while several run there.
 */
int session_find(struct session **out, const char *selector, const char *workspace, bool changing,
		 struct error *);

/*
 * Locks are released when the process exits. Without `wait`, a lock held elsewhere fails with code
 * EAGAIN. Waiting for SESSION_RUNNING waits for the session's end, and takes a shared lock.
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
