/* Scans the members of a pack for secrets, and can write redacted copies of them. */
#ifndef CORE_PACK_REDACT_H
#define CORE_PACK_REDACT_H

#include "core/secrets/redact.h"
#include "core/util/hash.h"
#include "core/util/json.h"
#include "core/util/table.h"

#define PACK_REDACT_LISTED_MAX 100

struct pack_redactor {
	struct redactor *redactor;
	int out;	      /* The directory for the copies, or -1 to scan only. */
	struct strlist found; /* The first few, as "a GitHub token, in event 7". Not escaped. */
	size_t count;
	struct table replaced; /* Maps the digest of each redacted blob to that of its copy. */
};

/* Redact the blobs first, so that the logs can refer to their copies. */
int pack_redact_blob(struct pack_redactor *, int dir, const struct digest *, const char *path,
		     struct error *);
int pack_redact_log(struct pack_redactor *, int dir, const char *name, struct error *);
int pack_redact_recording(struct pack_redactor *, int dir, struct error *);
/* The copy gets a new hash chain, whose last event records the `original` last hash. */
int pack_redact_journal(struct pack_redactor *, int dir, const struct digest *original,
			struct error *);

#endif
