/*
 * The secrets of a run, as the workspace helper knows them. The helper reads values from the host's
 * files, and the supervisor sends it the rest: credentials, decoys and the tokens of logins.
 */
#ifndef CORE_SETUP_RUN_SECRETS_H
#define CORE_SETUP_RUN_SECRETS_H

#include "core/setup/helper_protocol.h"
#include "core/workspace/secret_sources.h"

struct run_secrets {
	int channel; /* To the supervisor. */
	const struct policy *policy;
	struct gateway_keys keys; /* For the logins that the profiles describe. */
	struct secret_sources_reader sources;
	struct known_values values;
	struct redactor *redactor;
	size_t shared_count; /* The helper has this many of the supervisor's values. */
	bool has_fingerprints;
};

/* Borrows the policy and the session. The struct must be zero, apart from its channel. */
int run_secrets_open(struct run_secrets *, const struct policy *, const struct session *,
		     struct error *);

/* Waits for the supervisor's next message, as helper_receive does, and learns its values. */
int run_secrets_receive(struct run_secrets *, struct helper_message *);
/* Reads the host's files. Even after a failure, `found` borrows the values that are new. */
int run_secrets_read(struct run_secrets *, bool in_directories, struct known_value_list *found,
		     struct error *);

/* The login that keeps its tokens at this path in the jail, or NULL. */
const struct login_source *run_secrets_find_login(const struct run_secrets *, const char *path);
/* Learns the tokens that any session has stored. */
int run_secrets_update_tokens(struct run_secrets *, struct error *);
/*
 * Has the broker store the tokens in `content`, which is to replace `before` as the login file at
 * `path`, and put placeholders there. On return, the supervisor and the gateway know the tokens.
 */
int run_secrets_replace_tokens(struct run_secrets *, const char *path, const struct buffer *before,
			       struct buffer *content, struct login_file_outcome *, struct error *);

#endif
