/* The message with which a client starts fumehood-supervisor. It describes one run of a session. */
#ifndef CORE_IPC_LAUNCH_MESSAGE_H
#define CORE_IPC_LAUNCH_MESSAGE_H

#include "core/util/program.h"
#include "core/util/schema.h"

/* The descriptors that fumehood-supervisor starts with. */
#define LAUNCH_CLIENT_FD PROGRAM_FIRST_FD /* The connection to its first client. */
#define LAUNCH_MESSAGE_FD (PROGRAM_FIRST_FD + 1)
#define LAUNCH_FD_COUNT 2

enum ask_mode { ASK_DENY, ASK_ALLOW, ASK_WAIT };

/* Whether to turn off the assistant's own prompts. */
enum solo_choice {
	SOLO_BY_PROFILE,
	SOLO_ON,	/* --solo */
	SOLO_OFF,	/* --no-solo */
	SOLO_AS_BEFORE, /* An earlier run had --solo. This command may have no such prompts. */
};

extern const char *const ask_names[], *const solo_names[]; /* They end with NULL. */

enum setup_mode { SETUP_IF_NEEDED, SETUP_AGAIN, SETUP_SKIP };

extern const char *const setup_mode_names[]; /* Ends with NULL. */

/* clang-format off */
#define LAUNCH_FIELDS(F) \
	F(TEXT, resume, .optional = true)	/* A session's id, or NULL for a new session. */ \
	/* For a try, the command of the session that it came from, which selects the policy. */ \
	F(TEXTS, origin_argv) \
	F(TEXT, workspace) \
	F(TEXT, cwd, .optional = true) \
	F(TEXT, name, .optional = true) \
	F(TEXTS, argv) \
	F(TEXTS, profiles) \
	F(ENUM(ask_mode, ask_names), ask) \
	F(ENUM(setup_mode, setup_mode_names), setup) \
	F(FLAG, terminal)	/* Without one, the session stops when its first client leaves. */ \
	F(INT, columns) \
	F(INT, rows) \
	F(FLAG, remove)		/* --rm: discard the session when the run ends. */ \
	F(ENUM(solo_choice, solo_names), solo)
/* clang-format on */

SCHEMA_STRUCT(launch, LAUNCH_FIELDS);

#endif
