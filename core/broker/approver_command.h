/* Runs the command of a profile's `approver` on the host, and keeps the jail's work out of it. */
#ifndef CORE_BROKER_APPROVER_COMMAND_H
#define CORE_BROKER_APPROVER_COMMAND_H

#include "core/net/broker_protocol.h"

/*
 * Runs it with `input` as its stdin, and succeeds if it exits with status 0 within its limits. It
 * is cut short once `cancel` is readable. Nothing of its process group is left on return. This
 * changes the caller's environment and working directory.
 */
int approver_command_run(struct buffer *output, const struct broker_config *, int input, int cancel,
			 struct error *);

#endif
