#include "tui/cli/tour.h"

#include <sys/wait.h>

#include "tui/screens/dashboard.h"
#include "tui/screens/route.h"

struct tour {
	const struct invocation *first;
	struct tour_origin *origin;
	struct dashboard_memory memory;
	bool has_shown_dashboard;
	pid_t *children;
	size_t child_count;
};

static struct tour *current;

bool tour_is_running(void)
{
	return current != NULL;
}

void tour_note_session(const char *id)
{
	if (current)
		snprintf(current->memory.selected, sizeof(current->memory.selected), "%s", id);
}

void tour_note_end(const char *id, int status)
{
	if (!current)
		return;
	current->memory.is_unexpected = true;
	if (current->origin && !current->origin->has_ended && text_equal(id, current->origin->id)) {
		current->origin->has_ended = true;
		current->origin->status = status;
	}
}

void tour_adopt(pid_t supervisor)
{
	if (current)
		*array_push(current->children, current->child_count) = supervisor;
}

static void reap(struct tour *self)
{
	for (size_t i = self->child_count; i--;)
		if (waitpid(self->children[i], NULL, WNOHANG) != 0)
			self->children[i] = self->children[--self->child_count];
}

static void visit(struct tour *self, const struct strlist *words)
{
	struct invocation call = {
		.command = cli_find_subcommand(self->first->all_commands, words->items[0]),
		.all_commands = self->first->all_commands,
	};
	struct error err = { 0 };
	int result = cli_parse(&call, words->items + 1, &err);
	const char *id = cli_value(&call, "session");
	bool is_origin = self->origin && text_equal(id, self->origin->id);

	if (id)
		tour_note_session(id);
	if (self->origin)
		self->origin->was_last = is_origin;
	/* Back in the session where it began, the command ends as if the user had never left. */
	screen_keep(!is_origin || self->has_shown_dashboard);
	if (result < 0 || call.command->run(&call, &err) < 0) {
		if (!screen_is_open())
			say("%s", err.message);
		else if (err.code != ECANCELED)
			self->memory.failure = err;
	}
	invocation_free(&call);
}

static int show_dashboard(struct tour *self, const struct settings *settings, struct error *err)
{
	self->has_shown_dashboard = true;
	if (self->origin)
		self->origin->was_last = false;
	screen_keep(false);
	return dashboard_run(settings, self->first->workspace ?: "", &self->memory, err);
}

int tour_run(struct invocation *call, struct tour_origin *origin, struct error *err)
{
	struct tour self = { .first = call, .origin = origin };
	scoped_settings settings = { 0 };
	scoped_strlist notes = { 0 };
	int result = settings_load(&settings, err);
	struct error ignored;

	cli_find_workspace(call, &ignored);
	current = &self;
	if (origin || call->session)
		tour_note_session(origin ? origin->id : call->session->id);
	for (bool goes_on = result == 0; goes_on; goes_on = result == 0 && screen_is_open()) {
		scoped_strlist words = { 0 };

		screen_guard();
		reap(&self);
		route_take(&words);
		if (words.count)
			visit(&self, &words);
		else
			result = show_dashboard(&self, &settings, err);
	}
	current = NULL;
	free(self.children);
	screen_keep(false);
	screen_close();
	output_take_notes(&notes);
	say_each("", &notes);
	dashboard_memory_free(&self.memory);
	return result;
}
