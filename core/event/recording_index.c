#include "core/event/recording_index.h"

#include <sys/param.h>

#include "core/event/recording.h"
#include "core/util/clock.h"
#include "core/util/file.h"

#define MARK_EVERY_BYTES (64 << 10)
#define LAG_MS 1 /* Output from just before an event may be recorded just after it. */
#define BEFORE_OUTPUT INT64_MIN

static void follow_screen(struct recording_index_mark *now, const struct cast_event *event)
{
	static const char *const modes[] = { "1049", "1047", "47" };
	const char *end = event->text + event->length;

	for (const char *at = event->text; (at = memchr(at, '?', (size_t)(end - at))); at++) {
		if (at - event->text < 2 || memcmp(at - 2, "\033[", 2) != 0)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
			if (text_starts(at + 1, modes[i]) &&
			    strspn(at + 1 + strlen(modes[i]), "hl"))
				now->alternate = at[1 + strlen(modes[i])] == 'h';
	}
}

int recording_index_open(struct recording_index *self, int session_dir, struct error *err)
{
	static const char *const size_or_screen[] = { "\"r\"", "[?104", "[?47", NULL };
	scoped_lines lines = { .fd = file_open_regular(session_dir, RECORDING_FILE),
			       .limit = CAST_LINE_MAX };
	struct recording_index_mark now = { .columns = 80, .rows = 24 };
	scoped_buffer text = { 0 };
	bool follows_size = false;
	const char *line;
	size_t length;
	int more;

	*self = (struct recording_index){ .session_dir = session_dir };
	*array_push(self->marks, self->mark_count) = now;
	if (lines.fd < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open " RECORDING_FILE);
	for (; (more = lines_next(&lines, &line, &length)) > 0; now.offset += (off_t)length + 1) {
		struct cast_event event;
		struct recording_index_mark before;
		bool is_size, is_start;

		if (!cast_skim(&event, &text, line, length, size_or_screen))
			continue;
		now.ms = MAX(now.ms, event.ms);
		before = now;
		if (now.offset - self->marks[self->mark_count - 1].offset >= MARK_EVERY_BYTES)
			*array_push(self->marks, self->mark_count) = now;
		is_size = cast_size(&event, &now.columns, &now.rows);
		/*
		 * The first run starts with one size event, and a resumed run with two equal ones.
		 */
		is_start = is_size &&
			   (!self->run_count || (follows_size && before.columns == now.columns &&
						 before.rows == now.rows));
		if (is_start) {
			now.alternate = false;
			*array_push(self->runs, self->run_count) = now;
		}
		follows_size = is_size && !is_start;
		follow_screen(&now, &event);
	}
	self->size = now.offset;
	self->last_ms = now.ms;
	return more < 0 ? error_errno(err, "read " RECORDING_FILE) : 0;
}

static const struct recording_index_mark *last_mark(const struct recording_index *self,
						    off_t offset, int64_t ms)
{
	size_t low = 0;

	for (size_t high = self->mark_count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		if (self->marks[middle].offset <= offset && self->marks[middle].ms <= ms)
			low = middle;
		else
			high = middle;
	}
	return &self->marks[low];
}

struct recording_index_mark recording_index_mark_before(const struct recording_index *self,
							off_t offset)
{
	return *last_mark(self, offset, INT64_MAX);
}

/*
 * Finds the run's first line after `ms`, or its first output for BEFORE_OUTPUT. If there is none,
 * `next` is -1.
 */
static struct recording_index_place find_in_run(const struct recording_index *self, size_t run,
						int64_t ms)
{
	off_t end = run + 1 < self->run_count ? self->runs[run + 1].offset : self->size;
	off_t at = MAX(last_mark(self, end, ms)->offset, self->runs[run].offset);
	scoped_lines lines = { .fd = file_open_regular(self->session_dir, RECORDING_FILE),
			       .limit = CAST_LINE_MAX };
	scoped_buffer text = { 0 };
	struct cast_event event;
	const char *line;
	size_t length;

	lseek(lines.fd, at, SEEK_SET);
	for (; at < end && lines_next(&lines, &line, &length) > 0; at += (off_t)length + 1)
		if (cast_parse(&event, &text, line, length) &&
		    (ms == BEFORE_OUTPUT ? event.code == 'o' : event.ms > ms))
			return (struct recording_index_place){ at, event.ms };
	return (struct recording_index_place){ end, -1 };
}

struct recording_index_place recording_index_find(const struct recording_index *self,
						  const struct timeline *timeline, int64_t time)
{
	size_t run = MIN(self->run_count, timeline->run_period_count);
	const struct run_period *run_period;
	struct recording_index_place place;
	int64_t origin_ms, ms;

	while (run && timeline->run_periods[run - 1].started > time)
		run--;
	if (!run--)
		return (struct recording_index_place){ 0, INT64_MAX };
	run_period = &timeline->run_periods[run];
	origin_ms = MIN(MAX(self->runs[run].ms, run_period->recorded_ms), self->last_ms) + LAG_MS;
	if (time >= run_period->ended)
		ms = INT64_MAX;
	else if (time == run_period->started)
		ms = BEFORE_OUTPUT; /* The first output may have the same time as the start. */
	else
		ms = origin_ms + (time - run_period->started) / NS_PER_MS;
	place = find_in_run(self, run, ms);
	place.next = place.next < 0 ? INT64_MAX
				    : run_period->started + (place.next - origin_ms) * NS_PER_MS;
	return place;
}

void recording_index_free(struct recording_index *self)
{
	free(self->marks);
	free(self->runs);
	*self = (struct recording_index){ 0 };
}
