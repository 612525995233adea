/* Relays a command's stdin, stdout and stderr, without a screen. */
#ifndef TUI_CLI_HEADLESS_H
#define TUI_CLI_HEADLESS_H

#include "core/event/event.h"
#include "core/ipc/messages.h"
#include "core/ipc/wire.h"
#include "core/store/session.h"

/* Asks the user about a prompt. It should return once `signals` is readable. */
typedef void headless_ask_fn(const struct session *, const struct journal_event *prompt,
			     int signals);

/*
 * Fills `last` with the exit or end notice, which the caller frees. Alerts and prompts after the
 * offset `journal_from` are printed on stderr, unless that is -1. `ask` may be NULL.
 */
int headless_relay(struct wire *, const struct session *, off_t journal_from, headless_ask_fn *ask,
		   struct ipc_notice *last, struct error *);

#endif
