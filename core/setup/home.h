/* Fills the jail's home directory with copies of the user's settings, without their secrets. */
#ifndef CORE_SETUP_HOME_H
#define CORE_SETUP_HOME_H

#include "core/git/settings.h"
#include "core/secrets/scanner.h"
#include "core/setup/helper_protocol.h"
#include "core/setup/layout.h"
#include "core/store/session.h"

struct home_spec {
	const struct session *session;
	const struct policy *policy;
	const struct layout *layout;
	struct carried *carried;
	const struct git_settings *git_settings;
	const struct helper_populate *jail; /* Its environment and its credentials' placeholders. */
	int root;			    /* The jail's root directory. */
	struct secret_scanner *scanner;
	bool solo;
};

/*
 * Appends the text of the assistant's settings, as the jail gets them, to `copies`. A file that
 * cannot be copied is recorded as left out.
 */
int home_populate(const struct home_spec *, struct buffer *copies, struct error *);

#endif
