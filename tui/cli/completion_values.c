#include "tui/cli/completion_values.h"

#include "core/event/action.h"
#include "core/policy/layers.h"
#include "core/review/review.h"
#include "core/session/client.h"
#include "core/session/launch.h"
#include "core/store/directories.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "core/workspace/checkpoints.h"
#include "tui/lesson/catalogue.h"
#include "tui/lesson/lesson.h"

#define HUNK_FILES_MAX 500 /* Each has to be read and compared while the user waits. */
#define HUNK_FILE_BYTES_MAX (1 << 20)

struct choices {
	const struct subcommand *command; /* NULL for any. */
	const char *value;		  /* What an option calls its value; NULL for an operand. */
	size_t first;			  /* The first operand that it is for. */
	const char *const *words;
	void (*add)(struct offers *, const struct invocation *);
	enum offer_kind kind, kind_of_path; /* The second counts once a path is begun. */
};

void offers_add(struct offers *offers, const char *word, const char *description)
{
	scoped_free char *shown = escape_text(word), *about = escape_text(description);

	if (text_equal(shown, word) && !strchr(word, '\t'))
		buffer_printf(&offers->lines, "%s\t%s\n", word, about);
}

void offers_free(struct offers *offers)
{
	buffer_free(&offers->lines);
}

static void add_numbered(struct offers *offers, int64_t number, const char *description)
{
	scoped_free char *word = xasprintf("%jd", (intmax_t)number);

	offers_add(offers, word, description ? description : "");
}

/* Unlike cli_session, it changes nothing: no pack is unpacked, and no session recovered. */
static struct session *chosen_session(const struct invocation *call)
{
	struct session *session = NULL;
	struct error ignored;
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), &ignored);

	if (cli_names_pack(call) || session_find(&session, cli_value(call, "session"),
						 workspace ? workspace : "", false, &ignored) < 0)
		return NULL;
	return session;
}

static void add_sessions(struct offers *offers, const struct invocation *call UNUSED)
{
	scoped(session_list_free) struct session_list all = { 0 };
	struct error ignored;

	if (session_list(&all, &ignored) < 0)
		return;
	for (size_t i = 0; i < all.count; i++) {
		const struct session *session = all.items[i];
		scoped_free char *about =
			xasprintf("%s in %s", session->argv.count ? session->argv.items[0] : "",
				  session->workspace);

		offers_add(offers, session->id, about);
		if (session->name)
			offers_add(offers, session->name, about);
	}
}

static void add_profiles(struct offers *offers, const struct invocation *call UNUSED)
{
	struct error ignored;
	scoped_json *profiles = layers_list(&ignored);

	for (size_t i = 0; i < json_array_size(profiles); i++)
		offers_add(offers, field_text(json_array_get(profiles, i), "name"),
			   field_text(json_array_get(profiles, i), "kind"));
}

static void add_lessons(struct offers *offers, const struct invocation *call UNUSED)
{
	scoped_strlist directories = { 0 };
	struct error ignored;

	if (catalogue_list(&directories, &ignored) < 0)
		return;
	for (size_t i = 0; i < directories.count; i++) {
		scoped_lesson lesson = { 0 };

		if (lesson_load(&lesson, directories.items[i], &ignored) == 0)
			offers_add(offers, path_base(directories.items[i]), lesson.title);
	}
}

static void add_prompts(struct offers *offers, const struct invocation *call)
{
	scoped_session *session = chosen_session(call);
	struct error ignored;
	scoped_ipc_reply reply = { 0 };

	if (session)
		client_send(session, REQUEST_PENDING, &reply, &ignored);
	for (size_t i = 0; i < json_array_size(reply.prompts); i++) {
		scoped_event *prompt = journal_event_from_pending(json_array_get(reply.prompts, i));
		scoped_buffer phrase = { 0 };

		if (prompt->type == EVENT_PROMPT)
			action_add_phrase(&phrase, &prompt->action);
		add_numbered(offers, prompt->seq, phrase.data);
	}
}

static void add_checkpoints(struct offers *offers, const struct invocation *call)
{
	scoped_session *session = chosen_session(call);
	scoped_checkpoints all = { 0 };
	struct error ignored;

	if (!session || checkpoints_read(&all, session, &ignored) < 0)
		return;
	add_numbered(offers, 0, "the start of the session");
	for (size_t i = 0; i < all.count; i++)
		add_numbered(offers, all.items[i].id, all.items[i].author.line);
}

