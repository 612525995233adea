/*
 * A pack's .tar.gz file. Its manifest lists the members, with their sizes and hashes, and a
 * signature covers just that. libarchive only handles bytes, and creates no files.
 */
#ifndef CORE_PACK_ARCHIVE_H
#define CORE_PACK_ARCHIVE_H

#include "core/store/blob.h"
#include "core/util/json.h"

#define PACK_FORMAT 1
#define PACK_MANIFEST "manifest.json"
#define PACK_SIGNATURE "manifest.json.sig"
#define PACK_NAMESPACE "fumehood-pack" /* Of the signature. */
#define PACK_POLICY "policy.jsonl"
#define PACK_BLOBS BLOB_DIRECTORY "/"

#define PACK_MANIFEST_BYTES_MAX (64 << 20)
#define PACK_SIGNATURE_BYTES_MAX (64 << 10)
#define PACK_MEMBERS_MAX 250000
#define PACK_BYTES_MAX (8LL << 30)

/* Checks the format, the names and the limits, and adds up the sizes. */
int manifest_check(const json_t *, int64_t *bytes, struct error *);
/* Whether a member is a blob. If so, the digest is filled in from its name. */
bool manifest_names_blob(const char *name, struct digest *);

/* A file in `dir`, or a blob of `dir` if the name starts with PACK_BLOBS. */
struct archive_member {
	int dir;
	const char *name;
};

int archive_save(const char *file, const struct archive_member *, size_t count, struct error *);
/*
 * Extracts the members that the manifest lists into an empty directory, and fails on any other
 * member. A missing or altered member is not a failure: *altered then names the first, to free.
 */
int archive_extract(int fd, int dir, char **altered, struct error *);

#endif
