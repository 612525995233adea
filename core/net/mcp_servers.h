/*
 * The MCP servers that the assistants' settings define. The workspace helper makes the list, and
 * the supervisor keeps it. Being listed grants nothing: it only makes a server's calls get
 * verdicts.
 *
 * The list only grows during a run, so an index stays valid, but a pointer does not. It can grow
 * before any exec or connection is decided.
 */
#ifndef CORE_NET_MCP_SERVERS_H
#define CORE_NET_MCP_SERVERS_H

#include "core/util/schema.h"

#define MCP_SERVERS_MAX 1024
#define MCP_SERVER_NAME_MAX 128
/* In a word or a path, this byte stands for any text: a secret, or a variable of unknown value. */
#define MCP_ANY "\x1a"

enum mcp_server_kind { MCP_SERVER_STDIO, MCP_SERVER_HTTP };
extern const char *const mcp_server_kind_names[];

enum mcp_server_origin {
	MCP_FROM_JAIL,	  /* A settings file in the jail's own home directory. */
	MCP_FROM_PROJECT, /* A settings file in the workspace. */
	MCP_FROM_USER,	  /* The user's own settings, or the command line. */
};
extern const char *const mcp_server_origin_names[];

/* clang-format off */
#define MCP_SERVER_FIELDS(F) \
	/* For rules and events. It has no slash. Servers that share a key get KEY@SUFFIX. */ \
	F(TEXT, name) \
	F(TEXT, key)			/* Its name in the settings. */ \
	F(TEXT, identity)		/* A SHA-256 of its command or URL, without secrets. */ \
	F(TEXT, file)			/* The file, option or variable that defines it. */ \
	F(ENUM(mcp_server_origin, mcp_server_origin_names), origin) \
	F(FLAG, is_added)		/* Only the jail's files or commands have it. */ \
	F(ENUM(mcp_server_kind, mcp_server_kind_names), kind) \
	F(TEXTS, words)			/* For stdio: the command and its arguments. */ \
	F(TEXTS, variables)		/* For stdio: each NAME=VALUE that the settings give it. */ \
	F(FLAG, is_cleartext)		/* The rest are for HTTP. */ \
	F(TEXT, host) \
	F(INT, port) \
	F(TEXT, path)			/* Without the query. */
/* clang-format on */

SCHEMA_STRUCT(mcp_server, MCP_SERVER_FIELDS); /* Also struct mcp_server_list. */

/*
 * These return the index of the server that fits best, or -1. A command may be in another directory
 * than the settings say. A server that can be started in several ways has an entry for each.
 */
/* Searches the servers with that `is_added`. The environment tells those of one command apart. */
int mcp_servers_find_process(const struct mcp_server_list *, const struct strlist *argv,
			     const struct strlist *environment, bool is_added);
/*
 * `target` is a request's path, with or without a query. NULL finds any server at that port. An
 * added server counts only at a port that has no other kind.
 */
int mcp_servers_find_url(const struct mcp_server_list *, const char *host, int port,
			 const char *target);

bool mcp_text_matches(const char *pattern, const char *text); /* The pattern may have MCP_ANY. */

/* Appends a copy. Returns false if the list is full. */
bool mcp_servers_add(struct mcp_server_list *, const struct mcp_server *);
void mcp_servers_free(struct mcp_server_list *);

#endif
