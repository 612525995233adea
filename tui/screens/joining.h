/* The screen between two others, while a session starts or is slow to let a client attach. */
#ifndef TUI_SCREENS_JOINING_H
#define TUI_SCREENS_JOINING_H

#include "core/ipc/messages.h"
#include "core/ipc/wire.h"
#include "tui/config/settings.h"

/*
 * Does what client_await_attached does, on a terminal that is open. It drops what the user types
 * meanwhile. If the user gives up, the error's code is ECANCELED.
 */
int joining_run(const struct settings *, struct wire *, struct ipc_notice *attached,
		struct error *);

#endif
