#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "core/store/blob.h"
#include "core/store/chunks.h"
#include "core/workspace/tree.h"
#include "tests/unit/unit.h"

static void assert_holds(int dir, const struct digest *digest, const char *data, size_t length)
{
	scoped_buffer found = { 0 };
	struct error err;
	scoped_fd int fd = blob_open(dir, digest, &err);

	assert_true(blob_exists(dir, digest));
	assert_string_equal(digest->hex, hash_bytes(data, length).hex);
	assert_int_equal(file_read_all(fd, &found, length), 0);
	assert_int_equal(found.length, length);
	assert_memory_equal(buffer_text(&found), data, length);
}

static char *random_bytes(size_t length, uint64_t seed)
{
	char *data = xcalloc(length, 1);

	for (size_t i = 0; i < length; i++) {
		seed = seed * 6364136223846793005U + 1442695040888963407U;
		data[i] = (char)(seed >> 56);
	}
	return data;
}

static struct digest store(int dir, const char *data, size_t length)
{
	struct digest digest;
	struct error err;

	assert_int_equal(blob_store(dir, data, length, &digest, &err), 0);
	return digest;
}

static off_t bytes_stored(int dir)
{
	scoped_fd int blobs = file_open_beneath(dir, BLOB_DIRECTORY, O_PATH, 0);
	scoped_strlist names = { 0 };
	struct stat status;
	off_t total = 0;

	assert_int_equal(file_list(blobs, "", &names), 0);
	for (size_t i = 0; i < names.count; i++) {
		assert_int_equal(file_stat_beneath(blobs, names.items[i], &status), 0);
		total += status.st_size;
	}
	return total;
}

TEST(a_file_of_any_size_is_stored_whole)
{
	static const size_t sizes[] = { 0, 1, 16384, 16385, 262143, 262144, 262145, 600000 };
	scoped_fd int dir = scratch_directory();
	scoped_free char *data = random_bytes(600000, 1);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		scoped_fd int fd = openat(dir, "source", O_RDWR | O_CREAT | O_TRUNC, 0600);
		struct digest digest;
		struct error err;
		off_t size = -1;

		assert_int_equal(file_write_all(fd, data, sizes[i]), 0);
		assert_int_equal(blob_store_fd(dir, fd, &digest, &size, &err), 0);
		assert_int_equal(size, sizes[i]);
		assert_holds(dir, &digest, data, sizes[i]);
	}
}

TEST(a_blob_that_was_cut_short_is_missing_until_it_is_stored_again)
{
	scoped_fd int dir = scratch_directory();
	scoped_free char *path = NULL;
	struct digest digest;
	struct error err;

	assert_int_equal(blob_store(dir, "whole", 5, &digest, &err), 0);
	path = path_join(BLOB_DIRECTORY, digest.hex);
	assert_int_equal(file_write(dir, path, "who", 0600), 0);
	assert_false(blob_exists(dir, &digest));
	assert_int_equal(blob_store(dir, "whole", 5, &digest, &err), 0);
	assert_holds(dir, &digest, "whole", 5);
}

TEST(a_small_blob_is_written_again_only_if_it_differs)
{
	scoped_fd int dir = scratch_directory();
	scoped_free char *path = NULL;
	struct stat first, second;
	struct digest digest;
	struct error err;

	assert_int_equal(blob_store(dir, "whole", 5, &digest, &err), 0);
	path = path_join(BLOB_DIRECTORY, digest.hex);
	assert_int_equal(file_stat_beneath(dir, path, &first), 0);
	assert_int_equal(blob_store(dir, "whole", 5, &digest, &err), 0);
	assert_int_equal(file_stat_beneath(dir, path, &second), 0);
	assert_int_equal(first.st_ino, second.st_ino);
	for (const char *const *wrong = (const char *const[]){ "whale", "wholes", NULL }; *wrong;
	     wrong++) {
		assert_int_equal(file_write(dir, path, *wrong, 0600), 0);
		assert_int_equal(blob_store(dir, "whole", 5, &digest, &err), 0);
		assert_holds(dir, &digest, "whole", 5);
	}
}

