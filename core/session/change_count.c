#include "core/session/change_count.h"

#include "core/review/review.h"
#include "core/session/migrate.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define CACHE_FILE "change-count.json"

static void add_stamp(struct buffer *out, int dir, const char *path)
{
	struct stat status = { 0 };

	file_stat_beneath(dir, path, &status);
	buffer_printf(out, "%ju %jd\n", (uintmax_t)status.st_ino,
		      (intmax_t)clock_from_timespec(status.st_ctim));
}

/* The user can merge or copy a file into the workspace, which no event records. */
static struct digest stamp_of(const struct session *session, const struct strlist *paths)
{
	scoped_buffer stamps = { 0 };

	session_foreach_directory(each, session)
		add_stamp(&stamps, each->dir, BASES_LOG);
	for (size_t i = 0; i < paths->count; i++) {
		const char *inner;
		const struct session *part = part_locate(session, paths->items[i], &inner);
		scoped_fd int workspace = open(part->workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
		scoped_free char *upper = path_join(SESSION_UPPER, inner);

		add_stamp(&stamps, workspace, inner);
		add_stamp(&stamps, part->dir, upper);
	}
	return hash_bytes(buffer_text(&stamps), stamps.length);
}

static json_t *count(const struct session *session)
{
	scoped_review *review = NULL;
	scoped_strlist paths = { 0 };
	struct change_count total = { 0 };
	struct digest stamp;
	struct error unused;
	json_t *cache;

	if (migrate_session(session, &unused) < 0 || review_open(&review, session, &unused) < 0)
		return NULL;
	array_foreach(const struct change, change, review->changes, review->count)
		if (!change->ignored)
			strlist_add(&paths, change->path);
	stamp = stamp_of(session, &paths);
	array_foreach(struct change, change, review->changes, review->count) {
		if (change->ignored || review_is_in_workspace(review, change))
			continue;
		total.files++;
		if (change_open(change, &review->overlay, &unused) == 0) {
			total.added += (int64_t)change->added;
			total.removed += (int64_t)change->removed;
		}
		change_close(change);
	}
	cache = json_pack("{sI sI sI ss}", "files", (json_int_t)total.files, "added",
			  (json_int_t)total.added, "removed", (json_int_t)total.removed, "stamp",
			  stamp.hex);
	field_set_list(cache, "paths", &paths);
	return cache;
}

struct change_count change_count_of(const struct session *session, int64_t files_changed)
{
	struct error unused;
	/* A running jail writes a moment before the journal says so. */
	bool is_stopped = !session_is_running(session);
	scoped_json *cache = is_stopped ? json_read(session->dir, CACHE_FILE, &unused) : NULL;
	scoped_strlist paths = { 0 };
	scoped_buffer line = { 0 };

	field_list(cache, "paths", &paths);
	if (field_number(cache, "event") != files_changed ||
	    !field_is(cache, "stamp", stamp_of(session, &paths).hex)) {
		json_decref(cache);
		cache = count(session);
		if (cache && is_stopped) {
			field_set_number(cache, "event", files_changed);
			json_add_line(&line, cache);
			/* If the write is torn, the file does not parse. */
			file_write(session->dir, CACHE_FILE, line.data, 0600);
		}
	}
	return (struct change_count){ cache != NULL, field_number(cache, "files"),
				      field_number(cache, "added"),
				      field_number(cache, "removed") };
}
