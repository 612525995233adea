/* Looks for secrets in what is about to be packed, and can write copies without them. */
#ifndef CORE_PACK_REDACT_H
#define CORE_PACK_REDACT_H

#include "core/secrets/redact.h"
#include "core/util/hash.h"
#include "core/util/json.h"
#include "core/util/table.h"

#define PACK_REDACT_LISTED_MAX 100

struct pack_redactor {
	struct redactor *redactor;
	int out;	      /* The directory for the copies, or -1 to only look. */
	struct strlist found; /* The first few, as "a GitHub token, in event 7". Not escaped. */
	size_t count;
	struct table replaced; /* The digest of each redacted blob's copy, by its own. */
};

/* Blobs come first, so that the logs can name their copies. */
int pack_redact_blob(struct pack_redactor *, int dir, const struct digest *, const char *path,
		     struct error *);
int pack_redact_log(struct pack_redactor *, int dir, const char *name, struct error *);
int pack_redact_recording(struct pack_redactor *, int dir, struct error *);
/* The copy has a new chain, which ends with an event that gives the old one's last hash. */
int pack_redact_journal(struct pack_redactor *, int dir, struct error *);

#endif
