/*
 * Finds the MCP servers in the places that `assistant.server_files` lists, whichever program the
 * session runs. The user's and the workspace's files on the host are read first, so that their
 * servers keep their names. The jail's files are hostile, and are read again whenever they change.
 */
#ifndef CORE_SETUP_SERVER_SEARCH_H
#define CORE_SETUP_SERVER_SEARCH_H

#include "core/setup/server_entry.h"

/* Set the first four fields, and leave the rest zero. It lasts as long as the process. */
struct server_search {
	struct config *config;
	const struct helper_populate *jail;
	struct strlist *notices;
	int root; /* The jail's. */
	int host; /* The host's root. */
	struct mcp_server_list list;
	size_t reported;		/* The supervisor has this many of the list. */
	struct file_stamp_list watched; /* A change to one of these calls for an update. */
	struct strlist directories;	/* Those in the jail that have a project's settings. */
	json_t *stamps;			/* Of the files that have been read, by path. */
	json_t *layered;		/* The latest entry in TOML for each key. */
	json_t *host_layered;		/* The same, without what the jail's files say. */
};

/* `argv` is the user's command line. */
void server_search_start(struct server_search *, const struct strlist *argv);
/* Whether a server on the host's side has an https URL. It needs no jail, and tells no problem. */
bool server_search_finds_tls(struct config *, const struct strlist *argv);
/* Reads what has changed, and what a command that starts in `cwd` would read. Both may be empty. */
void server_search_update(struct server_search *, const struct strlist *argv, const char *cwd);
/* Lends the new servers and the watched files to a reply. */
void server_search_report(struct server_search *, struct helper_message *reply);

#endif
