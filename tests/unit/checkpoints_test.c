#include <signal.h>
#include <sys/resource.h>

#include "core/workspace/checkpoint_writer.h"
#include "tests/unit/unit.h"

#define scoped_writer scoped(checkpoint_writer_free) struct checkpoint_writer
#define AWKWARD "\",\"files\":[{}]}\n\xff"

static void add_file(struct pending_checkpoint *pending, size_t number, uint32_t content,
		     bool observed)
{
	*array_push(pending->files, pending->count) = (struct pending_file){
		xasprintf(AWKWARD "%zu", number),
		.after = { KIND_FILE, .digest = hash_bytes(&content, sizeof(content)) },
		.observed = observed,
	};
}

static const struct snapshot no_snapshot;

/* One checkpoint in which every file has that content. */
static int save(struct checkpoint_writer *writer, int dir, size_t files, uint32_t content)
{
	scoped_pending_checkpoint pending = { .author = { content, xstrdup("make") } };
	struct checkpoint_event event;
	struct error err;

	for (size_t i = 0; i < files; i++)
		add_file(&pending, i, content, false);
	return checkpoint_writer_add(writer, dir, &no_snapshot, &pending, &event, &err);
}

static void read_all(struct checkpoints *all, int dir)
{
	struct error err;

	assert_int_equal(checkpoints_read(all, &(struct session){ .dir = dir }, &err), 0);
}

TEST(writers_that_take_turns_list_what_changed_and_who_changed_it)
{
	struct {
		uint32_t content;
		int64_t author;
	} model[900] = { 0 };
	struct checkpoint_writer writers[2] = { 0 };
	scoped_fd int dir = scratch_directory();
	scoped_checkpoints all = { 0 };
	uint32_t seed = 1;

	for (int64_t seq = 1; seq <= 40; seq++) {
		scoped_pending_checkpoint pending = { .author = { seq, xasprintf(AWKWARD "%jd",
										 (intmax_t)seq) } };
		struct checkpoint_event event;
		int64_t changed = 0;
		struct error err;

		for (size_t i = 0; i < ARRAY_SIZE(model); i += 1 + next_random(&seed, 2)) {
			uint32_t content = 1 + next_random(&seed, 3);
			bool observed = next_random(&seed, 2);

			add_file(&pending, i, content, observed);
			if (content != model[i].content && (!observed || !model[i].author))
				model[i].author = seq;
			changed += content != model[i].content;
			model[i].content = content;
		}
		assert_int_equal(checkpoint_writer_add(&writers[next_random(&seed, 2)], dir,
						       &no_snapshot, &pending, &event, &err),
				 1);
		read_all(&all, dir);
		assert_int_equal(event.id, seq);
		assert_int_equal(event.files, changed);
		assert_int_equal(all.items[seq - 1].count, changed);
	}
	for (size_t i = 0; i < ARRAY_SIZE(model); i++) {
		scoped_free char *path = xasprintf(AWKWARD "%zu", i);
		scoped_free char *line = xasprintf(AWKWARD "%jd", (intmax_t)model[i].author);
		const struct saved_file *file = table_get(&all.latest, path);

		assert_string_equal(file->after.digest.hex,
				    hash_bytes(&model[i].content, sizeof(uint32_t)).hex);
		assert_int_equal(file->author.seq, model[i].author);
		assert_string_equal(file->author.line, line);
	}
	checkpoint_writer_free(&writers[0]);
	checkpoint_writer_free(&writers[1]);
}

TEST(a_checkpoint_that_does_not_fit_leaves_nothing_and_can_be_tried_again)
{
	scoped_fd int dir = scratch_directory();
	scoped_writer writer = { 0 };
	scoped_checkpoints all = { 0 };
	struct stat before, after;
	struct rlimit limit;
	int result;

	assert_int_equal(save(&writer, dir, 1, 1), 1);
	assert_int_equal(file_stat_beneath(dir, CHECKPOINTS_LOG, &before), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100000, limit.rlim_max });
	result = save(&writer, dir, 2000, 2);
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_int_equal(result, -1);
	assert_int_equal(file_stat_beneath(dir, CHECKPOINTS_LOG, &after), 0);
	assert_int_equal(after.st_size, before.st_size);
	assert_int_equal(save(&writer, dir, 2000, 2), 1);
	assert_int_equal(save(&writer, dir, 2000, 2), 0);
	read_all(&all, dir);
	assert_int_equal(all.count, 2);
	assert_int_equal(all.items[1].count, 2000);
}

TEST(a_line_that_a_kill_left_torn_is_replaced)
{
	scoped_fd int dir = scratch_directory();
	scoped_writer killed = { 0 };
	scoped_writer next = { 0 };
	scoped_checkpoints all = { 0 };
	scoped_fd int fd = -1;

	assert_int_equal(save(&killed, dir, 1, 1), 1);
	assert_int_equal(save(&killed, dir, 2000, 2), 1);
	fd = openat(dir, CHECKPOINTS_LOG, O_WRONLY);
	assert_int_equal(ftruncate(fd, 100000), 0);
	assert_int_equal(save(&next, dir, 3, 2), 1);
	assert_int_equal(save(&next, dir, 3, 3), 1);
	read_all(&all, dir);
	assert_int_equal(all.count, 3);
	assert_int_equal(all.latest.count, 3);
}

TEST(a_checkpoint_too_long_to_be_read_is_refused)
{
	scoped_fd int dir = scratch_directory();
	scoped_writer writer = { 0 };
	scoped_pending_checkpoint pending = { .author.line = xstrdup("make") };
	struct checkpoint_event event;
	scoped_checkpoints all = { 0 };
	struct error err;

	for (int i = 0; i <= JSON_FILE_MAX >> 20; i++)
		*array_push(pending.files, pending.count) =
			(struct pending_file){ xasprintf("%*d", 1 << 20, i),
					       .after.kind = KIND_FILE };
	assert_int_equal(checkpoint_writer_add(&writer, dir, &no_snapshot, &pending, &event, &err),
			 -1);
	assert_has(err.message, "longer than 256 MiB");
	assert_int_equal(save(&writer, dir, 1, 1), 1);
	read_all(&all, dir);
	assert_int_equal(all.count, 1);
}

RUN(CASE(writers_that_take_turns_list_what_changed_and_who_changed_it),
    CASE(a_checkpoint_that_does_not_fit_leaves_nothing_and_can_be_tried_again),
    CASE(a_line_that_a_kill_left_torn_is_replaced),
    CASE(a_checkpoint_too_long_to_be_read_is_refused))
