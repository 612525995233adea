/* `apply --branch`. */
#ifndef TUI_CLI_APPLY_BRANCH_H
#define TUI_CLI_APPLY_BRANCH_H

#include "core/store/session.h"

/* `released` has the exact paths that may come although they are held. `from` may be NULL. */
int apply_branch(const struct session *, const char *name, const char *from,
		 const struct strlist *released, struct error *);

#endif
