/* The user's ~/.ssh/config, as a list of its lines and of those that it includes. */
#ifndef CORE_NET_SSH_CONFIG_H
#define CORE_NET_SSH_CONFIG_H

#include "core/util/text.h"

#define SSH_FILE_BYTES_MAX (16 << 20)
#define SSH_INCLUDE_DEPTH_MAX 16
#define SSH_AGENT_STEP "run 'eval $(ssh-agent); ssh-add' before you start or resume the session"

/* An Include has one setting for each file, whose lines follow it with the next depth. */
struct ssh_setting {
	char *file;
	int depth;
	char *keyword, *value; /* The value is as it was written. */
	struct strlist words;  /* The same without quotes and comments. It is never empty. */
};

struct ssh_config {
	const char *home;
	struct ssh_setting *items;
	size_t count;
};

/* As for ssh, a file that cannot be read is empty. The config borrows `home`. */
void ssh_config_load(struct ssh_config *, const char *home);
void ssh_config_free(struct ssh_config *);
#define scoped_ssh_config scoped(ssh_config_free) struct ssh_config

bool ssh_setting_is(const struct ssh_setting *, const char *keyword);
/* Expands ~, %d and ${NAME}. Returns a glob, to free, with * for what depends on the server. */
char *ssh_config_expand(const struct ssh_config *, const char *path);
void ssh_config_list_files(const char *glob, struct strlist *paths); /* Adds the regular ones. */
/* Adds the user's known_hosts files that exist. */
void ssh_config_list_known_hosts(const struct ssh_config *, struct strlist *paths);
bool ssh_config_has_keys(const char *home); /* Whether ~/.ssh has key files. */
/* Adds the sockets that exist, of those that IdentityAgent and SSH_AUTH_SOCK name. */
void ssh_config_list_agents(const struct ssh_config *, struct strlist *paths);

#endif
