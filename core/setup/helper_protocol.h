/*
 * The messages between fumehood-supervisor and fumehood-workspace.
 *
 * The supervisor sends one request at a time, and the helper ends its answer with HELPER_DONE.
 * Before that, the helper may report progress or make requests of its own about logins, which the
 * supervisor answers with HELPER_DONE too. The follower has a second channel, on which only the
 * follower makes requests, so that the supervisor never waits for a sync.
 */
#ifndef CORE_SETUP_HELPER_PROTOCOL_H
#define CORE_SETUP_HELPER_PROTOCOL_H

#include "core/ipc/launch_message.h"
#include "core/ipc/messages.h"
#include "core/net/broker_protocol.h"
#include "core/net/mcp_servers.h"
#include "core/policy/policy.h"
#include "core/sandbox/plan.h"
#include "core/secrets/known_values.h"
#include "core/setup/file_stamps.h"

#define HELPER_FDS_MAX 2

enum helper_message_type {
	HELPER_NONE,
	/* The supervisor's requests, in the order of a run. */
	HELPER_LAUNCH,	/* Load the profiles and plan the mounts. */
	HELPER_PREPARE, /* Take the snapshot, or sync a resumed session. */
	HELPER_CANCEL,	/* Interrupt PREPARE. It gets no answer. */
	HELPER_READ_VALUES,
	HELPER_POPULATE,     /* Descriptors: the jail's root and workspace. */
	HELPER_WATCH_SETUP,  /* Descriptor: the channel of setup_saver.h, which has the answer. */
	HELPER_SAVE_SETUP,   /* On that channel. */
	HELPER_FOLLOW,	     /* Descriptor: the follower's channel. It gets no answer. */
	HELPER_SAVE_FILES,   /* Sync the persistent files. */
	HELPER_SAVE_LOGINS,  /* Save the login files that have changed. */
	HELPER_FIND_SERVERS, /* Read the settings again for MCP servers. */
	HELPER_FIND_TLS,     /* Before there is a jail: does an MCP server have an https URL? */
	HELPER_FINISH,	     /* Save everything. The jail has ended. */
	HELPER_DISCARD,	     /* Discard a session that was started with --rm. */
	HELPER_ABORT,	     /* Collect snapshots after a failed start. */
	HELPER_ADD_PACKAGES, /* The one request to fumehood-packages. */
	/* The helper's messages while it answers. */
	HELPER_PROGRESS,
	HELPER_UPDATE_TOKENS,  /* Learn the tokens that any session has stored. */
	HELPER_REPLACE_TOKENS, /* Descriptors: the old and the new content. */
	/* The follower's messages. */
	HELPER_EVENT,	/* Record an event. It gets no answer. */
	HELPER_BARRIER, /* Learn new values, and reload the overlay. */
	HELPER_DONE,	/* Either side's answer. */
};

/* clang-format off */
#define HELPER_LAYER_FIELDS(F) \
	F(TEXT, name) \
	F(TEXT, file) \
	F(TEXT, source)				/* In base64, because UTF-16 YAML has NULs. */ \
	F(FLAG, is_default) \
	F(FLAG, untrusted) \
	/* A layer that the helper has made has these two without its YAML. */ \
	F(STRUCTS(credential_source), credentials) \
	F(TEXTS, cleartext)

#define HELPER_PLAN_FIELDS(F) \
	F(STRUCTS(helper_layer), layers) \
	F(TEXT, repository_digest) \
	F(STRUCT(mount_plan), mounts)

#define HELPER_POPULATE_FIELDS(F) \
	F(TEXTS, environment) \
	F(TEXTS, credentials)			/* Their names. */ \
	F(TEXTS, placeholders)			/* One for each of those names. */

/* A message sets only the fields that belong to its type. */
#define HELPER_MESSAGE_FIELDS(F) \
	F(STRUCT(launch), launch) \
	F(TEXT, session)			/* For PREPARE. */ \
	F(FLAG, in_directories)			/* For READ_VALUES. */ \
	F(STRUCT(helper_populate), populate) \
	F(TEXTS, argv)				/* For FIND_SERVERS: of an exec, if any. */ \
	F(TEXT, cwd) \
	F(TEXTS, packages)			/* For ADD_PACKAGES: their sorted names. */ \
	F(STRUCT(ipc_progress), progress) \
	F(TEXT, login_file)			/* For REPLACE_TOKENS: its path in the jail. */ \
	F(STRUCT(ipc_record), event) \
	/* The sender's new secret values. Any request or answer can bring them. */ \
	F(STRUCTS(known_value), values) \
	F(NUMBER, first_value)			/* Its index in the supervisor's list. */ \
	/* The rest are for DONE. */ \
	F(TEXT, error, .optional = true)	/* NULL if the request succeeded. */ \
	F(TEXTS, notices)			/* For the user. They are not escaped. */ \
	F(STRUCT(helper_plan), plan)		/* After LAUNCH. */ \
	F(FLAG, needs_setup)			/* After PREPARE: the set-up commands must run. */ \
	F(TEXT, certificates)			/* After PREPARE: see company_cas.h. */ \
	F(FLAG, has_files)			/* After POPULATE: SAVE_FILES has work to do. */ \
	F(TEXTS, login_files)			/* After POPULATE: their paths in the jail. */ \
	/* After POPULATE and FIND_SERVERS: the new ones, and the files that could define more. */ \
	F(STRUCTS(mcp_server), servers) \
	F(STRUCTS(file_stamp), watched) \
	F(FLAG, has_tls)			/* After FIND_TLS. */ \
	F(FLAG, is_discarded)			/* After DISCARD. */ \
	F(STRUCT(login_file_outcome), outcome)	/* After REPLACE_TOKENS. Descriptor: the content. */
/* clang-format on */

SCHEMA_STRUCT(helper_layer, HELPER_LAYER_FIELDS);
SCHEMA_STRUCT(helper_plan, HELPER_PLAN_FIELDS);
SCHEMA_STRUCT(helper_populate, HELPER_POPULATE_FIELDS);

struct helper_message {
	enum helper_message_type type;
	int fds[HELPER_FDS_MAX];
	size_t fd_count;
	HELPER_MESSAGE_FIELDS(SCHEMA_MEMBER)
};

#define HELPER_MESSAGE(...) (&(struct helper_message){ __VA_ARGS__ })

/* Both block, and return -1 if the other process is gone. Sending borrows the message. */
int helper_send(int channel, const struct helper_message *);
int helper_receive(int channel, struct helper_message *); /* Frees the earlier content first. */
void helper_message_free(struct helper_message *);
#define scoped_helper_message scoped(helper_message_free) struct helper_message

/* Whether a name under `assistant.server_files` is "PROGRAM OPTION", for this command. */
bool helper_is_option_of(const char *name, const char *command);

/* Answers HELPER_LAUNCH. */
int helper_send_plan(int channel, const struct policy *, const struct mount_plan *);
/* Parses the profiles again, and copies the mount plan. Always free the policy and the plan. */
int helper_plan_unpack(const struct helper_plan *, struct policy *, struct mount_plan *,
		       struct error *);

#endif
