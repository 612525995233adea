/*
 * The command that runs OpenSSH's sshd in the jail, for one connection on its stdin and stdout.
 *
 * Only the user can reach that connection, through the control socket, so sshd asks for no key or
 * password. The client can then turn every method off, and offers the jail none of its identities.
 */
#ifndef CORE_SANDBOX_SSHD_H
#define CORE_SANDBOX_SSHD_H

#include "core/store/session.h"

#define SSHD_DIRECTORY "ssh" /* In the session's directory. */
#define SSHD_HOST_KEY "host_key"
#define SSHD_ON_HOST (-1)

/*
 * The end of the jail's /etc/profile. ssh starts a login shell in HOME, and many systems reset PATH
 * for one.
 */
#define SSHD_LOGIN_SCRIPT                                                                          \
	"\n[ -z \"${FUMEHOOD_SSH_PATH-}\" ] || PATH=$FUMEHOOD_SSH_PATH\n"                          \
	"[ -z \"${FUMEHOOD_SSH_START-}\" ] || [ -z \"${SSH_TTY-}\" ] || cd "                       \
	"\"$FUMEHOOD_SSH_START\"\n"                                                                \
	"unset FUMEHOOD_SSH_START\n"

/*
 * Looks in the search path, which may be NULL, and then in the sbin directories. Unless `root` is
 * SSHD_ON_HOST, it is the jail's, and the program must be read-only there. Returns its real path,
 * to free, or NULL.
 */
char *sshd_find(int root, const char *search_path, struct error *);
/* Fills in the arguments and the private files. Its sessions get the environment. */
int sshd_prepare(struct strlist *argv, struct strlist *files, const struct session *, int root,
		 const struct strlist *environment, struct error *);

#endif
