#include "core/store/blob.h"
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

TEST(a_file_of_any_size_is_stored_whole)
{
	static const size_t sizes[] = { 0, 1, 65535, 65536, 65537, 200000 };
	scoped_fd int dir = scratch_folder();
	scoped_free char *data = xcalloc(200000, 1);
	uint32_t seed = 1;

	for (size_t i = 0; i < 200000; i++)
		data[i] = (char)next_random(&seed, 256);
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
	scoped_fd int dir = scratch_folder();
	scoped_free char *path = NULL;
	struct digest digest;
	struct error err;

	assert_int_equal(blob_store(dir, "whole", 5, &digest, &err), 0);
	path = path_join(BLOB_FOLDER, digest.hex);
	assert_int_equal(file_write(dir, path, "who", 0600), 0);
	assert_false(blob_exists(dir, &digest));
	assert_int_equal(blob_store(dir, "whole", 5, &digest, &err), 0);
	assert_holds(dir, &digest, "whole", 5);
}

TEST(a_small_blob_is_written_again_only_if_it_differs)
{
	scoped_fd int dir = scratch_folder();
	scoped_free char *path = NULL;
	struct stat first, second;
	struct digest digest;
	struct error err;

	assert_int_equal(blob_store(dir, "whole", 5, &digest, &err), 0);
	path = path_join(BLOB_FOLDER, digest.hex);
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

static int open_up_while_inside(void *dir, const struct tree_entry *entry, struct error *err UNUSED)
{
	if (text_equal(entry->path, "opened/file"))
		assert_int_equal(fchmodat(*(int *)dir, "opened", 0755, 0), 0);
	return 1;
}

TEST(a_walk_closes_a_folder_again_unless_its_mode_was_set_meanwhile)
{
	static const struct {
		const char *name;
		mode_t after;
	} folders[] = { { "opened", 0755 }, { "closed", 0 } };
	scoped_fd int dir = scratch_folder();
	struct stat status;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		scoped_fd int folder = file_make_dirs(dir, folders[i].name, 0700);

		assert_int_equal(file_write(folder, "file", "", 0600), 0);
		assert_int_equal(fchmodat(dir, folders[i].name, 0, 0), 0);
	}
	assert_int_equal(tree_walk(dir, "", open_up_while_inside, &dir, &err), 0);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		assert_int_equal(fstatat(dir, folders[i].name, &status, 0), 0);
		assert_int_equal(status.st_mode & 0777, folders[i].after);
	}
}

RUN(CASE(a_walk_closes_a_folder_again_unless_its_mode_was_set_meanwhile),
    CASE(a_file_of_any_size_is_stored_whole),
    CASE(a_small_blob_is_written_again_only_if_it_differs),
    CASE(a_blob_that_was_cut_short_is_missing_until_it_is_stored_again))
