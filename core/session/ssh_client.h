/*
 * The user's side of an ssh connection into the jail. The jail may tamper with its sshd, so the
 * client's own settings have to keep the user's agent, display, ports and keys from it.
 */
#ifndef CORE_SESSION_SSH_CLIENT_H
#define CORE_SESSION_SSH_CLIENT_H

#include <sys/types.h>

#include "core/store/session.h"
#include "core/util/buffer.h"

#define SSH_HOST_PREFIX "fumehood-" /* The session's id follows it. */

/* Appends the session's Host block for ssh_config(5). It makes the host key if there is none. */
int ssh_client_block(struct buffer *, const struct session *, struct error *);
/*
 * If the process is OpenSSH's client, fails unless its settings are safe. A Host block cannot
 * override the command line or earlier lines, and cannot undo a RemoteForward or a SendEnv.
 */
int ssh_client_check(pid_t, const struct session *, struct error *);

#endif
