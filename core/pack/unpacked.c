#include "core/pack/unpacked.h"

#include <stdio.h>

#include "core/git/state.h"
#include "core/pack/archive.h"
#include "core/store/blob.h"
#include "core/store/directories.h"
#include "core/util/file.h"

/* A pack that is unpacked into a temporary directory, which is deleted when this is closed. */
struct temp_pack {
	int packs, dir;
	char name[32];
};

static void temp_pack_close(struct temp_pack *temp)
{
	struct error ignored;

	if (*temp->name)
		file_remove_tree(temp->packs, temp->name, &ignored);
	close_fd(&temp->dir);
	close_fd(&temp->packs);
}

static int open_file(const char *file, struct error *err)
{
	scoped_fd int fd = open(file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "open the pack %s", file);
	return S_ISREG(status.st_mode)
		       ? take_fd(&fd)
		       : error_set(err,
				   "%s is not a regular file; -s takes an id, a name or a pack",
				   file);
}

static int unpack(struct temp_pack *temp, int fd, const char *file, struct verification *found,
		  struct error *err)
{
	scoped_free char *altered = NULL;

	strcpy(temp->name, UNPACKED_TEMP_PREFIX);
	hash_random(temp->name + strlen(UNPACKED_TEMP_PREFIX), 16);
	temp->dir = file_make_dirs(temp->packs, temp->name, 0700);
	if (temp->dir < 0 || mkdirat(temp->dir, SESSION_UPPER, 0700) < 0)
		return error_errno(err, "make a directory for %s", file);
	if (archive_extract(fd, temp->dir, &altered, err) < 0 ||
	    verify_unpacked(found, temp->dir, altered, err) < 0)
		return error_wrap(err, "%s", file);
	return 0;
}

int verify_pack_file(struct verification *found, const char *file, struct error *err)
{
	scoped_fd int fd = open_file(file, err);
	scoped(temp_pack_close) struct temp_pack temp = { .packs = -1, .dir = -1 };

	return fd < 0 || (temp.packs = directory_open_state(SESSION_PACKS, err)) < 0
		       ? -1
		       : unpack(&temp, fd, file, found, err);
}

static bool is_clone(int pack, const char *directory)
{
	struct error unused;
	scoped_json *manifest = json_read(pack, PACK_MANIFEST, &unused);
	scoped_free char *commit = field_bytes_or_empty(manifest, "commit");
	scoped_repo clone = repo_on_host(directory, "");

	/* The command only reads, and a reviewer's machine may lack user namespaces. */
	clone.is_writable = true;
	return repo_has_object(&clone, commit, &unused) > 0;
}

int unpacked_open(struct session **out, const char *file, const char *nearby, bool chosen,
		  struct error *err)
{
	scoped_fd int fd = open_file(file, err);
	scoped(temp_pack_close) struct temp_pack temp = { .packs = -1, .dir = -1 };
	scoped_verification found = { 0 };
	struct digest digest;
	off_t size;
	bool is_new;

	if (fd < 0 || (temp.packs = directory_open_state(SESSION_PACKS, err)) < 0)
		return -1;
	if (blob_stream(fd, -1, &digest, &size) < 0)
		return error_errno(err, "read %s", file);
	is_new = utimensat(temp.packs, digest.hex, NULL, 0) < 0;
	if (!is_new &&
	    (temp.dir = file_open_beneath(temp.packs, digest.hex, O_PATH | O_DIRECTORY, 0)) < 0)
		return error_errno(err, "open the unpacked copy %s", digest.hex);
	/* The signature is checked again, because ssh-keygen may have been missing the first time.
	 */
	if ((is_new ? unpack(&temp, fd, file, &found, err)
		    : verify_signature(&found, temp.dir, err)) < 0)
		return -1;
	if (found.problem) {
		scoped_free char *summary = verification_summary(&found);

		return error_set(err, "%s is not opened, since it %s", file, summary);
	}
	/* Another command may have unpacked it meanwhile. */
	if (is_new && renameat(temp.packs, temp.name, temp.packs, digest.hex) < 0 &&
	    errno != ENOTEMPTY)
		return error_errno(err, "keep the unpacked copy of %s", file);
	nearby = nearby && (chosen || is_clone(temp.dir, nearby)) ? nearby : NULL;
	return session_open_unpacked(out, digest.hex, nearby, err);
}
