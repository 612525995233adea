/* Writes a stopped session to a pack file. The file is only created in the last step. */
#ifndef CORE_PACK_PACKING_H
#define CORE_PACK_PACKING_H

#include "core/pack/redact.h"
#include "core/store/session.h"

struct packing {
	const struct session *session;
	int made; /* The directory of generated members, which override the session's own files. */
	struct table blobs; /* Maps each blob's digest to a path that has this content. */
	struct pack_redactor redaction;
	size_t changes, ignored;
	json_t *saved;	/* The changes, for made_pack_remember. */
	int64_t events; /* In the session's journal. */
	struct digest
		head; /* The journal's last hash. After packing_write, that of the packed one. */
};

/* Locks the session, gathers its changes and scans them for secrets. Always free the packing. */
int packing_begin(struct packing *, const struct session *, struct error *);
int packing_redact(struct packing *, struct error *);
/* Replaces `file` atomically. If `key` is the path of an SSH key, the pack is signed. */
int packing_write(struct packing *, const char *file, const char *key, struct error *);
void packing_free(struct packing *);

#define scoped_packing scoped(packing_free) struct packing

#endif
