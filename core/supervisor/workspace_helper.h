/*
 * The supervisor's connection to fumehood-workspace (see helper_protocol.h). Each call waits for
 * the helper's answer. The helper never syncs during a run, so those waits are short: its child,
 * the follower, does that and reports through the hooks.
 */
#ifndef CORE_SUPERVISOR_WORKSPACE_HELPER_H
#define CORE_SUPERVISOR_WORKSPACE_HELPER_H

#include "core/net/mcp_servers.h"
#include "core/setup/helper_protocol.h"
#include "core/supervisor/recorder.h"

struct event_base;
struct logins;
struct workspace_helper;

struct workspace_hooks {
	/*
	 * The follower has an event for the journal. Or, with NULL, it is about to write or has
	 * finished a sync, and waits for this to return.
	 */
	void (*synced)(void *context, const struct journal_event *);
	/*
	 * The helper died during the run. New secrets would go unredacted, so the run has to end.
	 */
	void (*died)(void *context, const struct error *);
	void *context;
};

/* These start a run, in this order. The first sets *out even if it fails. Notices are recorded. */
int workspace_helper_start(struct workspace_helper **out, const struct launch *, struct recorder *,
			   struct workspace_hooks, struct error *);
int workspace_helper_await_plan(struct workspace_helper *, struct error *);
/*
 * Waits for the snapshot or the sync, and meanwhile fills in the policy and the plan. The socket
 * `client` gets progress notices, and interrupts the work by hanging up.
 */
int workspace_helper_prepare(struct workspace_helper *, const char *session_id, int client,
			     struct policy *, struct mount_plan *, struct error *);
/*
 * Appends the secret values that the host's files have gained. From the first call on, the helper
 * is also told of each value that anyone else adds to this list, which must stay the same.
 */
int workspace_helper_read_values(struct workspace_helper *, struct known_values *,
				 bool in_directories, struct error *);
/* Fills the jail's home directory. `root` and `view` are the jail's root and workspace. */
int workspace_helper_populate(struct workspace_helper *, const struct helper_populate *,
			      struct logins *, int root, int view, struct error *);
bool workspace_helper_needs_setup(const struct workspace_helper *); /* Once it has prepared. */
/* Those that the user's tools add to the system's, as PEM, once it has prepared. */
const char *workspace_helper_certificates(const struct workspace_helper *);
int workspace_helper_watch_setup(struct workspace_helper *, int channel, struct error *);
/* Starts the follower, and saves the persistent files once a second. The session must be saved. */
int workspace_helper_follow(struct workspace_helper *, struct event_base *, struct error *);

/* Sends a progress notice to the first client's socket. Returns false if the client is gone. */
bool workspace_helper_forward_progress(int client, const struct ipc_progress *);
pid_t workspace_helper_pid(const struct workspace_helper *);
void workspace_helper_save_files(struct workspace_helper *);
/*
 * Call this before the jail's next action or output is handled, so that the tokens in a login file
 * that it has just saved are known. It costs one stat for each login file if none has changed.
 */
void workspace_helper_check_logins(struct workspace_helper *);
/*
 * Call this before an exec or a connection is decided, so that the MCP servers in the jail's
 * settings are known. It costs a few stats if nothing has changed. The action may be NULL.
 */
void workspace_helper_check_servers(struct workspace_helper *, const struct action *);
bool workspace_helper_finds_tls_server(struct workspace_helper *); /* Call it before populating. */
/* The list stays at this address for the whole run, and is filled once the helper has populated. */
const struct mcp_server_list *workspace_helper_mcp_servers(const struct workspace_helper *);

/* These end a run, in this order. */
void workspace_helper_unfollow(struct workspace_helper *); /* A sync that is writing finishes. */
void workspace_helper_finish(struct workspace_helper *);   /* Saves the persistent files. */
/* For --rm. Returns whether the session is gone. */
bool workspace_helper_discard(struct workspace_helper *);
/* After a failed start, removes the snapshot that no session uses. Accepts NULL. */
void workspace_helper_abort(struct workspace_helper *);

#endif
