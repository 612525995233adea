/* Gives the jail the user's known hosts, public keys and ssh settings. No private key is copied. */
#ifndef CORE_SETUP_SSH_FILES_H
#define CORE_SETUP_SSH_FILES_H

#include "core/policy/policy.h"
#include "core/setup/carried.h"

struct ssh_files_spec {
	const struct policy *policy;
	struct carried *carried;
	int root; /* The jail's root directory. */
};

/* What cannot be copied is recorded as left out. Returns whether the jail gets an agent. */
bool ssh_files_populate(const struct ssh_files_spec *);
/* ssh ignores `-i FILE` if the file is missing. This puts the public key there, for a command line.
 */
void ssh_files_serve_command(const struct ssh_files_spec *, const char *command,
			     const char *workspace);
/* Appends a line with the public half of the key at `path`, which may be a private key's. */
bool ssh_files_read_public_key(struct buffer *out, const char *path);
/* Writes a file in the jail, or records that it is left out. */
void ssh_files_write(const struct ssh_files_spec *, const char *path, const struct buffer *);

#endif
