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
#include "core/policy/policy.h"
#include "core/sandbox/plan.h"
#include "core/secrets/known_values.h"

#define HELPER_FDS_MAX 2

/* clang-format off */

/* A row is WITH(TYPE, member of the union, payload) or BARE(TYPE). */
#define HELPER_MESSAGES(WITH, BARE) \
	/* The supervisor's requests, in the order of a run. */ \
	WITH(LAUNCH, launch, launch)		/* Load the profiles and plan the mounts. */ \
	WITH(PREPARE, prepare, helper_prepare)	/* Take the snapshot, or sync a resumed session. */ \
	BARE(CANCEL)				/* Interrupt PREPARE. It gets no answer. */ \
	WITH(READ_VALUES, read_values, helper_read_values) \
	WITH(POPULATE, populate, helper_populate) /* Descriptors: the jail's root and workspace. */ \
	BARE(FOLLOW)				/* Descriptor: the follower's channel. No answer. */ \
	BARE(SAVE_FILES)			/* Sync the persistent files. */ \
	BARE(SAVE_LOGINS)			/* Save the login files that have changed. */ \
	BARE(FINISH)				/* Save everything. The jail has ended. */ \
	BARE(DISCARD)				/* Discard a session that was started with --rm. */ \
	BARE(ABORT)				/* Collect snapshots after a failed start. */ \
	/* The helper's messages while it answers. */ \
	WITH(PLAN, plan, helper_plan)		/* This takes the place of DONE for LAUNCH. */ \
	WITH(PROGRESS, progress, ipc_progress) \
	BARE(UPDATE_TOKENS)			/* Learn the tokens that any session has stored. */ \
	WITH(REPLACE_TOKENS, login, helper_login) /* Descriptors: the old and the new content. */ \
	/* The follower's messages. */ \
	WITH(EVENT, event, ipc_record)		/* Record an event. It gets no answer. */ \
	BARE(BARRIER)				/* Learn new values, and reload the overlay. */ \
	/* Either side's. */ \
	WITH(VALUES, values, helper_values)	/* The supervisor's new values. No answer. */ \
	WITH(DONE, done, helper_done)

#define HELPER_LAYER_FIELDS(F) \
	F(TEXT, name) \
	F(TEXT, file) \
	F(TEXT, source)				/* In base64, because UTF-16 YAML has NULs. */ \
	F(FLAG, is_default) \
	F(FLAG, untrusted)

#define HELPER_PLAN_FIELDS(F) \
	F(STRUCTS(helper_layer), layers) \
	F(TEXT, repository_digest) \
	/* These two are the parts of the highest layer that its YAML need not have. */ \
	F(STRUCTS(credential_source), credentials) \
	F(TEXTS, cleartext) \
	F(STRUCT(mount_plan), mounts)

#define HELPER_PREPARE_FIELDS(F) F(TEXT, session)
#define HELPER_READ_VALUES_FIELDS(F) F(FLAG, in_directories)
#define HELPER_LOGIN_FIELDS(F) F(TEXT, path)

#define HELPER_POPULATE_FIELDS(F) \
	F(TEXTS, environment) \
	F(TEXTS, credentials)			/* Their names. */ \
	F(TEXTS, placeholders)			/* One for each of those names. */

#define HELPER_VALUES_FIELDS(F) \
	F(NUMBER, first)			/* The first one's index in the supervisor's list. */ \
	F(STRUCTS(known_value), list)

#define HELPER_DONE_FIELDS(F) \
	F(TEXT, error, .optional = true)	/* NULL if the request succeeded. */ \
	F(TEXTS, notices)			/* For the user. They are not escaped. */ \
	F(STRUCTS(known_value), values)	/* For READ_VALUES: the new ones. */ \
	F(FLAG, has_files)			/* For POPULATE: SAVE_FILES has work to do. */ \
	F(TEXTS, login_files)			/* For POPULATE: their paths in the jail. */ \
	F(FLAG, is_discarded)			/* For DISCARD. */ \
	/* For REPLACE_TOKENS, with the content as a descriptor. See login_file_outcome. */ \
	F(FLAG, changes_vault) \
	F(FLAG, has_unnamed) \
	F(FLAG, is_void)

#define HELPER_PAYLOADS(P) \
	P(helper_layer, HELPER_LAYER_FIELDS) \
	P(helper_plan, HELPER_PLAN_FIELDS) \
	P(helper_prepare, HELPER_PREPARE_FIELDS) \
	P(helper_read_values, HELPER_READ_VALUES_FIELDS) \
	P(helper_login, HELPER_LOGIN_FIELDS) \
	P(helper_populate, HELPER_POPULATE_FIELDS) \
	P(helper_values, HELPER_VALUES_FIELDS) \
	P(helper_done, HELPER_DONE_FIELDS)

#define HELPER_TYPE(TYPE) HELPER_##TYPE,
#define HELPER_TYPE_WITH(TYPE, name, payload) HELPER_##TYPE,
#define HELPER_NO_MEMBER(TYPE)

HELPER_PAYLOADS(IPC_DECLARE)

enum helper_message_type { HELPER_NONE, HELPER_MESSAGES(HELPER_TYPE_WITH, HELPER_TYPE) };

struct helper_message {
	enum helper_message_type type;
	union { HELPER_MESSAGES(IPC_MEMBER, HELPER_NO_MEMBER) };
	int fds[HELPER_FDS_MAX];
	size_t fd_count;
};

/* clang-format on */

#define HELPER_MESSAGE(...) (&(struct helper_message){ __VA_ARGS__ })

/* Both block, and return -1 if the other process is gone. Sending borrows the message. */
int helper_send(int channel, const struct helper_message *);
int helper_receive(int channel, struct helper_message *); /* Frees the earlier content first. */
void helper_message_free(struct helper_message *);
#define scoped_helper_message scoped(helper_message_free) struct helper_message

int helper_send_plan(int channel, const struct policy *, const struct mount_plan *);
/* Parses the profiles again, and copies the mount plan. Always free the policy and the plan. */
int helper_plan_unpack(struct helper_plan *, struct policy *, struct mount_plan *, struct error *);

#endif
