/* Turns a session that does not run into one file. Nothing is written there before the end. */
#ifndef CORE_PACK_PACKING_H
#define CORE_PACK_PACKING_H

#include "core/pack/redact.h"
#include "core/store/session.h"

struct packing {
	const struct session *session;
	int made, redacted; /* Directories of what the pack has in place of the session's own files.
			     */
	struct table blobs; /* A path that has each one's content, by its digest. */
	struct pack_redactor redaction;
	size_t changes, ignored;
	struct digest head; /* Once it is written: its journal's last hash. */
};

/* Keeps the session from running, gathers its changes and looks for secrets. Always free it. */
int packing_begin(struct packing *, const struct session *, struct error *);
int packing_redact(struct packing *, struct error *);
/* Replaces `file` in one step. With the path of an SSH key, the pack is signed. */
int packing_write(struct packing *, const char *file, const char *key, struct error *);
void packing_free(struct packing *);

#define scoped_packing scoped(packing_free) struct packing

#endif
