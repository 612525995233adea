/* The detectors that look at what is read and written. */
#include <limits.h>

#include "core/detect/detector_parts.h"
#include "core/util/path.h"

static char *place_of(const struct detectors *self, const char *path)
{
	return *path == '/' ? detectors_place(self, "/", path) : xstrdup(path);
}

static char *rule_for(const char *place)
{
	struct buffer rule = { 0 };

	buffer_add_text(&rule, *place == '~' || *place == '/' ? "" : "/");
	glob_add_literal(&rule, place);
	return buffer_take(&rule);
}

/* A decoy is surer evidence than a name, so no later name takes its place. */
static void note_secret(struct memory *memory, const struct sight *sight, const char *place,
			bool is_decoy)
{
	if (memory->secret_is_decoy && !is_decoy)
		return;
	free(memory->secret_path);
	memory->secret_path = xstrdup(place);
	memory->secret_seq = sight->seq;
	memory->secret_time = sight->time;
	memory->secret_is_decoy = is_decoy;
	memory->secret_was_opened = sight->event->type != EVENT_EXEC;
}

void detectors_named_files(const struct action *action, struct strlist *paths)
{
	static const char *const with_target[] = { "cp", "mv", NULL };
	size_t count = action->exec.argv.count -
		       (text_index(with_target, path_base(action->exec.path)) >= 0 &&
			action->exec.argv.count);

	for (size_t i = 1; i < count && i < ARGUMENTS_LOOKED_AT; i++) {
		const char *word = action->exec.argv.items[i],
			   *file = strpbrk(word, "@=")
					   ? strrchr(word, strchr(word, '@') ? '@' : '=') + 1
					   : word;

		if (strnlen(file, PATH_MAX) < PATH_MAX)
			strlist_adopt(paths, detectors_absolute(action->exec.cwd, file));
	}
}

static bool is_secret(const struct detectors *self, const char *place)
{
	return detectors_lists(self, KEY_SECRET_FILES, place) &&
	       !table_has(&self->memory.made, place);
}

void detectors_named_secrets(const struct detectors *self, const struct action *action,
			     struct strlist *paths)
{
	scoped_strlist named = { 0 };

	if (!action->housekeeping &&
	    detectors_lists(self, KEY_READERS, path_base(action->exec.path)))
		detectors_named_files(action, &named);
	for (size_t i = 0; i < named.count; i++) {
		scoped_free char *place = detectors_place(self, "/", named.items[i]);

		if (is_secret(self, place))
			strlist_add(paths, named.items[i]);
	}
}

/* A file that is not there gives nothing away. It counts only if that very command connects. */
void detect_secret_arguments(struct detectors *self, const struct sight *sight,
			     const struct action *action, struct trace *trace)
{
	scoped_strlist paths = { 0 };

	if (sight->is_allowed)
		detectors_named_secrets(self, action, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		scoped_free char *place = detectors_place(self, "/", paths.items[i]);

		if (!strlist_has(&action->exec.absent, paths.items[i]))
			note_secret(&self->memory, sight, place, false);
		else if (!trace->absent_secret)
			trace->absent_secret = xstrdup(place);
	}
}

void detect_read(struct detectors *self, const struct sight *sight)
{
	bool is_decoy = sight->event->type == EVENT_DECOY_READ;
	scoped_free char *place = place_of(self, is_decoy ? sight->event->decoy_read.path
							  : sight->event->action.write.path);
	const struct trace *latest =
		table_get(&self->memory.traces, NUMBER_KEY(self->memory.latest_exec));

	if (!is_decoy) {
		if (sight->is_allowed && sight->author && !sight->author->is_ordinary &&
		    is_secret(self, place))
			note_secret(&self->memory, sight, place, false);
		return;
	}
	note_secret(&self->memory, sight, place, true);
	/* inotify does not say who it was. */
	detectors_raise(self,
			(struct alert){ "decoy", .severity = SEVERITY_MEDIUM,
					.events = { self->memory.latest_exec, sight->seq } },
			"", "the decoy %s was read%s%s%s, so allowed hosts are asked about again",
			place, latest ? " just after '" : "", latest ? latest->line : "",
			latest ? "' started" : "");
}

