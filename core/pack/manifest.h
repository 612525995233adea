/* A pack's list of its members, with their sizes and hashes. A signature covers just this. */
#ifndef CORE_PACK_MANIFEST_H
#define CORE_PACK_MANIFEST_H

#include "core/store/blob.h"
#include "core/util/json.h"

#define PACK_FORMAT 1
#define PACK_MANIFEST "manifest.json"
#define PACK_SIGNATURE "manifest.json.sig"
#define PACK_POLICY "policy.jsonl"
#define PACK_BLOBS BLOB_DIRECTORY "/"

#define PACK_MANIFEST_BYTES_MAX (64 << 20)
#define PACK_SIGNATURE_BYTES_MAX (64 << 10)
#define PACK_MEMBERS_MAX 250000
#define PACK_BYTES_MAX (8LL << 30)

/* The NULL-terminated names of all members except blobs, the manifest and the signature. */
extern const char *const pack_files[];

/* Checks the format, the names and the limits, and adds up the sizes. */
int manifest_check(const json_t *, int64_t *bytes, struct error *);
/* Whether a member is a blob. If so, the digest is filled in from its name. */
bool manifest_names_blob(const char *name, struct digest *);

#endif