TEST(an_edit_anywhere_in_a_large_blob_costs_little)
{
	const size_t edits = 20, inserted = 100;
	size_t length = 6 << 20;
	scoped_fd int dir = scratch_directory();
	scoped_free char *data = random_bytes(length + edits * inserted, 2);
	off_t before;

	store(dir, data, length);
	before = bytes_stored(dir);
	for (size_t i = 0; i < edits; i++) {
		size_t at = length * i / (edits - 1);
		struct digest digest;

		memmove(data + at + inserted, data + at, length - at);
		memset(data + at, (int)i, inserted);
		length += inserted;
		digest = store(dir, data, length);
		assert_holds(dir, &digest, data, length);
	}
	assert_in_range(bytes_stored(dir) - before, 1, edits * (32 << 10));
}

TEST(repeated_bytes_are_stored_about_once)
{
	const size_t length = 40 << 20;
	scoped_fd int dir = scratch_directory();
	scoped_free char *zeros = xcalloc(length, 1);
	const struct digest digest = store(dir, zeros, length);

	assert_holds(dir, &digest, zeros, length);
	assert_in_range(bytes_stored(dir), 1, 1 << 20);
}

TEST(a_large_plain_blob_opens_and_is_replaced_only_if_it_is_damaged)
{
	const size_t length = 100000;
	scoped_fd int dir = scratch_directory();
	scoped_free char *data = random_bytes(length, 3);
	const struct digest digest = hash_bytes(data, length);
	scoped_free char *path = path_join(BLOB_DIRECTORY, digest.hex);
	struct error err;

	assert_int_equal(mkdirat(dir, BLOB_DIRECTORY, 0700), 0);
	assert_int_equal(file_replace(dir, path, data, length, &err), 0);
	assert_holds(dir, &digest, data, length);
	store(dir, data, length);
	assert_int_equal(faccessat(dir, path, F_OK, 0), 0);
	assert_int_equal(file_replace(dir, path, data, length - 1, &err), 0);
	assert_int_equal(blob_open(dir, &digest, &err), -1);
	store(dir, data, length);
	assert_holds(dir, &digest, data, length);
}

/* Cuts a file short at `offset`, which counts from the end if it is negative, or flips that byte.
 */
static void damage(int dir, const char *path, off_t offset, bool truncates)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_RDWR, 0);
	char byte;

	offset += offset < 0 ? lseek(fd, 0, SEEK_END) : 0;
	assert_int_equal(pread(fd, &byte, 1, offset), 1);
	byte ^= 0x40;
	if (truncates)
		assert_int_equal(ftruncate(fd, offset), 0);
	else
		assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
}

TEST(damage_to_a_root_a_list_or_a_chunk_is_an_error_until_it_is_stored_again)
{
	static const off_t offsets[] = { 0, 8, 15, 16, 24, 26, -1 };
	const size_t length = 3 << 20;
	scoped_free char *data = random_bytes(length, 4);

	for (size_t i = 0; i < 4 * ARRAY_SIZE(offsets); i++) {
		scoped_fd int dir = scratch_directory();
		const struct digest digest = store(dir, data, length);
		scoped_free char *root = xasprintf(BLOB_DIRECTORY "/%s.root", digest.hex);
		struct error err;

		damage(dir, i & 1 ? root : BLOB_DIRECTORY "/" CHUNKS_FILE, offsets[i / 4], i & 2);
		assert_int_equal(blob_open(dir, &digest, &err), -1);
		assert_int_equal(err.code, EBADMSG);
		assert_has(err.message, digest.hex);
		store(dir, data, length);
		assert_holds(dir, &digest, data, length);
		assert_int_equal(file_remove_tree(dir, BLOB_DIRECTORY, &err), 0);
	}
}

TEST(a_wrong_index_never_gives_wrong_bytes)
{
	const size_t length = 200000;
	scoped_fd int dir = scratch_directory();
	scoped_free char *data = random_bytes(length, 5), *other = random_bytes(length, 6);
	struct digest digest;
	struct error err;

	store(dir, data, length);
	assert_int_equal(file_replace(dir, BLOB_DIRECTORY "/" CHUNKS_FILE, other, length, &err), 0);
	digest = store(dir, data, length - 1);
	assert_holds(dir, &digest, data, length - 1);
	assert_int_equal(
		file_replace(dir, BLOB_DIRECTORY "/" CHUNKS_INDEX_FILE, other, length, &err), 0);
	digest = store(dir, data, length - 2);
	assert_holds(dir, &digest, data, length - 2);
}

