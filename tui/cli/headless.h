/* Relays a command's stdin, stdout and stderr, without a screen. */
#ifndef TUI_CLI_HEADLESS_H
#define TUI_CLI_HEADLESS_H

#include "core/ipc/messages.h"
#include "core/ipc/wire.h"
#include "core/store/session.h"

/*
 * Fills `last` with the exit or end notice, which the caller frees. Alerts and prompts after the
 * offset `journal_from` are printed on stderr, unless that is -1.
 */
int headless_relay(struct wire *, const struct session *, off_t journal_from,
		   struct ipc_notice *last, struct error *);

#endif
