/* Relays a command's three streams, without a screen. */
#ifndef TUI_CLI_HEADLESS_H
#define TUI_CLI_HEADLESS_H

#include "core/session/wire.h"
#include "core/store/session.h"

/*
 * Returns the notice of the command's end, or NULL. Alerts and waiting prompts that the journal
 * gains past `journal_from` are told on stderr, unless that is -1.
 */
json_t *headless_relay(struct wire *, const struct session *, off_t journal_from, struct error *);

#endif
