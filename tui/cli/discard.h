/* Asks for confirmation before `discard` or `--rm` deletes a session. */
#ifndef TUI_CLI_DISCARD_H
#define TUI_CLI_DISCARD_H

#include "core/store/session.h"

/* Joins the losses into one unescaped phrase. The caller frees it. */
char *discard_describe(const struct strlist *losses);
bool discard_ask(const struct session *, const struct strlist *losses);

#endif