/* The shell cannot find these: a file that the jail added is not in the workspace yet. */
static void add_changes(struct offers *offers, const struct invocation *call)
{
	scoped_session *session = chosen_session(call);
	scoped_free char *cwd = cli_flag(call, "workspace") ? NULL : getcwd(NULL, 0);
	scoped_review *review = NULL;
	struct error ignored;
	const char *here;

	if (!session || review_open(&review, session, &ignored) < 0)
		return;
	here = cwd ? path_beneath(cwd, session->workspace) : NULL;
	for (const struct change *change = review->changes;
	     change < review->changes + review->count; change++) {
		const char *path = here && *here ? path_beneath(change->path, here) : change->path;
		/* The jail chose the name, and it must not pass for an option. */
		scoped_free char *word =
			path && *path ? xasprintf("%s%s", *path == '-' ? "./" : "", path) : NULL;

		if (word && !change->ignored)
			offers_add(offers, word, status_names[change_status(change)]);
	}
}

static void add_hunks(struct offers *offers, const struct invocation *call)
{
	scoped_session *session = chosen_session(call);
	scoped_review *review = NULL;
	struct error ignored;

	if (!session || review_open(&review, session, &ignored) < 0)
		return;
	for (size_t i = 0, opened = 0; i < review->count && opened < HUNK_FILES_MAX; i++) {
		struct change *change = &review->changes[i];

		if (change->ignored ||
		    MAX(change->old.state.size, change->new.state.size) > HUNK_FILE_BYTES_MAX)
			continue;
		opened++;
		if (change_open(change, &review->overlay, &ignored) == 0)
			for (size_t j = 0; j < change->hunk_count; j++)
				offers_add(offers, change->hunks[j].id, change->path);
		change_close(change);
	}
}

static void add_applicable(struct offers *offers, const struct invocation *call)
{
	(cli_flag(call, "hunk") ? add_hunks : add_changes)(offers, call);
}

/* The first row that fits counts. */
static const struct choices all_choices[] = {
	{ .value = "SESSION", .add = add_sessions, .kind_of_path = OFFER_FILES },
	{ .value = "PROFILE", .add = add_profiles, .kind_of_path = OFFER_FILES },
	{ .value = "DIR", .kind = OFFER_DIRECTORIES },
	{ .value = "FILE", .kind = OFFER_FILES },
	{ .value = "KEY", .kind = OFFER_FILES },
	{ .value = "PATH", .kind = OFFER_FILES },
	{ &command_apply, "ID", .add = add_hunks },
	{ &command_mark, "ID", .add = add_hunks },
	{ &command_note, "ID", .add = add_hunks },
	{ &command_demo, "MODE", .words = NAMES("allow", "deny") },
	{ .value = "MODE", .words = ask_names },
	{ .value = "SCOPE", .words = NAMES("once", "line", "session", "always") },
	{ .value = "SEVERITY", .words = severity_names },
	{ .value = "FORMAT", .words = NAMES("md", "html") },

	{ &command_answer, .first = 1, .words = NAMES("allow", "deny", "mask") },
	{ &command_answer, .add = add_prompts },
	{ &command_apply, .add = add_applicable },
	{ &command_demo, .add = add_lessons, .kind_of_path = OFFER_DIRECTORIES },
	{ &command_diff, .add = add_changes },
	{ &command_mark, .first = 1, .add = add_applicable },
	{ &command_mark, .words = NAMES("accept", "reject", "clear") },
	{ &command_pack, .kind = OFFER_FILES },
	{ &command_profile, .first = 1, .add = add_profiles, .kind_of_path = OFFER_FILES },
	{ &command_profile, .words = NAMES("list", "show", "check", "trust") },
	{ &command_rewind, .add = add_checkpoints },
};

static void add_choices(struct offers *offers, const struct choices *choices,
			const struct invocation *call, const char *begun)
{
	if (choices->kind_of_path && (strchr(begun, '/') || *begun == '.' || *begun == '~')) {
		offers->kind = choices->kind_of_path;
		return;
	}
	offers->kind = choices->kind;
	for (const char *const *word = choices->words; word && *word; word++)
		offers_add(offers, *word, "");
	if (choices->add)
		choices->add(offers, call);
}

void offers_add_values(struct offers *offers, const struct invocation *call,
		       const struct cli_option *option, const char *begun)
{
	for (const struct choices *row = all_choices; row < all_choices + ARRAY_SIZE(all_choices);
	     row++) {
		if (text_equal(row->value, option->value) &&
		    (!row->command || row->command == call->command)) {
			add_choices(offers, row, call, begun);
			return;
		}
	}
}

void offers_add_operands(struct offers *offers, const struct invocation *call, const char *begun)
{
	for (const struct choices *row = all_choices; row < all_choices + ARRAY_SIZE(all_choices);
	     row++) {
		if (!row->value && row->command == call->command &&
		    row->first <= call->operands.count) {
			add_choices(offers, row, call, begun);
			return;
		}
	}
}
