#include "core/pack/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "core/pack/verify.h"
#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/progress.h"
#include "core/util/table.h"

#define CHUNK_BYTES (64 << 10)
/* An altered pack may be a little larger than its manifest says, and is still worth verifying. */
#define SLACK_BYTES (1 << 20)

static bool is_member(const char *name, const json_t *entry)
{
	if (!hash_is_digest(field_text(entry, "sha256")) || field_number(entry, "size") < 0)
		return false;
	return text_starts(name, PACK_BLOBS)
		       ? field_is(entry, "sha256", name + strlen(PACK_BLOBS))
		       : text_index(pack_files, name) >= 0 || pack_is_part_member(name);
}

int manifest_check(const json_t *manifest, int64_t *bytes, struct error *err)
{
	json_t *members = json_object_get(manifest, "members"), *entry;
	const char *name;

	if (field_number(manifest, "format") > PACK_FORMAT)
		return error_set(err, "it was made by a newer fumehood; upgrade to open it");
	if (field_number(manifest, "format") < 1 || !json_object_get(members, JOURNAL_FILE) ||
	    !json_object_get(members, SESSION_DESCRIPTION))
		return error_set(err, PACK_MANIFEST " is damaged");
	if (json_object_size(members) > PACK_MEMBERS_MAX)
		return error_set(err, "a pack holds at most %d files", PACK_MEMBERS_MAX);
	*bytes = 0;
	json_object_foreach(members, name, entry) {
		if (!is_member(name, entry))
			return error_set(err,
					 "it lists %.100s, which is not a valid member of a pack",
					 name);
		if (field_number(entry, "size") > PACK_BYTES_MAX - *bytes)
			return error_set(err, "a pack holds at most %lld GiB",
					 PACK_BYTES_MAX >> 30);
		*bytes += field_number(entry, "size");
	}
	return 0;
}

bool manifest_names_blob(const char *name, struct digest *digest)
{
	if (!text_starts(name, PACK_BLOBS) || !hash_is_digest(name + strlen(PACK_BLOBS)))
		return false;
	memcpy(digest->hex, name + strlen(PACK_BLOBS), sizeof(digest->hex));
	return true;
}

struct extraction {
	struct archive *archive;
	int dir;
	json_t *manifest;
	struct table seen; /* Members by name. The value is NULL if the hash differs. */
	int64_t bytes, done;
};

static const char *problem_of(struct archive *archive)
{
	const char *text = archive_error_string(archive);

	return text ? text : "it is damaged";
}

static int open_member(const struct archive_member *member, struct error *err)
{
	struct digest digest;
	int fd;

	if (manifest_names_blob(member->name, &digest))
		return blob_open(member->dir, &digest, err);
	fd = file_open_regular(member->dir, member->name);
	return fd < 0 ? error_errno(err, "read %s", member->name) : fd;
}

static int add_member(struct archive *archive, const struct archive_member *member,
		      struct error *err)
{
	scoped_fd int fd = open_member(member, err);
	struct archive_entry *entry;
	char chunk[CHUNK_BYTES];
	struct stat status;
	ssize_t got = 0;
	bool written;

	if (fd < 0)
		return -1;
	if (fstat(fd, &status) < 0 || !(entry = archive_entry_new()))
		return error_errno(err, "read %s", member->name);
	archive_entry_set_pathname(entry, member->name);
	archive_entry_set_mode(entry, S_IFREG | 0600);
	archive_entry_set_size(entry, status.st_size);
	archive_entry_set_mtime(entry, clock_now() / NS_PER_SECOND, 0);
	written = archive_write_header(archive, entry) == ARCHIVE_OK;
	archive_entry_free(entry);
	while (written && (got = read(fd, chunk, sizeof(chunk))) > 0) {
		written = archive_write_data(archive, chunk, (size_t)got) == got;
		progress_report("packing, MiB", (uint64_t)archive_filter_bytes(archive, 0) >> 20,
				0);
	}
	if (got < 0)
		return error_errno(err, "read %s", member->name);
	errno = archive_errno(archive);
	return written ? 0 : error_errno(err, "add %s", member->name);
}

static int fill(struct archive *archive, int fd, const struct archive_member *members, size_t count,
		struct error *err)
{
	if (archive_write_set_format_pax_restricted(archive) != ARCHIVE_OK ||
	    archive_write_add_filter_gzip(archive) != ARCHIVE_OK ||
	    archive_write_set_filter_option(archive, "gzip", "compression-level", "3") !=
		    ARCHIVE_OK ||
	    archive_write_open_fd(archive, fd) != ARCHIVE_OK)
		return error_set(err, "%s", problem_of(archive));
	for (size_t i = 0; i < count; i++)
		if (add_member(archive, &members[i], err) < 0)
			return -1;
	if (archive_write_close(archive) == ARCHIVE_OK)
		return 0;
	errno = archive_errno(archive);
	return error_errno(err, "finish it");
}

int archive_save(const char *file, const struct archive_member *members, size_t count,
		 struct error *err)
{
	scoped_free char *temporary = xasprintf("%s.%d.new", file, getpid());
	scoped_fd int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	struct archive *archive;
	int result;