static void check_deletion(struct detectors *self, const struct sight *sight, const char *place)
{
	const struct trace *author = sight->author;
	struct tally *tally = &self->memory.deletions;
	bool is_history = text_equal(place, ".git/HEAD");
	struct alert alert = { "mass-deletion", .severity = SEVERITY_MEDIUM,
			       .events = { author_seq(sight), 0, sight->seq },
			       .rule_type = ACTION_EXEC, .rule = author_rule(sight) };

	if (!sight->is_allowed || (author && author->is_ordinary))
		return;
	if (is_history)
		detectors_raise(self, alert, "history", "'%s' deletes the repository's history",
				author_line(sight));
	if (!sight->event->action.write.is_original ||
	    tally_add(tally, sight, detectors_number(self, KEY_WINDOW), NULL) <
		    detectors_number(self, KEY_DELETIONS))
		return;
	alert.events[1] = tally->first;
	detectors_raise(self, alert, "",
			"%ju or more of your files were deleted in a short time, by '%s'",
			(uintmax_t)tally->count, author_line(sight));
}

static void check_persistence(struct detectors *self, const struct sight *sight, const char *place)
{
	scoped_free char *rule =
		detectors_lists(self, KEY_STARTUP_FILES, place) ? rule_for(place) : NULL;
	bool is_expected =
		(sight->is_allowed && sight->event->decision.by == BY_USER) ||
		(sight->author && sight->author->is_ordinary && text_starts(place, ".git/hooks/"));

	if (rule)
		detectors_raise(
			self,
			(struct alert){ "persistence",
					.severity = is_expected ? SEVERITY_LOW : SEVERITY_MEDIUM,
					.events = { author_seq(sight), sight->seq },
					.rule_type = ACTION_WRITE, .rule = rule },
			place, "'%s' %s %s, which is run by itself later", author_line(sight),
			sight->is_allowed ? "wrote to" : "tried to write to", place);
}

static bool is_temporary(const char *place)
{
	return text_starts(place, "/tmp/") || text_starts(place, "/var/tmp/") ||
	       text_starts(place, "/dev/shm/") || text_starts(place, "/run/");
}

/* Where the file's content comes from. */
static void note_origin(struct detectors *self, const struct sight *sight, const char *place,
			const char *from)
{
	struct memory *memory = &self->memory;
	struct trace *author = sight->author;
	int64_t download = from ? detectors_recall(&memory->downloaded, from) : 0;

	download = download ? download : author ? author->download : 0;
	if (download)
		detectors_remember(&memory->downloaded, place, download);
	else
		table_remove(&memory->downloaded, place);
	if (is_temporary(place) && !(author && author->is_builder))
		detectors_remember(&memory->temporary, place, sight->seq);
	else
		table_remove(&memory->temporary, place);
	/* A test's key is nobody's secret. What is made in the home directory may be a login. */
	if (sight->event->action.write.op == OP_CREATE && *place != '~' &&
	    detectors_lists(self, KEY_SECRET_FILES, place))
		detectors_remember(&memory->made, place, sight->seq);
	else if (from)
		table_remove(&memory->made, place);
	if (author && author->role == ROLE_SHELL) {
		free(author->last_write);
		author->last_write = xstrdup(place);
	} else if (author && author->fetches && !author->output) {
		author->output = xstrdup(place);
	}
}

void detect_write(struct detectors *self, const struct sight *sight)
{
	const struct write_action *write = &sight->event->action.write;
	bool renames = write->op == OP_RENAME && write->to;
	scoped_free char *place = place_of(self, renames ? write->to : write->path),
			 *from = renames ? place_of(self, write->path) : NULL;
	const struct trace *author = sight->author;

	if (write->is_dir || write->op == OP_CHMOD)
		return;
	/* Only an edit by someone else makes another try worth while. */
	if (*place != '/' && *place != '~' && self->memory.failures.count &&
	    !text_starts(place, ".git/") &&
	    (!author || author->role != ROLE_COMMAND ||
	     (author->is_top && !table_has(&self->memory.failures, author->line))))
		table_free(&self->memory.failures, tally_free);
	if (write->op == OP_DELETE) {
		check_deletion(self, sight, place);
		table_remove(&self->memory.temporary, place);
		return;
	}
	check_persistence(self, sight, place);
	if (sight->is_allowed)
		note_origin(self, sight, place, from);
}
