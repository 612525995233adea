/* The question before a session is deleted, for `discard` and `--rm`. */
#ifndef TUI_CLI_DISCARD_H
#define TUI_CLI_DISCARD_H

#include "core/store/session.h"

char *discard_describe(const struct strlist *losses); /* As one phrase, to free. Not escaped. */
bool discard_ask(const struct session *, const struct strlist *losses); /* On the terminal. */

#endif