	if (fd < 0 || !(archive = archive_write_new()))
		return error_errno(err, "write %s", file);
	result = fill(archive, fd, members, count, err);
	archive_write_free(archive);
	if (result == 0 && (fsync(fd) < 0 || rename(temporary, file) < 0))
		result = error_errno(err, "save it");
	if (result == 0)
		return 0;
	unlink(temporary);
	return error_wrap(err, "write %s", file);
}

static int copy_out(struct extraction *self, const char *name, int64_t limit, struct digest *digest,
		    struct error *err)
{
	scoped_fd int parent = file_make_parent(self->dir, name, 0700);
	scoped_fd int fd =
		parent < 0 ? -1
			   : file_open_beneath(self->dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
	struct hasher *hasher = hasher_new();
	char chunk[CHUNK_BYTES];
	ssize_t got = 0;
	bool written = fd >= 0;

	for (int64_t left = limit;
	     written && left &&
	     (got = archive_read_data(self->archive, chunk, (size_t)MIN(left, CHUNK_BYTES))) > 0;
	     left -= got) {
		written = file_write_all(fd, chunk, (size_t)got) == 0;
		hasher_add(hasher, chunk, (size_t)got);
		self->done += got;
		progress_report("unpacking, MiB", (uint64_t)self->done >> 20,
				(uint64_t)self->bytes >> 20);
	}
	*digest = hasher_finish(hasher);
	if (got < 0)
		return error_set(err, "%s cannot be read from it: %s", name,
				 problem_of(self->archive));
	return written && close(take_fd(&fd)) == 0 ? 0 : error_errno(err, "unpack %s", name);
}

static int take_manifest(struct extraction *self, const char *name, struct error *err)
{
	struct statvfs disk;
	struct digest unused;

	if (!text_equal(name, PACK_MANIFEST))
		return error_set(err, "it is not a pack: it does not begin with " PACK_MANIFEST);
	if (copy_out(self, name, PACK_MANIFEST_BYTES_MAX, &unused, err) < 0 ||
	    !(self->manifest = json_read(self->dir, name, err)) ||
	    manifest_check(self->manifest, &self->bytes, err) < 0)
		return -1;
	if (fstatvfs(self->dir, &disk) == 0 &&
	    (uint64_t)self->bytes > disk.f_bavail * disk.f_frsize)
		return error_set(err,
				 "it needs %jd MiB, more than the state directory's disk has free",
				 (intmax_t)self->bytes >> 20);
	self->done = 0;
	return mkdirat(self->dir, PACK_BLOBS, 0700) < 0 ? error_errno(err, "unpack it") : 0;
}

static int take_member(struct extraction *self, struct archive_entry *entry, struct error *err)
{
	const char *given = archive_entry_pathname(entry), *name = given ? given : "";
	const json_t *listed = json_object_get(json_object_get(self->manifest, "members"), name);
	bool is_signature = text_equal(name, PACK_SIGNATURE);
	int64_t limit = !self->manifest ? PACK_MANIFEST_BYTES_MAX
			: is_signature	? PACK_SIGNATURE_BYTES_MAX
					: self->bytes + SLACK_BYTES - self->done;
	struct digest digest;

	if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
		return error_set(err, "its member %.100s is not a regular file", name);
	if (archive_entry_size(entry) > limit)
		return error_set(err, "its member %.100s is too large", name);
	if (!self->manifest)
		return take_manifest(self, name, err);
	if (!listed && !is_signature)
		return error_set(err, "it has %.100s, which its manifest does not list", name);
	if (table_has(&self->seen, name))
		return error_set(err, "it has %s twice", name);
	if (copy_out(self, name, archive_entry_size(entry), &digest, err) < 0)
		return -1;
	table_put(&self->seen, name, field_is(listed, "sha256", digest.hex) ? self : NULL);
	return 0;
}

static int extract(struct extraction *self, int fd, struct error *err)
{
	struct archive_entry *entry;
	int result;

	/* Any result other than ARCHIVE_OK means that libarchive would run an external gzip. */
	if (archive_read_support_filter_gzip(self->archive) != ARCHIVE_OK ||
	    archive_read_support_format_tar(self->archive) != ARCHIVE_OK ||
	    archive_read_open_fd(self->archive, fd, CHUNK_BYTES) != ARCHIVE_OK)
		return error_set(err, "it is not a pack: %s", problem_of(self->archive));
	if (archive_filter_count(self->archive) > 2)
		return error_set(err, "it is not a pack: it is compressed more than once");
	while ((result = archive_read_next_header(self->archive, &entry)) == ARCHIVE_OK)
		if (take_member(self, entry, err) < 0)
			return -1;
	if (result != ARCHIVE_EOF)
		return error_set(err, "it is damaged or cut off: %s", problem_of(self->archive));
	return self->manifest ? 0 : error_set(err, "it is not a pack: it is empty");
}

int archive_extract(int fd, int dir, char **altered, struct error *err)
{
	struct extraction self = { .archive = archive_read_new(), .dir = dir };
	int result = self.archive ? extract(&self, fd, err) : error_errno(err, "unpack it");
	const char *name;
	json_t *entry;

	json_object_foreach(json_object_get(self.manifest, "members"), name, entry) {
		if (result == 0 && !*altered && !table_get(&self.seen, name))
			*altered = xstrdup(name);
	}
	archive_read_free(self.archive);
	json_decref(self.manifest);
	table_free(&self.seen, NULL);
	return result;
}
