/*
 * Runs an installed program on one hostile text. It sees the system's programs and that text, all
 * read-only. It has no network, none of the user's environment, and can start no other process.
 */
#ifndef CORE_SANDBOX_TEXT_TOOL_H
#define CORE_SANDBOX_TEXT_TOOL_H

#include <sys/types.h>

#include "core/util/buffer.h"
#include "core/util/text.h"

#define TEXT_TOOL_OUTPUT_MAX (32 << 20)
#define TEXT_TOOL_NOT_STARTED 126 /* An exit status. */

struct text_tool {
	const char *program;	    /* From text_tool_find. */
	const char *const *options; /* Ends with NULL. The text's path follows them. */
	bool is_python;	       /* It needs the bin and lib directories that it is installed in. */
	const char *workspace; /* Hidden even if it is in a directory of the system. */
};

/* Returns the real path of a program in PATH, to free, or NULL. It is never in the workspace. */
char *text_tool_find(const char *name, const char *workspace);
/*
 * Returns the pid, to wait for. The text is both the standard input, and a file whose name is like
 * `name`. `output` gets the standard output, or the reason why the program could not be started.
 */
pid_t text_tool_start(const struct text_tool *, const char *name, const struct buffer *text,
		      int output, struct error *);

#endif