TEST(only_damaged_blobs_are_dropped)
{
	scoped_fd int dir = scratch_directory();
	scoped_free char *data = random_bytes(200000, 7);
	const struct digest small = store(dir, data, 10), cut = store(dir, data, 20);
	const struct digest early = store(dir, data, 100000), late = store(dir, data, 200000);
	scoped_free char *path = path_join(BLOB_DIRECTORY, cut.hex);

	damage(dir, path, -1, true);
	damage(dir, BLOB_DIRECTORY "/" CHUNKS_FILE, -1, true);
	blob_drop_damaged(dir);
	assert_holds(dir, &small, data, 10);
	assert_holds(dir, &early, data, 100000);
	assert_false(blob_is_listed(dir, &cut));
	assert_false(blob_is_listed(dir, &late));
}

#define VERSIONS 40
#define VERSION_STEP 20000

struct versions {
	int dir;
	const char *data;
};

/* Returns NULL, or its context if a version could not be stored and read back. */
static void *store_versions(void *context)
{
	const struct versions *versions = context;
	struct digest digest;
	struct error err;

	for (size_t i = 1; i <= VERSIONS; i++)
		if (blob_store(versions->dir, versions->data, i * VERSION_STEP, &digest, &err) <
			    0 ||
		    !blob_exists(versions->dir, &digest))
			return context;
	return NULL;
}

TEST(threads_and_processes_store_at_once_and_one_may_be_killed)
{
	scoped_fd int dir = scratch_directory();
	scoped_free char *data = random_bytes((size_t)VERSIONS * VERSION_STEP, 8);
	struct versions versions = { dir, data };
	pthread_t threads[3];
	pid_t children[3];
	void *failed;
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		children[i] = fork();
		assert_true(children[i] >= 0);
		if (!children[i])
			_exit(store_versions(&versions) != NULL);
	}
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, store_versions, &versions), 0);
	store(dir, data, (size_t)VERSIONS * VERSION_STEP / 2);
	kill(children[0], SIGKILL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		assert_int_equal(pthread_join(threads[i], &failed), 0);
		assert_null(failed);
	}
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		assert_int_equal(waitpid(children[i], &status, 0), children[i]);
		assert_true(status == 0 || i == 0);
	}
	for (size_t i = 1; i <= VERSIONS; i++) {
		const struct digest digest = hash_bytes(data, i * VERSION_STEP);

		assert_holds(dir, &digest, data, i * VERSION_STEP);
	}
}

static int open_up_while_inside(void *dir, const struct tree_entry *entry, struct error *err UNUSED)
{
	if (text_equal(entry->path, "opened/file"))
		assert_int_equal(fchmodat(*(int *)dir, "opened", 0755, 0), 0);
	return 1;
}

TEST(a_walk_closes_a_directory_again_unless_its_mode_was_set_meanwhile)
{
	static const struct {
		const char *name;
		mode_t after;
	} directories[] = { { "opened", 0755 }, { "closed", 0 } };
	scoped_fd int dir = scratch_directory();
	struct stat status;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		scoped_fd int directory = file_make_dirs(dir, directories[i].name, 0700);

		assert_int_equal(file_write(directory, "file", "", 0600), 0);
		assert_int_equal(fchmodat(dir, directories[i].name, 0, 0), 0);
	}
	assert_int_equal(tree_walk(dir, "", open_up_while_inside, &dir, &err), 0);
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		assert_int_equal(fstatat(dir, directories[i].name, &status, 0), 0);
		assert_int_equal(status.st_mode & 0777, directories[i].after);
	}
}

RUN(CASE(a_walk_closes_a_directory_again_unless_its_mode_was_set_meanwhile),
    CASE(a_file_of_any_size_is_stored_whole), CASE(an_edit_anywhere_in_a_large_blob_costs_little),
    CASE(repeated_bytes_are_stored_about_once),
    CASE(a_large_plain_blob_opens_and_is_replaced_only_if_it_is_damaged),
    CASE(damage_to_a_root_a_list_or_a_chunk_is_an_error_until_it_is_stored_again),
    CASE(a_wrong_index_never_gives_wrong_bytes), CASE(only_damaged_blobs_are_dropped),
    CASE(threads_and_processes_store_at_once_and_one_may_be_killed),
    CASE(a_small_blob_is_written_again_only_if_it_differs),
    CASE(a_blob_that_was_cut_short_is_missing_until_it_is_stored_again))
